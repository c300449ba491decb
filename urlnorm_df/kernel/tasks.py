"""What is to be made of a column of URLs, in terms that the kernel and the definition both read."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, cast

import pyarrow as pa

from urlnorm_df.definition import columns, make_keys, matching, parts, resolving
from urlnorm_df.definition.columns import TEXT, Column, Value
from urlnorm_df.definition.index import Index
from urlnorm_df.kernel.layouts import pack
from urlnorm_df.rules import RuleSet

HOST_COLUMNS = frozenset(["url_host", "url_domain", "url_via", "url_error"])


class Reading(IntEnum):
    """What a row is read into, and so what its columns are made from."""

    KEYS = 0
    # The same, where only HOST_COLUMNS are made. Most rows' paths need no work then.
    HOSTS = 1
    PARTS = 2
    QUERY = 3
    # An absolute URL, from the value and its base.
    REFERENCE = 4


class Task(NamedTuple):
    rules: RuleSet
    columns: tuple[Column, ...]
    reading: Reading = Reading.KEYS
    # Whether to find the first row that has no keys.
    strict: bool = False
    # The base of every row. Without it, a REFERENCE's array is a struct of values and bases.
    base: bytes | None = None

    def values_and_bases(self, array: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        """The bases are one for each row, or one for all."""
        if self.reading != Reading.REFERENCE:
            return array, None
        if self.base is None:
            return array.field(0), array.field(1)
        return array, pack([self.base], pa.large_binary())

    def define(self, url: bytes, base: bytes = b"") -> tuple[list[Value], str | None]:
        """One row by the definition: the value of each column, and the reason if it has no keys."""
        if self.reading == Reading.REFERENCE:
            return [resolving.resolve(url, self.base or base, self.rules)], None
        if self.reading in (Reading.PARTS, Reading.QUERY):
            read = parts.read_parts if self.reading == Reading.PARTS else parts.read_query
            row = read(url, self.rules)
            return [column.value(row) for column in self.columns], None
        keys = make_keys(url, self.rules)
        return [column.value(keys) for column in self.columns], keys.url_error


class _MatchTask(Task):
    """Its columns need the way that a row went, and not only its keys."""

    def define(self, url: bytes, base: bytes = b"") -> tuple[list[Value], str | None]:
        entries = matching.match(url, cast(Index, self.columns[0].given), self.rules)
        return list(entries[: len(self.columns)]), None


class Refusal(NamedTuple):
    array: pa.Array
    row: int
    reason: str

    def value(self) -> bytes:
        """Read only on request, since it may be huge."""
        cell = self.array[self.row]
        cell = cell.value if isinstance(cell, pa.DictionaryScalar) else cell
        return bytes(cell.as_buffer())


class MadeColumns(NamedTuple):
    columns: list[pa.Array]
    first_refusal: Refusal | None
    # How many rows were left to the definition.
    deferred: int


def keys_task(keys: Sequence[str], rules: RuleSet, private_domains: bool = False) -> Task:
    reading = Reading.HOSTS if HOST_COLUMNS.issuperset(keys) else Reading.KEYS
    return Task(rules, columns.choose(keys, private_domains=private_domains), reading)


def match_task(index: Index, rules: RuleSet, wrappers: bool) -> Task:
    """The number of the page's entry, and with `wrappers` that of its wrappers'."""
    names = ("page_entry", "wrapper_entry")[: 1 + wrappers]
    return _MatchTask(rules, tuple(Column(name, pa.int32(), int, index) for name in names))


def parts_task(rules: RuleSet) -> Task:
    return Task(rules, parts.PART_COLUMNS, Reading.PARTS)


def params_task(names: Sequence[bytes], ignore_case: bool, rules: RuleSet) -> Task:
    define = parts.query_param_in_any_case if ignore_case else parts.query_param
    wanted = (name.lower() if ignore_case else name for name in names)
    made = tuple(Column(define.__name__, TEXT, define, name) for name in wanted)
    return Task(rules, made, Reading.QUERY)


def pairs_task(rules: RuleSet) -> Task:
    return Task(rules, (Column("query_pairs", TEXT, parts.joined_pairs),), Reading.QUERY)


def resolve_task(base: bytes | None, rules: RuleSet) -> Task:
    return Task(rules, (Column("resolved_url", TEXT, str),), Reading.REFERENCE, base=base)
