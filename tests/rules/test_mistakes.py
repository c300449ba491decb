"""Each mistake is refused on loading, with the file, the entry and the nearest valid choice."""

import os
from pathlib import Path

import pytest

from urlnorm_df import Profile, RuleError
from urlnorm_df.rules import files


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refusal(profile):
    with pytest.raises(RuleError) as caught:
        Profile(profile) if isinstance(profile, dict) else Profile.load(profile)
    return str(caught.value)


def entry(kind, text):
    return f'{kind} = [{{ hosts = "a.jp", {text} }}]'


FILE_MISTAKES = [
    ("tracker = []", "unknown key 'tracker'; did you mean 'trackers'?"),
    ('lists = { a = { list = "b" }, b = [] }', "lists: 'a': no list is named 'b'"),
    ("[lists]\nstrip_www = true", "move it above the first [table]"),
    ("name = 1", "'name' must be a string, not int 1"),
    ("extends = 3", "'extends' must hold strings"),
    ('strip_www = "yes"', "'strip_www' must be true or false, not str 'yes'"),
    ("guess_scheme = 1", "'guess_scheme' must be true or false"),
    ('fragments = "route"', "'fragments' cannot be 'route'; did you mean 'routes'?"),
    ('parser = "x"', "choose from 'browser', 'go'"),
    ('index_pages = "a/b"', "'index_pages' cannot hold 'a/b'"),
    ('index_pages = "index.*"', "cannot hold 'index.*'"),
    ('path_params = "a%3D"', "cannot hold 'a%3D'"),
    ('tlds = "co.jp"', "cannot hold 'co.jp'"),
    ('tlds = "12"', "cannot hold '12'"),
    ("trackers = [", "not valid TOML"),
    ("a = " + "[" * 5000, "not valid TOML"),
    ('trackers = ["ref"]', "trackers entry 1: expected a table, not str 'ref'"),
    ('[[trackers]]\ndrop = "a"\nstrip_www = true', "move it above the first [table]"),
    ('[aliases]\nextends = "web"', "move it above the first [table]"),
    ('[aliases]\nm.a.jp = "a.jp"', "put each host in quotes"),
    ('aliases."a.jp" = 1', "'a.jp' must be a string"),
    ('aliases."http://a.jp/" = "b.jp"', "'http://a.jp/' is not a host"),
    ('aliases."a.jp" = "b.jp:81"', "'b.jp:81' is not a host"),
    ('aliases."a.*.jp" = "b.jp"', "is not a host"),
    ('aliases."*.0.2.7" = "b.jp"', "an IP address has no hosts under it"),
    ('aliases."a.jp" = "*.b.jp"', "has no '*' to fill"),
    ('aliases = { "a.jp" = "b.jp", "A.jp" = "c.jp" }', "two targets"),
    ('aliases."a.jp" = "A.jp"', "alias cycle: a.jp -> a.jp"),
    ('aliases = { "a.jp" = "b.jp", "b.jp" = "a.jp" }', "alias cycle: a.jp -> b.jp -> a.jp"),
    ('aliases."www.youtube.com" = "m.youtube.com"', "alias cycle"),
    ('aliases = { "*.a.jp" = "*.b.jp", "*.b.jp" = "*.a.jp" }', "alias cycle"),
    ('aliases = { "*.a.jp" = "b.jp", "b.jp" = "x.a.jp" }', "alias cycle"),
    ('aliases."*.a.jp" = "*.b.a.jp"', "alias cycle"),
    ('trackers = [{ hosts = "s.ameblo.jp", drop = "a" }]', "did you mean 'ameblo.jp'?"),
    ('trackers = [{ drop = "a" }, { dorp = "a" }]', "entry 2: unknown key 'dorp'; did you mean"),
    ('trackers = [{ drop = "a" }, { keep = "a" }]', "the same path, and differ"),
    ('trackers = [{ keep_only = "a" }, { keep_only = "b" }]', "the same path, and differ"),
    ('trackers = [{ hosts = [], drop = "a" }]', "'hosts' must name a host"),
    ("sites = [{ segments = 1 }]", "sites entry 1: 'hosts' must name a host"),
    ('sites = [{ hosts = "*", segments = 1 }, { hosts = "*", segments = 2 }]', "and differ"),
    ('sites = [{ hosts = "*", segments = 1 }, { hosts = "a.jp", segments = true }]', "whole"),
    ("remove.tracker = []", "remove: unknown key 'tracker'; did you mean 'trackers'?"),
    ('remove.aliases = "m.youtube.co"', "did you mean 'm.youtube.com'?"),
    ('remove.tlds = "comm"', "'tlds' has no 'comm'; did you mean 'com'?"),
    ('remove.trackers = [{ drop = "gclidd" }]', "did you mean 'gclid'?"),
    ('remove.sites = [{ hosts = "amebro.jp" }]', "did you mean 'ameblo.jp'?"),
    ('remove.sites = [{ hosts = "*", path = "/~" }]', "did you mean 'path_starts /~'?"),
]
ENTRY_MISTAKES = [
    ("trackers", "drop = [1]", "'drop' must hold strings, not int 1"),
    ("trackers", "drop = []", "give names in 'drop'"),
    ("trackers", 'drop = "x_*"', "did you mean drop_prefixes = ['x_']?"),
    ("trackers", 'drop_prefixes = ""', "did you mean keep_only = []?"),
    ("trackers", 'drop = "a", keep = "a"', "'a' is in both"),
    ("trackers", 'drop = "a", keep_only = "b"', "must stand alone"),
    ("sites", "lowercase = true", "give 'segments', 'param' or both"),
    ("sites", "segments = -1", "from 0 to 64, not -1"),
    ("sites", "segments = 1.0", "a whole number"),
    ("sites", 'path = "a"', "did you mean '/a'?"),
    ("sites", "path = []", "'path' is empty"),
    ("sites", 'path = "/a", path_starts = "/a"', "not both"),
    ("sites", 'path = "/a/*"', "use 'path_starts' or a {placeholder}"),
    ("sites", 'path = "/a?b=1"', "no query"),
    ("sites", 'path = "/{a"', "has a brace"),
    ("sites", 'path = "/{a:digit}"', "unknown shape 'digit'; did you mean 'digits'?"),
    ("sites", 'path = "/{a!}"', "unknown suffix '!' on {a}"),
    ("sites", 'path = "/{a:hex(0)}"', "bad length in 'hex(0)'"),
    ("sites", 'path = "/{a:hex(9-2)}"', "bad length in 'hex(9-2)'"),
    ("sites", 'path = "/{a:uuid(2)}"', "the shape 'uuid' takes no length"),
    ("sites", 'path = "/{a}{b}"', "text must stand between {a} and {b}"),
    ("sites", 'params = { a = "{a}" }', "unknown key 'params'"),
    ("trackers", 'drop = { list = "token" }', "no list is named 'token'; did you mean 'tokens'?"),
    ("trackers", 'drop = { list = "tokens", b = 1 }', "drop: unknown key 'b'"),
    ("trackers", 'drop_values.a = { shape = "uid" }', "did you mean 'uuid'?"),
    ("trackers", 'drop_values.a = { shapes = "hex" }', "did you mean 'shape'?"),
    ("trackers", 'drop = "a", clean_url = "all"', "'clean_url' cannot be 'all'"),
    ("trackers", "keep_only = [], fragment_only = true", "cannot stand with 'keep_only'"),
    ("masks", 'path = "/"', "give 'names', 'shapes' or both"),
    ("masks", 'names = "token*"', "an ending such as '*token'"),
    ("masks", 'shapes = "mail"', "did you mean 'email'?"),
    ("rewrites", 'params = {}, to_path = "/"', "'params' is empty"),
    ("rewrites", 'params.a = 1, to_path = "/"', "params: 'a' must be a string"),
    ("rewrites", 'path = "/{a}", params.b = "{a}", to_path = "/"', "{a} is already taken"),
    ("rewrites", 'fragment = "#/a", to_path = "/"', "between the # and any ?"),
    ("rewrites", 'fragment = "/a?b", to_path = "/"', "between the # and any ?"),
    ("sites", 'path = "/{a}/{a}"', "already taken"),
    ("sites", 'path = "/{rest}"', "already taken"),
    ("sites", f'path = "{"/{a}" * 9}"', "more than 8 placeholders"),
    ("sites", f'path = "/{"é" * 200}"', "longer than 1024"),
    ("sites", 'unless = { a = "b" }', "needs a path"),
    ("sites", 'path = "/{user}", unless = { usr = "b" }', "did you mean 'user'?"),
    ("sites", 'path = "/{a}", unless = { a = "*" }', "cannot be empty"),
    ("wrappers", 'path = "/a"', "'take' must name"),
    ("wrappers", 'take = ""', "'take' must name"),
    ("wrappers", 'take = "{rst}"', "did you mean 'rest'?"),
    ("wrappers", 'take = "{rest}{rest}"', "twice"),
    ("wrappers", 'path = "/{a}", take = "{match}{a}"', "twice"),
    ("wrappers", 'take = { app = "ios" }', "take: 'from' is missing"),
    ("wrappers", 'take = { from = "a", app = "IOS" }', "did you mean 'ios'?"),
    (
        "wrappers",
        'take = { from = "a", when = { b = 1 } }',
        "when: 'b' must hold strings or shapes",
    ),
    ("wrappers", 'take = { from = "a", read = "asis" }', "did you mean 'as-is'?"),
    ("app_stores", 'take = "id"', "'app' is missing"),
    ("app_stores", 'app = "ios"', "'take' is missing"),
    ("rewrites", 'path = "/a"', "give 'to_host'"),
    ("rewrites", 'to_host = "*.a.jp"', "must give a host"),
    ("rewrites", 'to_host = "{rest}/a"', "must give a host"),
    ("rewrites", 'to_path = "a"', "must start with '/'"),
    ("rewrites", 'to_path = "/%2E%2e/a"', "no dot segment"),
    ("rewrites", 'to_path = "/", drop_segments = 1', "not both"),
    ("rewrites", 'to_query = "a={id}"', "which the pattern lacks"),
]


