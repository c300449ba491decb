"""The stand-in for a kernel that could not be built: the same keys, from the definition alone."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache

import pyarrow as pa

from urlnorm_df.definition import Keys, make_keys
from urlnorm_df.kernel.layouts import pack
from urlnorm_df.kernel.tasks import Refusal, Result, Task
from urlnorm_df.rules import RuleSet

_AS_BYTES = {
    pa.string(): pa.binary(),
    pa.large_string(): pa.large_binary(),
    pa.string_view(): pa.binary_view(),
}


@cache
def _warn_once() -> None:
    warnings.warn(
        "urlnorm_df's compiled kernel is not available, so keys are made in Python: they are the"
        " same, but far slower. Install a C compiler, then install urlnorm-df again.",
        RuntimeWarning,
        stacklevel=2,
    )


def run(
    array: pa.Array, task: Task, *, views: bool = False, check: Callable[[], None] = lambda: None
) -> Result:
    _warn_once()
    kind = _AS_BYTES.get(array.type, array.type)
    as_bytes = pa.Array.from_buffers(kind, len(array), array.buffers(), offset=array.offset)
    values: list[bytes | None] = as_bytes.to_pylist()
    known: dict[bytes | None, Sequence[str | None]] = {None: Keys()}
    refusal = None
    for row, value in enumerate(values):
        if value is not None and value not in known:
            check()
            results = known[value] = task.define(value)
            if refusal is None and isinstance(results, Keys) and results.url_error:
                refusal = Refusal(array, row, results.url_error)

    def column(number: int) -> pa.Array:
        texts = (known[value][number] for value in values)
        return pack([None if text is None else text.encode() for text in texts], pa.large_string())

    return Result(list(map(column, task.columns)), refusal, len(array) - array.null_count)


def key_one(value: bytes, key: str, rules: RuleSet) -> tuple[str | None, str | None]:
    _warn_once()
    keys = make_keys(value, rules, private_domains=None)
    return getattr(keys, key), keys.url_error
