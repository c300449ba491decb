"""Polars expressions, and the same under `pl.col(...).urlnorm`.

Each is one element-wise Python function, so it streams and lets filters and projections pass.
"""

from collections.abc import Iterable
from functools import partial

import polars as pl

from urlnorm_df.arrow import DEFAULT_KEYS, Options, as_chunks, key_columns
from urlnorm_df.errors import InvalidURLError
from urlnorm_df.rules import ProfileLike

_TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum, pl.Binary, pl.Null)


def n1url(
    column: str | pl.Expr,
    *,
    profile: ProfileLike = "standard",
    strict: bool = False,
    threads: int | None = None,
) -> pl.Expr:
    """The page key, as a String column named `n1url`.

    >>> frame = pl.DataFrame({"url": ["https://例え.jp/a?utm_source=x", None]})
    >>> frame.select(n1url("url")).to_dict(as_series=False)
    {'n1url': ['http://xn--r8jz45g.jp/a/', None]}
    """
    return _one_key(column, Options.check("n1url", profile, strict, threads))


def n2url(
    column: str | pl.Expr,
    *,
    profile: ProfileLike = "standard",
    strict: bool = False,
    threads: int | None = None,
) -> pl.Expr:
    """The site key, as a String column named `n2url`."""
    return _one_key(column, Options.check("n2url", profile, strict, threads))


def keys(
    column: str | pl.Expr,
    *,
    keys: str | Iterable[str] = DEFAULT_KEYS,
    profile: ProfileLike = "standard",
    strict: bool = False,
    threads: int | None = None,
) -> pl.Expr:
    """Several keys from one pass, as a Struct column named `url_keys`.

    Unnest the column, or use `with_keys`: Polars runs the pass again for each `.struct.field()`.

    >>> frame = pl.DataFrame({"url": ["example.com/a"]})
    >>> frame.select(keys("url")).unnest("url_keys").to_dicts()
    [{'n1url': 'http://example.com/a/', 'n2url': 'http://example.com'}]
    """
    options = Options.check(keys, profile, strict, threads)
    return key_struct(as_expression(column), options, options.keys).alias("url_keys")


def key_struct(column: pl.Expr, options: Options, names: tuple[str, ...]) -> pl.Expr:
    """The keys as a struct whose fields have these names."""
    return column.map_batches(
        partial(_struct_of_keys, options=options, names=names),
        return_dtype=pl.Struct(dict.fromkeys(names, pl.String)),
        is_elementwise=True,
    )


def as_expression(column: str | pl.Expr) -> pl.Expr:
    if isinstance(column, pl.Expr):
        return column
    if not isinstance(column, str):
        raise TypeError(f"expected a column name or an expression, not {type(column).__name__}")
    return pl.col(column)


def require_text(name: str, dtype: pl.DataType) -> None:
    if not isinstance(dtype, _TEXT_TYPES):
        raise TypeError(f"expected a column of strings, but {name!r} is {dtype}")


def _one_key(column: str | pl.Expr, options: Options) -> pl.Expr:
    function = partial(_series_of_key, options=options)
    mapped = as_expression(column).map_batches(function, pl.String, is_elementwise=True)
    return mapped.alias(options.keys[0])


def _series_of_key(urls: pl.Series, options: Options) -> pl.Series:
    return _key_series(urls, options)[0]


def _struct_of_keys(urls: pl.Series, options: Options, names: tuple[str, ...]) -> pl.Series:
    return pl.DataFrame(dict(zip(names, _key_series(urls, options), strict=True))).to_struct()


def _key_series(urls: pl.Series, options: Options) -> list[pl.Series]:
    require_text(urls.name, urls.dtype)
    if urls.dtype != pl.Binary:
        # Categories are shared between columns and batches, and may far outnumber these rows.
        urls = urls.cast(pl.String)
    options = options._replace(threads=options.threads or pl.thread_pool_size())
    try:
        columns = key_columns(as_chunks(urls), options, views=True)
    except InvalidURLError as error:
        # Its row counts from the start of a batch, which the user never sees.
        raise InvalidURLError(error.value, error.reason) from None
    return [pl.Series(urls.name, column) for column in columns]


@pl.api.register_expr_namespace("urlnorm")
class Namespace:
    """`pl.col("url").urlnorm.n1url()` is `n1url("url")`, with the same options."""

    def __init__(self, column: pl.Expr) -> None:
        self.n1url = partial(n1url, column)
        self.n2url = partial(n2url, column)
        self.keys = partial(keys, column)
