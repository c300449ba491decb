"""What the compiled kernel and its stand-in share."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import pyarrow as pa

# The array types that can be keyed, and the number of each one's layout in arrow.pxd.
LAYOUTS = {
    pa.string(): 0,
    pa.binary(): 0,
    pa.large_string(): 1,
    pa.large_binary(): 1,
    pa.string_view(): 2,
    pa.binary_view(): 2,
}


class Refusal(NamedTuple):
    row: int
    value: bytes
    reason: str


class Keyed(NamedTuple):
    columns: list[pa.Array]
    first_refusal: Refusal | None
    # How many rows the definition keyed.
    deferred: int


def pack(values: Sequence[bytes | None], kind: pa.DataType) -> pa.Array:
    """A large string or binary array. `pa.array` would import pandas, which takes 250 ms."""
    from array import array

    present = [value or b"" for value in values]
    offsets = array("q", accumulate(map(len, present), initial=0))
    validity = None
    if None in values:
        bits = "".join(["0" if value is None else "1" for value in reversed(values)])
        validity = pa.py_buffer(int(bits, 2).to_bytes((len(values) + 7) // 8, "little"))
    buffers = [validity, pa.py_buffer(offsets), pa.py_buffer(b"".join(present))]
    return pa.Array.from_buffers(kind, len(values), buffers)
