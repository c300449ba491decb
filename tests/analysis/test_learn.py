import json
import subprocess
import sys
import tomllib
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner

import urlnorm_df as un
from tests.support import ROOT, SHARED, needs_reference_data
from urlnorm_df.analysis.learn import splits
from urlnorm_df.cli import main

PLAIN = "{host}/docs/p{n}"


def site(*forms, host="a.test", pages=4):
    """Each page at its plain address and in these forms."""
    return [
        ("http://" + form.format(host=host, n=n), f"{host} {n}")
        for n in range(pages)
        for form in (PLAIN, *forms)
    ]


def sites(form, count, pages=1):
    return [row for n in range(count) for row in site(form, host=f"s{n}.test", pages=pages)]


def frame(rows):
    return pl.DataFrame(rows, ["url", "title"], orient="row")


def of(rows, **options):
    return un.learn(frame(rows), label="title", **options)


def found(rows, **options):
    return sorted(of(rows, **options).rules.select("kind", "what", "host").rows())


def loaded(toml):
    return un.Profile(tomllib.loads(toml))


FORMS = {
    "{host}/docs/p{n}?visit=x{n}": ("parameter", "visit", "a.test"),
    "{host}/docs/p{n}?skin=plain": ("parameter value", "skin=plain", "a.test"),
    "lite.{host}/docs/p{n}": ("alias", "to a.test", "lite.a.test"),
    "mirror.test/docs/p{n}": ("alias", "to a.test", "mirror.test"),
    "{host}/lite/docs/p{n}": ("segment", "lite", "a.test"),
    "{host}/docs/p{n}/start.cgi": ("last segment", "start.cgi", "a.test"),
    "{host}/docs/p{n}.lite": ("ending", ".lite", "a.test"),
    "{host}/Docs/P{n}": ("letter case", "the path", "a.test"),
    "{host}/manuals/p{n}": ("path start", "/manuals/ to /docs/", "a.test"),
}


@pytest.mark.parametrize(("form", "rule"), FORMS.items())
def test_each_kind_of_rule_carries_over_to_other_pages(form, rule):
    learned = of(site(form))
    assert learned.rules.drop("example", "toml").rows() == [(*rule, 4, 1, 0)]
    assert loaded(learned.toml) == learned.profile
    scored = un.score(frame(site(form, pages=9)), label="title", profile=learned.profile)
    assert scored.summary.select("precision", "recall").row(0) == (1, 1)


def test_differences_that_always_come_together():
    assert found(site("lite.{host}/docs/p{n}/print?a=1&b={n}")) == [
        ("alias", "to a.test", "lite.a.test"),
        ("last segment", "print", "a.test"),
        ("parameter", "b", "a.test"),
        ("parameter value", "a=1", "a.test"),
    ]


@pytest.mark.parametrize(
    ("forms", "rules"),
    [
        (
            ["item/{n}/green-tea", "item/{n}/black-cups"],
            [("slug", "/item/{id}/{title} to /item/{id}")],
        ),
        (["item/{n}", "item.php?id={n}"], [("id in the query", "/item.php?id to /item/{id}")]),
        (
            ["world/tea-is-short-70000{n}", "asia/cups-are-plenty-70000{n}"],
            [("slug and section", "*/{title}-{id} to /{id}")],
        ),
        (
            ["view?k={n}", "item/{n}/a-pot-of-tea"],
            [
                ("id in the query", "/view?k to /item/{id}"),
                ("slug", "/item/{id}/{title} to /item/{id}"),
            ],
        ),
    ],
)
def test_an_id_names_the_page(forms, rules):
    def rows(numbers):
        return [(f"http://a.test/{form.format(n=n)}", f"P{n}") for n in numbers for form in forms]

    learned = of(rows(range(5)))
    assert sorted(learned.rules.select("kind", "what").rows()) == rules
    scored = un.score(frame(rows(range(5, 30))), label="title", profile=loaded(learned.toml))
    assert scored.summary.select("precision", "recall").row(0) == (1, 1)


