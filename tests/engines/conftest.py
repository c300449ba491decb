import os
import subprocess
import sys
from importlib import import_module

import pytest

from benchmarks.engines import local_spark
from tests.engines.cases import RULES
from tests.support import ROOT


def engine(request, name):
    """The adapter. A thorough run must try every engine, so there a missing one is a failure."""
    load = import_module if request.config.getoption("--thorough") else pytest.importorskip
    return load(f"urlnorm_df.engines.{name}")


@pytest.fixture(scope="session")
def rule_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "ours.toml"
    path.write_text(RULES)
    return path


@pytest.fixture
def in_duckdb(request):
    return engine(request, "duckdb")


@pytest.fixture
def connection(in_duckdb):
    with import_module("duckdb").connect() as connection:
        yield connection


@pytest.fixture
def pd(request):
    engine(request, "pandas")
    return import_module("pandas")


@pytest.fixture(scope="session")
def in_spark(request):
    return engine(request, "spark")


@pytest.fixture(scope="package")
def spark(in_spark):
    """Two executors, each a process of its own, as on a cluster."""
    with local_spark("local-cluster[2,1,1024]") as session:
        yield session


@pytest.fixture(scope="session")
def c_library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("c")
    build = [sys.executable, ROOT / "udfs/c/build.py", folder]
    subprocess.run(build, check=True, env=os.environ | {"CC": "cc -Wall -Werror"})
    (library,) = folder.glob("liburlnorm.*")
    return library


@pytest.fixture(scope="session")
def compile_c(c_library):
    folder = c_library.parent
    linking = [f"-L{folder}", "-lurlnorm", f"-Wl,-rpath,{folder}", "-pthread"]

    def run(source):
        program = folder / source.stem
        subprocess.run(["cc", source, f"-I{folder}", *linking, "-o", program], check=True)
        return program

    return run


@pytest.fixture(scope="session")
def c_program(compile_c):
    """Runs caller.c, with nothing in its environment that points to Python."""
    program = compile_c(ROOT / "tests/engines/caller.c")

    def run(*arguments, urls=b"", profile=""):
        environment = {"URLNORM_PROFILE": str(profile)}
        return subprocess.run(
            [program, *arguments], input=urls, env=environment, capture_output=True, timeout=300
        )

    return run
