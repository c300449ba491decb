"""Profiles as values: fingerprints, pickles, files, and `urlnorm rules`."""

import copy
import enum
import json
import os
import pickle
import time
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

import urlnorm_df as un
from tests.support import run_python
from urlnorm_df import Profile
from urlnorm_df.cli import main
from urlnorm_df.rules import BUILT_IN, files

TEXT = """
strip_www = true
[aliases]
"m.a.jp" = "a.jp"
"m.b.jp" = "b.jp"
[[trackers]]
drop = ["x", "名"]
[[sites]]
hosts = ["a.jp", "b.jp"]
path_starts = ["/u/", "/v/"]
segments = 2
"""
RULES = tomllib.loads(TEXT)
PINNED = {
    "standard-2": "2f58c1598f4d987d",
    "standard": "00cc8bbcad4ce386",
    "momentum": "ae2779224f344897",
    "web": "3d11f5ccfe0b8b6a",
    "web-2": "8590d48d1f2d8193",
    "web-3": "4b065a8d6f59e005",
}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "my.toml").write_text(TEXT, "utf-8")
    return tmp_path / "my.toml"


def key(profile, url="http://m.a.jp/?x=1&y=2"):
    return un.first_normalize_url(url, profile=profile)


def urlnorm_rules(*arguments):
    return CliRunner().invoke(main, ["rules", *map(str, arguments)], catch_exceptions=False)


def test_built_in_fingerprints_never_change():
    assert {name: Profile.load(name).fingerprint for name in BUILT_IN} == PINNED


def test_comments_order_spelling_and_names_leave_the_fingerprint(path):
    other = """
        name = "other"  # A comment.
        extends = "standard-2"
        fragments = "ids"
        strip_www = true
        sites = [
          { hosts = "www.B.jp", path_starts = ["/v/", "/%75/"], segments = 2, lowercase = false },
          { hosts = "a.jp", path_starts = "/v/", segments = 2 },
          { hosts = "a.jp.", path_starts = "/u/", segments = 2 },
        ]
        trackers = [{ drop = "名" }, { hosts = "*", drop = ["gclid", "x", "x"] }]
        aliases = { "m.b.jp" = "b.jp", "M.A.JP" = "a.jp" }
    """
    assert len({Profile.load(path), Profile(RULES), Profile(tomllib.loads(other))}) == 1
    assert Profile({}) == Profile.load("standard-2") != "standard-2"


def test_every_change_of_a_rule_moves_the_fingerprint():
    changes = [
        ("true", "false"),
        ('= "b.jp"', '= "c.jp"'),
        ('"x"', '"X"'),
        ("drop", "keep"),
        ("drop", "keep_only"),
        ("drop", "drop_prefixes"),
        ("drop", "ignore_case = true\ndrop"),
        ("path_starts", "path"),
        ("path_starts", "path_holds"),
        ("/u/", "/u"),
        ("= 2", "= 3"),
        ("= 2", "= 2\nlowercase = true"),
        ("= 2", '= 2\nparam = "a"'),
        ('["a.jp"', '["*.a.jp"'),
    ]
    texts = [TEXT, *(TEXT.replace(old, new) for old, new in changes)]
    assert len({Profile(tomllib.loads(text)).fingerprint for text in texts}) == len(texts)


def test_a_profile_cannot_be_changed():
    rules = copy.deepcopy(RULES)
    profile = Profile(rules)
    rules["trackers"][0]["drop"].append("y")
    profile.to_dict()["aliases"].clear()
    with pytest.raises(AttributeError, match="cannot be changed"):
        profile.name = "other"
    with pytest.raises(AttributeError, match="cannot be changed"):
        del profile.name
    assert key(profile) == key(pickle.loads(pickle.dumps(profile))) == "http://a.jp/?y=2"


def test_a_pickle_needs_no_file(path):
    profile = Profile.load(path)
    path.unlink()
    code = """
import pickle, sys, urlnorm_df as un
profile = pickle.loads(bytes.fromhex(sys.argv[1]))
print(profile, un.first_normalize_url("m.a.jp/?x=1", profile=profile))
"""
    printed = run_python(code, pickle.dumps(profile).hex()).stdout
    assert printed == f"<Profile my {profile.fingerprint}> http://a.jp/\n"


