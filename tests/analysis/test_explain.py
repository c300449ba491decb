import json
import random
from html.parser import HTMLParser
from urllib.parse import quote

import pytest
from click.testing import CliRunner

import urlnorm_df as un
from tests.rules.generated import mixed_urls, random_rules
from urlnorm_df.analysis.explain import explain
from urlnorm_df.cli import main
from urlnorm_df.definition import COLUMNS
from urlnorm_df.rules import BUILT_IN


def urlnorm_explain(*arguments, **options):
    return CliRunner().invoke(main, ["explain", *arguments], catch_exceptions=False, **options)


def every_form(explanation):
    forms = (str(explanation), explanation._repr_html_(), json.dumps(explanation.to_dict()))
    return "\n".join(forms) + repr(explanation.steps)


def test_each_change_is_a_step():
    explanation = explain(" WWW.twitter.com:443/%41nn/index.html?s=1&b&a#top", profile="web")
    assert [step[:3] for step in explanation.steps[3:]] == [
        ("fragment", "#top", ""),
        ("port", "443", ""),
        ("path escapes", "/%41nn/index.html", "/Ann/index.html"),
        ("www", "www.twitter.com", "twitter.com"),
        ("alias", "twitter.com", "x.com"),
        ("final slash", "/Ann/index.html", "/Ann/index.html/"),
        ("index page", "/Ann/index.html/", "/Ann/"),
        ("tracker", "s=1", ""),
        ("query", "b=&a=", "a=&b="),
        ("site", "http://x.com", "http://x.com/ann"),
    ]
    assert [step.name for step in explanation.steps[:3]] == ["trim", "guess scheme", "parse"]
    assert (explanation.keys["n1url"], explanation.reason) == ("http://x.com/Ann/?a=&b=", None)


def test_a_key_needs_no_step():
    assert explain("http://example.com/a/?p=1").steps == ()


@pytest.mark.parametrize(
    ("url", "rule"),
    [
        ("http://www.a.jp/", "strip_www = true (built-in web.toml)"),
        ("a.jp/", "guess_scheme = true (built-in standard.toml)"),
        ("http://a.jp/;jsessionid=1", 'path_params = ["jsessionid"] (built-in web.toml)'),
        ("http://a.m.wikipedia.org/", 'aliases: "*.m.wikipedia.org" = "*.wikipedia.org"'),
        ("http://a.jp/?_ga=1", 'trackers for every host: drop = "_ga" (built-in standard.toml)'),
        ("http://a.jp/?cb=1", 'trackers for every host: drop = "cb" (built-in common.toml)'),
        ("http://a.jp/?PHPSESSID=1", 'drop = "phpsessid", ignore_case = true (built-in web.toml)'),
        ("http://youtube.com/watch/?t=1", 'youtube.com: path = "/watch", keep_only = ["v"]'),
        ("http://google.de/url?q=a.jp", 'wrappers for google.de: path = "/url", take = ["url",'),
        ("http://youtu.be/a", 'rewrites for youtu.be: path = "/{id}", to_host = "youtube.com"'),
        ("http://apps.apple.com/app/id1", "app_stores for apps.apple.com: path_holds"),
        ("http://a.jp/~a/", 'sites for every host: path_starts = "/~", segments = 1'),
    ],
)
def test_a_step_names_its_rule(url, rule):
    assert rule in explain(url, profile="web").steps[0].rule


def test_a_step_names_the_users_file(tmp_path):
    path = tmp_path / "my.toml"
    path.write_text('trackers = [{ drop = "a=名 b" }]', "utf-8")
    own, inherited = explain("http://a.jp/?a%3D名+b=1&cb=2", profile=path).steps[1:]
    assert own.rule == f'trackers for every host: drop = "a=名 b" ({path})'
    assert inherited.rule.endswith("(built-in common.toml)")


@pytest.mark.parametrize(
    ("value", "last_line"),
    [
        (None, "it is null"),
        ("", "it is empty (empty)"),
        ("ftp://a.jp", "its scheme is not http or https (unsupported_scheme)"),
        (b"http://a.jp/\xff", "it is not valid UTF-8 (invalid_utf8)"),
        ("http://a.jp/" + "a" * 70_000, "it is longer than 65,536 bytes (too_long)"),
    ],
    ids=range(5),
)
def test_the_reason_for_no_keys(value, last_line):
    explanation = explain(value)
    assert str(explanation).endswith(f"no keys  {last_line}")
    assert explanation.keys["n1url"] is None
    assert len(str(explanation)) < 300


