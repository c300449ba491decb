"""Entries as people type them, turned into the keys that rows are matched against."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import polars as pl

from urlnorm_df.arrow import as_chunks
from urlnorm_df.arrow.columns import run_task
from urlnorm_df.definition import browser
from urlnorm_df.definition.matching import MAX_PAIRS, split_key
from urlnorm_df.errors import REASONS
from urlnorm_df.kernel.tasks import keys_task
from urlnorm_df.rules import Profile, RuleSet, rules_of
from urlnorm_df.syntax import chars, hosts

# Names that are set aside for examples and private networks, and so are in no list of TLDs.
_RESERVED_TLDS = frozenset(
    ["example", "internal", "invalid", "local", "localhost", "onion", "test"]
)
_WILDCARD_HOST = re.compile(r"((?i:https?)://)?\*?\.(?=[^.])")
_STAR_IN_PATH = re.compile(r"[^?#]*\*")
_SEVERAL = re.compile(r"(?>[^?#\s,;|]++|[,;|](?!https?:))*+[\s,;|]")


@lru_cache(16)
def matching_rules(rules: RuleSet) -> RuleSet:
    """A profile's rules on a browser's reading of URLs, with hash routes kept.

    Go's faults would let pages past a list, and without its route `a.jp/#!/kim` is all of a.jp.
    """
    if (rules.parser, rules.fragments) == ("browser", "routes"):
        return rules
    return replace(rules, parser="browser", fragments="routes")


@lru_cache(16)
def _entry_rules(rules: RuleSet) -> RuleSet:
    tlds = rules.tlds | rules_of(Profile.load("standard")).tlds | _RESERVED_TLDS
    return replace(rules, guess_scheme=True, tlds=tlds)


def read_entries(
    typed: Sequence[str | bytes | None], rules: RuleSet
) -> tuple[list[tuple[str, str]], pl.DataFrame]:
    """Each usable entry with its `r1url`, and a frame of the others."""
    rules = _entry_rules(rules)
    texts = [e.decode(errors="surrogateescape") if isinstance(e, bytes) else e for e in typed]
    urls = [_as_url(text or "", rules) for text in texts]
    columns = run_task(as_chunks(urls), keys_task(["r1url", "url_error"], rules), None)
    keys, errors = (column.to_pylist() for column in columns)

    usable: list[tuple[str, str]] = []
    rejected: list[tuple[int, str | None, str | None]] = []
    for row, (text, url, key, error) in enumerate(zip(texts, urls, keys, errors, strict=True), 1):
        reason = _reason(url, key, error)
        if text is not None and reason is None:
            usable.append((text, key))
        else:
            rejected.append((row, text and text.encode(errors="backslashreplace").decode(), reason))
    schema = {"position": pl.Int64, "entry": pl.String, "reason": pl.String}
    return usable, pl.DataFrame(rejected, schema, orient="row")


def _as_url(entry: str, rules: RuleSet) -> str:
    text = entry.strip(chars.TRIMMED)
    if text.endswith("/*"):
        text = text[:-1]
    if wildcard := _WILDCARD_HOST.match(text):
        text = text[wildcard.end() :]
        # `*.jp` is plainly a host, where `jp` alone could be any word.
        is_tld = "." not in text and hosts.parse(text) in rules.tlds
        if wildcard[1] or is_tld:
            return "http://" + text
        return "//" + text  # Which says that it is a host, however like an Android id.
    return text


def _reason(url: str, key: str | None, error: str | None) -> str | None:
    if "*" in url and _STAR_IN_PATH.match(url):
        return "a * can only stand for a host's start (*.example.com) or a path's end (/a/*)"
    if key is not None:
        if "&" in key and len(split_key(key)[3]) > MAX_PAIRS:
            return f"it has more than {MAX_PAIRS} query parameters"
        return "it holds a second entry, or a space (write %20)" if _SEVERAL.match(url) else None
    if error != "not_a_url":
        return REASONS[error or "empty"]
    if "." in url and chars.holds_only(url, chars.APP_ID):
        if url.partition(".")[0] in browser.ANDROID_FIRST_LABELS:
            return f"it may be an Android app or a host: write mobileapp::2-{url} or http://{url}"
        return "its top-level domain is unknown: write it with http:// if it is a host"
    return "it does not look like one host, URL or app key"
