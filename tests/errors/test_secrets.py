"""Nothing that is printed gives a secret away. Each secret here holds `hunter2`."""

import json
import random
import tomllib
from pathlib import Path
from urllib.parse import quote

import polars as pl
import pytest
from click.testing import CliRunner

import urlnorm_df as un
from tests.support.awkward_urls import SECRET, secretive_url
from urlnorm_df.cli import main
from urlnorm_df.errors.secrets import hide_secrets
from urlnorm_df.etl import add_keys
from urlnorm_df.rules import BUILT_IN

JWT = "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhIn0hunter2.c2ln"
LONG = "hunter2-12345678"
DIGEST = "xxh-0123456789abcdef"

NAMES = """
    token access_token csrfToken client_secret password user[password] passwd passphrase
    X-Amz-Signature X-Amz-Credential apikey api_key x-api-key access_key accesskey AWSAccessKeyId
    authkey auth_key secret_key secretkey private_key PHPSESSID jsessionid session_id _wpnonce
    pwd pass pw passcode otp auth authorization jwt bearer hmac token_hash tokenid token_id
    resourcekey rlkey mkt_tok _hsenc mc_eid _kx CFID osCsid zenid ASPSESSIONIDQQGGQGPG
    GoogleAccessId Key-Pair-Id Policy subscription-key password_confirmation token[] user_pass
    passwordConfirm
"""
# The secret is between `<` and `>`.
HIDDEN = [
    "http://kim:<hunter2>@a.example/",
    "http://kim:<hun@ter:2>@a.example:8080/@kim",
    "http://kim:<12%2Fhunter2>@a.example/",
    "http://kim:<hunter2>@2130706433/",
    "http://kim:<hunter2/x?y#z>@a.example/",
    "http://kim:</hunter2>@a.example/",
    "http://kim:<hunter2>@[::1]/",
    "https://<hunter2>@a.example/",
    f"https://<{LONG}:x-oauth-basic>@a.example/",
    "http://web.archive.org/web/2020/kim:<hunter2>@a.example/",
    "http://web.archive.org/web/2020/kim:<hunter2%2F&x>@10.0.0.1/",
    "https://a-example.cdn.ampproject.org/c/s/kim:<hunter2>@intranet/a",
    "http://a.example/?to=<hunter2@shop.example>&page=2",
    "http://a.example/?at=12:30&to=<ann.hunter2+news@163.com>",
    "http://a.example/?<hunter2@mail.shop.test>",
    "http://a.example/users/<hunter2@例え.jp>/orders",
    "http://a.example/#<hunter2@shop.example>",
    "http://a.example/?to=<hunter2@10x.co.jp>",
    'http://a.example/?state={"token": "<hunter2"}>',
    f"http://a.example/verify/<{JWT}>/done",
    f"http://a.example/?state=<{JWT}>&page=2",
    "http://a.example/cart;jsessionid=<hunter2>/items?page=2",
    "http://a.example/?a=1;token=<x/hunter2;y>&page=2",
    "http://a.example/#access_token=<hunter2>&expires_in=60",
    "http://a.example/#/reset?token=<x%26hunter2>",
    "http://a.example/?password=<my hunter2>#top",
    'http://a.example/?state={"token":"<hunter2"}>&page=2',
    f"http://a.example/?token=<{DIGEST}hunter2>",
    f"http://a.example/?token=<{DIGEST.upper()}>",
    *(
        f"http://a.example/?{name}=<{LONG}>&page=2"
        for name in ("sig", "SID", "session", "key", "code", "ticket")
    ),
]
SHOWN = [
    "http://a.example/logo@2x.png",
    "http://a.example//img/logo@1.5x.min.webp",
    "http://a.example/w:100/icon@dark.svg",
    "http://a.example:8080/@ann.lee/tag:x/@kim",
    "http://a.example/pkg@1.2.3/pkg@1.2.3-beta.min.js",
    "http://a.example/css2?family=Inter:wght@400&family=Lora:ital,wght@0,400;1,700",
    "http://a.example/topics/more@docs-all.html",
    "Inter:wght@400",
    "logo@2x.png",
    "http://a.example/?bypass=1&author=kim&tokens=3&token=&monkey=0123456789abcdef",
    f"http://a.example/?code=JP&key={LONG[:-1]}&page=2",
    f"http://a.example/a;token={DIGEST}/{DIGEST}/?token={DIGEST}&key={DIGEST}#auth={DIGEST}",
    "http://a.example/surveyJavascript.min.js?100%&%zz",
    "lake/code=JP/part-00000-0123456789.parquet",
    "",
]


