"""Arrow IPC, as a file (`arrow`) and as a stream (`arrows`)."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import pyarrow as pa

from urlnorm_df.errors import FormatError
from urlnorm_df.formats.batching import split
from urlnorm_df.formats.model import Source


def read_ipc(name: str, file: Any, is_file: bool) -> Source:
    if is_file:
        reader = pa.ipc.open_file(file)
        stored = map(reader.get_batch, range(reader.num_record_batches))
    else:
        stored = reader = pa.ipc.open_stream(file)

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in stored:
            # IPC is mapped, not parsed, and the kernel trusts offsets. Bad UTF-8 is a row's fault.
            for column in batch.columns:
                is_text = column.type in (pa.string(), pa.large_string())
                as_bytes = pa.large_binary() if column.type == pa.large_string() else pa.binary()
                column.validate()
                (column.view(as_bytes) if is_text else column).validate(full=True)
            yield from split(batch)
        if not is_file and file.read(1):
            raise FormatError("more data follows the end of its Arrow stream")

    return Source(name, "arrow" if is_file else "arrows", reader.schema, batches(), [])


def write_ipc(
    file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch], is_file: bool
) -> None:
    with (pa.ipc.new_file if is_file else pa.ipc.new_stream)(file, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
