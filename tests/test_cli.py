import polars as pl
import pytest
from click.testing import CliRunner

from urlnorm_df.cli import main

LOG = pl.DataFrame({"id": ["007", "8"], "url": ["https://m.youtube.com/a?cb=1", "-"]})


def urlnorm(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_keys(tmp_path, kind):
    getattr(LOG, f"write_{kind}")(tmp_path / f"in.{kind}")
    result = urlnorm("keys", tmp_path / f"in.{kind}", "-o", tmp_path / "out.parquet")
    assert "2 rows, 1 without keys (not_a_url 1)" in result.stderr
    assert pl.read_parquet(tmp_path / "out.parquet").rows() == [
        ("007", LOG["url"][0], "http://www.youtube.com/a/", "http://www.youtube.com"),
        ("8", "-", None, None),
    ]


def test_strict_leaves_no_output(tmp_path):
    LOG.write_csv(tmp_path / "in.csv")
    result = urlnorm("keys", tmp_path / "in.csv", "-o", tmp_path / "out.csv", "--strict")
    assert (result.exit_code, "not_a_url" in result.stderr) == (1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_version_tells_of_the_kernel():
    assert "compiled kernel: in use" in urlnorm("--version").stdout