def test_a_dict_extends_a_profile_or_a_path(path):
    for parent in (Profile(RULES), path):
        assert key(Profile({"extends": parent, "trackers": {"drop": {"y"}}})) == "http://a.jp/"


def test_extends_is_relative_to_the_file(path):
    child = path.parent / "team" / "child.toml"
    child.parent.mkdir()
    child.write_text('extends = "../my.toml"')
    assert Profile.load(child) == Profile(RULES)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_files_as_other_systems_save_them(path, encoding, newline):
    path.write_text(TEXT, encoding, newline=newline)
    assert Profile.load(path) == Profile(RULES)


def test_an_edit_to_any_file_of_the_chain_is_seen(path):
    child = path.with_name("child.toml")
    child.write_text('extends = "my.toml"')
    assert Profile.load(child) is Profile.load(child)
    before = path.stat()
    path.write_text(TEXT.replace('"x"', '"y"'), "utf-8")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert key(child) == "http://a.jp/?x=1"


def test_an_edit_within_one_tick_of_the_clock_is_seen(path, monkeypatch):
    monkeypatch.setattr(files, "_stamp", lambda status: ())
    assert key(path) == "http://a.jp/?y=2"
    path.write_text(TEXT.replace('"x"', '"y"'), "utf-8")
    assert key(path) == "http://a.jp/?x=1"


def test_an_old_file_is_not_read_again(path, monkeypatch):
    later = time.time() + 10
    monkeypatch.setattr(time, "time", lambda: later)
    profile = Profile.load(path)
    monkeypatch.setattr(Path, "read_bytes", None)
    assert Profile.load(path) is profile


def test_a_link_that_is_pointed_elsewhere_is_followed(path):
    link, empty = path.with_name("current.toml"), path.with_name("empty.toml")
    empty.touch()
    link.symlink_to(path)
    assert key(link) == "http://a.jp/?y=2"
    link.unlink()
    link.symlink_to(empty)
    assert key(link) == "http://m.a.jp/?x=1&y=2"


def test_a_file_may_use_toml_1_1(path):
    path.write_text('aliases = {\n  "m.a.jp" = "\\x61.jp", # Mobile.\n}')
    assert Profile.load(path) == Profile({"aliases": {"m.a.jp": "a.jp"}})


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_rules_command_prints_a_file_that_loads_to_the_same(name, path):
    path.write_bytes(urlnorm_rules(name).stdout_bytes)
    assert Profile.load(path) == Profile(json.loads(urlnorm_rules(name, "--json").stdout))
    assert urlnorm_rules(path, "--fingerprint").stdout == PINNED[name] + "\n"


def test_the_rules_command_prints_standard_by_default():
    assert '"m.youtube.com" = "www.youtube.com"\n' in urlnorm_rules().stdout


def test_odd_names_are_written_printably():
    odd = '\x1b[2J\x9b\u202e"\\\n\x7f😀'
    take = {"from": odd, "when": {odd: odd}}
    profile = Profile({"name": odd, "wrappers": [{"hosts": "[::1]", "take": take}]})
    assert profile.to_toml().replace("\n", "").isprintable()
    assert tomllib.loads(profile.to_toml()) == profile.to_dict()


def test_the_rules_command_reports_a_mistake(path):
    path.write_text("[[sites]]\nsegmnts = 1")
    result = urlnorm_rules(path)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "sites entry 1: unknown key 'segmnts'; did you mean 'segments'?" in result.stderr


@pytest.mark.parametrize("base", ["standard", "web"])
def test_a_subclass_of_str_stands_for_its_text(base):
    class Name(str, enum.Enum):  # noqa: UP042 (its `str()` is not its text)
        MOBILE, SHOP, FROM = "m.shop.example", "shop.example", "from"

    trackers = [{"hosts": [Name.SHOP], "drop": [Name.FROM]}]
    profile = Profile({"extends": base, "aliases": {Name.MOBILE: Name.SHOP}, "trackers": trackers})
    key = un.first_normalize_url("http://m.shop.example/a?from=1", profile=profile)
    assert key == "http://shop.example/a/"
