"""The Python side of the compiled kernel."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import pyarrow as pa

from urlnorm_df.definition import COLUMNS, go_url, make_keys
from urlnorm_df.definition.index import Index
from urlnorm_df.kernel._kernel import CompiledIndex, Kernel
from urlnorm_df.kernel.layouts import LAYOUTS
from urlnorm_df.kernel.tasks import Refusal, Result, Task
from urlnorm_df.rules import RuleSet
from urlnorm_df.rules.sharing import building
from urlnorm_df.syntax import hosts

# What is compiled lives as long as its source does.
_kernels: WeakKeyDictionary[RuleSet, Kernel] = WeakKeyDictionary()
_indexes: WeakKeyDictionary[Index, CompiledIndex] = WeakKeyDictionary()

_VIEWS, _LARGE = pa.string_view(), pa.large_string()


def _kernel_for(rules: RuleSet) -> Kernel:
    kernel = _kernels.get(rules)
    if kernel is None:
        parse_host = go_url.parse_plain_host if rules.parser == "go" else hosts.parse
        with building(rules):
            kernel = _kernels[rules] = _kernels.get(rules) or Kernel(rules, parse_host)
    return kernel


def _compiled(index: Index | None) -> CompiledIndex | None:
    if index is None:
        return None
    if index not in _indexes:
        with building(index):
            _indexes[index] = _indexes.get(index) or CompiledIndex(index)
    return _indexes[index]


def run(
    array: pa.Array, task: Task, *, views: bool = False, check: Callable[[], None] = lambda: None
) -> Result:
    """Do a task on an array of one of the LAYOUTS, which must not be empty.

    The columns are large strings or, with `views`, string views where that is cheaper.
    `check` is called now and then, and may raise to stop the work.
    """
    batch = _kernel_for(task.rules).run(
        task, _compiled(task.lookup), LAYOUTS[array.type.id], array, pa.allocate_buffer, check
    )
    kind, layout = (_VIEWS, batch.view_layout) if views else (_LARGE, batch.large_layout)
    columns = []
    for position in range(len(task.columns)):
        validity, null_count = batch.validity(position)
        buffers = [validity if null_count else None, *layout(position)]
        columns.append(pa.Array.from_buffers(kind, len(array), buffers, null_count))
    refusal = batch.first_refusal()
    return Result(columns, refusal and Refusal(array, *refusal), batch.deferred)


def key_one(value: bytes, key: str, rules: RuleSet) -> tuple[str | None, str | None]:
    """`n1url` or `n2url` of one value, and the reason if it has none."""
    text, reason = _kernel_for(rules).key_one(value, COLUMNS.index(key))
    if text is None and reason is None:
        keys = make_keys(value, rules, private_domains=None)
        return getattr(keys, key), keys.url_error
    return text, reason
