"""Named lists, shapes, masks, and rewrites that read the query and the fragment."""

import tomllib

import pytest
from xxhash import xxh64_hexdigest

import urlnorm_df as un
from tests.rules.support import check
from tests.support import agreed_keys
from urlnorm_df.kernel import clues
from urlnorm_df.rules import rules_of

UUID = "0f8fad5b-d9cb-469f-a165-70867728950e"
# Each shape, some text that has it, and some that lacks it.
SHAPES = {
    "digits": (["0", "007"], ["", "1a", "-1"]),
    "digits(3)": (["123"], ["12", "1234"]),
    "hex(2-4)": (["aF", "09af"], ["a", "09af0", "ag"]),
    "letters(2-)": (["aB", "a" * 300], ["a", "a1"]),
    "alnum": (["a1"], ["a-1"]),
    "code(4)": (["a-_1"], ["a.b1"]),
    "any(3)": (["a.~"], ["ab"]),
    "uuid": ([UUID, UUID.upper()], [UUID[1:], UUID + "0", UUID.replace("-", "0")]),
    "slug": (["green-tea", "a_b-12"], ["tea", "a1-b2", UUID, "a-b.html"]),
    "slug(4-)": (["how-to-make-tea", "10-ways-to-make-tea"], ["top-10-green-teas"]),
    "name": (["a", "a-1_B"], ["", "1a", "a.b", "xxh-0123456789abcdef"]),
    "article": (
        ["a-b_c-d.html", "id123456", "2024-01-02", "x" * 70 + "-a-b-c", "1" * 5 + "x" * 90 + "1"],
        ["a-b-c", "a.b.c.d", "a-1b-2c-3d", "12345", "x" * 200, "xxh-0123456789abcdef"],
    ),
    "host": (
        ["a.jp", "A-1.b.Example.", "a.xn--p1ai"],
        ["a", "a..jp", ".jp", "a.1", "a.j", "a.PNG"],
    ),
    "email": (["a.b@example.com", "1@163.com"], ["logo@2x.png", "@ann", "pkg@1.2.3", "@a@b.jp"]),
    "jwt": (["eyJa.b.c", "eyJa.b.", "eyJa.b.c.d.e"], ["eyJa.b", "eyja.b.c", "eyJa.b.c~"]),
}


def profile(text):
    return un.Profile(tomllib.loads(text))


def digest(text):
    return "xxh-" + xxh64_hexdigest(text.encode())


@pytest.mark.parametrize("shape", SHAPES)
def test_a_shape_means_the_same_in_a_path_and_in_a_value(shape):
    fitting, others = SHAPES[shape]
    rules = f"""
        extends = "none"
        rewrites = [{{ hosts = "a.jp", path = "/p/{{x:{shape}}}", to_path = "/" }}]
        trackers = [{{ drop_values.v = {{ shape = "{shape}" }} }}]
    """
    urls = [f"http://a.jp/{start}{text}" for text in fitting + others for start in ("p/", "?v=")]
    fits = [row["n1url"] == "http://a.jp/" for row in agreed_keys(urls, profile(rules))]
    assert fits == [True] * 2 * len(fitting) + [False] * 2 * len(others)


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("/pdf/{a}.pdf/{b?}", "/pdf/2101.01.pdf", "/2101.01//"),
        ("/{a:digits}-{b}", "/12-green-tea", "/12/green-tea/"),
        ("/{a}-{b:hex(4)}", "/green-tea-0af3", "/green-tea/0af3/"),
        ("/{a}.{b:digits}.html", "/v1.2.77.html", "/v1.2/77/"),
        ("/{a:slug}-{b:uuid}", f"/green-tea-{UUID}", f"/green-tea/{UUID}/"),
        ("/{a}&{b?}", "/id&x=1&y=2", "/id/x=1&y=2/"),
        ("/(S({a}))/{b}", "/(S(x1))/page", "/x1/page/"),
        ("/{a}-{b:hex(4)}", "/green-tea-0af", "/green-tea-0af/"),
        ("/{a}.pdf/{b}", "/x.pdfs/y", "/x.pdfs/y/"),
        ("/{a}.pdf/{b}", "/.pdf/y", "/.pdf/y/"),
    ],
)
def test_a_placeholder_may_be_part_of_a_segment(pattern, path, expected):
    rules = f'rewrites = [{{ hosts = "a.jp", path = "{pattern}", to_path = "/{{a}}/{{b}}/" }}]'
    check(rules, {"a.jp" + path: "a.jp" + expected})


def test_the_narrower_shape_is_tried_first():
    rules = """
        rewrites = [
          { hosts = "a.jp", path = "/{x:alnum}", to_path = "/alnum/" },
          { hosts = "a.jp", path = "/{x:hex}", to_path = "/hex/" },
          { hosts = "a.jp", path = "/{x:hex(4)}", to_path = "/four/" },
        ]
    """
    check(rules, {"a.jp/beef": "a.jp/four/", "a.jp/bee": "a.jp/hex/", "a.jp/tea": "a.jp/alnum/"})


def test_lists_are_spelled_out_on_loading():
    parent = profile('extends = "none"\nlists = { shops = ["a.jp", "b.jp"], own = "x" }')
    named = un.Profile(
        {
            "extends": parent,
            "lists": {"own": ["y", {"list": "own"}]},
            "trackers": [{"hosts": [{"list": "shops"}, "c.jp"], "drop": {"list": "own"}}],
        }
    )
    typed = 'extends = "none"\ntrackers = [{ hosts = ["a.jp", "b.jp", "c.jp"], drop = ["x", "y"] }]'
    assert named.fingerprint == profile(typed).fingerprint
    assert "lists" not in named.to_dict()


