"""Polars expressions, and the same under `pl.col(...).urlnorm`.

Each is one element-wise Python function, so it streams and lets filters and projections pass.
None here may run a Polars query of its own: as the key of a streaming join, it would wait for ever
for Polars' threads, which wait for the key.
"""

from collections.abc import Callable, Iterable
from functools import partial

import polars as pl
import pyarrow as pa

from urlnorm_df.arrow import (
    DEFAULT_KEYS,
    Options,
    apps,
    as_chunks,
    finding,
    resolving,
    showing,
    url_parts,
)
from urlnorm_df.arrow.columns import run_task
from urlnorm_df.arrow.inputs import as_strings, holds_texts
from urlnorm_df.arrow.options import checked_threads
from urlnorm_df.arrow.url_parts import checked_name
from urlnorm_df.definition.parts import PART_COLUMNS
from urlnorm_df.errors import InvalidURLError, in_table
from urlnorm_df.kernel.tasks import Task
from urlnorm_df.polars.mapping import as_expression, dtype_like, item_dtype, map_rows, struct_like
from urlnorm_df.rules import DEFAULT_PROFILE, ProfileLike

# Batches up to this size come from the streaming engine, which runs one on each core already.
_STREAMED_ROWS = 1 << 17
_TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum, pl.Binary, pl.Null)
_DTYPES = {pa.large_string(): pl.String, pa.int32(): pl.Int32, pa.int64(): pl.Int64}
_PARTS = {column.name: _DTYPES[column.type] for column in PART_COLUMNS}


def n1url(
    column: str | pl.Expr,
    *,
    profile: ProfileLike = DEFAULT_PROFILE,
    strict: bool = False,
    threads: int | None = None,
) -> pl.Expr:
    """The page key, as a String column named `n1url`. A column of lists gives lists.

    >>> frame = pl.DataFrame({"url": ["https://例え.jp/a?utm_source=x", None]})
    >>> frame.select(n1url("url")).to_dict(as_series=False)
    {'n1url': ['http://xn--r8jz45g.jp/a/', None]}
    """
    return one_key(column, Options.check("n1url", profile, strict, threads))


def n2url(
    column: str | pl.Expr,
    *,
    profile: ProfileLike = DEFAULT_PROFILE,
    strict: bool = False,
    threads: int | None = None,
) -> pl.Expr:
    """The site key, as a String column named `n2url`."""
    return one_key(column, Options.check("n2url", profile, strict, threads))


def keys(
    column: str | pl.Expr,
    *,
    keys: str | Iterable[str] = DEFAULT_KEYS,
    profile: ProfileLike = DEFAULT_PROFILE,
    strict: bool = False,
    threads: int | None = None,
    private_domains: bool = False,
) -> pl.Expr:
    """Several keys from one pass, as a Struct column named `url_keys`.

    Unnest the column, or use `with_keys`: Polars runs the pass again for each `.struct.field()`.

    >>> frame = pl.DataFrame({"url": ["example.com/a"]})
    >>> frame.select(keys("url")).unnest("url_keys").to_dicts()
    [{'n1url': 'http://example.com/a/', 'n2url': 'http://example.com'}]
    """
    options = Options.check(keys, profile, strict, threads, private_domains)
    return key_struct(column, options, options.keys, "url_keys")


def parts(column: str | pl.Expr, *, threads: int | None = None) -> pl.Expr:
    """A URL's parts as a browser reads them, as a Struct column named `url_parts`.

    The fields are scheme, username, password, host, port (Int32), path, query and fragment. One
    that is absent or empty is null, and all are null where the value is not a URL.

    >>> pl.select(parts(pl.lit("例え.jp:8080/a?b")).struct.field("host")).item()
    'xn--r8jz45g.jp'
    """
    function = partial(_struct_of_parts, threads=checked_threads(threads))
    return map_rows(column, function, pl.Struct(_PARTS), "url_parts")


