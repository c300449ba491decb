"""Paths and links made absolute, for Arrow columns."""

import re

import pyarrow as pa

from urlnorm_df.arrow.columns import in_one_piece, run_task
from urlnorm_df.arrow.inputs import as_bytes, as_chunks, cast_text
from urlnorm_df.arrow.options import checked_threads
from urlnorm_df.arrow.url_parts import parts
from urlnorm_df.definition.resolving import read_base
from urlnorm_df.definition.resolving import resolve as resolve_one
from urlnorm_df.errors import redact
from urlnorm_df.kernel import tasks
from urlnorm_df.rules import Profile, RuleSet, rules_of

_LIKE_A_COLUMN_NAME = re.compile(r"(?!(?i:localhost)\Z)[\w()-]+")


def resolve(values: object, *, base: object, threads: int | None = None) -> pa.ChunkedArray:
    """`urlnorm_df.resolve` for what `normalize` takes. `base` is a str, or a column as long.

    >>> resolve(["/a?b=1", "../c", "-"], base="https://example.com/x/y/").to_pylist()
    ['https://example.com/a?b=1', 'https://example.com/x/c', None]
    """
    chunks, threads = as_chunks(values), checked_threads(threads)
    if isinstance(base, str):
        return run_task(chunks, resolve_task(checked_base(base)), threads)[0]
    if base is None:
        raise TypeError("base must be a URL or a column of them, not None")
    return run_task(paired(chunks, as_chunks(base)), resolve_task(None), threads)[0]


def resolve_or_keep(values: pa.Array, base: object, threads: int | None = None) -> pa.Array:
    """For keys. A value that does not resolve stays, so that its row gets a reason, not a null."""
    resolved = in_one_piece(resolve(values, base=base, threads=threads))
    if resolved.null_count == values.null_count:
        return resolved
    import pyarrow.compute as pc  # It is slow to import.

    failed = resolved.is_null()
    kept = _flat(values).cast(pa.large_binary()).filter(failed)
    # Keys would take the link `notes.md` for a host, but not the same link as `./notes.md`.
    is_like_host = in_one_piece(parts(kept, threads=threads)["scheme"]).is_valid()
    dot, nothing = (pa.scalar(text, kept.type) for text in (b"./", b""))
    kept = pc.if_else(is_like_host, pc.binary_join_element_wise(dot, kept, nothing), kept)
    return pc.replace_with_mask(resolved.cast(kept.type), failed, kept)


def checked_base(base: str) -> bytes:
    """One base for every row. A mistake in it would spoil them all, so it raises."""
    value = as_bytes(base) or b""
    if _LIKE_A_COLUMN_NAME.fullmatch(base):
        raise ValueError(
            f"the base {redact(base)!r} looks like a column's name: give the column itself "
            f"(pl.col, or --base-column), or write 'http://' before a host of one word"
        )
    if not read_base(value) or resolve_one(b"/", value, _rules()) is None:
        raise ValueError(f"the base must be a URL or a host, not {redact(base)!r}")
    return value


def resolve_task(base: bytes | None) -> tasks.Task:
    """Without a base, its rows are those of `paired`."""
    return tasks.resolve_task(base, _rules())


def _rules() -> RuleSet:
    return rules_of(Profile.load("standard"))


def paired(values: list[pa.Array], bases: list[pa.Array]) -> list[pa.StructArray]:
    """Each value with its base, cut wherever either column has a chunk's end."""
    counts = [sum(map(len, chunks)) for chunks in (values, bases)]
    if counts[0] != counts[1]:
        raise ValueError(f"there are {counts[0]:,} values but {counts[1]:,} bases")
    if not counts[0]:
        return []
    columns = [pa.chunked_array(map(_flat, chunks)) for chunks in (values, bases)]
    table = pa.Table.from_arrays(columns, ["value", "base"])
    return [batch.to_struct_array() for batch in table.to_batches()]


def _flat(chunk: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(chunk.type):
        return cast_text(chunk, pa.large_binary())
    return pa.nulls(len(chunk), pa.large_binary()) if pa.types.is_null(chunk.type) else chunk
