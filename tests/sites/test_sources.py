"""Where a site list's entries and labels come from: files, folders, frames and columns."""

import multiprocessing
import pickle
import sys
from pathlib import Path

import polars as pl
import pytest

import urlnorm_df as un
from urlnorm_df.etl import add_keys


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("list.txt", "# Blocked\r\n*.site.jp  # since May\r\n\r\n例え.jp/a,b\r\n".encode("utf-16")),
        ("blocked", "*.site.jp\n例え.jp/a,b".encode()),
        ("list.csv", '*.site.jp\n"例え.jp/a,b"\n'.encode()),
        ("list.csv", 'why;Domain\nspam;*.site.jp\nx;"例え.jp/a,b"\n'.encode("utf-8-sig")),
    ],
)
def test_files(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    sites = un.SiteList(tmp_path / name)
    assert sites.match_arrow(["a.site.jp", "例え.jp/a,b"]).to_pylist() == [
        "*.site.jp",
        "例え.jp/a,b",
    ]
    assert sites.fingerprint == un.SiteList(["*.site.jp", "例え.jp/a,b"]).fingerprint
    assert sites.fingerprint != un.SiteList(["*.site.jp"]).fingerprint


@pytest.mark.parametrize(
    "content",
    [
        "*.a.jp,spam\n*.b.jp,spam\n*.c.jp,spam\n",
        "*.a.jp,\n*.b.jp,spam\nc.jp,spam\n",
        "*.a.jp,spam\n\n.b.jp,spam\nc.jp,spam\n",
        "spam,*.a.jp\nspam,b.jp\nspam,c.jp\n",
        "Blocked in May\n\nsite,why\n*.a.jp,spam\nb.jp,\nc.jp,\n",
    ],
    ids=range(5),
)
def test_no_entry_is_lost_as_a_header_or_a_title(tmp_path, content):
    (path := tmp_path / "list.csv").write_text(content)
    assert un.SiteList(path).match_arrow(["a.jp", "b.jp", "c.jp"]).null_count == 0


def test_a_set_may_hold_a_gap():
    with pytest.warns(UserWarning, match="it is empty"):
        assert len(un.SiteList({"a.jp", None})) == 1


def test_a_stored_column_name_is_no_entry(tmp_path):
    pl.DataFrame({"site.name": ["a.jp"]}).write_parquet(path := tmp_path / "list.parquet")
    assert un.SiteList(path).match_arrow(["site.name", "a.jp"]).to_pylist() == [None, "a.jp"]


@pytest.mark.parametrize("name", ["list.txt", "list.csv"])
def test_an_empty_file_is_an_empty_list(tmp_path, name):
    (tmp_path / name).touch()
    sites = un.SiteList(tmp_path / name)
    assert (len(sites), sites.match_arrow(["a.jp"]).to_pylist()) == (0, [None])


def test_one_of_several_likely_columns_must_be_chosen(tmp_path):
    (path := tmp_path / "list.csv").write_text("site,url\na.jp,b.jp\n")
    with pytest.raises(ValueError, match=r"several columns .* --match-column"):
        un.SiteList(path)
    assert un.SiteList(path, column="url").match_arrow(["a.jp", "b.jp"]).to_pylist() == [
        None,
        "b.jp",
    ]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.skipif(sys.platform != "linux", reason="only there is a fork safe")
def test_a_forked_child_can_load_a_list(tmp_path):
    (tmp_path / "log.csv").write_text("url\na.jp\n")
    (tmp_path / "list.txt").write_text("!#if ext_ublock\na.jp\nftp://a.jp\n")
    pl.DataFrame({"n": range(100_000)}).group_by("n").len()  # After this, Polars hangs in a child.
    paths, options = (tmp_path / "log.csv", tmp_path / "out.csv"), {"match": tmp_path / "list.txt"}
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(add_keys, paths, options).get(120).rows == 1


def test_numbers_are_apps(tmp_path):
    pl.DataFrame({"app": [123]}).write_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.csv").write_text("123\n456\n")
    for source in ([123], pl.Series([123]), tmp_path / "a.parquet", tmp_path / "a.csv"):
        assert un.SiteList(source).match_arrow(["mobileapp::1-123"]).to_pylist() == ["123"]


def labels(sites, urls):
    found = pl.DataFrame({"url": urls}).select(pickle.loads(pickle.dumps(sites)).label("url"))
    assert found["site_label"].to_list() == sites.label_arrow(urls).to_pylist()
    return found["site_label"].to_list()


def test_labels_from_a_table(tmp_path):
    table = pl.DataFrame({"Category": [" adult", None, "news"], "site": ["a.jp", "b.jp", "a.jp/n"]})
    table.write_csv(path := tmp_path / "categories.csv", separator=";")
    urls = ["m.a.jp/x", "b.jp", "a.jp/n/1", "c.jp", None]
    for source in (table, table.lazy(), table.to_arrow(), path):
        sites = un.SiteList(source, label="category" if source is path else "Category")
        assert labels(sites, urls) == ["adult", None, "news", None, None]
    with pytest.raises(ValueError, match="no column 'kind'"):
        un.SiteList(path, label="kind")
    with pytest.raises(ValueError, match="has no labels"):
        un.SiteList(["a.jp"]).label("url")


def test_pandas_may_mix_numbers_and_text():
    table = pytest.importorskip("pandas").DataFrame({0: [123, "a.jp"], "kind": ["game", 7]})
    assert labels(un.SiteList(table, label="kind"), ["mobileapp::1-123", "a.jp"]) == ["game", "7"]


def test_labels_from_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "ads.txt": "a.jp\nftp://a.jp",
        "bad": "b.jp",
        "ut1/README": "See example.com",
        "ut1/adult/domains": "a.jp",
        "ut1/adult/urls": "c.jp/x",
        "ut1/adult/usage": "black",
        "ut1/adult/expressions": "(a|b).*",
        "ut1/games/domains": "b.jp",
        "ut1/more/list.txt": "d.jp",
        "apps.csv": "App_ID,developer\n123,https://d.jp",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    urls = ["a.jp", "b.jp", "c.jp/x"]
    with pytest.warns(UserWarning, match="entry 2 of ads.txt"):
        assert labels(un.SiteList(["ads.txt", "bad"]), urls) == ["ads", "bad", None]
    assert labels(un.SiteList("ut1", strict=True), urls) == ["adult", "games", "adult"]
    two = un.SiteList([Path("ut1/adult"), Path("ut1/games/domains")], strict=True)
    assert labels(two, urls) == ["adult", "games", "adult"]
    every = un.SiteList(["ut1", "ut1/more/*.txt", "apps.csv", "shorteners"], strict=True)
    assert labels(every, ["d.jp", "mobileapp::1-123", "t.co/a"]) == ["more", "apps", "shorteners"]
    assert len(un.SiteList(["apps.csv", "bad"], column="developer")) == 2
    for mixed in (["ads.txt", "b.jp"], ["ut1/typo", Path("bad")]):
        with pytest.raises(ValueError, match="give files or entries"):
            un.SiteList(mixed)
    assert len(un.SiteList(["com.example.json"])) == 1
    with pytest.raises(FileNotFoundError, match=r"adds\.txt"):
        un.SiteList(["adds.txt", "bad"])
    assert len(un.SiteList(["a.jp/ads.txt"])) == 1