def query_param(column: str | pl.Expr, name: str, *, threads: int | None = None) -> pl.Expr:
    """The first value of a query parameter, decoded, as a String column with its name.

    A value may be a URL, or start with `/` or `?` as in a server's log.

    >>> frame = pl.DataFrame({"url": ["a.jp/?q=%E6%97%A5+x", "a.jp/?q", "a.jp/", None]})
    >>> frame.select(query_param("url", "q"))["q"].to_list()
    ['日 x', '', None, None]
    """
    return task_column(column, partial(url_parts.param_task, checked_name(name)), name, threads)


def query_params(
    column: str | pl.Expr,
    names: str | Iterable[str],
    ignore_case: bool = False,
    *,
    threads: int | None = None,
) -> pl.Expr:
    """Several of `query_param` from one pass, as a Struct column named `url_params`.

    With `ignore_case`, ASCII letters in names match in either case.

    >>> pl.select(query_params(pl.lit("/?ID=7&q=a"), ["id", "page"], ignore_case=True)).item()
    {'id': '7', 'page': None}
    """
    names = url_parts.checked_names(names)
    function = partial(
        _struct_of_params, names=names, ignore_case=ignore_case, threads=checked_threads(threads)
    )
    return map_rows(column, function, pl.Struct(dict.fromkeys(names, pl.String)), "url_params")


def query_pairs(column: str | pl.Expr, *, threads: int | None = None) -> pl.Expr:
    """All of a URL's parameters in order, decoded: a list of `name` and `value`, as `query_pairs`.

    >>> pl.select(query_pairs(pl.lit("a.jp/?q=%E6%97%A5+x&q"))).item().to_list()
    [{'name': 'q', 'value': '日 x'}, {'name': 'q', 'value': ''}]
    """
    function = partial(
        _series_of_text, make=url_parts.query_pairs, threads=checked_threads(threads)
    )
    dtype = pl.List(pl.Struct({"name": pl.String, "value": pl.String}))
    return map_rows(column, function, dtype, "query_pairs")


def find_urls(column: str | pl.Expr) -> pl.Expr:
    """The links in each text, in order and as written, as a list column named `urls`.

    A link has a scheme or `www.`, or is a host with a known top-level domain and a path.

    >>> frame = pl.DataFrame({"post": ["詳細はhttps://a.jp/bを見て (c.com/d).", None]})
    >>> frame.select(find_urls("post"))["urls"].to_list()
    [['https://a.jp/b', 'c.com/d'], None]
    """
    return finding.links_in(map_rows(column, _series_of_strings, pl.String(), finding.FOUND_COLUMN))


def readable(column: str | pl.Expr) -> pl.Expr:
    """A URL or a key as an address bar shows it, as a String column named `readable`.

    Delimiters, controls, invisible characters and bytes that are not UTF-8 stay escaped.

    >>> pl.select(readable(pl.lit("http://xn--r8jz45g.jp/%E9%A0%81%2Fa"))).item()
    'http://例え.jp/頁%2Fa'
    """
    return map_rows(column, _series_of_readable, pl.String(), "readable")


def resolve(column: str | pl.Expr, *, base: str | pl.Expr, threads: int | None = None) -> pl.Expr:
    """A path or a link made absolute by the URL Standard, as a column named `resolved_url`.

    `base` is a URL or a host, or an expression for one on each row. A bare host is read as `http`,
    and on it `//a` is a path. A null, a blank or `-` gives null, as does what cannot be resolved.

    >>> log = pl.DataFrame({"host": ["例え.jp", "a.jp"], "path": ["/a?b=1", "-"]})
    >>> log.select(resolve("path", base=pl.col("host"))).to_dict(as_series=False)
    {'resolved_url': ['http://xn--r8jz45g.jp/a?b=1', None]}
    """
    if isinstance(base, str):
        make_task = partial(resolving.resolve_task, resolving.checked_base(base))
        return task_column(column, make_task, "resolved_url", threads)
    if not isinstance(base, pl.Expr):
        raise TypeError(f"base must be a URL or an expression, not {type(base).__name__}")
    pairs = pl.struct(_renamed(as_expression(column), "value"), _renamed(base, "base"))
    function = partial(_series_of_resolved, threads=checked_threads(threads))
    return map_rows(pairs, function, pl.String(), "resolved_url")


