"""What is to be made of a column of URLs, in terms that the kernel and the definition both read."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from urlnorm_df.definition import columns, make_keys, matching, parts
from urlnorm_df.definition.columns import TEXT, Column, Value
from urlnorm_df.definition.index import Index
from urlnorm_df.rules import RuleSet


class Task(NamedTuple):
    rules: RuleSet
    columns: tuple[Column, ...]
    # If so, the columns are read from a row's Keys, and otherwise from its Parts.
    applies_rules: bool = True
    # Whether to find the first row that has no keys.
    strict: bool = False

    def define(self, url: bytes) -> tuple[list[Value], str | None]:
        """One row by the definition: the value of each column, and the reason if it has no keys."""
        if not self.applies_rules:
            url_parts = parts.read_parts(url, self.rules)
            return [column.value(url_parts) for column in self.columns], None
        keys = make_keys(url, self.rules)
        return [column.value(keys) for column in self.columns], keys.url_error


class Refusal(NamedTuple):
    array: pa.Array
    row: int
    reason: str

    def value(self) -> bytes:
        """Read only on request, since it may be huge."""
        cell = self.array[self.row]
        cell = cell.value if isinstance(cell, pa.DictionaryScalar) else cell
        return bytes(cell.as_buffer())


class Result(NamedTuple):
    columns: list[pa.Array]
    first_refusal: Refusal | None
    # How many rows were left to the definition.
    deferred: int


def keys_task(keys: Sequence[str], rules: RuleSet, private_domains: bool = False) -> Task:
    return Task(rules, columns.choose(keys, private_domains=private_domains))


def match_task(index: Index, rules: RuleSet) -> Task:
    return Task(rules, (Column("site_match", TEXT, matching.best_entry, index),))


def parts_task(rules: RuleSet) -> Task:
    return Task(rules, parts.PART_COLUMNS, applies_rules=False)


def param_task(name: bytes, rules: RuleSet) -> Task:
    return Task(rules, (Column("query_param", TEXT, parts.query_param, name),), applies_rules=False)
