import os
import re
import signal
import subprocess
import sys

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.slow


def test_both_ways_to_free_and_null_are_safe(c_program):
    ran = c_program("free")
    assert (ran.returncode, ran.stderr) == (0, b"")


def test_a_million_calls_from_threads_do_not_grow_memory(c_program):
    ran = c_program("threads")
    assert (ran.returncode, ran.stderr) == (0, b"")
    before, after = map(int, ran.stdout.split())
    assert after - before < 2048  # KiB. Leaking only the junk rows' results would take 3,900.


@pytest.mark.parametrize(
    ("profile", "url", "keys"),
    [
        ("momentum", b"https://A.jp/%zz", [b"https://A.jp/%zz"] * 2),
        ("standard", b"https://A.jp/%zz", [b"http://a.jp/%25zz/", b"http://a.jp"]),
        ("", b"a.jp/\xff", [b"", b""]),
        ("momentum", b"https://play.google.com/store/apps/details?id=a%00b", [b"", b""]),
    ],
)
def test_odd_urls(c_program, profile, url, keys):
    assert c_program("keys", urls=url, profile=profile).stdout.splitlines() == keys


def test_a_bad_profile_is_reported_and_gives_no_keys(c_program):
    ran = c_program("keys", urls=b"a.jp\n", profile="momentun")
    assert (ran.returncode, ran.stdout) == (3, b"\n\n")
    assert ran.stderr.count(b"did you mean 'momentum'?") == 1


def test_ctrl_c_still_ends_the_host(c_program):
    assert c_program("interrupt").returncode == -signal.SIGINT


@pytest.mark.parametrize("flags", [[], ["-I", "-S"]], ids=["with the package", "without it"])
def test_it_loads_through_ctypes(c_library, flags, tmp_path):
    code = """
import ctypes, sys
library, result = ctypes.CDLL(sys.argv[1]), ctypes.c_char_p()
library.first_normalize_url("https://例え.jp/a".encode(), ctypes.byref(result))
print(result.value.decode())
library.free_normalize_url(result)
"""
    environment = os.environ | {"URLNORM_PROFILE": "standard"}
    command = [sys.executable, *flags, "-c", code, c_library]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert printed == "http://xn--r8jz45g.jp/a/\n"


def test_the_example_in_the_docs(compile_c, tmp_path):
    (example,) = re.findall(
        r"```c\n(.*?)```", (ROOT / "docs/reference/engines.md").read_text(), re.DOTALL
    )
    (tmp_path / "example.c").write_text(example)
    printed = subprocess.check_output([compile_c(tmp_path / "example.c")], env={})
    assert printed == b"http://example.com/a/\n"
