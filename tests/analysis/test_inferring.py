"""`learn` without labels. The URLs are made up, but for the reference column."""

import json
import random
import tomllib

import polars as pl
import pytest
from click.testing import CliRunner

import urlnorm_df as un
from benchmarks.timing import read_urls
from tests.support import SHARED, needs_reference_data
from urlnorm_df.cli import main

WORDS = [
    first + last for first in "bcdfghklmnprstvw" for last in ("ana", "ero", "ili", "oku", "ume")
]


def site(*forms, pages=10, start=0):
    """Each page in these forms. `title` and `other` share no word."""
    urls = []
    for n in range(start, start + pages):
        words = random.Random(n).sample(WORDS, 10)
        fields = {"title": "-".join(words[:5]), "other": "-".join(words[5:])}
        fields |= {"retitled": "-".join(words[1:7]), "id": 6_224_428 + 37 * n, "n": n}
        fields |= {"token": f"9f3a61c{n}e0", "date": f"1306{n + 10}", "kanji": chr(0x4E00 + n)}
        urls += ["http://" + form.format(**fields) for form in forms]
    return urls


def of(urls, **options):
    return un.learn(pl.DataFrame({"url": urls}, schema={"url": pl.String}), **options)


def pages(urls, profile):
    return len({un.first_normalize_url(url, profile=profile) for url in urls})


ONE_PAGE = {
    "a new title": ("a.test/world/{title}-{id}", "a.test/world/{retitled}-{id}"),
    "a new section": ("a.test/world/{id}/{title}", "a.test/asia/east/{id}/{retitled}"),
    "no title": ("a.test/news/{id}/{title}", "a.test/news/{id}"),
    "all three": ("a.test/news/{id}-{title}", "a.test/news/{id}", "a.test/tea/{id}-{retitled}"),
    "a title first": ("a.test/{title}/{id}/story.html", "a.test/{retitled}/{id}/story.html"),
    "a hex id": ("a.test/{title}-a{id}fe3c", "a.test/{retitled}-a{id}fe3c"),
    "Japanese": ("a.test/{id}/お茶の値段がまた上がる", "a.test/{id}/お茶の値段が{kanji}上がる"),
    "a token": ("a.test/story/{n}", "a.test/story/{n}?zq={token}"),
    "a session": ("a.test/view?id={n}", "a.test/view?id={n}&zq={token}"),
    "a source": ("a.test/story/{n}", "a.test/story/{n}?via=tea{n}&zq=twitter"),
    "letter case": ("a.test/docs/p{n}", "a.test/Docs/P{n}"),
    "an ending": ("a.test/docs/p{n}", "a.test/docs/p{n}.aspx"),
    "an edition": ("a.test/docs/p{n}", "a.test/docs/p{n}/print", "a.test/lite/docs/p{n}"),
    "a folder": ("a.test/{title}", "a.test/blog/{title}"),
    "a server": ("a.test/docs/p{n}", "mirror2.a.test/docs/p{n}"),
    "a mirror": ("a.test/{title}", "copy.test/{title}"),
}
TWO_PAGES = {
    "dates": ("a.test/{title}-{date}", "a.test/{retitled}-{date}"),
    "accounts": ("a.test/projects/{id}/{title}", "a.test/projects/{id}/{other}"),
    "a series": ("a.test/{id}/{title}-part-1", "a.test/{id}/{title}-part-2"),
    "a second page": ("a.test/{id}/{title}", "a.test/{id}/{title}_p2", "a.test/{id}/{title}/2"),
    "a part": ("a.test/{id}", "a.test/{id}/user-reviews", "a.test/{id}/comments"),
    "its reviews": ("a.test/shop/{id}/{title}", "a.test/reviews/{id}/{title}"),
    "a translation": ("a.test/en/{id}/{title}", "a.test/fr/{id}/{title}"),
    "a language's folder": ("a.test/{title}", "a.test/fr/{title}"),
    "a language's host": ("a.test/{title}", "fr.a.test/{title}"),
    "two kinds of id": ("a.test/questions/{id}/{title}", "a.test/users/{id}"),
    "paging": ("a.test/{title}", "a.test/{title}?zq=2", "a.test/{title}?zq=3"),
    "a tab": ("a.test/{title}", "a.test/{title}?zq=reviews"),
    "a variant": ("a.test/{title}", "a.test/{title}?variant={token}"),
    "a way back": ("a.test/{title}", "a.test/{title}?zq=%2Fdocuments{n}"),
    "a wiki": ("a.test/wiki/Red_meat_{n}", "a.test/wiki/Red_Meat_{n}"),
    "short codes": ("a.test/s/a{n}Bc", "a.test/s/a{n}bc"),
    "a download": ("a.test/{title}", "a.test/{title}.pdf"),
    "versions": ("a.test/docs/v1/{id}-{title}", "a.test/docs/v2/{id}-{title}"),
    "titles from a template": ("a.test/{id}/homes-for-sale", "a.test/{id}/homes-for-rent"),
    "one title under every id": ("a.test/app/{id}", "a.test/app/{id}/terms-and-conditions-apply"),
    "a cursor": ("a.test/{title}", "a.test/{title}?cursor={token}"),
    "a version's host": ("v1.a.test/{title}", "v2.a.test/{title}"),
    "countries": ("shop.test.fr/{title}", "shop.test.de/{title}"),
    "sites built alike": ("ann.a.test/docs/p{n}", "bob.a.test/docs/p{n}"),
}


