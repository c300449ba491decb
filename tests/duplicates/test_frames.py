from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import urlnorm_df as un
from tests.duplicates.model import CHOICES, EARLIER, TABLE, expected, found
from tests.support import TESTDATA
from urlnorm_df.etl import add_keys

KINDS = {
    "polars": pl.DataFrame,
    "lazy": lambda table: pl.DataFrame(table).lazy(),
    "pandas": lambda table: table.to_pandas(),
    "table": lambda table: pa.Table.from_batches(table.to_batches(70), table.schema),
    "batch": lambda table: pa.record_batch([c.combine_chunks() for c in table], table.schema),
    "reader": lambda table: table.to_reader(70),
}


def as_table(frame):
    return pa.table(frame.collect() if isinstance(frame, pl.LazyFrame) else frame)


@pytest.fixture(params=KINDS.values(), ids=KINDS)
def kind(request):
    return request.param


@pytest.mark.parametrize("choice", CHOICES, ids=str)
def test_every_kind_of_frame_keeps_the_same_rows(kind, choice):
    kept = un.dedupe(kind(TABLE), "url", **choice)
    assert type(kept) is type(kind(TABLE))
    kept = as_table(kept)
    assert kept.schema.types[:4] == as_table(kind(TABLE)).schema.types
    assert found(kept.to_pylist()) == expected(**choice)

    stored = kind(pa.table({"old": EARLIER}))
    kept = un.dedupe(kind(TABLE), "url", against=stored, against_column="old", **choice)
    assert found(as_table(kept).to_pylist()) == expected(**choice, earlier=EARLIER)
    assert expected(**choice, earlier=EARLIER) != expected(**choice)


@pytest.mark.parametrize("choice", CHOICES, ids=str)
@pytest.mark.parametrize("rows", [0, 2])
def test_no_rows_and_no_values(kind, choice, rows):
    table = pa.table({"url": pa.nulls(rows), "score": pa.nulls(rows)})
    assert len(as_table(un.dedupe(kind(table), "url", against=[], **choice))) == rows


@pytest.mark.parametrize(
    "values",
    [
        ["9", "10"],
        [False, True],
        [2**62, 2**62 + 1],
        [date(2020, 1, 9), date(2020, 1, 10)],
        [Decimal("9.5"), Decimal("10.5")],
        pa.array(["9", "10"]).dictionary_encode(),
        pa.DictionaryArray.from_arrays([1, 0], ["10", "9"]),
    ],
    ids=lambda values: str(values[0]),
)
def test_the_best_by_any_ordered_type(kind, values):
    table = pa.table({"url": ["a.jp", "a.jp/"], "by": values})
    for keep, url in [("min", "a.jp"), ("max", "a.jp/")]:
        kept = un.dedupe(kind(table), "url", keep=keep, by="by")
        assert as_table(kept)["url"].to_pylist() == [url]


@pytest.mark.parametrize(
    "values",
    [
        pa.array([1, 2], pa.timestamp("s", "+05:30")),
        pa.array([Decimal("9.5"), Decimal("10.5")], pa.decimal256(50, 1)),
        pa.array([float("nan"), 1.0]),
    ],
    ids=lambda values: str(values.type),
)
def test_the_best_by_arrow_s_own_types(values):
    table = pa.table({"url": ["a.jp", "a.jp/"], "by": values})
    for frame in table, table.to_pandas(types_mapper=pd.ArrowDtype):
        assert as_table(un.dedupe(frame, "url", keep="max", by="by"))["url"].to_pylist() == [
            "a.jp/"
        ]


def test_an_ordered_category_has_its_own_order(kind):
    grades = pa.DictionaryArray.from_arrays([1, 0], ["low", "high"], ordered=True)
    frame = kind(pa.table({"url": ["a.jp", "a.jp/"], "grade": grades}))
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        frame = frame.cast({"grade": pl.Enum(["low", "high"])})
    kept = un.dedupe(frame, "url", keep="max", by="grade")
    assert as_table(kept)["url"].to_pylist() == ["a.jp"]


def test_within_and_several_columns_to_compare_by(kind):
    kept = un.dedupe(kind(TABLE), "url", within="part", count="copies")
    assert found(as_table(kept).to_pylist()) == expected(within="part", count="copies")

    rows = pa.table({"url": ["a.jp"] * 4, "day": [1, 2, 2, None], "at": ["99", "9", "10", "99"]})
    for keep, best in ("max", "10"), ("min", "99"):
        kept = un.dedupe(kind(rows), "url", keep=keep, by=["day", "at"])
        assert as_table(kept)["at"].to_pylist() == [best]
    seen = kind(pa.table({"url": ["https://a.jp/", "a.jp"], "day": ["2", None]}))
    kept = un.dedupe(kind(rows), "url", within="day", against=seen)
    assert as_table(kept)["day"].to_pylist() == [1]


