"""Registrable domains, by the Public Suffix List that the `publicsuffixlist` package carries."""

import re
from functools import cache
from pathlib import Path

from urlnorm_df.definition.index import Index
from urlnorm_df.definition.outcome import Keys
from urlnorm_df.syntax import suffixes

_PRIVATE_SECTION = "===BEGIN PRIVATE DOMAINS==="


def list_text() -> str:
    from publicsuffixlist import PSLFILE  # Only `url_domain` pays for it.

    return Path(PSLFILE).read_text("utf-8")


@cache
def list_date() -> str:
    found = re.search(r"^// VERSION: ([\d-]{10})", list_text(), re.MULTILINE)
    return found[1] if found else "an unknown date"


@cache
def suffix_index(private: bool) -> Index:
    text = list_text() if private else list_text().partition(_PRIVATE_SECTION)[0]
    return Index(suffixes.read_nodes(text))


def url_domain(keys: Keys, index: Index) -> str | None:
    return keys.whole_host and suffixes.registrable_domain(keys.whole_host, index.nodes)