def exact(case):
    return case.replace("<", "").replace(">", "")


def escaped(text, depth):
    return escaped(quote(text, safe="*"), depth - 1) if depth else text


@pytest.mark.parametrize("depth", [0, 1, 2, 12])
@pytest.mark.parametrize("case", HIDDEN)
def test_a_secret_is_starred_out_at_any_depth(case, depth):
    starred = case[: case.index("<")] + "***" + case[case.index(">") + 1 :]
    assert hide_secrets(escaped(exact(case), depth)) == escaped(starred, depth)
    assert hide_secrets(starred) == starred


@pytest.mark.parametrize("name", NAMES.split())
def test_secret_names(name):
    for spelled in name, name.upper(), quote(name.lower()):
        assert hide_secrets(f"/?{spelled}=1&page=2") == f"/?{spelled}=***&page=2"


@pytest.mark.parametrize("depth", [0, 1, 3])
@pytest.mark.parametrize("text", SHOWN)
def test_what_only_looks_like_a_secret_is_shown(text, depth):
    assert hide_secrets(escaped(text, depth)) == escaped(text, depth)


def test_what_the_default_keeps_out_of_keys_is_not_printed():
    rules = tomllib.loads((Path(un.__file__).parent / "rules/profiles/standard-2.toml").read_text())
    names = [name for kind in ("passwords", "tokens", "sessions") for name in rules["lists"][kind]]
    names += [n for mask in rules["masks"] for n in mask.get("names", []) if isinstance(n, str)]
    rng = random.Random(4)
    urls = [f"http://a.example/?{name.replace('*', 'x')}={SECRET}{LONG}" for name in names]
    urls += [secretive_url(rng) for _ in range(3000)]
    assert [url for url in urls if SECRET in hide_secrets(url)] == []


def test_escapes_whose_digits_are_escaped_too():
    assert hide_secrets("?%70w%25%33%44hunter2&a") == "?%70w%25%33%44***&a"


@pytest.fixture
def crawl(tmp_path, monkeypatch):
    """Each secret is on pages that are also seen without it, so that rules are proposed."""
    monkeypatch.chdir(tmp_path)
    rows = [(exact(case), exact(case)) for case in HIDDEN]
    rows += [(f"ftp://a.example/?{'x' * 90}&to=hunter2{'x' * 300}@shop.example", "Long")]
    forms = [
        "{}?access_token=hunter2{}",
        "{}?token=hunter2",
        "{}?to=hunter2@shop.example",
        "{}?hunter2@shop.example",
        "{}?click_id@hunter2.example=a1b2c3d4e5f6a7b8{}",
        "{}/hunter2@shop.example",
        "{};token=hunter2",
        f"{{}}/{JWT}",
        "{}#/reset?token=hunter2{}",
    ]
    for site, form in enumerate(forms):
        for page in range(6):
            url = f"https://s{site}.example/p{page}"
            rows += [(url, url), (form.format(url, page), url)]
    frame = pl.DataFrame(rows, ["url", "title"], orient="row")
    frame.write_csv("crawl.csv")
    return frame


