"""No input may hurt the kernel. `make sanitize` runs these under AddressSanitizer and UBSan."""

import ctypes
import mmap
import random
import signal
import struct
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pyarrow as pa
import pytest

import urlnorm_df as un
from benchmarks.growth import SHAPES
from tests.support import agreed_keys, agreed_task
from tests.support.awkward_urls import awkward_url
from urlnorm_df import kernel
from urlnorm_df.arrow import url_parts
from urlnorm_df.definition import COLUMNS
from urlnorm_df.kernel import _kernel
from urlnorm_df.rules import BUILT_IN, rules_of


@pytest.fixture(autouse=True, params=[True, False], ids=["vector", "portable"])
def scans(request):
    _kernel.use_vectors(request.param)
    yield
    _kernel.use_vectors(True)


def awkward(count, seed=5):
    rng = random.Random(seed)
    return [awkward_url(rng) for _ in range(count)]


@pytest.mark.parametrize("profile", BUILT_IN)
def test_awkward_urls(profile):
    agreed_keys(awkward(1500), profile)


@pytest.mark.parametrize("mark", ["..", "/.", "/../", "%2f", "%2F", "%", "&", "é", "\t", "#"])
def test_a_mark_at_every_place_in_a_vector(mark):
    urls = [
        f"http://{start}{'a' * size}{mark}{end}"
        for size in range(1, 135)
        for start, end in [("", "b.jp"), ("a.jp/", ""), ("a.jp/?b=", ""), ("a.jp/?", "b=1&a=2")]
    ]
    agreed_keys(urls)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("size", [1000, pytest.param(65_000, marks=pytest.mark.slow)])
def test_the_longest_rows_of_each_shape(shape, size):
    urls = [SHAPES[shape](size)]
    assert len(urls[0].encode()) <= 65_536
    for profile in BUILT_IN:
        agreed_keys(urls, profile)
    agreed_task(urls, url_parts.parts_task())


def test_a_target_that_grows_past_the_limit():
    urls = ["http://megalodon.jp/?url=http://a.jp/" + "%FF" * 21_000 + "é" * 1000]
    urls += ["http://web.archive.org/web/1/a.jp/" + "é" * 32_000]
    assert all(len(row["n1url"]) > 65_536 for row in agreed_keys(urls, "web"))


def test_a_huge_cell_is_refused_unread():
    # Any read of this memory is a fault.
    unreadable = mmap.mmap(-1, 100 << 20, prot=0)
    offsets = pa.py_buffer(struct.pack("2i", 0, 100 << 20))
    array = pa.Array.from_buffers(pa.binary(), 1, [None, offsets, pa.py_buffer(unreadable)])
    assert un.normalize(array, keys="url_error")["url_error"].to_pylist() == ["too_long"]


def test_values_that_end_at_a_page_that_cannot_be_read():
    memory = mmap.mmap(-1, 2 * mmap.PAGESIZE)
    whole = pa.py_buffer(memory)
    guard = ctypes.c_void_p(whole.address + mmap.PAGESIZE)
    assert ctypes.CDLL(None).mprotect(guard, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    for url in [
        b"",
        b"http:",
        b"http://a.jp",
        b"http://a.jp/" + b"a" * 52 + b"?b=" + b"%2F" * 21 + b"%",
    ]:
        for gap in range(130):
            start = mmap.PAGESIZE - gap - len(url)
            memory[start : start + len(url)] = url
            offsets = pa.py_buffer(struct.pack("2i", start, start + len(url)))
            array = pa.Array.from_buffers(pa.binary(), 1, [None, offsets, whole[: mmap.PAGESIZE]])
            assert un.normalize(array).equals(un.normalize([url]))


def test_what_lies_under_a_null_is_not_trusted():
    wild = struct.pack("i4s2i", 2**31 - 1, b"http", 7, -5)
    views = pa.py_buffer(wild + struct.pack("i12s", 4, b"a.jp"))
    array = pa.Array.from_buffers(
        pa.string_view(), 2, [pa.py_buffer(b"\2"), views, pa.py_buffer(b"")]
    )
    assert un.normalize(array)["n2url"].to_pylist() == [None, "http://a.jp"]
    with pytest.raises(ValueError, match="corrupt"):
        un.normalize(pa.Array.from_buffers(pa.string_view(), 2, [None, *array.buffers()[1:]]))


def test_string_views_are_valid_arrow():
    urls = pa.array([*awkward(2000), None], pa.string_view())
    task = kernel.keys_task(COLUMNS, rules_of(un.Profile.load("momentum")))
    for views, large in zip(
        *(kernel.run(urls, task, views=v).columns for v in (True, False)), strict=True
    ):
        views.validate(full=True)
        assert views.to_pylist() == large.to_pylist()


def test_more_odd_hosts_than_are_remembered():
    numbers = [*range(20_000), *range(100)]
    keys = un.normalize([f"http://{number}/" for number in numbers])["n2url"].to_pylist()
    assert keys == [f"http://0.0.{number >> 8}.{number & 255}" for number in numbers]


def test_many_threads_with_different_profiles():
    urls = pa.array(
        [*awkward(500), *(f"http://megalodon.jp/?url={quote(f'例{n}.jp')}" for n in range(99))]
    )
    profiles = [*BUILT_IN, *({"aliases": {"example.com": f"{n}.example.org"}} for n in range(3))]

    def keys(profile):
        return un.normalize(
            urls, profile=profile if isinstance(profile, str) else un.Profile(profile)
        )

    expected, start = list(map(keys, profiles)), threading.Barrier(len(profiles), timeout=60)
    with ThreadPoolExecutor(len(profiles)) as pool:
        results = list(pool.map(lambda profile: (start.wait(), keys(profile))[1], profiles * 4))
    assert results == expected * 4


@pytest.mark.slow
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_call_that_would_take_minutes(threads):
    code = f"""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits none.
import struct, pyarrow as pa, urlnorm_df as un
url = b"http://a.jp/?" + b"%62&a&" * 10_000
views = pa.py_buffer(struct.pack("i4s2i", len(url), url, 0, 0) * 2_000_000)
urls = pa.Array.from_buffers(pa.string_view(), 2_000_000, [None, views, pa.py_buffer(url)])
print(flush=True)
un.normalize(urls, keys="n2url", threads={threads})
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as child:
        try:
            child.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(0.5)
            child.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in child.communicate(timeout=30)[1]
        finally:
            child.kill()