@pytest.mark.parametrize(("text", "message"), FILE_MISTAKES, ids=lambda text: text[:40])
def test_a_mistake_names_its_file(text, message):
    Path("my.toml").write_text(text, "utf-8")
    assert refusal("my.toml").startswith("my.toml: ")
    assert message in refusal("my.toml")


@pytest.mark.parametrize(("kind", "text", "message"), ENTRY_MISTAKES, ids=lambda text: text[:40])
def test_a_mistake_names_its_entry(kind, text, message):
    Path("my.toml").write_text(entry(kind, text), "utf-8")
    assert refusal("my.toml").startswith(f"my.toml: {kind} entry 1: ")
    assert message in refusal("my.toml")


def test_a_mistake_in_a_parent_names_the_parent():
    Path("a.toml").write_text('extends = "b.toml"')
    Path("b.toml").write_text("strip_ww = true")
    assert "b.toml: unknown key" in refusal("a.toml")


def test_an_extends_loop():
    Path("a.toml").write_text('extends = "b.toml"')
    Path("b.toml").write_text('extends = "./a.toml"')
    assert refusal("a.toml").endswith("b.toml: extends: loop: a.toml -> b.toml -> a.toml")


def test_too_long_a_chain_of_files():
    for number in range(100):
        Path(f"{number}.toml").write_text(f'extends = "{number + 1}.toml"')
    assert "a chain of more than 64 files" in refusal("0.toml")