@pytest.mark.parametrize("profile", BUILT_IN)
def test_no_result_shows_a_secret(crawl, profile):
    other = "web-2" if profile == "momentum" else "momentum"
    learned = un.learn(crawl, label="title", profile=profile, top=999)
    results = [
        un.report(crawl, profile=profile, top=999),
        un.diff(crawl, profile=profile, against=other, top=999),
        un.score(crawl, label="title", profile=profile, top=999),
        learned,
        un.learn(crawl, profile=profile, top=999),
        *(un.explain(url, profile=profile) for url in crawl["url"]),
    ]
    for result in results:
        shown = f"{result}{result._repr_html_()}{json.dumps(result.to_dict())}"
        assert "hunter2" not in shown.lower()
    assert tomllib.loads(learned.toml)["extends"] == profile


def test_learn_still_drops_a_secret_parameter_by_its_name(crawl):
    learned = un.learn(crawl, label="title", profile="standard")
    assert learned.rules["what"].to_list() == ["access_token"]
    assert "?access_token=***\n" in learned.toml


def test_explain_hides_a_secret_that_a_rule_quotes():
    rules = {"drop_values": {"token": ["hunter2"], "view": ["print"]}}
    profile = un.Profile({"extends": "standard", "trackers": [rules]})
    shown = str(un.explain("http://a.example/?token=hunter2&view=print", profile=profile))
    assert "hunter2" not in shown
    assert '{ token = "***" }' in shown
    assert '{ view = "print" }' in shown


@pytest.mark.parametrize(
    ("command", "told"),
    [
        ("keys log.csv?token=hunter2 --summary - -o out.csv", "token=*** matches no"),
        ("keys https://kim:hunter2/x@a.example/log.csv?sig=1", "https://a.example is a web"),
        ("keys crawl.csv -o hunter2@shop.example/out.csv --summary -", '"***/out.csv"'),
        ("keys urls.csv --header --summary - -o out.csv", "?token=***"),
        ("keys urls.csv --header --column link", "?token=***'"),
        ("keys urls.csv --profile https://a.example/my.toml?token=hunter2", "?token=***' is"),
        ("keys urls.csv --base /a?token=hunter2", "?token=***"),
        ("keys crawl.csv --strict --summary - -o out.csv", "kim:***@"),
        ("keys crawl.csv --match sites.txt -o out.csv", "?token=***"),
        ("dedupe crawl.csv --keep max --by title", "kim:***@"),
        ("links shorten links.db crawl.csv --column url --strict", "kim:***@"),
        ("import-rules filters.txt --skipped", "?token=***"),
        ("report crawl.csv https://a.example/?token=hunter2", "?token=***"),
        ("https://a.example/?token=hunter2", "?token=***"),
        ("links https://a.example/?token=hunter2", "?token=***"),
    ],
)
@pytest.mark.usefixtures("crawl")
def test_no_message_or_summary_shows_a_secret(command, told):
    Path("urls.csv").write_text("https://a.example/?token=hunter2\nhttps://a.example/b\n")
    Path("sites.txt").write_text("a.example\nftp://a.example/?token=hunter2\n")
    Path("filters.txt").write_text("$removeparam=ref\n||a.example/?token=hunter2$removeparam=a\n")
    said = CliRunner().invoke(main, command).output
    assert told in said
    assert "hunter2" not in said


@pytest.mark.parametrize(
    "call",
    [
        lambda: add_keys("log.csv?token=hunter2"),
        lambda: un.report(pl.DataFrame({"http://a.example/?token=hunter2": ["a"]})),
        lambda: un.Profile.load("my.toml?token=hunter2"),
        lambda: un.SiteList(["ftp://a.example/?token=hunter2"], strict=True),
        lambda: un.normalize([f"ftp://a.example/{JWT}"], strict=True),
    ],
)
def test_no_exception_shows_a_secret(call):
    with pytest.raises((ValueError, OSError), match=r"\*\*\*") as caught:
        call()
    assert "hunter2" not in repr(caught.value)


def test_data_stays_exact(crawl):
    moved = un.diff(crawl, profile="momentum", against="standard")
    assert "http://s1.example/p0/?token=hunter2" in moved.key_table["new_n1url"]
    run = add_keys("crawl.csv", "hunter2@shop.example.csv", profile="standard")
    assert "hunter2" not in repr(run)
    assert pl.read_csv(run.files[0].output)["url"].equals(crawl["url"])
