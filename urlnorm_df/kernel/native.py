"""Tasks on the compiled kernel, with the rows that it defers filled in by the definition."""

from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

import pyarrow as pa

from urlnorm_df.definition import go_url, make_keys
from urlnorm_df.definition.columns import Value
from urlnorm_df.definition.index import Index
from urlnorm_df.kernel import sources
from urlnorm_df.kernel._kernel import BUILT_FROM, Run, Worker
from urlnorm_df.kernel._rules import CompiledIndex, CompiledRules
from urlnorm_df.kernel.layouts import LAYOUTS
from urlnorm_df.kernel.tasks import MadeColumns, Refusal, Task
from urlnorm_df.rules import RuleSet
from urlnorm_df.rules.sharing import building
from urlnorm_df.syntax import hosts

if (_files := sources.source_files()) and sources.digest(_files) != BUILT_FROM:
    raise ImportError("the build is stale: the kernel's source has changed since")


class _Workers:
    """A profile's compiled rules, and the workers for them that no thread is using."""

    def __init__(self, rules: RuleSet) -> None:
        self._rules = CompiledRules(rules)
        self._parse_host = go_url.parse_plain_host if rules.parser == "go" else hosts.parse
        self.idle: list[Worker] = []

    def borrow(self) -> Worker:
        try:
            return self.idle.pop()
        except IndexError:
            return Worker(self._rules, self._parse_host)


# What is compiled lives as long as its source does.
_workers: WeakKeyDictionary[RuleSet, _Workers] = WeakKeyDictionary()
_indexes: WeakKeyDictionary[Index, CompiledIndex] = WeakKeyDictionary()


def _workers_for(rules: RuleSet) -> _Workers:
    workers = _workers.get(rules)
    if workers is None:
        with building(rules):
            workers = _workers[rules] = _workers.get(rules) or _Workers(rules)
    return workers


def _compiled(index: Index) -> CompiledIndex:
    if index not in _indexes:
        with building(index):
            _indexes[index] = _indexes.get(index) or CompiledIndex(index)
    return _indexes[index]


def run(
    array: pa.Array, task: Task, *, views: bool = False, check: Callable[[], None] = lambda: None
) -> MadeColumns:
    """Do a task on an array of one of the LAYOUTS, which must not be empty.

    Text comes as large strings or, with `views`, as string views where that is cheaper.
    `check` is called now and then, and may raise to stop the work.
    """
    array, bases = task.values_and_bases(array)
    batch = Run(array, LAYOUTS[array.type.id], task.reading, len(task.columns))
    if bases is not None:
        batch.add_bases(bases, LAYOUTS[bases.type.id])
    for column in task.columns:
        given = column.given
        batch.add_column(column, _compiled(given) if isinstance(given, Index) else given)
    workers = _workers_for(task.rules)
    worker = workers.borrow()
    batch.write_rows(worker, check)
    workers.idle.append(worker)

    deferred = 0
    known: dict[tuple[bytes, bytes], tuple[Sequence[Value], str | None]] = {}
    for index, row in batch.deferred_rows():
        if row not in known:
            check()
            known[row] = task.define(*row)
        batch.fill_row(index, *known[row])
        deferred += 1
    refusal = batch.first_refusal() if task.strict else None
    columns = [batch.column(position, views) for position in range(len(task.columns))]
    return MadeColumns(columns, refusal and Refusal(array, *refusal), deferred)


def key_one(value: bytes, key: str, rules: RuleSet) -> tuple[str | None, str | None]:
    """`n1url` or `n2url` of one value, and the reason if it has none."""
    workers = _workers_for(rules)
    worker = workers.borrow()
    text, reason = worker.key_one(value, key == "n2url")
    workers.idle.append(worker)
    if text is None and reason is None:
        keys = make_keys(value, rules)
        return getattr(keys, key), keys.url_error
    return text, reason
