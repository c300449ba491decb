"""What the kernel's sources keep to."""

import re

from tests.support import ROOT


def test_each_scratch_buffer_belongs_to_one_function():
    steps = "".join(path.read_text() for path in (ROOT / "urlnorm_df/kernel").rglob("*.pxd"))
    uses = {
        (re.search(r"(\w+)\(", function)[1], buffer)
        for function in steps.split("cdef inline ")[1:]
        for buffer in re.findall(r"scratch\.(\w+)", function)
    }
    assert len(uses) == len({buffer for _, buffer in uses}) > 20
    assert all(buffer.startswith(function) for function, buffer in uses)
