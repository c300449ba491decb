"""Size batches by the bytes that their values take once written out, as well as by rows."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.formats.model import BATCH_ROWS
from urlnorm_df.kernel.layouts import pack

BATCH_BYTES = 32 << 20
# Of cells that pass through Python, where even an empty one takes a pointer and an offset.
BATCH_CELLS = BATCH_BYTES // 16


def text_schema(names: Iterable[str]) -> pa.Schema:
    return pa.schema([(name, pa.large_string()) for name in names])


def text_batches(rows: Iterable[Sequence[str]], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    most_rows, rest = min(BATCH_ROWS, BATCH_CELLS // len(schema)), iter(rows)
    while True:
        held, size = [], 0
        for row in rest:
            held.append(row)
            size += len("".join(row))
            if len(held) >= most_rows or size >= BATCH_BYTES:
                break
        if not held:
            return
        columns = (list(map(str.encode, cells)) for cells in zip(*held, strict=True))
        arrays = [pack(cells, pa.large_string()) for cells in columns]
        yield pa.RecordBatch.from_arrays(arrays, schema=schema)


def split(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    # Each part of an array of views would be written to an Arrow file with all of its buffers.
    views = [array for array in leaves(batch.columns) if array.type.has_variadic_buffers]
    most_bytes = BATCH_BYTES + sum(array.get_total_buffer_size() for array in views)
    if len(batch) > BATCH_ROWS:
        middle = max(len(batch) // BATCH_ROWS // 2, 1) * BATCH_ROWS
    elif len(batch) > 1 and size_of(batch) > most_bytes:
        middle = len(batch) // 2
    else:
        yield batch
        return
    yield from split(batch[:middle])
    yield from split(batch[middle:])


def joined(pieces: Iterable[pa.RecordBatch], rows: int) -> Iterator[pa.RecordBatch]:
    """Small batches put together until they have that many rows, or enough bytes."""
    held: list[pa.RecordBatch] = []
    count = size = 0
    for piece in pieces:
        more = size_of(piece)
        if held and (count >= rows or size + more > BATCH_BYTES):
            yield _in_one(held)
            held, count, size = [], 0, 0
        held.append(piece)
        count, size = count + len(piece), size + more
    if held:
        yield _in_one(held)


def _in_one(pieces: list[pa.RecordBatch]) -> pa.RecordBatch:
    return pa.concat_batches(pieces) if len(pieces) > 1 else pieces[0]


def leaves(arrays: Iterable[pa.Array]) -> Iterator[pa.Array]:
    for array in arrays:
        if pa.types.is_struct(array.type):
            yield from leaves(array.flatten())
        elif pa.types.is_map(array.type):
            yield from leaves([array.values[array.offsets[0].as_py() : array.offsets[-1].as_py()]])
        elif isinstance(array, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
            yield from leaves([array.flatten()])
        else:
            yield array


def lengths(array: pa.Array) -> pa.Array | None:
    """The length of each value, if they are text or bytes."""
    if pa.types.is_dictionary(array.type):
        of_each = lengths(array.dictionary)
        return None if of_each is None else of_each.take(array.indices)
    if array.type in (pa.string_view(), pa.binary_view()):
        # Each view is four integers, of which the first is its length.
        buffers = [None, array.buffers()[1]]
        words = pa.Array.from_buffers(pa.int32(), 4 * len(array), buffers, 0, 4 * array.offset)
        return pc.list_slice(pa.FixedSizeListArray.from_arrays(words, 4), 0, 1).flatten()
    is_sized = array.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
    return pc.binary_length(array) if is_sized else None


def size_of(batch: pa.RecordBatch) -> int:
    """A value that rows share, in a dictionary or through views, counts for each of them."""
    size = 0
    for array in leaves(batch.columns):
        may_share = pa.types.is_dictionary(array.type) or array.type.has_variadic_buffers
        shared = lengths(array) if may_share else None
        size += array.nbytes if shared is None else pc.sum(shared, min_count=0).as_py()
    return size
