"""The stand-in for a kernel that did not load: the same columns, from the definition alone."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress

import pyarrow as pa

from urlnorm_df.definition import make_keys
from urlnorm_df.definition.columns import Value
from urlnorm_df.kernel.tasks import Refusal, Result, Task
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
) -> Result:
    _warn_once()
    kind = _AS_BYTES.get(array.type, array.type)
    as_bytes = pa.Array.from_buffers(kind, len(array), array.buffers(), offset=array.offset)
    urls: list[bytes | None] = as_bytes.to_pylist()
    known: dict[bytes | None, Sequence[Value]] = {None: [None] * len(task.columns)}
    refusal = None
    for row, url in enumerate(urls):
        if url is not None and url not in known:
            check()
            known[url], reason = task.define(url)
            if task.strict and reason and not refusal:
                refusal = Refusal(array, row, reason)
    columns = [
        pa.array([known[url][position] for url in urls], column.type)
        for position, column in enumerate(task.columns)
    ]
    return Result(columns, refusal, len(array) - array.null_count)


def key_one(value: bytes, key: str, rules: RuleSet) -> tuple[str | None, str | None]:
    _warn_once()
    keys = make_keys(value, rules)
    return getattr(keys, key), keys.url_error