@pytest.mark.parametrize("ending", ["css", "GIF", "js"])
def test_copied_assets_teach_nothing(ending):
    folders = "", "sales/", "jobs/"
    copies = [(f"http://a.test/{f}img/a{n}.{ending}", f"D{n}") for f in folders for n in range(9)]
    assert found(copies + site()) == []


def test_a_few_copied_pages_do_not_move_a_folder():
    copies = [(f"http://a.test/{f}menu{n}.html", f"D{n}") for f in ("", "jobs/") for n in range(4)]
    own = [(f"http://a.test/jobs/offer{n}.html", f"Job {n}") for n in range(9)]
    assert found(copies) == [("segment", "jobs", "a.test")]
    assert found(copies + own) == []


def test_urls_that_ever_shared_a_label_are_evidence():
    rows = site(PLAIN + "?z=1")
    refetched = [(url, f"fetched again {number}") for number, (url, _) in enumerate(rows)]
    learned = of(rows + refetched)
    assert learned.rules.drop("example", "toml").rows() == [
        ("parameter value", "z=1", "a.test", 4, 1, 0)
    ]
    assert learned.labels["ambiguous_urls"].item() == 8


def test_a_chain_of_labels_is_one_page():
    links = [("", "a"), ("?z=x", "a"), ("?z=x", "b"), ("?z=y", "b"), ("?z=w", "b")]
    rows = [
        (f"http://a.test/p{n}{query}", f"{label}{n}") for n in range(3) for query, label in links
    ]
    assert of(rows).rules.select("what", "pages", "false_merges").rows() == [("z", 3, 0)]


def test_a_rule_that_merges_different_pages_gives_way_to_a_narrower_one():
    rows = site(*(PLAIN + f"?view={value}" for value in "abc"))
    rows += [("http://a.test/docs/p0?view=history", "History")]
    assert found(rows) == [("parameter value", f"view={value}", "a.test") for value in "abc"]
    assert found(rows, max_false_share=0.25) == [("parameter", "view", "a.test")]


def test_a_rule_is_for_every_host_only_if_many_domains_support_it():
    assert found(sites("lite." + PLAIN, 5)) == [("host label", "lite", "*")]
    assert found(sites("lite." + PLAIN, 4)) == []
    blogs = [row for n in range(5) for row in site(PLAIN + "?z=1", host=f"b{n}.a.test")]
    assert found(blogs) == [("parameter value", "z=1", "*.a.test")]


@pytest.mark.slow
def test_no_rule_for_every_host_breaks_one_host():
    needs_it = [("http://b.test/", "Home"), ("http://b.test/?z=1", "First")]
    for count, hosts in (6, [f"s{n}.test" for n in range(6)]), (10, ["*"]):
        learned = of(sites(PLAIN + "?z=1", count, pages=12) + needs_it)
        assert sorted(learned.rules["host"]) == hosts
        scored = un.score(frame(needs_it), label="title", profile=loaded(learned.toml))
        assert scored.summary["false_merges"].item() == 0


def test_a_word_that_is_idle_on_few_of_its_sites_stays():
    others = [(f"http://o{n}.test/news/story", f"Story {n}") for n in range(60)]
    assert found(sites("{host}/news/docs/p{n}", 5) + others) == []


def test_noisy_labels_teach_nothing():
    home = [
        (f"http://s{n}.test/{path}", f"http://s{n}.test/")
        for n in range(6)
        for path in ("", "about", "contact.html")
    ]
    reprints = [(f"http://{host}.test/wire/{n}", f"Wire {n}") for host in "ab" for n in range(3)]
    own = [(f"http://{host}.test/{host}{n}", f"{host} {n}") for host in "ab" for n in range(9)]
    learned = of(home + reprints + own)
    assert learned.rules.is_empty()
    assert learned.profile == loaded(learned.toml) == un.Profile.load("standard-2")
    assert "No rule has enough evidence" in learned.toml
    assert "No rule has enough evidence" in str(learned)