def app_key(column: str | pl.Expr, *, os: str | pl.Expr | None = None) -> pl.Expr:
    """The key that an app's store URL gets, from its bundle id, as a column named `app_key`.

    `os` is "ios", "android", the name of a column, or an expression. Where it is not given or
    is null, a package name gets no key: iOS bundle ids are spelled the same way.

    >>> frame = pl.DataFrame({"bundle": ["com.example.app", "id123"], "os": ["Android", None]})
    >>> frame.select(app_key("bundle", os="os"))["app_key"].to_list()
    ['mobileapp::2-com.example.app', 'mobileapp::1-123']
    """
    given = as_expression(column)
    function: Callable[[pl.Series], pl.Series]
    if os is None or (isinstance(os, str) and apps.is_system(os)):
        function = partial(_series_of_app_keys, os=os)
    else:
        given = pl.struct(
            _renamed(given, "bundle"), _renamed(as_expression(os).cast(pl.String), "os")
        )
        function = _series_of_paired_app_keys
    return map_rows(given, function, pl.String(), "app_key")


def task_column(
    column: str | pl.Expr, make_task: Callable[[], Task], name: str, threads: int | None
) -> pl.Expr:
    """The one column of a task. Plans are pickled, so this takes what makes the task."""
    function = partial(_first_series, make_task=make_task, threads=checked_threads(threads))
    return map_rows(column, function, pl.String(), name)


def text_column(
    column: str | pl.Expr, make: Callable[..., pa.ChunkedArray], name: str, threads: int | None
) -> pl.Expr:
    """A function of an Arrow column of text, and of `threads`, as an expression."""
    function = partial(_series_of_text, make=make, threads=checked_threads(threads))
    return map_rows(column, function, pl.String(), name)


def threads_for(rows: int, threads: int | None) -> int:
    return threads or (pl.thread_pool_size() if rows > _STREAMED_ROWS else 1)


def key_struct(
    column: str | pl.Expr,
    options: Options,
    fields: tuple[str, ...],
    name: str,
    given: pl.DataType | None = None,
) -> pl.Expr:
    """The keys as a struct with these fields. `given` is the column's type, if that is known."""
    function = partial(_struct_of_keys, options=options, names=fields)
    dtypes = [_DTYPES[kind] for kind in options.types.values()]
    dtype = partial(struct_like, fields=dict(zip(fields, dtypes, strict=True)))
    known = dtype if given is None else dtype(given)
    return map_rows(column, function, known, name, may_fail=options.strict)


def require_text(name: str, dtype: pl.DataType) -> None:
    if not isinstance(dtype, _TEXT_TYPES):
        raise TypeError(f"expected a column of strings, but {name!r} is {dtype}")


def one_key(column: str | pl.Expr, options: Options) -> pl.Expr:
    function = partial(_series_of_key, options=options)
    return map_rows(column, function, dtype_like, options.keys[0], may_fail=options.strict)


def _renamed(column: pl.Expr, name: str) -> pl.Expr:
    """As `alias`, which a join key may not hold."""
    return pl.struct(column).struct.rename_fields([name]).struct.field(name)


def _series_of_key(urls: pl.Series, options: Options) -> pl.Series:
    return _key_series(urls, options)[0]


def _struct_of_keys(urls: pl.Series, options: Options, names: tuple[str, ...]) -> pl.Series:
    return pl.DataFrame(dict(zip(names, _key_series(urls, options), strict=True))).to_struct()


def _key_series(urls: pl.Series, options: Options) -> list[pl.Series]:
    try:
        return _run_on_chunks(_chunks_of(urls, or_lists=True), options.task(), options.threads)
    except InvalidURLError as error:
        raise in_table(error, rows_before=None) from None


def _first_series(urls: pl.Series, make_task: Callable[[], Task], threads: int | None) -> pl.Series:
    return _run(urls, make_task(), threads)[0]


