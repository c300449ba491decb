from collections.abc import Callable
from typing import final

import pyarrow as pa

from urlnorm_df.definition.index import Index
from urlnorm_df.kernel.tasks import Task
from urlnorm_df.rules import RuleSet

@final
class Batch:
    @property
    def deferred(self) -> int:
        """How many rows the definition had to key."""
    def first_refusal(self) -> tuple[int, str] | None: ...
    def validity(self, position: int) -> tuple[pa.Buffer, int]: ...
    def view_layout(self, position: int) -> list[pa.Buffer]: ...
    def large_layout(self, position: int) -> list[pa.Buffer]: ...

@final
class CompiledIndex:
    def __init__(self, source: Index) -> None: ...

@final
class Kernel:
    def __init__(self, rules: RuleSet, parse_host: Callable[[str], str | None]) -> None: ...
    def run(
        self,
        task: Task,
        index: CompiledIndex | None,
        layout: int,
        array: pa.Array,
        allocate: Callable[[int], pa.Buffer],
        check: Callable[[], None],
    ) -> Batch: ...
    def key_one(self, value: bytes, column: int) -> tuple[str | None, str | None]:
        """A key and None, or None and a reason; both are None if the value is deferred."""

def use_vectors(wanted: bool) -> str:
    """Turn the vector scans on or off, and name the ones that now run."""