@pytest.mark.parametrize("ids", [3, 200])
@pytest.mark.parametrize("form", ["item.php?id={}", "?p={}", "?nr={}"])
def test_links_to_the_home_page_teach_no_parameter(form, ids):
    rows = homes(*map(form.format, range(ids)), count=5)
    assert found(rows) == found([(url, home) for url, home in rows if url != home]) == []
    assert found(rows + sites(PLAIN, 5)) == []


def test_the_pages_of_a_script_at_the_root_teach_a_parameter():
    rows = [(f"http://a.test/?t={n}&sid={n}x{k}", f"T{n}") for n in range(4) for k in range(3)]
    assert found(rows) == [("parameter", "sid", "a.test")]


def test_a_name_for_content_never_goes_on_every_host():
    def gone(name):
        items = [
            (f"http://s{n}.test/a?{name}={k}", f"Gone {n}") for n in range(5) for k in range(6)
        ]
        return [*items, *((f"http://s{n}.test/a", f"Gone {n}") for n in range(5))]

    assert found(gone("visit") + sites(PLAIN, 5)) == [("parameter", "visit", "*")]
    assert found(gone("id") + sites(PLAIN, 5)) == []


@pytest.mark.parametrize("real", [0, 1, 30])
def test_stock_titles_teach_no_parameter(real):
    titles = {"item": "Not found", "user": "Log in", "cart": "Error"}
    rows = [(f"http://a.test/{s}?id={n}", t) for s, t in titles.items() for n in range(500)]
    assert found(rows + [(f"http://a.test/item?id=9{n:03}", f"P{n}") for n in range(real)]) == []


@pytest.mark.parametrize(("with_many_ids", "plain"), [(3, 3), (11, 0)])
def test_pages_with_many_session_ids_teach_their_parameter(with_many_ids, plain):
    rows = [
        (f"http://a.test/p{'p' * n}?sid={i}", f"P{n}")
        for n in range(with_many_ids)
        for i in range(200)
    ]
    assert found(rows + site(pages=plain)) == [("parameter", "sid", "a.test")]


def homes(*paths, count=20):
    hosts = [f"https://s{n}.test/" for n in range(count)]
    return [(host + path, host) for host in hosts for path in ("", *paths)]


def test_a_file_is_an_index_page_only_with_evidence():
    html, php = (("last segment", f"index.{kind}", "*") for kind in ("html", "php"))
    assert found(homes("contact.html")) == found(homes("contact.html", "about.html")) == []
    assert found(homes("index.html", "index.php")) == [html, php]
    assert found(homes("index.html") + sites(PLAIN, 20)) == [html]


@pytest.mark.parametrize(
    ("one", "other", "rules"),
    [
        ("p{}/index.html", "p{}/index.php", ["index.html", "index.php"]),
        ("p{}.html", "p{}.htm", [".htm", ".html"]),
        ("p{}.html", "p{}.lite", [".html", ".lite"]),
        ("p{}", "lite/p{}.lite", [".lite", "lite"]),
    ],
)
@pytest.mark.parametrize("hosts", [1, 5])
def test_paths_that_need_two_rules(one, other, rules, hosts):
    rows = [
        (f"http://s{host}.test/{form.format(n)}", f"{host} {n}")
        for host in range(hosts)
        for n in range(6)
        for form in (one, other)
    ]
    assert sorted(of(rows).rules["what"]) == rules


def test_titles_that_sites_share_join_no_hosts():
    def pages(host, own, owner=""):
        shared = [
            (f"http://{host}/{path}", path + owner) for path in ("about", "contact", "privacy")
        ]
        return shared + [(f"http://{host}/{host}-{n}", f"{host} {n}") for n in range(own)]

    assert found([row for n in range(500) for row in pages(f"s{n}.test", 0)]) == []
    assert found(pages("ann.blogs.test", 200) + pages("bob.blogs.test", 200)) == []
    hosts = [(label + f"s{n}.test", str(n)) for n in range(5) for label in ("", "shop.")]
    assert found([row for host, owner in hosts for row in pages(host, 9, owner)]) == []


