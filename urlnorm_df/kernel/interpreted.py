"""The stand-in for a kernel that could not be built: the same keys, from the definition alone."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache

import pyarrow as pa

from urlnorm_df.definition import Keys, make_keys
from urlnorm_df.kernel.common import Keyed, Refusal, pack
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


def key_array(
    array: pa.Array,
    keys: Sequence[str],
    rules: RuleSet,
    *,
    views: bool = False,
    check: Callable[[], None] = lambda: None,
) -> Keyed:
    _warn_once()
    kind = _AS_BYTES.get(array.type, array.type)
    as_bytes = pa.Array.from_buffers(kind, len(array), array.buffers(), offset=array.offset)
    values: list[bytes | None] = as_bytes.to_pylist()
    known: dict[bytes | None, Keys] = {None: Keys()}
    refusal = None
    for row, value in enumerate(values):
        if value is not None and value not in known:
            check()
            known[value] = make_keys(value, rules)
            if refusal is None and (reason := known[value].url_error):
                refusal = Refusal(row, value, reason)

    def column(key: str) -> pa.Array:
        texts = (getattr(known[value], key) for value in values)
        return pack([None if text is None else text.encode() for text in texts], pa.large_string())

    return Keyed([column(key) for key in keys], refusal, len(array) - array.null_count)


def key_one(value: bytes, key: str, rules: RuleSet) -> tuple[str | None, str | None]:
    _warn_once()
    keys = make_keys(value, rules)
    return getattr(keys, key), keys.url_error