@pytest.mark.parametrize("forms", ONE_PAGE.values(), ids=ONE_PAGE)
def test_what_it_learns_carries_over_to_the_site_s_other_pages(forms):
    learned = of(site(*forms))
    assert learned.summary.row(0) == (10 * len(forms), 10)
    profile = un.Profile(tomllib.loads(learned.toml))
    assert pages(site(*forms, start=100), profile) == 10
    elsewhere = [url.replace(".test", ".example") for url in site(*forms)]
    assert pages(elsewhere, profile) == len(elsewhere)


@pytest.mark.parametrize("profile", ["standard-2", "web-3"])
@pytest.mark.parametrize("forms", TWO_PAGES.values(), ids=TWO_PAGES)
def test_what_it_refuses(forms, profile):
    assert of(site(*forms), profile=profile).rules.is_empty()


@pytest.mark.parametrize(("retitled", "rules"), [(1, 1), (4, 0)])
def test_a_few_pages_may_get_a_wholly_new_title(retitled, rules):
    others = site("a.test/{id}/{title}", "a.test/{id}/{other}", pages=retitled, start=50)
    learned = of(site("a.test/{id}/{title}", "a.test/{id}/{retitled}") + others)
    assert learned.rules.select("pages", "false_merges").rows() == [(10, retitled)] * rules


def test_a_parameter_with_many_values_on_one_script_names_its_pages():
    scripts = [f"http://a.test/watch?hl={language}" for language in ("de", "fr", "ja")]
    videos = [f"{script}&zq=9f3a61c{n}e0" for script in scripts for n in range(12)]
    assert of(scripts + videos).rules.is_empty()


def test_a_slug_goes_only_in_the_folders_that_show_it():
    news = site("a.test/news/{id}/{title}", "a.test/news/{id}/{retitled}", pages=60)
    shops = site("a.test/seller/{id}/{title}", "a.test/seller/{id}/{other}", pages=6, start=70)
    moved = site("a.test/news/{id}/{title}", "a.test/world/{id}/{title}", start=90)
    for urls in news, news + shops + moved:
        profile = of(urls).profile
        assert (pages(news, profile), pages(shops, profile)) == (60, 12)


def test_sites_that_share_a_few_long_paths_are_no_mirrors():
    assert of(site("bakery.test/{title}", "garage.test/{title}", pages=4)).rules.is_empty()
    reprints = site("denver.a.test/{title}", "boston.a.test/{title}")
    own = site("denver.a.test/{title}", "boston.a.test/{other}", pages=5, start=50)
    assert of(reprints + own).rules.is_empty()


