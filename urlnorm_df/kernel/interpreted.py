"""The stand-in for a kernel that did not load: the same columns, from the definition alone."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import cycle

import pyarrow as pa

from urlnorm_df.definition import make_keys
from urlnorm_df.definition.columns import Value
from urlnorm_df.kernel.tasks import MadeColumns, Refusal, Task
from urlnorm_df.rules import RuleSet

_AS_BYTES = {
    pa.string(): pa.binary(),
    pa.large_string(): pa.large_binary(),
    pa.string_view(): pa.binary_view(),
}
_KERNEL = "urlnorm_df.kernel._kernel"

_pending_warnings: list[str] = []


def stand_in_for(error: Exception) -> str:
    """Why the kernel did not load, and what to do. The first use will warn of it."""
    if isinstance(error, ModuleNotFoundError) and error.name == _KERNEL:
        failure = "it was not built. Install a C compiler, then install urlnorm-df again"
    else:
        failure = f"it failed to load ({type(error).__name__}: {error}). Install urlnorm-df again"
    _pending_warnings.append(
        "urlnorm_df's compiled kernel is not available, so keys are made in Python: they are the"
        f" same, but far slower. The cause: {failure}."
    )
    return failure


def _warn_once() -> None:
    with suppress(IndexError):
        warnings.warn(_pending_warnings.pop(), RuntimeWarning, stacklevel=2)


def run(
    array: pa.Array, task: Task, *, views: bool = False, check: Callable[[], None] = lambda: None
) -> MadeColumns:
    _warn_once()
    array, bases = task.values_and_bases(array)
    each_base = cycle([None] if bases is None else _as_bytes(bases))
    rows = [
        None if url is None else (url, base or b"")
        for url, base in zip(_as_bytes(array), each_base, strict=False)
    ]
    known: dict[tuple[bytes, bytes] | None, Sequence[Value]] = {None: [None] * len(task.columns)}
    refusal = None
    for index, row in enumerate(rows):
        if row is not None and row not in known:
            check()
            known[row], reason = task.define(*row)
            if task.strict and reason and not refusal:
                refusal = Refusal(array, index, reason)
    columns = [
        pa.array([known[row][position] for row in rows], column.type)
        for position, column in enumerate(task.columns)
    ]
    return MadeColumns(columns, refusal, len(array) - array.null_count)


def _as_bytes(array: pa.Array) -> list[bytes | None]:
    kind = _AS_BYTES.get(array.type, array.type)
    binary = pa.Array.from_buffers(kind, len(array), array.buffers(), offset=array.offset)
    values: list[bytes | None] = binary.to_pylist()
    return values


def key_one(value: bytes, key: str, rules: RuleSet) -> tuple[str | None, str | None]:
    _warn_once()
    keys = make_keys(value, rules)
    return getattr(keys, key), keys.url_error
