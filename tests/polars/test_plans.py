"""Every expression in the places where Polars users put one. CI also runs the oldest Polars."""

import pickle
import subprocess
import sys
from functools import partial

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import urlnorm_df as un
from tests.support import ROOT
from urlnorm_df import links

LOG = pl.DataFrame(
    {
        "row": [0, 1, 2],
        "url": ["http://a.jp/x?q=1", "-", None],
        "bundle": ["com.example.app", "-", None],
        "os": ["android", None, None],
        "id": [62, -1, None],
        "code": ["01", "-", None],
    }
)
GOOD_ROWS = pl.LazyFrame({"row": [0, 2]})
URL = pl.col("url")

# Each makes an expression. The key starts with the name that its column must have.
STRICT = {
    "n1url": partial(un.n1url, "url"),
    "n2url": partial(un.n2url, "url"),
    "url_keys": partial(un.keys, "url"),
    "n1url namespace": URL.urlnorm.n1url,
    "n2url namespace": URL.urlnorm.n2url,
    "url_keys namespace": URL.urlnorm.keys,
    "n2url field": lambda **options: un.keys("url", **options).struct.field("n2url"),
    "id encode": partial(links.encode_id, "id"),
    "code decode": partial(links.decode_id, "code"),
}
EXPRESSIONS = {
    **STRICT,
    **{f"{name} strict": partial(make, strict=True) for name, make in STRICT.items()},
    "url_parts": partial(un.parts, "url"),
    "url_parts namespace": URL.urlnorm.parts,
    "q": partial(un.query_param, "url", "q"),
    "q namespace": partial(URL.urlnorm.query_param, "q"),
    "url_params": partial(un.query_params, "url", ["q", "*", "^a$"]),
    "url_params namespace": partial(URL.urlnorm.query_params, ["Q"], ignore_case=True),
    "resolved_url": partial(un.resolve, "code", base="a.jp/"),
    "resolved_url column": partial(un.resolve, "code", base=URL),
    "resolved_url literal": partial(un.resolve, "code", base=pl.lit("a.jp/")),
    "resolved_url namespace": partial(URL.urlnorm.resolve, base=URL),
    "app_key": partial(un.app_key, "bundle", os="android"),
    "app_key column": partial(un.app_key, "bundle", os="os"),
    "app_key literal": partial(un.app_key, "bundle", os=pl.lit("android")),
    "app_key namespace": partial(pl.col("bundle").urlnorm.app_key, os="os"),
    "site_match": partial(un.SiteList(["a.jp"]).match, "url"),
    "url digest": partial(links.digest_codes, "url"),
}

lazy_engines = pytest.mark.parametrize("engine", ["in-memory", "streaming"])
all_engines = pytest.mark.parametrize("engine", ["eager", "in-memory", "streaming"])


@pytest.fixture
def table(tmp_path):
    return links.LinkTable(tmp_path / "links.db")


def joined(left, right, engine, **options):
    if engine == "eager":
        return left.join(right, **options)
    return left.lazy().join(right.lazy(), **options).collect(engine=engine)


def check_join_key(key, name, engine):
    log = LOG[[0, 2]]
    stored = log.head(1).select(key)
    assert stored.columns == [name] == [key.meta.output_name()]
    stored = stored.select(stored=name, found=True)
    for result in [
        joined(log, stored, engine, left_on=key, right_on="stored"),
        joined(stored, log, engine, left_on="stored", right_on=key),
    ]:
        assert result.select("row", "found").rows() == [(0, True)]
        assert_frame_equal(result.select(LOG.columns), log.head(1))
    assert joined(log, log.head(1), engine, on=key, how="semi")["row"].to_list() == [0]


def without_the_bad_row():
    log = LOG.lazy()
    return [
        log.filter(pl.col("row") != 1),
        log.join(GOOD_ROWS, on="row", how="semi"),
        log.join(GOOD_ROWS, on="row"),
        log.join(pl.LazyFrame({"row": [1]}), on="row", how="anti"),
    ]


@all_engines
@pytest.mark.parametrize("case", EXPRESSIONS)
def test_an_expression_is_a_join_key_and_keeps_its_name(case, engine):
    check_join_key(EXPRESSIONS[case](), case.split()[0], engine)


@all_engines
def test_a_link_tables_expressions_are_join_keys(table, engine):
    check_join_key(table.shorten("url"), "url", engine)
    check_join_key(table.shorten("url", strict=True), "url", engine)
    check_join_key(table.expand("code"), "code", engine)