def test_the_keys_are_those_of_normalize_and_every_step_has_a_rule():
    rng = random.Random(1)
    for profile in [*BUILT_IN, *(un.Profile(random_rules(rng)) for _ in range(10))]:
        urls = mixed_urls(rng, 100)
        rows = un.normalize(urls, keys=COLUMNS, profile=profile).to_pylist()
        for url, row in zip(urls, rows, strict=True):
            explanation = explain(url, profile=profile)
            assert explanation.keys == row
            assert all(step.rule != step.name for step in explanation.steps)
            assert str(explanation).replace("\n", "").isprintable()


def wrapped(url):
    return "http://megalodon.jp/?url=" + quote(url, safe="")


@pytest.mark.parametrize("profile", BUILT_IN)
@pytest.mark.parametrize(
    "url",
    [
        "https://kim:hunter2@a.jp/",
        "HTTP:kim:hunter2@a.jp",
        " ht\ttp:/\t\\kim:x@y:hunter2%2F@a.jp",
        "http://:hunter2@a.jp",
        "http://kim:hunter2/x@a.jp",
        "kim:hunter2@a.jp",
        "http://a.jp/?user=kim&password=hunter2",
        "http://megalodon.jp/?url=http://kim:hunter2@a.jp",
        "http://a.jp/?next=ftp://kim:hunter2@a.jp",
        "http://web.archive.org/web/2020/http://kim:hunter2@a.jp/",
        wrapped(wrapped("http://kim:%2Fhunter2@a.jp")),
        wrapped("http://a.jp/?pwd=hunter2"),
        "http://a.jp/?pass=hunter2",
        wrapped("http://a.jp/?pass=hunter2"),
        "http://a.jp/?next=http://b.jp:81&password=x@hunter2",
        "ftp://a.jp:21/?password=x@hunter2",
        "ftp://a.jp/?u=" + wrapped(wrapped("http://a.jp/?password=hunter2")),
    ],
)
def test_no_password_is_shown(url, profile):
    assert "hunter2" not in every_form(explain(url, profile=profile))


def test_what_only_looks_like_a_password_is_shown():
    url = "http://a.jp:8080/@kim/?at=12:30&to=a@2x.png&u=https://c.jp/@ann&bypass=1"
    assert explain(url).url == url


def test_html_in_a_url_or_a_rule_stays_text():
    markup = "<img src=x onerror=alert(1)>"
    profile = un.Profile({"name": markup, "trackers": [{"drop": markup}]})
    tags, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.add(tag)
    page = explain(f"http://a.jp/{markup}?{quote(markup)}", profile=profile)._repr_html_()
    parser.feed(page)
    assert tags == {"table", "caption", "tr", "th", "td", "code"}
    assert page.count("&lt;img") == 4


def test_the_command():
    printed = urlnorm_explain("http://a.jp/?cb=1", "\x1b[2Jx").stdout
    assert "\n\n\\x1b[2Jx\n" in printed
    assert printed.startswith(
        "http://a.jp/?cb=1\n"
        "  profile     standard-2\n"
        '  tracker     trackers for every host: drop = "cb" (built-in common.toml)\n'
        "              - cb=1\n"
        "  n1url       http://a.jp/\n"
    )


def test_the_command_prints_json_lines_and_reads_standard_input():
    result = urlnorm_explain("--json", "--profile", "web", "www.a.jp", "-", input=b"b.jp\r\n\xff")
    first, second, third = map(json.loads, result.stdout.splitlines())
    assert first == explain("www.a.jp", profile="web").to_dict()
    assert (second["url"], second["keys"]["n1url"]) == ("b.jp", "http://b.jp/")
    assert (result.exit_code, third["keys"]["url_error"]) == (0, "invalid_utf8")


def test_private_domains():
    assert explain("ann.github.io").keys["url_domain"] == "github.io"
    result = urlnorm_explain("ann.github.io", "--json", "--private-domains")
    assert json.loads(result.stdout)["keys"]["url_domain"] == "ann.github.io"


def test_the_command_refuses_an_unknown_profile():
    result = urlnorm_explain("a.jp", "--profile", "wbe")
    assert (result.exit_code, "did you mean 'web'?" in result.stderr) == (2, True)
