import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pytest

import urlnorm_df as un
from urlnorm_df.engines.pyarrow import n2url, register

SCHEMA = pa.schema({"url": pa.string()}, metadata={"source": "made up"})


def reader(*batches, pulled=None):
    def generate():
        for urls in batches:
            if pulled is not None:
                pulled.append(urls)
            yield pa.record_batch([urls], SCHEMA)

    return pa.RecordBatchReader.from_batches(SCHEMA, generate())


def test_functions_take_scalars_and_empty_arrays():
    register()
    register(prefix="old_", profile="momentum")
    assert pc.call_function("n1url", [pa.scalar("a.jp")]).as_py() == "http://a.jp/"
    assert pc.call_function("old_n1url", [pa.scalar("a.jp")]).as_py() is None
    assert pc.call_function("n1url", [pa.array([], pa.string())]).to_pylist() == []


def test_strict_functions_raise():
    register(prefix="strict_", strict=True)
    with pytest.raises(un.InvalidURLError, match="not_a_url"):
        pc.call_function("strict_n2url", [pa.array(["-"])])


@pytest.mark.parametrize(
    "kind",
    [pa.large_string(), pa.string_view(), pa.binary(), pa.dictionary(pa.int8(), pa.string())],
)
def test_an_expression_takes_any_text_type(kind):
    table = pa.table({"url": pa.array(["a.jp/x", "b.jp", None], kind)})
    found = ds.dataset(table).to_table(columns={"site": n2url("url")})
    assert found["site"].to_pylist() == ["http://a.jp", "http://b.jp", None]


def test_a_reader_is_read_lazily_and_keeps_its_metadata():
    pulled = []
    keyed = un.with_keys(reader(["a.jp"], [], [None], pulled=pulled), "url", keys="n2url")
    assert keyed.schema.equals(SCHEMA.append(pa.field("n2url", pa.large_string())), True)
    assert pulled == []
    assert keyed.read_next_batch().to_pylist() == [{"url": "a.jp", "n2url": "http://a.jp"}]
    assert pulled == [["a.jp"]]
    assert keyed.read_all().to_pylist() == [{"url": None, "n2url": None}]


def test_a_batch_larger_than_one_piece_stays_one_batch():
    keyed = un.with_keys(pa.record_batch({"url": ["a.jp"] * 70_000}), "url")
    assert isinstance(keyed, pa.RecordBatch)
    assert keyed["n1url"].unique().to_pylist() == ["http://a.jp/"]


def test_strict_counts_rows_from_the_start_of_a_reader():
    with pytest.raises(un.InvalidURLError, match="'-' at index 3"):
        un.with_keys(reader(["a.jp", None], ["b.jp", "-"]), "url", strict=True).read_all()


def test_a_reader_of_the_wrong_column_is_refused_at_once():
    with pytest.raises(ValueError, match="no column 'URL'"):
        un.with_keys(reader(), "URL")
    with pytest.raises(TypeError, match="not one of int64"):
        un.with_keys(pa.table({"url": [1]}).to_reader(), "url")