def test_the_score_is_on_pages_that_taught_nothing():
    # Each rule needs all three of its pages, so none can be learned without one of them.
    rows = [row for n in range(20) for row in site(PLAIN + f"?z{n}=1", host=f"s{n}.test", pages=3)]
    learned = of(rows)
    assert learned.rules.height == 20
    assert learned.score["recall"].to_list() == [0, 0]
    assert of(site(PLAIN + "?z=1", pages=40)).score["recall"].to_list() == [0, 1]


@pytest.mark.slow
def test_the_same_rows_give_the_same_file_in_any_order_and_size(spill, monkeypatch):
    rows = [row for n, form in enumerate(FORMS) for row in site(form, host=f"h{n}.test", pages=60)]
    learned = of(rows)
    assert learned.rules.height == len(FORMS)
    spill()
    monkeypatch.setattr(splits, "SAMPLED_KEYS", 800)
    again = of(rows[::-1])
    assert again.profile == learned.profile
    monkeypatch.undo()
    assert of(rows[::-1]).toml == learned.toml


def test_users_text_stays_text():
    name = 'a"\n[remove]\\日'
    learned = of(site(PLAIN + "?a%22%0A[remove]%5C日=%27%7F", PLAIN + "?%FF=1"))
    trackers = [{"hosts": ["a.test"], "drop_values": {name: ["'\x7f"]}}]
    assert tomllib.loads(learned.toml) == {"extends": "standard-2", "trackers": trackers}


def test_a_value_that_the_format_refuses_costs_no_other_rule():
    learned = of([*site(PLAIN + "?all=*"), *site(PLAIN + "?z=1", host="b.test")])
    trackers = [{"hosts": ["b.test"], "drop_values": {"z": ["1"]}}]
    assert tomllib.loads(learned.toml)["trackers"] == trackers


def test_a_profile_that_no_file_holds_is_written_whole():
    base = un.Profile({"trackers": [{"drop": ["own"]}]})
    learned = of(site(PLAIN + "?z=1"), profile=base)
    key = un.first_normalize_url("http://a.test/?own=1&z=1", profile=loaded(learned.toml))
    assert key == "http://a.test/"
    assert "# Joins 4 pages on 1 host" in learned.toml


@pytest.mark.parametrize(
    "options", [{"min_support": 0}, {"min_hosts": 1.5}, {"max_false_share": 2}, {"max_paths": 0}]
)
def test_wrong_bounds(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        of(site(), **options)


def test_the_commands(tmp_path, monkeypatch):
    def urlnorm(*arguments):
        return CliRunner().invoke(main, [*arguments, "crawl.csv"], catch_exceptions=False)

    monkeypatch.chdir(tmp_path)
    frame(site(PLAIN + "?z=1")).write_csv("crawl.csv")
    Path("base.toml").write_text('extends = "web"')
    Path("out").mkdir()
    learn = "learn", "--label", "Title", "--profile", "base.toml", "-o"
    assert "z=1" in urlnorm(*learn, "out/my.toml").stdout
    assert Path("out/my.toml").read_text().startswith('extends = "../base.toml"')
    assert "already exists" in urlnorm(*learn, "out/my.toml").stderr
    assert "is a rule file" in urlnorm(*learn, "base.toml", "--overwrite").stderr

    both = "--profile", "web", "--profile", "out/my.toml"
    scored = json.loads(urlnorm("score", "--label", "title", *both, "--json").stdout)
    assert [row["recall"] for row in scored["summary"]] == [0, 1]
    assert "did you mean 'title'" in urlnorm("score", "--label", "titel").stderr


@pytest.mark.slow
@needs_reference_data
def test_half_of_the_real_pages_teach_the_other_half():
    command = [sys.executable, "-m", "benchmarks.learning", SHARED / "truth"]
    assert subprocess.run(command, cwd=ROOT, check=False).returncode == 0
