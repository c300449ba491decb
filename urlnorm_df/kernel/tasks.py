"""What can be made of a column. A task states it both ways: for the kernel, and in Python."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from urlnorm_df.definition import COLUMNS, domains, make_keys, matching, parts
from urlnorm_df.definition.index import Index
from urlnorm_df.rules import RuleSet


class Mode(IntEnum):
    MAKE_KEYS = 0
    MATCH_SITES = 1
    READ_PARTS = 2
    READ_PARAM = 3


class Task(NamedTuple):
    mode: Mode
    rules: RuleSet
    # The definition, for one value, and the positions in its result that are wanted.
    define: Callable[[bytes], Sequence[str | None]]
    columns: tuple[int, ...] = (0,)
    lookup: Index | None = None
    param: bytes = b""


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
    private = private_domains if "url_domain" in keys else None
    return Task(
        Mode.MAKE_KEYS,
        rules,
        partial(make_keys, rules=rules, private_domains=private),
        tuple(map(COLUMNS.index, keys)),
        None if private is None else domains.suffix_index(private),
    )


def match_task(index: Index, rules: RuleSet) -> Task:
    def define(value: bytes) -> tuple[str | None]:
        return (matching.best_entry(make_keys(value, rules, private_domains=None), index),)

    return Task(Mode.MATCH_SITES, rules, define, lookup=index)


def parts_task(rules: RuleSet) -> Task:
    columns = tuple(range(len(parts.Parts._fields)))
    return Task(Mode.READ_PARTS, rules, partial(parts.read_parts, rules=rules), columns)


def param_task(name: bytes, rules: RuleSet) -> Task:
    def define(value: bytes) -> tuple[str | None]:
        return (parts.read_param(value, name, rules),)

    return Task(Mode.READ_PARAM, rules, define, param=name)