@pytest.mark.parametrize("filler", ["a", "1", "%E3", "a-", "/", "1."])
def test_very_long_paths(filler):
    stem = "a.test/" + filler * (20_000 // len(filler)) + "x{n}"
    urls = site(stem + "p", stem + "P", stem + "p?zq={token}", stem + "p.html", pages=3)
    assert of(urls).summary["pages_after"].item() < len(urls)


def test_the_file_quotes_no_token():
    assert of(site("a.test/story/{n}", "a.test/story/{n}?zq=SeCr3t9f8e7d")).rules.is_empty()
    assert "/?zq=***\n" in of(site(*ONE_PAGE["a token"])).toml


def test_counts_beyond_the_merges_that_are_read_are_estimates():
    urls = site("a.test/story/{n}", "a.test/story/{n}?zq=9f3a61c{n}e0", pages=900)
    urls += site("a.test/story/{n}", "a.test/story/{n}?zq=reviews", pages=100, start=900)
    joined, doubtful = of(urls).rules.select("pages", "false_merges").row(0)
    assert joined + doubtful == 1000
    assert 50 < doubtful < 200


def test_an_id_s_rule_spares_what_follows_the_title():
    profile = of(site(*ONE_PAGE["a new section"])).profile
    parts = site("a.test/{id}/{title}", "a.test/{id}/{title}/2", "a.test/{id}/user-reviews")
    assert pages(parts, profile) == len(parts)


def test_a_page_keeps_the_section_that_names_its_site():
    base = un.Profile({"sites": [{"hosts": "a.test", "segments": 1}]})
    urls = site("a.test/ann/{id}/{title}", "a.test/bob/{id}/{title}")
    assert of(urls).rules["kind"].to_list() == ["slug and section"]
    assert of(urls, profile=base).rules.is_empty()


def test_a_rule_stays_on_the_hosts_that_show_it():
    forms = [f"s{n}.test/story/{{n}}{query}" for n in range(6) for query in ("", "?zqclid={token}")]
    assert sorted(of(site(*forms)).rules["host"]) == [f"s{n}.test" for n in range(6)]


def test_the_same_rows_give_the_same_file_in_any_order_and_size(spill):
    urls = [
        url.replace("a.test", f"h{number}.test")
        for number, forms in enumerate(ONE_PAGE.values())
        for url in site(*forms, pages=30)
    ]
    toml = of(urls).toml
    spill()
    assert of(urls[::-1]).toml == toml


@pytest.mark.parametrize("urls", [[], [None, "-"], ["android-app://com.example.tea"]])
def test_a_column_with_nothing_to_learn(urls):
    learned = of(urls)
    assert learned.profile == learned.old
    assert "No rule has enough evidence" in str(learned)


def test_the_command_says_that_the_rules_are_inferred(tmp_path):
    column, rules = tmp_path / "log.csv", tmp_path / "my.toml"
    pl.DataFrame({"url": site(*ONE_PAGE["a new title"])}).write_csv(column)
    arguments = ["learn", str(column), "--profile", "web-3"]
    printed = CliRunner().invoke(main, [*arguments, "-o", str(rules)]).stdout
    assert "inferred from the URLs alone" in printed
    assert rules.read_text().startswith("# The rules are inferred")
    assert tomllib.loads(rules.read_text())["extends"] == "web-3"
    told = json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)
    assert (told["inferred"], told["score"]) == (True, [])
    assert told["summary"] == {"pages_before": 20, "pages_after": 10}


@pytest.mark.slow
@needs_reference_data
def test_the_real_column():
    folder = SHARED / "truth" / "ordinary"
    learned = of(read_urls([folder / "column.txt.gz"]), profile="web-3")
    assert not {"torrentfreak.com", "kickstarter.com"} & set(learned.rules["host"])
    one, other = (un.n1url(side, profile=learned.profile) for side in "ab")
    pairs = pl.read_ndjson(folder / "same.jsonl.gz", infer_schema_length=None)
    assert pairs.select((one == other).mean()).item() > 0.86
