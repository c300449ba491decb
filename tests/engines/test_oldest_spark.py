"""Every test that uses Spark, again on the oldest release that is supported."""

import subprocess
import sys
import types
from pathlib import Path

import pytest

from tests.support import ROOT
from tests.support.apart import environment_with


@pytest.mark.slow
def test_the_oldest_release():
    homes = list(Path("/usr/lib/jvm").glob("java-17-*"))
    if not homes:
        pytest.skip("Spark 3.5 needs Java 17, and /usr/lib/jvm has none")
    environment = environment_with("oldest-spark") | {"JAVA_HOME": str(homes[0])}
    environment.pop("SPARK_HOME", None)
    version = [sys.executable, "-c", "import pyspark; print(pyspark.__version__)"]
    assert subprocess.check_output(version, env=environment, text=True) == "3.5.0\n"

    # One of the three profiles is enough here, and the job would start a second Spark.
    chosen = "spark and not (oldest or the_job or standard or momentum)"
    tests = ["tests/engines", "--thorough", "-k", chosen]
    # It leaves sockets unclosed, and calls what pandas has since deprecated.
    quiet = ["-W", "ignore", "-p", "no:cacheprovider", "-q"]
    subprocess.run(
        [sys.executable, "-m", "pytest", *tests, *quiet], env=environment, cwd=ROOT, check=True
    )


def test_an_older_release_is_told_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", types.SimpleNamespace(__version__="3.4.4"))
    for name in ("spark", "_spark_udfs"):
        monkeypatch.delitem(sys.modules, f"urlnorm_df.engines.{name}", raising=False)
    with pytest.raises(ImportError, match=r"needs Spark 3\.5 or later, but PySpark is 3\.4\.4"):
        __import__("urlnorm_df.engines.spark")
