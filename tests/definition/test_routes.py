"""`url_route`, and the parts of a report that rest on it. The URLs are made up."""

import random
import tomllib

import polars as pl
import pytest

import urlnorm_df as un
from tests.support import agreed_keys
from urlnorm_df.etl import add_keys
from urlnorm_df.rules import BUILT_IN

UUID = "0b9f1c2e-7a41-4d6b-9c3e-5f8a2d1e6b70"
OWN = {
    "routes": [
        {"hosts": "a.jp", "path": "/users/{name:letters}"},
        {"hosts": "a.jp", "path_starts": "/teams/{team}/"},
        {"path_starts": "/docs/", "route": "/docs/*"},
    ]
}


def routes(urls, profile="standard-2"):
    return [row["url_route"] for row in agreed_keys(urls, profile)]


@pytest.mark.parametrize(
    ("path", "route"),
    [
        (f"/users/8412/orders/{UUID}?page=2", "/users/{number}/orders/{uuid}/"),
        ("/api/v2/users/about-us/terms-of-service/h264/defaced", None),
        ("/2024-01-31/31.01.2024/2024_01/1234-56-78", "/{date}/{date}/{date}/{slug}/"),
        ("/commit/0b9f1c2/aB3dE5gH7jK9mN1pQ", "/commit/{hash}/{hash}/"),
        ("/title/tt0111161/12.html", "/title/{id}/{number}.html/"),
        ("/how-to-brew-green-tea.html/world-12345678", "/{slug}.html/{slug}/"),
        ("/緑茶のおいしい入れ方", "/{slug}/"),
        ("/u/ann@example.com", "/u/{hash}/"),
        ("/app#/users/7?tab=1", "/app/#/users/{number}"),
        ("/#!7/b", "/#!{number}/b"),
        ("/a#id=7", "/a/"),
    ],
)
def test_each_shape_gets_its_name(path, route):
    assert routes([f"https://a.jp{path}"]) == [f"http://a.jp{route or path + '/'}"]


def test_rows_with_no_path():
    assert routes(["mobileapp::1-123", "-", "a.jp:81"]) == [
        "mobileapp::1-123",
        None,
        "http://a.jp:81/",
    ]


@pytest.mark.parametrize("profile", [*BUILT_IN, un.Profile(OWN)], ids=str)
def test_the_kernel_agrees_near_every_shape(profile):
    rng = random.Random(1)
    pieces = [*"//////-_.0123aZ", "2024", "01", "31", "abcdef", "html", "tea", UUID, "#/", "x" * 60]
    pieces += ["users", "teams", "docs", "%E9", "xxh-" + "a" * 16, "2024-01", "01.02.1999"]
    urls = ["http://a.jp/" + "".join(rng.choices(pieces, k=rng.randrange(9))) for _ in range(700)]
    assert sum("{" in (route or "") for route in routes(urls, profile)) > 200


def test_routes_of_ones_own_come_first():
    paths = ["/users/ann", "/users/7", "/teams/7/8", "/docs/a/7", "/#/users/ann"]
    expected = ["/users/{name}/", "/users/{number}/", "/teams/{team}/{number}/", "/docs/*"]
    found = routes([f"a.jp{path}" for path in paths] + ["b.jp/users/ann"], un.Profile(OWN))
    assert found[:4] == [f"http://a.jp{route}" for route in expected]
    assert found[4:] == ["http://a.jp/#/users/{name}", "http://b.jp/users/ann/"]


def test_they_move_no_fingerprint_yet_are_kept(tmp_path):
    own, plain = un.Profile(OWN), un.Profile({})
    assert (own.fingerprint, own == plain) == (plain.fingerprint, False)
    assert un.Profile(tomllib.loads(own.to_toml())) == own
    (log := tmp_path / "log.csv").write_text("url\na.jp/users/ann\n")
    runs = [(plain, "url_route"), (own, "url_route"), (plain, "n1url"), (own, "n1url")]
    written = [add_keys(log, tmp_path / "o.csv", profile=p, keys=k, resume=True) for p, k in runs]
    assert [run.files_written for run in written] == [1, 1, 1, 0]


@pytest.mark.parametrize("entry", [{}, {"path_holds": "/a"}, {"route": "a"}])
def test_a_route_needs_a_path(entry):
    with pytest.raises(un.RuleError, match="'route'"):
        un.Profile({"routes": [entry]})


def test_a_report_ranks_routes_and_parameters_and_names_a_trap():
    urls = [f"a.jp/users/{n}?tab=1&tab=2&utm_id=1" for n in range(3)] + ["b.jp/big?tab=1&id=7"]
    urls += ["trap.jp" + "/2019-news/_img" * depth for depth in range(1, 6)]
    urls += [f"git.jp/tea/tea/blob/main/tea/{n}/1/1/1/1" for n in range(2)]
    log = pl.DataFrame({"url": urls, "views": ["2.5", "", "-", "1,000,000", *"1111111"]})
    found = un.report(log)
    assert found.top_routes.row(0) == ("http://a.jp/users/{number}/", 3, 3)
    assert found.top_parameters.rows() == [("tab", 4, 2), ("id", 1, 1)]
    assert found.traps.rows() == [
        ("http://trap.jp", 3, 3, "http://trap.jp" + "/2019-news/_img" * 3 + "/")
    ]
    weighted = un.report(log, weight="views")
    assert weighted.top_sites.row(0) == ("http://b.jp", 1e6, 1, 1, 1)
    assert weighted.top_routes["weight"].to_list()[:2] == [1e6, 2.5]
    with pytest.raises(ValueError, match="hold '1,200'"):
        un.report(log.with_columns(views=pl.lit("1,200")), weight="views")