NINE = datetime(2024, 1, 31, 9, 0, 0, 500_000)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (pa.array([NINE], pa.timestamp("us")), pa.array([NINE], pa.timestamp("ns"))),
        (pa.array([NINE], pa.timestamp("ms")), ["2024-01-31T09:00:00.500000"]),
        (pa.array([1], pa.timestamp("ms", "UTC")), pa.array([1], pa.timestamp("ms", "Asia/Tokyo"))),
        ([datetime(2024, 1, 31)], [date(2024, 1, 31)]),
        ([True], ["True"]),
    ],
)
def test_within_matches_equal_values_of_other_types(kind, ours, theirs):
    rows, seen = (kind(pa.table({"url": ["a.jp"], "at": at})) for at in (ours, theirs))
    assert len(as_table(un.dedupe(rows, "url", within="at", against=seen))) == 0


@pytest.mark.parametrize("by", [pa.array(["9", "10"]).dictionary_encode(), pa.array([b"9", b"10"])])
def test_pandas_reads_text_of_any_type_as_numbers(by):
    table = pa.table({"url": ["a.jp", "a.jp/"], "by": by})
    for frame in table.to_pandas(), table.to_pandas(types_mapper=pd.ArrowDtype):
        assert un.dedupe(frame, "url", keep="max", by="by")["url"].tolist() == ["a.jp/"]


def test_within_tells_columns_apart(kind):
    rows = pa.table({"url": ["a.jp"] * 2, "a": ["x 1:y", "x"], "b": ["z", "y 1:z"]})
    assert len(as_table(un.dedupe(kind(rows), "url", within=["a", "b"]))) == 2


@pytest.mark.parametrize("seen", ["https://A.jp/x?utm_source=y", "a.jp/x", " http://a.jp/x/\t"])
def test_against_urls_or_padded_keys(kind, seen):
    rows = pa.table({"link": ["https://a.jp/x#top", "b.jp"]})
    for against in [seen], kind(pa.table({"link": [seen]})), kind(pa.table({"n1url": [seen]})):
        kept = un.dedupe(kind(rows), "link", against=against)
        assert as_table(kept)["link"].to_pylist() == ["b.jp"]


def test_any_names(kind):
    table = pa.table({"^u.*$": ["a.jp", "a.jp/"], "key": [1, 2], "row": [3, 4], "_key": [5, 6]})
    kept = un.dedupe(
        kind(table), "^u.*$", keep="max", by="key", count="self", against=["http://x.test/"]
    )
    assert as_table(kept).to_pylist() == [table.to_pylist()[1] | {"self": 2}]


def test_a_lazy_frame_is_read_later_and_later_steps_come_later():
    unreadable = pl.LazyFrame({"url": ["-"]}).with_columns(pl.col("url").cast(int).cast(str))
    assert un.dedupe(unreadable, "url", against=EARLIER).collect_schema().names() == ["url"]

    plan = un.dedupe(KINDS["lazy"](TABLE), "url", count="copies").filter(pl.col("id") > 99)
    later = [row for row in expected(count="copies") if row[0] > 99]
    for engine in ("in-memory", "streaming"):
        assert found(plan.collect(engine=engine).to_dicts()) == later
        assert found(plan.head(3).collect(engine=engine).to_dicts()) == later[:3]


def test_pandas_keeps_its_index_and_objects():
    frame = pd.DataFrame({"url": ["a.jp", "b.jp", "a.jp/"], 0: [{1}, 2, "3"]}, index=[7, 7, 3])
    before = frame.copy()
    kept = un.dedupe(frame, "url", keep="last", count="n")
    pd.testing.assert_frame_equal(kept, before.iloc[1:].assign(n=[1, 2]))
    pd.testing.assert_frame_equal(frame, before)


def test_arrow_keeps_views_and_metadata():
    text = pa.string_view()
    types = {"url": text, "tags": pa.list_(text), "s": pa.struct({"a": text})}
    schema = pa.schema(types, {"k": "v"})
    rows = [{"url": url, "tags": [url], "s": {"a": url}} for url in ["a.jp", "a.jp/", "b.jp"]]
    kept = un.dedupe(pa.Table.from_pylist(rows, schema), "url")
    assert kept.schema.equals(schema, check_metadata=True)
    assert kept.to_pylist() == [rows[0], rows[2]]


