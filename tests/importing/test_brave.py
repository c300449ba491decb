import base64

import pytest

import urlnorm_df as un
from tests.support import SHARED, needs_reference_data

TARGET = "http://page.jp/a/"


def removal(include, exclude="", params=("p",)):
    return {"include": include.split(), "exclude": exclude.split(), "params": params}


def redirect(include, **more):
    return {"include": include.split(), "exclude": [], "action": "redirect", "param": "to", **more}


@pytest.mark.parametrize("extends", ["standard", "web-2"])
@pytest.mark.parametrize(
    ("entry", "dropped_on"),
    [
        (removal("*://*.a.jp/*"), "a.jp/ s.a.jp/ a.jp/x a.jp/x/y"),
        (removal("*://s.a.jp/* https://b.jp/*"), "s.a.jp/ b.jp/"),
        (removal("*://a.jp/x?*"), "a.jp/x"),
        (removal("*://a.jp/x"), ""),
        (removal("*://*/*", "*://*.a.jp/*"), "b.jp/"),
        (removal("*://*.a.jp/*", "*://*/x/*/z"), "a.jp/ s.a.jp/"),
        (removal("*://a.jp/x/*", "*://*.a.jp/*"), ""),
        (removal("*://*/*", "nonsense"), ""),
    ],
)
def test_where_parameters_go(trial, entry, dropped_on, extends):
    addresses = ["a.jp/", "s.a.jp/", "a.jp/x", "a.jp/x/y", "b.jp/"]
    assert list(filter(trial(entry, extends=extends).drops, addresses)) == dropped_on.split()


def test_an_exclusion_of_a_path_that_the_profile_rewrites(trial):
    found = trial(removal("*://*/*", "*://a.jp/x/index.php?*"), extends="web")
    assert [found.drops(address) for address in ("a.jp/x/index.php", "b.jp/")] == [False, True]


def test_redirects(trial):
    found = trial(
        redirect("*://r.jp/go?*"),
        redirect("*://r.jp/go?*", param="b", action="base64,redirect"),
        redirect("*://*.s.jp/*", prepend_scheme="https"),
    )
    packed = base64.urlsafe_b64encode(b"https://page.jp/a").decode().rstrip("=")
    for url in "r.jp/go?to=https%3A%2F%2Fpage.jp%2Fa", f"r.jp/go?b={packed}", "s.jp/?to=page.jp/a":
        assert found.key(url) == TARGET
    assert found.key("r.jp/gone?to=https://page.jp/a").startswith("http://r.jp/")
    assert found.reasons == []


def test_an_inherited_wrapper_goes_on_working(trial):
    found = trial(redirect("*://www.google.com/url?*"), extends="web")
    for name in "to", "q":
        assert found.key(f"https://www.google.com/url?{name}=https://page.jp/a") == TARGET


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        (redirect("*://r.jp/*", action="regex-path"), "a regular expression"),
        (redirect("*://r.jp/*", action=["new"]), "an unknown action"),
        (redirect("*://r.jp/*", pref="on"), "a condition such as a browser's setting"),
        (redirect("*://r.jp/*", param="{rest}"), "not a plain parameter name"),
        (redirect("*://r.jp/*", prepend_scheme="ftp"), "not a valid entry"),
        (redirect("*://r.jp/*", exclude=["*://*.r.jp/x*"]), "limited by an exception"),
        (redirect("*://*/*"), "a pattern with no host"),
        (redirect("ftp://r.jp/*"), "not a pattern for web pages"),
        (removal("*://r.jp/*", params="to"), "not a valid entry"),
        (removal("*://r.jp/*", params=["\ud800"]), "not a plain parameter name"),
        (None, "not a valid entry"),
    ],
)
def test_what_is_left_out(trial, entry, reason):
    found = trial(removal("*://a.jp/*"), entry)
    assert [(s.line, s.reason, s.in_part) for s in found.imported.skipped] == [(2, reason, False)]
    assert found.key("r.jp/?to=http://page.jp") == "http://r.jp/?to=http%3A%2F%2Fpage.jp"


@needs_reference_data
@pytest.mark.parametrize("extends", ["standard", "web-2"])
def test_the_published_lists(tmp_path, extends):
    imported = un.import_rules(SHARED / "lists/brave-*.json", extends=extends)
    assert len(imported.skipped) < 0.1 * sum(imported.lines.values())
    (tmp_path / "my.toml").write_text(imported.toml, encoding="utf-8")
    url = "https://go.skimresources.com/?url=https%3A%2F%2Fpage.jp%2Fa%3Fvero_id%3D1"
    assert un.first_normalize_url(url, profile=tmp_path / "my.toml") == TARGET
