"""The vector scans of this machine, and NEON's under emulation, against the portable ones."""

import subprocess

import pytest

from tests.support import ROOT
from urlnorm_df.kernel import _kernel


def check_scans(folder, compiler, emulator=()):
    program = folder / "scan_check"
    include = f"-I{ROOT / 'urlnorm_df/kernel/base'}"
    subprocess.run(
        [*compiler, "-O2", include, ROOT / "tests/kernel/scan_check.c", "-o", program], check=True
    )
    return subprocess.run([*emulator, program], capture_output=True, text=True).stdout.strip()


def test_this_machine(tmp_path):
    assert check_scans(tmp_path, ["cc"]) == _kernel.use_vectors(True)


@pytest.mark.slow
def test_neon(tmp_path):
    assert check_scans(tmp_path, ["aarch64-linux-gnu-gcc", "-static"], ["qemu-aarch64"]) == "neon"
