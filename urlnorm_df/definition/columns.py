"""The table of the columns that `keys=` takes. Options, dtypes, engines and help all read it."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import pyarrow as pa
from xxhash import xxh64_digest

from urlnorm_df.definition import domains, routes
from urlnorm_df.definition.index import Index

TEXT = pa.large_string()

Value = str | int | None


class Column(NamedTuple):
    """Its writer in the kernel has its name; without one, the definition makes every row."""

    name: str
    type: pa.DataType
    # From a row's Keys or Parts, and then `given` if there is one, to the row's value.
    define: Callable[..., Value]
    given: Index | bytes | None = None

    def value(self, row: Any) -> Value:
        return self.define(row) if self.given is None else self.define(row, self.given)


def _hash(key: str | None) -> int | None:
    """XXH64 with the seed 0, as a signed number."""
    return None if key is None else int.from_bytes(xxh64_digest(key.encode()), signed=True)


_TABLE = (
    Column("n1url", TEXT, lambda keys: keys.n1url),
    Column("n2url", TEXT, lambda keys: keys.n2url),
    Column("r1url", TEXT, lambda keys: keys.r1url),
    Column("r2url", TEXT, lambda keys: keys.r2url),
    Column("curl", TEXT, lambda keys: keys.curl),
    Column("clean_url", TEXT, lambda keys: keys.clean_url),
    Column("url_host", TEXT, lambda keys: keys.url_host),
    Column("url_domain", TEXT, domains.url_domain),
    Column("url_via", TEXT, lambda keys: keys.url_via),
    Column("url_route", TEXT, routes.url_route),
    Column("url_error", TEXT, lambda keys: keys.url_error),
    Column("n1hash", pa.int64(), lambda keys: _hash(keys.n1url)),
    Column("n2hash", pa.int64(), lambda keys: _hash(keys.n2url)),
)
COLUMNS = {column.name: column for column in _TABLE}


def choose(names: Iterable[str], *, private_domains: bool = False) -> tuple[Column, ...]:
    """These columns, ready to give values. Only `url_domain` pays for loading the suffix list."""
    return tuple(
        COLUMNS[name]._replace(given=domains.suffix_index(private_domains))
        if name == "url_domain"
        else COLUMNS[name]
        for name in names
    )
