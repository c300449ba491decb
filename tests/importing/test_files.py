import gzip
import random
import tomllib
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner

import urlnorm_df as un
from urlnorm_df.cli import main
from urlnorm_df.rules import BUILT_IN

LIST = "! Made up\n$removeparam=p\n$removeparam=/\x1b/\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("list.txt").write_text(LIST)


def urlnorm(words):
    return CliRunner().invoke(main, ["import-rules", *words.split()])


def test_the_command():
    run = urlnorm("list.txt -o my.toml --skipped")
    assert (run.exit_code, run.stdout) == (0, "")
    assert run.stderr.splitlines() == [
        r"list.txt:3: a regular expression: $removeparam=/\x1b/",
        "list.txt: 1 of 2 imported, 1 left out",
        "       1  a regular expression",
    ]
    assert un.first_normalize_url("a.jp/?p=1", profile="my.toml") == "http://a.jp/"
    assert "already exists" in urlnorm("list.txt -o my.toml").stderr


def test_it_extends_a_rule_file_from_another_folder():
    Path("mine.toml").write_text('[[trackers]]\ndrop = ["q"]')
    assert urlnorm("list.txt -o sub/my.toml --extends mine.toml").exit_code == 0
    assert un.first_normalize_url("a.jp/?p=1&q=2", profile="sub/my.toml") == "http://a.jp/"
    for read in "list.txt", "mine.toml":
        assert urlnorm(f"list.txt --extends mine.toml -o {read} --overwrite").exit_code == 2


@pytest.mark.parametrize(
    "data",
    [gzip.compress(LIST.encode()), LIST.replace("\n", "\r\n").encode("utf-16")],
    ids=["gzip", "utf-16"],
)
def test_a_list_as_it_is_saved(data):
    clean = un.import_rules("list.txt")
    Path("list.txt").write_bytes(data)
    assert un.import_rules("list.txt") == clean


def test_a_zip_of_one_list():
    with zipfile.ZipFile("list.zip", "w") as archive:
        archive.write("list.txt")
    assert urlnorm("list.zip").stdout == urlnorm("list.txt").stdout.replace(".txt", ".zip")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it holds no filter"),
        (b"# hosts\n0.0.0.0 a.jp\n", "line 2 is no filter"),
        (LIST.encode("utf-16")[:-1], "Save it as UTF-8"),
        ("! 一覧\n".encode("cp932"), "line 1: the text is not valid UTF-8"),
        (b"<html>\n$removeparam=p", "HTML"),
        (b'[{"include": ', "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b'{"providers": {}}', "not one of Brave's lists"),
        (gzip.compress(b"$removeparam=p\n" * 1_200_000, 1), "larger than 16 MiB"),
    ],
    ids=range(9),
)
def test_another_kind_of_file_fails(data, cause):
    Path("other").write_bytes(data)
    run = urlnorm("list.txt other -o my.toml")
    assert run.exit_code == 1
    assert run.stderr.startswith("Error: other")
    assert cause in run.stderr
    assert not Path("my.toml").exists()


def test_text_stays_text():
    name = '"]\nextends = "none"\x7f\u202e\\'
    Path("a\nname = 1").write_text("$removeparam=" + "".join(f"%{b:02X}" for b in name.encode()))
    rules = tomllib.loads(un.import_rules("a\nname = 1").toml)
    assert rules == {"extends": "standard-2", "trackers": [{"hosts": ["*"], "drop": [name]}]}


@pytest.mark.slow
@pytest.mark.parametrize("extends", BUILT_IN)
def test_whatever_a_list_holds_the_result_loads(trial, extends):
    rng = random.Random(2)
    hosts = ["a.jp", "WWW.a.jp.", "m.youtube.com", "youtube.com", "twitter.com", "www.google.com"]
    hosts += [
        "ja.m.wikipedia.org",
        "例え.jp",
        "1.2.3.4",
        "0x7f.1",
        "[::1]",
        "jp",
        "http",
        "a:1",
        "",
    ]
    pieces = [*'/?*^{}"\\%;.é\u2028', "{a}", "%2A", "watch", "url", "index.php", "x" * 600]

    def text():
        return "".join(rng.choices(pieces, k=rng.randrange(3)))

    def pattern():
        return f"*://{rng.choice(['', '*.'])}{rng.choice(hosts)}/{text()}{rng.choice(['*', '?*'])}"

    def entry():
        does = {"params": ["v", text()]}, {"action": "redirect", "param": text()}
        return {
            "include": [pattern()],
            "exclude": [pattern()] * rng.randrange(2),
            **rng.choice(does),
        }

    def line():
        value = rng.choice(["", "=v", "=~v", "=/^V=/i", "=/^v/", "=/^v=1$/", f"={text()}"])
        start = "@@||a.jp" if rng.random() < 0.1 else f"||{rng.choice(hosts)}"
        return f"{start}/{text()}$removeparam{value}"

    for make in entry, line:
        found = trial(*(make() for _ in range(600)), extends=extends)
        assert found.imported.toml.count("[[") > 30
