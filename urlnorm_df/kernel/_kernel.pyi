from collections.abc import Callable, Iterator, Sequence
from typing import final

import pyarrow as pa

from urlnorm_df.definition.columns import Column, Value
from urlnorm_df.kernel._rules import CompiledIndex, CompiledRules

# The digest of the sources that this build was made from.
BUILT_FROM: int

@final
class Worker:
    def __init__(self, rules: CompiledRules, parse_host: Callable[[str], str | None]) -> None: ...
    def key_one(self, url: bytes, site: bool) -> tuple[str | None, str | None]:
        """A key and None, or None and a reason; both are None if the value is deferred."""

@final
class Run:
    def __init__(self, array: pa.Array, layout: int, reading: int, column_count: int) -> None: ...
    def add_bases(self, bases: pa.Array, layout: int) -> None: ...
    def add_column(self, source: Column, given: CompiledIndex | bytes | None) -> None: ...
    def write_rows(self, worker: Worker, check: Callable[[], None]) -> None: ...
    def deferred_rows(self) -> Iterator[tuple[int, tuple[bytes, bytes]]]:
        """Each one's index, with its value and its base."""
    def fill_row(self, index: int, values: Sequence[Value], reason: str | None) -> None: ...
    def first_refusal(self) -> tuple[int, str] | None: ...
    def column(self, position: int, views: bool) -> pa.Array: ...

def use_vectors(wanted: bool) -> str:
    """Turn the vector scans on or off, and name the ones that now run."""
