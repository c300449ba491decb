"""The SQL functions, for DuckDB."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from uuid import uuid4

import pyarrow as pa

from urlnorm_df.arrow import DEFAULT_KEYS, Options
from urlnorm_df.engines import _sql
from urlnorm_df.errors.extras import needs_extra
from urlnorm_df.rules import DEFAULT_PROFILE, ProfileLike
from urlnorm_df.sites import SiteList

with needs_extra("duckdb", "duckdb"):
    import duckdb
    from duckdb.func import FunctionNullHandling, PythonUDFType
    from duckdb.sqltypes import BIGINT, INTEGER, VARCHAR, DuckDBPyType

__all__ = ["register"]

_TYPES = {pa.large_string(): VARCHAR, pa.int32(): INTEGER, pa.int64(): BIGINT}


def register(
    connection: duckdb.DuckDBPyConnection,
    *,
    keys: str | Iterable[str] = DEFAULT_KEYS,
    prefix: str = "",
    profile: ProfileLike = DEFAULT_PROFILE,
    strict: bool = False,
    private_domains: bool = False,
    site_lists: Mapping[str, SiteList] | None = None,
) -> None:
    """Add `n1url(x)`, `n2url(x)` and `url_keys(x)`, a struct of `keys` made in one pass.

    It also adds the other functions that the manual lists, such as `url_parts(url)` and
    `find_urls(text)`. For each of `site_lists`, `name(url)` gives the matching entry or NULL,
    and `name_label(url)` its label if the list has labels.
    A second call replaces them, unless `prefix` gives its functions other names.

    >>> connection = duckdb.connect()
    >>> register(connection)
    >>> connection.sql("SELECT n1url('https://例え.jp/a?utm_source=x'), n2url('-')").fetchall()
    [('http://xn--r8jz45g.jp/a/', None)]
    """
    if not isinstance(connection, duckdb.DuckDBPyConnection):
        raise TypeError(f"expected a DuckDB connection, not {type(connection).__name__}")
    options = Options.check(keys, profile, strict, 1, private_domains)
    functions = _sql.functions(options, prefix, site_lists)
    connection.execute("SELECT 1").fetchall()  # A half-fetched result would block the removals.
    for function in functions:
        with suppress(duckdb.InvalidInputException):  # This connection has not registered it.
            connection.remove_function(function.name)
    taken = connection.execute("SELECT lower(function_name) FROM duckdb_functions()").fetchall()
    for function in functions:
        if (function.name.lower(),) in taken:
            _create_privately(connection, function)
        else:
            _create(connection, function.name, function)


def _type(kind: pa.DataType) -> DuckDBPyType:
    if pa.types.is_struct(kind):
        return duckdb.struct_type({field.name: _type(field.type) for field in kind})
    if pa.types.is_large_list(kind):
        return duckdb.list_type(_type(kind.value_type))
    return _TYPES[kind]


@cache
def _callable(function: _sql.Function) -> Callable[..., pa.Array]:
    """Kept for good: DuckDB frees it when one connection closes, though others still call it."""
    # DuckDB counts the parameters in its signature.
    if len(function.parameters) == 1:
        return lambda urls: function(urls)
    return lambda urls, others: function(urls, others)


def _create(connection: duckdb.DuckDBPyConnection, name: str, function: _sql.Function) -> None:
    connection.create_function(
        name,
        _callable(function),
        [VARCHAR] * len(function.parameters),
        _type(function.result),
        type=PythonUDFType.ARROW,
        null_handling=FunctionNullHandling.SPECIAL,  # Else a null result is an error.
    )


def _create_privately(connection: duckdb.DuckDBPyConnection, function: _sql.Function) -> None:
    # A function belongs to the whole database, but only the connection that made it can remove
    # it. A temporary macro hides it from this connection alone.
    name, private_name = function.name, f"{function.name}_{uuid4().hex}"
    _create(connection, private_name, function)
    call = f"({', '.join(function.parameters)})"
    connection.execute(f'CREATE OR REPLACE TEMP MACRO "{name}"{call} AS {private_name}{call}')