def test_lists_of_lists_do_not_grow_without_bound():
    lists = {"0": ["a"]} | {str(n + 1): [{"list": str(n)}] * 2 for n in range(200)}
    made = un.Profile({"extends": "none", "lists": lists, "anchors": {"list": "200"}})
    assert made.to_dict()["anchors"] == ["a"]


def test_a_value_may_go_under_any_name():
    rules = 'trackers = [{ drop_values."*" = ["", { shape = "host" }], keep = "q" }]'
    check(rules, {"a.jp/?rss&ref=b.jp&q=b.jp&n=1": "a.jp/?n=1&q=b.jp"})


REWRITES = """
    [[rewrites]]
    hosts = "a.jp"
    path = "/w/index.php"
    params = { title = "{title}" }
    to_path = "/wiki/{title}"

    [[rewrites]]
    hosts = "a.jp"
    path = "/w/index.php"
    params = { title = "{title}", diff = "{diff:digits}" }
    to_path = "/diff/{diff}"

    [[rewrites]]
    hosts = "a.jp"
    path = "/"
    fragment = "!/{route}"
    to_path = "/{route:lower}"

    [[rewrites]]
    hosts = "b.jp"
    fragment = "/watch"
    params = { v = "{id:code}" }
    to_path = "/video"
    to_query = "id={id}"
    to_fragment = "/player"
"""


def test_what_a_rewrite_captures_leaves_the_query_or_the_fragment():
    expected = {
        "a.jp/w/index.php?lang=ja&title=AC%2FDC+live%3F": "a.jp/wiki/AC/DC%20live%3F/?lang=ja",
        "a.jp/w/index.php?title=Tea&diff=7#/a": "a.jp/diff/7/#/a",
        "a.jp/w/index.php?title=Tea&diff=prev": "a.jp/wiki/Tea/?diff=prev",
        "a.jp/w/index.php?title=": "a.jp/w/index.php/?title=",
        "a.jp/?b=2#!/Ann/status/1?a=1": "a.jp/ann/status/1/?a=1&b=2",
        "a.jp/#/ann": "a.jp/#/ann",
        "b.jp/x#/watch?t=1&v=a-1": "b.jp/video/?id=a-1#/player",
        "b.jp/x#/watch?t=1": "b.jp/x/#/watch?t=1",
    }
    check(REWRITES, expected)


def test_such_a_rewrite_is_no_wrapper():
    url = "https://a.jp/?utm_source=x#!/ann"
    (row,) = agreed_keys([url], profile(REWRITES))
    assert (row["url_via"], row["clean_url"]) == (None, "https://a.jp/#!/ann")
    (step,) = (s for s in un.explain(url, profile=profile(REWRITES)).steps if s.name == "rewrite")
    assert 'path = "/", fragment = "%21/{route}"' in step.rule


def test_such_a_rewrite_is_removed_by_all_that_it_matches():
    entry = {"hosts": "a.jp", "path": "/", "fragment": "!/{any}"}
    without = un.Profile({"extends": profile(REWRITES), "remove": {"rewrites": [entry]}})
    check(without, {"a.jp/#!/ann": "a.jp/#!/ann", "a.jp/w/index.php?title=T": "a.jp/wiki/T/"})


def test_masks_go_by_name_by_shape_or_by_both():
    rules = """
        extends = "none"
        masks = [
          { names = ["Pin", "*_no"] },
          { names = "id", shapes = "digits(4-)" },
          { hosts = "a.jp", path_starts = "/reset/", shapes = "uuid" },
        ]
    """
    expected = {
        "b.jp/?PIN=a+b&card_no=1&pin2=1&pin=": f"b.jp/?PIN={digest('a b')}&card_no={digest('1')}"
        "&pin=&pin2=1",
        "b.jp/?id=123&id=1234": f"b.jp/?id=123&id={digest('1234')}",
        "b.jp/?to=%2Fa%3Fpin%3D1": f"b.jp/?to={digest('/a?pin=1')}",
        f"a.jp/reset/{UUID}": f"a.jp/reset/{digest(UUID)}/",
        f"a.jp/item/{UUID}": f"a.jp/item/{UUID}/",
    }
    check(rules, expected)


@pytest.mark.parametrize("parser", ["browser", "go"])
def test_a_key_may_grow_elevenfold_by_its_masks(parser):
    rules = profile(f'parser = "{parser}"\nfragments = "keep"\nmasks = [{{ shapes = "letters" }}]')
    urls = ["http://a.jp" + start + piece * 32_000 for start, piece in [("", "/a"), ("?", "a&")]]
    rows = agreed_keys([*urls, "http://a.jp#" + "/a" * 32_000], rules)
    assert [row["n1url"].count(digest("a")) for row in rows] == [32_000] * 3


def test_a_rule_that_says_something_unknown_has_no_clues(monkeypatch):
    rules = rules_of(un.Profile.load("web-2")), rules_of(un.Profile.load("standard-2"))
    finders = {
        clues.of_path_edit: rules[0].path_edits["*"][0],
        clues.of_trackers: rules[0].trackers["*"][0],
        clues.of_mask: rules[1].masks["*"][0],
    }
    assert all(find(rule) is not None for find, rule in finders.items())
    dump_rule = clues.dump_rule
    monkeypatch.setattr(clues, "dump_rule", lambda rule: dump_rule(rule) | {"new_key": True})
    assert all(find(rule) is None for find, rule in finders.items())
