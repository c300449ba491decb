"""The Python side of the compiled kernel."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import pyarrow as pa

from urlnorm_df.definition import COLUMNS, go_url, make_keys
from urlnorm_df.kernel._kernel import Kernel
from urlnorm_df.kernel.common import LAYOUTS, Keyed, Refusal
from urlnorm_df.rules import RuleSet
from urlnorm_df.syntax import hosts


@lru_cache(16)
def _compile(rules: RuleSet) -> Kernel:
    return Kernel(rules, go_url.parse_plain_host if rules.parser == "go" else hosts.parse)


def key_array(
    array: pa.Array,
    keys: Sequence[str],
    rules: RuleSet,
    *,
    views: bool = False,
    check: Callable[[], None] = lambda: None,
) -> Keyed:
    """Key an array of one of the LAYOUTS, which must not be empty.

    The columns are large strings or, with `views`, string views where that is cheaper.
    `check` is called now and then, and may raise to stop the work.
    """
    numbers = tuple(map(COLUMNS.index, keys))
    batch = _compile(rules).key_array(
        LAYOUTS[array.type],
        array.buffers(),
        array.offset,
        len(array),
        numbers,
        pa.allocate_buffer,
        partial(make_keys, rules=rules),
        check,
    )
    kind = pa.string_view() if views else pa.large_string()
    columns = []
    for number in numbers:
        validity, null_count = batch.validity(number)
        buffers = batch.view_layout(number) if views else batch.large_layout(number)
        buffers.insert(0, validity if null_count else None)
        columns.append(pa.Array.from_buffers(kind, len(array), buffers, null_count))
    refusal = batch.first_refusal()
    return Keyed(columns, refusal and Refusal(*refusal), batch.deferred)


def key_one(value: bytes, key: str, rules: RuleSet) -> tuple[str | None, str | None]:
    """One key of one value, and the reason if it has none."""
    text, reason = _compile(rules).key_one(value, COLUMNS.index(key))
    if text is None and reason is None:
        keys = make_keys(value, rules)
        return getattr(keys, key), keys.url_error
    return text, reason
