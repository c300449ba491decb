import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.formats.support import read
from urlnorm_df.errors import FormatError

A = "https://example.com/a"


def test_many_files_are_one_table(tmp_path):
    (tmp_path / "1.csv").write_text(f"n,url\n1,{A}\n")
    (tmp_path / "2.csv").write_text(f"url;n\n{A};2\n")
    assert read(tmp_path / "*.csv")[0] == [("n", "url"), ("1", A), ("2", A)]
    (tmp_path / "3.csv").write_text(f"url,n,more\n{A},3,x\n")
    with pytest.raises(FormatError, match=r"3\.csv: its columns differ.*more"):
        read(tmp_path)


def test_columns_of_one_name_cannot_be_reordered(tmp_path):
    (tmp_path / "1.csv").write_text(f"n,n,url\n1,2,{A}\n")
    (tmp_path / "2.csv").write_text(f"url,n,n\n{A},3,4\n")
    with pytest.raises(FormatError, match=r"2\.csv: its columns differ"):
        read(tmp_path)


def join(folder, *columns):
    for number, column in enumerate(columns):
        pq.write_table(pa.table({"n": column}), folder / f"{number}.parquet")
    (_, *rows), notes = read(folder)
    return [value for (value,) in rows], notes


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([1], ["007"]),
        ([True], [5]),
        (pa.array([1], pa.float32()), [0.1]),
        (pa.array([1], pa.date32()), pa.array([1], pa.timestamp("ms"))),
        ([{"a": 1}], [{"a": 1, "b": 2}]),
        ([None], [1]),
    ],
)
def test_no_value_changes_to_fit_the_first_file(tmp_path, first, second):
    with pytest.raises(FormatError, match=r"1\.parquet: 'n' is .* cannot hold its values"):
        join(tmp_path, first, second)


def test_a_type_that_loses_nothing_is_converted_with_a_note(tmp_path):
    values, notes = join(tmp_path, [0.1], pa.array([0.5, float("nan")], pa.float32()), [None])
    assert repr(values) == "[0.1, 0.5, nan, None]"
    assert "1.parquet: 'n' is float here but double in" in notes


def test_layouts_of_text_are_one_type(tmp_path):
    others = pa.array(["b"], pa.large_string()), pa.array(["c"]).dictionary_encode()
    assert join(tmp_path, ["a"], *others) == (["a", "b", "c"], "")


def test_nulls_are_not_put_in_a_required_column(tmp_path):
    required = pa.schema([pa.field("n", pa.int64(), nullable=False)])
    pq.write_table(pa.table({"n": [1]}, required), tmp_path / "0.parquet")
    pq.write_table(pa.table({"n": [None, 2]}), tmp_path / "1.parquet")
    with pytest.raises(FormatError, match=r"1\.parquet: 'n' has nulls"):
        read(tmp_path)