@pytest.mark.slow
def test_a_streaming_join_of_many_batches_ends():
    code = """
from tests.polars.test_plans import EXPRESSIONS, LOG, pl
log = pl.concat([LOG.head(1)] * 50, rechunk=False).lazy()
for case in EXPRESSIONS:
    assert len(log.join(log, on=EXPRESSIONS[case](), how="semi").collect(engine="streaming")) == 50
"""
    # In a process of its own, because a deadlock cannot be interrupted.
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, timeout=120).returncode == 0


@lazy_engines
@pytest.mark.parametrize("case", STRICT)
def test_strict_raises_only_for_rows_that_reach_it(case, engine):
    strict, expected = STRICT[case](strict=True), LOG[[0, 2]].select("row", key=STRICT[case]())
    first = expected.head(1).lazy().select("key")
    is_first = strict.hash() == expected["key"].hash()[0]
    for rows in without_the_bad_row():
        keyed = rows.select("row", key=strict).collect(engine=engine)
        assert_frame_equal(keyed, expected, check_row_order=False)
        plans = [rows.filter(is_first), rows.with_columns(key=strict).join(first, on="key")]
        plans.append(rows.join(first, left_on=strict, right_on="key"))
        for plan in plans:
            assert plan.collect(engine=engine)["row"].to_list() == [0]
    with pytest.raises(ValueError, match=r"^no (keys|code|id) for"):
        LOG.lazy().filter(is_first).collect(engine=engine)


@lazy_engines
def test_strict_with_keys_raises_only_for_rows_that_reach_it(engine):
    for rows in without_the_bad_row():
        plan = un.with_keys(rows, "url", strict=True).filter(pl.col("n2url") == "http://a.jp")
        assert plan.collect(engine=engine)["n1url"].to_list() == ["http://a.jp/x/?q=1"]
    with pytest.raises(un.InvalidURLError):
        un.with_keys(LOG.lazy(), "url", strict=True).collect(engine=engine)


@lazy_engines
@pytest.mark.parametrize("strict", [False, True])
def test_shorten_stores_no_row_that_was_removed(table, strict, engine):
    log = pl.LazyFrame({"row": [0, 1, 3], "url": ["http://a.jp/", "http://b.jp/", "-"]})
    for rows in log.filter(pl.col("row") == 0), log.join(GOOD_ROWS, on="row", how="semi"):
        plan = rows.filter(table.shorten("url", strict=strict).is_not_null())
        assert plan.collect(engine=engine).height == table.count() == 1


@lazy_engines
@pytest.mark.parametrize("function", [un.n1url, un.keys])
def test_filters_and_projections_pass(function, engine):
    """Were the bad row keyed, `strict` would raise."""
    log = pl.LazyFrame({"row": [0, 1], "url": ["http://a.jp/", "-"]})
    plan = log.with_columns(key=function("url", strict=True))
    assert plan.select("row").collect(engine=engine).height == 2
    assert plan.filter(pl.col("row") == 0).collect(engine=engine).height == 1


@pytest.mark.parametrize("strict", [False, True])
def test_other_places_for_an_expression(strict):
    site, log = partial(un.n2url, strict=strict), pl.DataFrame({"a": ["a.jp/x"], "b": ["b.jp"]})
    a, b = "http://a.jp", "http://b.jp"
    assert log.select(site(pl.all()).name.keep()).to_dicts() == [{"a": a, "b": b}]
    assert log.select(site("a").name.suffix("_a")).to_dicts() == [{"n2url_a": a}]
    assert log.group_by(site("a")).agg(b=site("b")).rows() == [(a, [b])]
    assert log.select(site("a").over("b")).item() == a
    assert log.select(pl.concat_list("a", "b").list.eval(site(pl.element()))).rows() == [([a, b],)]
    assert LOG.with_columns(site(pl.lit("a.jp")))["n2url"].to_list() == [a] * 3
    assert log.clear().select(site("a")).schema == {"n2url": pl.String}
    assert pickle.loads(pickle.dumps(log.lazy().select(site("a")))).collect().item() == a


@pytest.mark.parametrize("name", ["*", "^a$", "a[]", "url"])
def test_a_parameter_may_have_any_name(name):
    frame = pl.DataFrame({"url": [f"http://a.jp/?{name}=1"]})
    assert frame.select(un.query_param("url", name)).to_dicts() == [{name: "1"}]
