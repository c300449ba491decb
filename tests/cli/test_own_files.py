"""No `-o` or `--summary` may name a file that the command reads."""

import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from urlnorm_df.cli import main
from urlnorm_df.etl import OptionError, add_keys

LOG = "url\nhttps://example.com/a\n"
FILES = {
    "log.csv": LOG,
    "logs/sites.csv": LOG,
    "lists/sites.csv": "domain\nexample.com\n",
    "table/day=1/log.csv": LOG,
    "table/_delta_log/0.json": "{}",
    "rules/mine.toml": 'extends = "base.toml"\n',
    "rules/base.toml": 'extends = "standard"\n',
    "rules/child.toml": 'extends = "broken.toml"\n',
    "rules/broken.toml": "extends = \n",
}
FORCED = "--to csv --overwrite"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    Path("link").symlink_to("rules")
    yield
    assert {name: Path(name).read_text() for name in FILES} == FILES


@pytest.mark.parametrize(
    ("command", "role"),
    [
        ("keys log.csv --summary log.csv", "the input"),
        ("keys table/day=1 --summary table/_delta_log/0.json", "in the log of a table"),
        ("keys log.csv --profile rules/mine.toml --summary rules/mine.toml", "a rule file"),
        ("keys log.csv --profile rules/mine.toml --summary link/base.toml", "a rule file"),
        ("keys log.csv --profile rules/child.toml --summary rules/broken.toml", "a rule file"),
        ("keys absent.csv --profile rules/mine.toml --summary rules/base.toml", "a rule file"),
        (f"keys log.csv --profile rules/mine.toml -o rules/base.toml {FORCED}", "a rule file"),
        ("keys log.csv --match lists/sites.csv --summary lists/sites.csv", "the site list"),
        (f"keys log.csv --match lists/*.csv -o lists/sites.csv {FORCED}", "the site list"),
        (f"keys logs --match lists/sites.csv -o lists {FORCED}", "the site list"),
        (f"diff log.csv --against web -o log.csv {FORCED}", "the input"),
        (f"diff log.csv --against rules/mine.toml -o rules/base.toml {FORCED}", "a rule file"),
        ("dedupe log.csv --profile rules/mine.toml --summary rules/base.toml", "a rule file"),
        (f"dedupe log.csv --against logs -o logs/sites.csv {FORCED}", "the input"),
        (f"links shorten links.db log.csv -o links.db {FORCED}", "the link table"),
    ],
)
def test_it_is_refused(command, role):
    result = CliRunner().invoke(main, command.split())
    assert (result.exit_code, f" is {role}" in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize("command", ["keys", "dedupe"])
def test_a_summary_may_lie_in_a_mirror_but_not_replace_its_file(command):
    job = [command, "logs", "-o", "out", "--overwrite", "--summary"]
    assert CliRunner().invoke(main, [*job, "out/run.json"]).exit_code == 0
    written = Path("out/sites.csv").read_text()
    result = CliRunner().invoke(main, [*job, "./out/sites.csv"])
    assert (result.exit_code, "is one of the outputs" in result.stderr) == (2, True)
    assert Path("out/sites.csv").read_text() == written


def test_a_file_that_is_read_as_stdin(monkeypatch):
    with Path("log.csv").open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        with pytest.raises(OptionError, match="is the input"):
            add_keys("-", "log.csv", overwrite=True)