@pytest.mark.parametrize(
    "column",
    [
        *(list, set, pl.Series, pd.Series, pd.Index, pa.array),
        lambda keys: pl.Series(keys, dtype=pl.Categorical),
        lambda keys: pd.Series([*keys, None]).unique(),
        lambda keys: pd.Series([*keys, None]).to_numpy(),
        lambda keys: pd.Series([*keys, None]).tolist(),
    ],
)
def test_against_a_column(column):
    kept = un.dedupe(TABLE, "url", against=column(EARLIER))
    assert found(kept.to_pylist()) == expected(earlier=EARLIER)


@pytest.mark.parametrize("name", ["old.parquet", "old.arrow"])
def test_each_stored_column_is_held_to_its_own_fingerprint(tmp_path, name):
    pq.write_table(pa.table({"url": ["s1.example.com/1"]}), tmp_path / "0.parquet")
    add_keys(tmp_path / "0.parquet", tmp_path / "1.parquet", profile="web")
    add_keys(tmp_path / "1.parquet", old := tmp_path / name, column={"url": "new_"})
    log = pl.DataFrame({"url": ["https://s1.example.com/1#a", "b.jp"]})
    for stored in [old, pq.read_table(old)] if name == "old.parquet" else [old, [str(old)]]:
        with pytest.raises(ValueError, match=r"keys of the profile 'web' .* those of 'standard-2'"):
            un.dedupe(log, "url", against=stored)
        assert un.dedupe(log, "url", against=stored, profile="web").rows() == [("b.jp",)]
        assert un.dedupe(log, "url", against=stored, against_column="new_n1url").height == 1


def test_keys_of_unknown_origin_are_not_taken_for_the_last_run_s(tmp_path):
    (tmp_path / "0.csv").write_text("url,n1url\nwww.a.jp,http://www.a.jp/\n")
    add_keys(tmp_path / "0.csv", tmp_path / "1.parquet", profile="web", column={"url": "web_"})
    log = pl.DataFrame({"url": ["www.a.jp"]})
    assert un.dedupe(log, "url", against=tmp_path / "1.parquet").is_empty()


@pytest.mark.parametrize("name", ["two_columns.parquet", "keyed_twice.parquet"])
def test_a_released_footer_is_understood(name):
    stored = TESTDATA / "released/0.1.0/footers" / name
    with pytest.raises(ValueError, match="keys of the profile 'web'"):
        un.dedupe(TABLE, "url", against=stored, profile="momentum")
    assert len(un.dedupe(TABLE, "url", against=stored, profile="web")) < len(TABLE)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"on": "n1hash"}, ValueError, "dedupe on 'n1url'"),
        ({"on": "url_error"}, ValueError, "cannot dedupe on 'url_error'"),
        ({"keep": "lats"}, ValueError, "did you mean 'last'"),
        ({"keep": "max"}, ValueError, "name the column"),
        ({"by": "score"}, ValueError, "keep 'max' or 'min'"),
        ({"by": "scor", "keep": "max"}, ValueError, "did you mean 'score'"),
        ({"count": "id"}, ValueError, "already a column 'id'"),
        ({"count": True}, TypeError, "name of a new column"),
        ({"against": TABLE.drop("url")}, ValueError, "no column 'n1url'"),
        (
            {"against": pa.array(["123", "-4"])},
            ValueError,
            "neither keys nor URLs, but such as '123'",
        ),
        ({"against": TABLE, "against_column": "n1hash"}, ValueError, "compared on 'n1url'"),
        ({"against": ["a.jp"], "within": "part"}, ValueError, "a table that has 'part'"),
        ({"within": "prat"}, ValueError, "did you mean 'part'"),
        ({"by": "url", "keep": "max"}, ValueError, "must be all numbers"),
        ({"against": pa.array([1])}, TypeError, "strings"),
        ({"against_column": "old"}, ValueError, "needs against"),
        ({"against": TABLE, "against_column": "n2url"}, ValueError, "compared on 'n1url'"),
        ({"strict": True}, un.InvalidURLError, "no keys for"),
    ],
)
def test_mistakes_are_named(kind, options, error, message):
    with pytest.raises(error, match=message):
        as_table(un.dedupe(kind(TABLE), "url", **options))
