"""The Arrow layouts of text that the kernel reads, and a way to make one from Python values."""

from array import array
from collections.abc import Sequence
from itertools import accumulate

import pyarrow as pa

# The ids of the types that can be keyed, and the number of each one's layout in base/arrow.pxd.
LAYOUTS = {
    pa.string().id: 0,
    pa.binary().id: 0,
    pa.large_string().id: 1,
    pa.large_binary().id: 1,
    pa.string_view().id: 2,
    pa.binary_view().id: 2,
}


def pack(values: Sequence[bytes | None], kind: pa.DataType) -> pa.Array:
    """A large string or binary array. `pa.array` would import pandas, which takes 250 ms."""
    present = [value or b"" for value in values]
    offsets = array("q", accumulate(map(len, present), initial=0))
    validity = None
    if None in values:
        bits = "".join(["0" if value is None else "1" for value in reversed(values)])
        validity = pa.py_buffer(int(bits, 2).to_bytes((len(values) + 7) // 8, "little"))
    buffers = [validity, pa.py_buffer(offsets), pa.py_buffer(b"".join(present))]
    return pa.Array.from_buffers(kind, len(values), buffers)