def _series_of_text(
    values: pl.Series, make: Callable[..., pa.ChunkedArray], threads: int | None
) -> pl.Series:
    column = pa.chunked_array(_chunks_of(values) or [pa.nulls(0)])
    return _as_series(make(column, threads=threads_for(len(values), threads)))


def _series_of_strings(values: pl.Series) -> pl.Series:
    return values if values.dtype == pl.String else _as_series(as_strings(_chunks_of(values)))


def _series_of_readable(urls: pl.Series) -> pl.Series:
    return _as_series(showing.readable(pa.chunked_array(_chunks_of(urls) or [pa.nulls(0)])))


def _series_of_app_keys(bundles: pl.Series, os: str | pl.Series | None) -> pl.Series:
    return _as_series(apps.app_key(bundles, os=os))


def _series_of_paired_app_keys(pairs: pl.Series) -> pl.Series:
    return _series_of_app_keys(*pairs.struct.unnest().get_columns())


def _struct_of_parts(urls: pl.Series, threads: int | None) -> pl.Series:
    fields = dict(zip(_PARTS, _run(urls, url_parts.parts_task(), threads), strict=True))
    return pl.DataFrame(fields).to_struct()


def _struct_of_params(
    urls: pl.Series, names: tuple[str, ...], ignore_case: bool, threads: int | None
) -> pl.Series:
    values = _run(urls, url_parts.params_task(names, ignore_case), threads)
    return pl.DataFrame(dict(zip(names, values, strict=True))).to_struct()


def _series_of_resolved(pairs: pl.Series, threads: int | None) -> pl.Series:
    chunks = resolving.paired(*map(_chunks_of, pairs.struct.unnest().get_columns()))
    return _run_on_chunks(chunks, resolving.resolve_task(None), threads)[0]


def _run(urls: pl.Series, task: Task, threads: int | None) -> list[pl.Series]:
    return _run_on_chunks(_chunks_of(urls), task, threads)


def _chunks_of(urls: pl.Series, *, or_lists: bool = False) -> list[pa.Array]:
    require_text(urls.name, item_dtype(urls.dtype) if or_lists else urls.dtype)
    if item_dtype(urls.dtype) not in (pl.String, pl.Binary):
        # Categories are shared between columns and batches, and may far outnumber these rows.
        urls = urls.cast(dtype_like(urls.dtype))
    return as_chunks(urls, also=holds_texts)


def _run_on_chunks(chunks: list[pa.Array], task: Task, threads: int | None) -> list[pl.Series]:
    columns = run_task(chunks, task, threads_for(sum(map(len, chunks)), threads), views=True)
    return [_as_series(column) for column in columns]


def _as_series(column: pa.ChunkedArray) -> pl.Series:
    chunks = column.chunks or [pa.nulls(0, column.type)]
    # Chunk by chunk, because Polars would copy a whole chunked array into one.
    return pl.concat([pl.Series(_Exported(chunk)) for chunk in chunks], rechunk=False)


class _Exported:
    """Hides pyarrow from Polars, which would load pyarrow.compute to look at its arrays."""

    def __init__(self, array: pa.Array) -> None:
        self.array = array

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        capsules: tuple[object, object] = self.array.__arrow_c_array__(requested_schema)
        return capsules


@pl.api.register_expr_namespace("urlnorm")
class Namespace:
    """`pl.col("url").urlnorm.n1url()` is `n1url("url")`, with the same options."""

    def __init__(self, column: pl.Expr) -> None:
        self.n1url = partial(n1url, column)
        self.n2url = partial(n2url, column)
        self.keys = partial(keys, column)
        self.parts = partial(parts, column)
        self.query_param = partial(query_param, column)
        self.query_params = partial(query_params, column)
        self.query_pairs = partial(query_pairs, column)
        self.find_urls = partial(find_urls, column)
        self.readable = partial(readable, column)
        self.resolve = partial(resolve, column)
        self.app_key = partial(app_key, column)
