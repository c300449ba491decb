import pickle

import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import urlnorm_df as un

URLS = ["https://s.ameblo.jp/kim/1?utm_source=x", None, "-", "例え.jp/頁"]
KEYS = pl.DataFrame(
    {
        "n1url": ["http://ameblo.jp/kim/1/", None, None, "http://xn--r8jz45g.jp/%E9%A0%81/"],
        "n2url": ["http://ameblo.jp/kim", None, None, "http://xn--r8jz45g.jp"],
    }
)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(filter(None, URLS))], ids=str)
def test_functions_and_namespace(dtype, lazy):
    frame = pl.DataFrame({"url": URLS}, schema={"url": dtype})
    source, url = frame.lazy() if lazy else frame, pl.col("url")
    for result in [
        source.select(un.n1url("url"), un.n2url(url)),
        source.select(url.urlnorm.n1url(), url.urlnorm.n2url()),
        source.select(un.keys("url")).unnest("url_keys"),
        source.select(url.urlnorm.keys()).unnest("url_keys"),
        un.with_keys(source, "url").drop("url"),
    ]:
        assert type(result) is type(source)
        assert_frame_equal(result.lazy().collect(), KEYS)


@pytest.mark.parametrize("urls", [[], [None, None]])
@pytest.mark.parametrize("dtype", [pl.Null, pl.String])
def test_null_and_empty_columns(urls, dtype):
    result = un.with_keys(pl.DataFrame({"url": urls}, schema={"url": dtype}), "url")
    assert_frame_equal(result.drop("url"), KEYS.clear(len(urls)))


def test_it_streams(tmp_path):
    source = pl.DataFrame({"url": URLS * 100_000}).with_row_index("id")
    source.write_parquet(tmp_path / "in.parquet", row_group_size=20_000)
    plan = un.with_keys(pl.scan_parquet(tmp_path / "in.parquet"), "url")
    plan.filter(pl.col("id") >= 100_000).sink_parquet(tmp_path / "out.parquet")
    assert (
        pl.read_parquet(tmp_path / "out.parquet")
        .drop("id", "url")
        .equals(pl.concat([KEYS] * 75_000))
    )

    batches = []
    seen = pl.col("url").map_batches(
        lambda s: batches.append(len(s)) or s, pl.String, is_elementwise=True
    )
    pl.scan_parquet(tmp_path / "in.parquet").select(un.keys(seen)).sink_parquet(
        tmp_path / "k.parquet"
    )
    assert max(batches) < 400_000


def test_a_plan_can_be_pickled_with_its_profile():
    profile = un.Profile({"aliases": {"a.jp": "b.jp"}})
    plan = un.with_keys(pl.LazyFrame({"url": ["a.jp"]}), "url", profile=profile)
    assert pickle.loads(pickle.dumps(plan)).collect()["n2url"].to_list() == ["http://b.jp"]


@pytest.mark.parametrize("make", [pl.DataFrame, pl.LazyFrame, pa.table])
def test_with_keys_takes_a_prefix_and_overwrites_nothing(make):
    frame = un.with_keys(make({"url": ["a.jp"], "^ref$": ["b.jp"]}), "url")
    with pytest.raises(ValueError, match="already a column 'n1url'"):
        un.with_keys(frame, "^ref$")
    with pytest.raises(ValueError, match="did you mean 'url'"):
        un.with_keys(frame, "URL")
    both = un.with_keys(frame, "^ref$", keys=["n2url"], prefix="ref_")
    assert type(both) is type(frame)
    both = both.collect() if isinstance(both, pl.LazyFrame) else pl.DataFrame(both)
    assert both.columns == ["url", "^ref$", "n1url", "n2url", "ref_n2url"]
    assert both.row(0) == ("a.jp", "b.jp", "http://a.jp/", "http://a.jp", "http://b.jp")


def test_errors_keep_their_type():
    with pytest.raises(un.InvalidURLError, match=r"no keys for '-': .*not_a_url") as caught:
        pl.DataFrame({"url": URLS}).select(un.n1url("url", strict=True))
    assert (caught.value.value, caught.value.reason) == ("-", "not_a_url")
    with pytest.raises(TypeError, match="Int64"):
        pl.DataFrame({"url": [1]}).select(un.n1url("url"))
    with pytest.raises(TypeError, match="Int64"):
        un.with_keys(pl.LazyFrame({"url": [1]}), "url")
