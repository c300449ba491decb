"""Key whole Arrow columns. Every other way in to the package is a thin layer over this one."""

from collections.abc import Iterable

import pyarrow as pa

from urlnorm_df.arrow.apps import app_key
from urlnorm_df.arrow.columns import key_columns
from urlnorm_df.arrow.finding import find_urls
from urlnorm_df.arrow.inputs import as_chunks, holds_texts
from urlnorm_df.arrow.options import DEFAULT_KEYS, Options
from urlnorm_df.arrow.resolving import resolve
from urlnorm_df.arrow.showing import readable
from urlnorm_df.arrow.url_parts import parts, query_pairs, query_param, query_params
from urlnorm_df.rules import DEFAULT_PROFILE, ProfileLike

__all__ = [
    "DEFAULT_KEYS",
    "Options",
    "app_key",
    "as_chunks",
    "find_urls",
    "key_columns",
    "normalize",
    "parts",
    "query_pairs",
    "query_param",
    "query_params",
    "readable",
    "resolve",
]


def normalize(
    values: object,
    *,
    keys: str | Iterable[str] = DEFAULT_KEYS,
    profile: ProfileLike = DEFAULT_PROFILE,
    strict: bool = False,
    threads: int | None = None,
    private_domains: bool = False,
) -> pa.Table:
    """Turn a column of URLs into a table with a column for each key. Text is `large_string`.

    `values` is an Arrow array of strings or binary, plain, chunked or dictionary-encoded; any
    object that exports one by the PyCapsule interface; or a list of `str` and None. A column of
    lists is keyed item by item, into lists.

    `keys` names any of the columns that the manual lists. With `private_domains`, `url_domain`
    also follows the private part of the Public Suffix List. A bad row gets nulls and its reason in
    `url_error`, or with `strict` raises InvalidURLError.
    Large columns use `threads` threads, by default one for each core.

    >>> urls = ["https://m.youtube.com/watch?v=1&utm_source=x", "例え.jp/頁", "-", None]
    >>> for row in normalize(urls, keys=["n1url", "url_error"]).to_pylist():
    ...     print(row)
    {'n1url': 'http://www.youtube.com/watch/?v=1', 'url_error': None}
    {'n1url': 'http://xn--r8jz45g.jp/%E9%A0%81/', 'url_error': None}
    {'n1url': None, 'url_error': 'not_a_url'}
    {'n1url': None, 'url_error': None}
    """
    options = Options.check(keys, profile, strict, threads, private_domains)
    return pa.Table.from_arrays(
        key_columns(as_chunks(values, also=holds_texts), options), names=options.keys
    )
