"""Libraries whose versions are at odds with the project's own, each group in a folder by itself."""

import os
import subprocess
import sys

from tests.support import ROOT


def environment_with(group):
    """Variables under which Python finds that group of pyproject.toml first. Needs an index."""
    # By the last name, dill knows a library from a script, whose modules it would pickle whole.
    folder = ROOT / "build" / f"{group}-{sys.implementation.cache_tag}" / "site-packages"
    install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", sys.executable]
    subprocess.run([*install, "--target", folder, "--group", group], cwd=ROOT, check=True)
    return os.environ | {"PYTHONPATH": str(folder)}
