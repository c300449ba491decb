from collections.abc import Callable
from typing import final

import pyarrow as pa

from urlnorm_df.definition import Keys
from urlnorm_df.rules import RuleSet

@final
class Batch:
    @property
    def deferred(self) -> int:
        """How many rows the definition had to key."""
    def first_refusal(self) -> tuple[int, bytes, str] | None: ...
    def validity(self, column: int) -> tuple[pa.Buffer, int]: ...
    def view_layout(self, column: int) -> list[pa.Buffer]: ...
    def large_layout(self, column: int) -> list[pa.Buffer]: ...

@final
class Kernel:
    def __init__(self, rules: RuleSet, parse_host: Callable[[str], str | None]) -> None: ...
    def key_array(
        self,
        layout: int,
        buffers: list[pa.Buffer | None],
        offset: int,
        length: int,
        columns: tuple[int, ...],
        allocate: Callable[[int], pa.Buffer],
        define: Callable[[bytes], Keys],
        check: Callable[[], None],
    ) -> Batch:
        """Key one array. `define` keys a deferred value, and `check` may raise to stop."""
    def key_one(self, value: bytes, column: int) -> tuple[str | None, str | None]:
        """A key and None, or None and a reason; both are None if the value is deferred."""

def use_vectors(wanted: bool) -> str:
    """Turn the vector scans on or off, and name the ones that now run."""
