"""The SQL functions `n1url(x)`, `n2url(x)` and `url_keys(x)` for DuckDB."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from uuid import uuid4

import pyarrow as pa

from urlnorm_df.arrow import DEFAULT_KEYS, Options
from urlnorm_df.engines import _shared
from urlnorm_df.errors.extras import needs_extra
from urlnorm_df.rules import ProfileLike

with needs_extra("duckdb", "duckdb"):
    import duckdb
    from duckdb.func import FunctionNullHandling, PythonUDFType
    from duckdb.sqltypes import BIGINT, VARCHAR, DuckDBPyType

__all__ = ["register"]

_TYPES = {pa.large_string(): VARCHAR, pa.int64(): BIGINT}
_Maker = Callable[[pa.ChunkedArray, Options], pa.Array]


def register(
    connection: duckdb.DuckDBPyConnection,
    *,
    keys: str | Iterable[str] = DEFAULT_KEYS,
    prefix: str = "",
    profile: ProfileLike = "standard",
    strict: bool = False,
    private_domains: bool = False,
) -> None:
    """Add `n1url(x)`, `n2url(x)` and `url_keys(x)`, a struct of `keys` made in one pass.

    A second call replaces them, unless `prefix` gives its functions other names.

    >>> connection = duckdb.connect()
    >>> register(connection)
    >>> connection.sql("SELECT n1url('https://例え.jp/a?utm_source=x'), n2url('-')").fetchall()
    [('http://xn--r8jz45g.jp/a/', None)]
    """
    if not isinstance(connection, duckdb.DuckDBPyConnection):
        raise TypeError(f"expected a DuckDB connection, not {type(connection).__name__}")
    _shared.check_prefix(prefix)
    options = Options.check(keys, profile, strict, 1, private_domains)
    for key in DEFAULT_KEYS:
        _define(connection, prefix + key, _shared.key_array, _shared.only(key, options), VARCHAR)
    struct = duckdb.struct_type({key: _TYPES[kind] for key, kind in options.types.items()})
    _define(connection, prefix + _shared.STRUCT_NAME, _shared.key_struct, options, struct)


@cache
def _function(make: _Maker, options: Options) -> Callable[[pa.ChunkedArray], pa.Array]:
    """Kept for good: DuckDB frees it when one connection closes, though others still call it."""
    return lambda urls: make(urls, options)


def _define(
    connection: duckdb.DuckDBPyConnection,
    name: str,
    make: _Maker,
    options: Options,
    result: DuckDBPyType,
) -> None:
    def create(name: str) -> None:
        connection.create_function(
            name,
            _function(make, options),
            [VARCHAR],
            result,
            type=PythonUDFType.ARROW,
            null_handling=FunctionNullHandling.SPECIAL,  # Else a null result is an error.
        )

    with suppress(duckdb.InvalidInputException):  # This connection has not registered it.
        connection.remove_function(name)
    taken = "SELECT 1 FROM duckdb_functions() WHERE lower(function_name) = lower(?)"
    if not connection.execute(taken, [name]).fetchall():
        create(name)
        return
    # A function belongs to the whole database, but only the connection that made it can remove
    # it. A temporary macro hides it from this connection alone.
    private_name = f"{name}_{uuid4().hex}"
    create(private_name)
    connection.execute(f"CREATE OR REPLACE TEMP MACRO {name}(url) AS {private_name}(url)")
