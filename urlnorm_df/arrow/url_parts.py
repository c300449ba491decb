"""A URL's parts and query parameters, for Arrow columns."""

from collections.abc import Iterable

import pyarrow as pa

from urlnorm_df.arrow.columns import in_one_piece, run_task
from urlnorm_df.arrow.inputs import as_chunks
from urlnorm_df.arrow.options import checked_threads
from urlnorm_df.definition.parts import ESCAPED_NUL, START_OF_PART, Parts
from urlnorm_df.kernel import tasks
from urlnorm_df.rules import Profile, RuleSet, rules_of

PAIRS = pa.large_list(pa.struct({"name": pa.large_string(), "value": pa.large_string()}))


def parts(values: object, *, threads: int | None = None) -> pa.Table:
    """`urlnorm_df.parts` for what `normalize` takes: a table with a column for each part."""
    columns = run_task(as_chunks(values), parts_task(), checked_threads(threads))
    return pa.table(columns, Parts._fields)


def query_param(values: object, name: str, *, threads: int | None = None) -> pa.ChunkedArray:
    """`urlnorm_df.query_param` for what `normalize` takes."""
    return run_task(as_chunks(values), param_task(checked_name(name)), checked_threads(threads))[0]


def query_params(
    values: object,
    names: str | Iterable[str],
    ignore_case: bool = False,
    *,
    threads: int | None = None,
) -> pa.Table:
    """`urlnorm_df.query_params` for what `normalize` takes: a table with a column for each name."""
    names = checked_names(names)
    task = params_task(names, ignore_case)
    return pa.table(run_task(as_chunks(values), task, checked_threads(threads)), names)


def query_pairs(values: object, *, threads: int | None = None) -> pa.ChunkedArray:
    """`urlnorm_df.query_pairs` for what `normalize` takes."""
    chunks, threads = as_chunks(values), checked_threads(threads)
    return pa.chunked_array([_pairs(chunk, threads) for chunk in chunks], PAIRS)


def _pairs(urls: pa.Array, threads: int | None) -> pa.Array:
    import pyarrow.compute as pc  # It is slow to import.

    (joined,) = run_task([urls], tasks.pairs_task(_guessing_rules()), threads)
    split = pc.split_pattern(in_one_piece(joined).fill_null(""), START_OF_PART)
    split = pc.list_slice(split, 1)  # Nothing stands before the first.
    texts = pc.replace_substring(split.flatten(), ESCAPED_NUL, "\0")
    halves = pa.FixedSizeListArray.from_arrays(texts, 2)
    fields = [pc.list_element(halves, half) for half in (0, 1)]
    pairs = pa.StructArray.from_arrays(fields, fields=list(PAIRS.value_type))
    offsets = pc.divide(split.offsets.cast(pa.int64()), 2)
    return pa.LargeListArray.from_arrays(offsets, pairs, mask=urls.is_null())


def checked_names(names: str | Iterable[str]) -> tuple[str, ...]:
    names = (names,) if isinstance(names, str) else tuple(names)
    if not names:
        raise ValueError("names must hold at least one parameter")
    for name in names:
        checked_name(name)
        if names.count(name) > 1:
            raise ValueError(f"the parameter {name!r} is asked for twice")
    return names


def checked_name(name: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"expected the name of a parameter, not {type(name).__name__}")
    return name.encode()


def parts_task() -> tasks.Task:
    return tasks.parts_task(_guessing_rules())


def param_task(name: bytes) -> tasks.Task:
    return tasks.params_task([name], False, _guessing_rules())


def params_task(names: Iterable[str], ignore_case: bool) -> tasks.Task:
    return tasks.params_task(list(map(str.encode, names)), ignore_case, _guessing_rules())


def _guessing_rules() -> RuleSet:
    """Text without a scheme is a URL exactly where `standard` takes it for one."""
    return rules_of(Profile.load("standard"))
