"""Each way to install the package, in a fresh environment outside the checkout.

These need git, a C compiler and a package index.
"""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from tests.support import ROOT, TESTDATA
from urlnorm_df.definition import COLUMNS

pytestmark = pytest.mark.slow

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
NEWEST_PYTHON = os.environ.get("URLNORM_OTHER_PYTHON", "3.14")
UV = (sys.executable, "-m", "uv")
KEY_THE_LOG = ("keys", TESTDATA / "made_up_ad_log.csv", "--keys", ",".join(COLUMNS))
CORE_TESTS = [
    "tests/analysis",
    "tests/arrow",
    "tests/cli",
    "tests/definition",
    "tests/duplicates/test_files.py",
    "tests/importing",
    "tests/kernel/test_loading.py",
    "tests/polars",
    "tests/rules",
    "tests/sites",
    "--ignore=tests/sites/test_files.py",  # It needs the extras.
]
SLOW_TESTS = [
    "tests/cli/test_commands.py",
    "tests/kernel/test_loading.py",
    "tests/polars/test_plans.py",
]


def run(*command, cwd, **variables):
    inherited = dict(os.environ)
    for name in ("PYTHONPATH", "URLNORM_REQUIRE_KERNEL", "VIRTUAL_ENV"):
        inherited.pop(name, None)
    done = subprocess.run(
        command, cwd=cwd, env=inherited | variables, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def copy_project(target, *without):
    ignored = [line.rstrip("/") for line in (ROOT / ".gitignore").read_text().split()]
    return shutil.copytree(ROOT, target, ignore=shutil.ignore_patterns(".*", *ignored, *without))


class Environment:
    """An empty virtual environment, whose commands run in its own folder."""

    def __init__(self, folder, python=sys.executable):
        self.folder, self.python = folder, folder / "bin/python"
        run(*UV, "venv", "--python", python, folder, cwd=folder.parent)

    def install(self, *arguments, **variables):
        run(*UV, "pip", "install", "-p", self.python, *arguments, cwd=self.folder, **variables)

    def urlnorm(self, *arguments):
        return run(self.folder / "bin/urlnorm", *arguments, cwd=self.folder)

    def has_kernel(self):
        return "compiled kernel: in use" in self.urlnorm("--version").stdout


@pytest.fixture
def fresh(tmp_path):
    return Environment(tmp_path / "environment")


@pytest.fixture(scope="module")
def keyed_log():
    keyed = run(sys.executable, "-m", "urlnorm_df.cli", *KEY_THE_LOG, cwd=ROOT).stdout
    assert "n1url" in keyed.splitlines()[0]
    assert len(keyed.splitlines()) > 300
    return keyed


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    source = copy_project(tmp_path_factory.mktemp("sdist") / "source")
    run(*UV, "build", "--python", sys.executable, "--sdist", cwd=source)
    (built,) = source.glob("dist/*.tar.gz")
    return built


@pytest.fixture(scope="module")
def wheel(sdist, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(*UV, "build", "--python", sys.executable, "--wheel", sdist, "-o", folder, cwd=folder)
    (built,) = folder.glob("*.whl")
    return built


def test_the_wheel_holds_the_package_alone_with_its_types_and_licence(wheel):
    with zipfile.ZipFile(wheel) as archive:
        paths = [name.split("/") for name in archive.namelist()]
    assert {path[0] for path in paths if not path[0].endswith(".dist-info")} == {"urlnorm_df"}
    assert {"LICENSE", "NOTICE", "py.typed", "_kernel.pyi"} <= {path[-1] for path in paths}


@pytest.mark.parametrize("distribution", ["wheel", "sdist"])
def test_a_distribution_runs_on_the_kernel(distribution, request, fresh, keyed_log):
    fresh.install(request.getfixturevalue(distribution))
    assert fresh.has_kernel()
    assert fresh.urlnorm(*KEY_THE_LOG).stdout == keyed_log


def test_pip_installs_from_a_git_url(tmp_path, fresh, keyed_log):
    source = copy_project(tmp_path / "source")
    for step in (["init"], ["add", "."], ["commit", "--message", "Copy"]):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        run("git", *identity, *step, cwd=source, GIT_CONFIG_GLOBAL=os.devnull)
    fresh.install("pip")
    run(fresh.python, "-m", "pip", "install", f"git+{source.as_uri()}", cwd=fresh.folder)
    assert fresh.has_kernel()
    assert fresh.urlnorm(*KEY_THE_LOG).stdout == keyed_log


def test_without_a_compiler_the_keys_are_the_same(tmp_path, fresh, keyed_log):
    fresh.install(copy_project(tmp_path / "source"), CC="/bin/false")
    assert not fresh.has_kernel()
    done = fresh.urlnorm(*KEY_THE_LOG)
    assert done.stdout == keyed_log
    assert done.stderr.count("compiled kernel is not available") == 1


@pytest.mark.parametrize(
    ("damaged", "cause"), [("steps/page.pxd", "the build is stale"), ("_kernel.*.so", "_kernel.")]
)
def test_a_kernel_that_fails_to_load_says_why(damaged, cause, tmp_path):
    package = shutil.copytree(ROOT / "urlnorm_df", tmp_path / "urlnorm_df")
    (path,) = (package / "kernel").glob(damaged)
    path.write_text("# Changed.")
    (tmp_path / "urls.txt").write_text("http://a.jp")
    (tmp_path / "sites.txt").write_text("||a.jp/b\n@@||a.jp^")
    matching = ["keys", "urls.txt", "--match", "sites.txt"]
    version, keys, matched = (
        subprocess.run(
            [sys.executable, "-m", "urlnorm_df.cli", *arguments],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=True,
        )
        for arguments in (["--version"], ["keys", "urls.txt"], matching)
    )
    assert "http://a.jp/" in keys.stdout
    for message in (version.stdout, keys.stderr, matched.stderr):
        assert cause in message.partition("failed to load (ImportError: ")[2]


def test_the_core_tests_pass_on_the_oldest_dependencies_allowed(tmp_path, fresh, wheel):
    # Only what is named on the command line counts as direct.
    fresh.install("--resolution", "lowest-direct", wheel, *PROJECT["project"]["dependencies"])
    fresh.install(*PROJECT["dependency-groups"]["core-test"])
    installed = run(*UV, "pip", "freeze", "-p", fresh.python, cwd=fresh.folder).stdout
    for requirement in PROJECT["project"]["dependencies"]:
        if requirement.startswith(("polars", "pyarrow")):
            assert requirement.replace(">=", "==") in installed
    tests_alone = copy_project(tmp_path / "source", "urlnorm_df")
    run(fresh.python, "-m", "pytest", "-q", *CORE_TESTS, cwd=tests_alone)
    only_slow = ["--thorough", "-m", "slow"]
    run(fresh.python, "-m", "pytest", "-q", *only_slow, *SLOW_TESTS, cwd=tests_alone)


def test_the_core_tests_pass_on_the_newest_python(tmp_path, sdist, keyed_log):
    newest = Environment(tmp_path / "environment", NEWEST_PYTHON)
    newest.install(sdist, *PROJECT["dependency-groups"]["core-test"])
    assert newest.has_kernel()
    assert newest.urlnorm(*KEY_THE_LOG).stdout == keyed_log
    tests_alone = copy_project(tmp_path / "source", "urlnorm_df")
    run(newest.python, "-m", "pytest", "-q", *CORE_TESTS, cwd=tests_alone)