def test_too_long_a_chain_of_aliases():
    aliases = {f"h{number}.jp": f"h{number + 1}.jp" for number in range(200)}
    assert "too long a chain: h0.jp -> h1.jp" in refusal({"aliases": aliases})


def test_an_unknown_profile_gets_the_nearest_name():
    Path("rules").mkdir()
    Path("rules/mine.toml").write_text('extends = "wbe"')
    assert refusal("standrad").endswith("did you mean 'standard'?")
    assert refusal("rules/mien.toml").endswith("did you mean 'rules/mine.toml'?")
    assert "mine.toml: extends: 'wbe'" in refusal("rules/mine.toml")
    assert refusal("rules/mine.toml").endswith("did you mean 'web'?")


@pytest.mark.parametrize("name", ["", ".", "none", "a\0b", "~no-such-user/a.toml", "a" * 5000])
def test_what_is_no_file(name):
    assert "neither a built-in profile nor a rule file" in refusal(name)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe_is_refused_since_it_cannot_be_read_again():
    os.mkfifo("pipe")
    assert "not a regular file" in refusal("pipe")


def test_a_huge_file_is_refused_unread():
    with Path("huge.toml").open("wb") as file:
        file.truncate(files.MAX_FILE_BYTES + 1)
    assert "larger than 64 MiB" in refusal("huge.toml")


def test_another_encoding():
    Path("my.toml").write_bytes("\n# 日本".encode("cp932"))
    assert refusal("my.toml") == "my.toml: line 2 is not UTF-8; save the file as UTF-8"


def test_a_message_cannot_drive_a_terminal():
    Path("\x1b.toml").write_text('aliases."\\u001b[2J" = "a.jp"')
    assert refusal("\x1b.toml").isprintable()


def test_mistakes_that_only_a_dict_can_hold():
    endless = {}
    endless["remove"] = endless
    assert "nested too deeply" in refusal(endless)
    assert "a key must be a string" in refusal({"aliases": {("a",): "a.jp"}})
    assert "not valid Unicode" in refusal({"trackers": [{"drop": "\ud800"}]})
    assert "must hold strings" in refusal({"trackers": [{"drop": [lambda: 1]}]})
    assert "must hold strings" in refusal({"trackers": [{"drop": None}]})


def test_the_wrong_kind_of_argument():
    with pytest.raises(TypeError, match="load takes a name or a path"):
        Profile("standard")
    with pytest.raises(TypeError, match="a name, a path or a Profile"):
        Profile.load(None)


def test_a_url_given_for_a_host_shows_no_password():
    with pytest.raises(RuleError, match=r"'http://kim:\*\*\*@a\.jp' is not a host"):
        Profile({"trackers": [{"hosts": "http://kim:hunter2@a.jp", "drop": "x"}]})
