import datetime
import decimal
import json
import tarfile
import zipfile

import openpyxl
import pyarrow as pa
import pytest

from tests.formats.support import read
from urlnorm_df.errors import FormatError, OptionError
from urlnorm_df.formats import (
    WriteOptions,
    choose_url_column,
    decoding,
    open_source,
    write_batches,
)
from urlnorm_df.formats.json import reading as jsonl

A = "https://example.com/a"
MAGIC = {
    "": b"",
    ".gz": b"\x1f\x8b",
    ".zst": b"(\xb5",
    ".bz2": b"BZh",
    ".xz": b"\xfd7z",
    ".zip": b"PK",
}


def write(path, table, **options):
    write_batches(path, table.schema, table.to_batches(), WriteOptions(**options))
    return path


@pytest.mark.parametrize("codec", MAGIC)
@pytest.mark.parametrize("kind", ["csv", "tsv", "jsonl", "parquet", "arrow", "arrows"])
def test_what_is_written_is_read_back(tmp_path, kind, codec):
    cells = ["007", 'a,"b"\n\tc', "", "頁"]
    path = write(tmp_path / f"a.{kind}{codec}", pa.table({"url": [A] * 4, "cell": cells}))
    assert path.read_bytes().startswith(MAGIC[codec])
    rows = [("url", "cell"), *[(A, cell) for cell in cells]]
    assert read(path)[0] == rows
    assert read(path.rename(tmp_path / "no suffix"))[0] == rows


def test_typed_values_as_text(tmp_path):
    table = pa.table(
        {
            "day": [datetime.date(2024, 1, 2)],
            "price": [decimal.Decimal("1.50")],
            "tags": [[{"a": 1.5}]],
            "kind": pa.array(["x"], pa.string_view()).dictionary_encode(),
            "raw": [b"a\xff"],
            "none": [None],
        }
    )
    line = write(tmp_path / "a.csv", table).read_text().splitlines()[1]
    assert line == '2024-01-02,1.50,"[{""a"":1.5}]",x,a\\xff,'
    record = json.loads(write(tmp_path / "a.jsonl", table).read_text())
    assert list(record.values()) == ["2024-01-02", "1.50", [{"a": 1.5}], "x", "a\\xff", None]


@pytest.mark.parametrize(
    ("column", "written"),
    [
        (pa.array([0.1], pa.float32()), 0.1),
        (pa.array([[1]], pa.list_(pa.time64("ns"), 1)), ["00:00:00.000000001"]),
        (pa.array([{"at": 3_000_000}], pa.struct({"at": pa.date32()})), {"at": "10183-09-21"}),
        (
            pa.array([[("at", 1)]], pa.map_(pa.string(), pa.timestamp("ns"))),
            [["at", "1970-01-01 00:00:00.000000001"]],
        ),
    ],
)
def test_values_that_python_cannot_hold_are_written_exactly(tmp_path, column, written):
    table = pa.table({"a": column})
    assert json.loads(write(tmp_path / "a.jsonl", table).read_text()) == {"a": written}
    assert json.loads(read(write(tmp_path / "a.csv", table), header=True)[0][1][0]) == written


def test_a_second_arrow_stream_in_a_file_is_not_passed_over(tmp_path):
    path = write(tmp_path / "a.arrows", pa.table({"url": [A]}))
    with pytest.raises(FormatError, match=r"a\.arrows: more data follows"):
        read(path, path.read_bytes() * 2)


def test_zstd_is_read_to_its_very_end(tmp_path):
    path = write(tmp_path / "a.jsonl.zst", pa.table({"url": [A]}))
    frame = path.read_bytes()
    assert read(path, frame * 2)[0] == [("url",), (A,), (A,)]
    with pytest.raises(FormatError, match="cannot be read"):
        read(path, frame + frame[:-3])


@pytest.mark.parametrize("codec", [".bz2", ".xz"])
def test_every_stream_of_a_compressed_file_is_read(tmp_path, codec):
    path = write(tmp_path / f"a.jsonl{codec}", pa.table({"url": [A]}))
    stream = path.read_bytes()
    for padding in 0, 4, 200_000:
        assert read(path, (stream + bytes(padding)) * 2)[0] == [("url",), (A,), (A,)]
    for place in 0, 12, len(stream) // 2:
        damaged = stream[:place] + b"???" + stream[place + 3 :]
        with pytest.raises(FormatError, match="cannot be read"):
            read(path, stream + damaged + stream)


@pytest.mark.parametrize("codec", [".bz2", ".xz", ".zip"])
def test_a_damaged_compressed_file_is_refused(tmp_path, codec):
    path = write(tmp_path / f"a.csv{codec}", pa.table({"url": [f"{A}{n}" for n in range(999)]}))
    whole = path.read_bytes()
    for damaged in whole[:-9], whole[:200] + b"???" + whole[203:]:
        with pytest.raises(FormatError, match=f"a.csv{codec}"):
            read(path, damaged)


def test_a_zip_must_hold_one_file(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "export.zip", "w") as archive:
        archive.mkdir("may")
        archive.writestr("may/log.csv", f"{A},1\n")
        archive.writestr("__MACOSX/may/._log.csv", "litter")
    assert read(path)[0] == [("column_1", "column_2"), (A, "1")]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("june.csv", A)
    with pytest.raises(FormatError, match=r"holds 2 files \('may/log.csv', 'june.csv'\)"):
        read(path)


@pytest.mark.parametrize("dialect", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_tar_archive_must_be_unpacked(tmp_path, dialect):
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz", format=dialect) as archive:
        archive.add(write(tmp_path / "a.csv", pa.table({"url": [A]})), "a.csv")
    with pytest.raises(FormatError, match="a tar archive; unpack it first"):
        read(tmp_path / "a.tar.gz")


def test_only_the_columns_of_a_file_are_offered(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"data": [{"url": A}]}))
    with (
        open_source(tmp_path / "a.json", verbatim=True) as source,
        pytest.raises(OptionError, match=r"--column from 'data'$"),
    ):
        choose_url_column(source)


def test_infinite_dates_as_text(tmp_path):
    days = pa.array([0, 2**31 - 1, 1 - 2**31, None], pa.date32())
    times = pa.array([0, 2**63 - 1, 1 - 2**63, None], pa.timestamp("us", "UTC"))
    nested = pa.ListArray.from_arrays(range(5), pa.StructArray.from_arrays([times], ["at"]))
    table = pa.table({"day": days, "at": times, "all": nested}).slice(1)
    lines = write(tmp_path / "a.jsonl", table).read_text().splitlines()
    assert list(map(json.loads, lines)) == [
        {"day": text, "at": text, "all": [{"at": text}]} for text in ("infinity", "-infinity", None)
    ]
    assert "\ninfinity,infinity," in write(tmp_path / "a.csv", table).read_text()


def test_excel_gets_a_bom_and_no_formula(tmp_path):
    cells = ["=1+1", "@x", "+x", " =x", "-2+3", "\tx", "-5", "-", "頁"]
    path = write(tmp_path / "a.csv", pa.table({"=h": cells}), excel=True)
    assert path.read_bytes().decode().split("\r\n") == [
        *["\ufeff'=h", "'=1+1", "'@x", "'+x", "' =x", "'-2+3", "'\tx"],
        *["-5", "-", "頁", ""],
    ]


def test_dictionaries_that_change_can_go_to_an_ipc_file(tmp_path):
    urls = pa.chunked_array([pa.array([url]).dictionary_encode() for url in (A, "b")])
    assert read(write(tmp_path / "a.arrow", pa.table({"url": urls})))[0] == [("url",), (A,), ("b",)]


def test_jsonl_keeps_late_fields_and_mixed_types(tmp_path):
    lines = '{"a":1,"n":1}\n\n{"a":"2024-01-02","n":2.5,"big":18446744073709551616,"s":{"x":[1]}}'
    assert read(tmp_path / "a.jsonl", lines)[0] == [
        ("a", "n", "big", "s"),
        ("1", 1.0, None, None),
        ("2024-01-02", 2.5, "18446744073709551616", {"x": [1]}),
    ]


@pytest.mark.parametrize("line", ['{"a":', "[1]", "[" * 100_000])
def test_broken_jsonl_names_the_line(tmp_path, line):
    with pytest.raises(FormatError, match=r"a\.jsonl, line 2: not one JSON object"):
        read(tmp_path / "a.jsonl", '{"a":1}\n' + line)


@pytest.mark.parametrize("block", [1, 7, 1 << 22])
@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("name", ["a.json", "no suffix"])
def test_a_json_array(tmp_path, monkeypatch, name, indent, block):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", block)
    records = [{"url": A, "note": '},\n{"]'}, {"url": "-", "n": [12345]}]
    rows = [("url", "note", "n"), (A, '},\n{"]', None), ("-", None, [12345])]
    assert read(tmp_path / name, f"\n{json.dumps(records, indent=indent)}\n")[0] == rows
    with open_source(tmp_path / name, verbatim=True) as source:
        write_batches(tmp_path / "a.jsonl", source.schema, source.batches)
    assert list(map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())) == records


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("", "it is never closed"),
        (',{"a":', "Expecting value"),
        (",1]", "unexpected '1'"),
        ('{"a":2}]', "unexpected '{'"),
        ('][{"a":2}]', r"unexpected '\['"),
    ],
)
def test_a_broken_json_array_names_the_line(tmp_path, rest, cause):
    with pytest.raises(FormatError, match=f"line 2: not a JSON array of objects .{cause}"):
        read(tmp_path / "a.json", '[{"a":1}\n' + rest)


def test_an_object_that_is_used_as_a_map_is_json_text(tmp_path):
    maps = [{f"k{n}": A} for n in range(1001)]
    lines = "\n".join(json.dumps({"page": {"query": query}}) for query in maps)
    rows, notes = read(tmp_path / "a.jsonl", lines)
    assert [json.loads(page["query"]) for (page,) in rows[1:]] == maps
    assert notes == "'page.query' has too many different keys for columns, and is JSON text"
    with open_source(tmp_path / "a.jsonl", wanted=["page.query.k7"]) as source:
        assert choose_url_column(source, "page.query.k7") == "page.query.k7"


def test_many_small_maps_are_json_text_in_a_large_file(tmp_path, monkeypatch):
    records = [{name: {f"k{n}": A} for name in "abcd"} for n in range(300)]
    rows, notes = read(tmp_path / "a.jsonl", "\n".join(map(json.dumps, records)))
    assert (rows[1][0]["k0"], notes) == (A, "")
    monkeypatch.setattr(jsonl, "MOST_CHUNKS", 100)
    rows, notes = read(tmp_path / "a.jsonl")
    assert [list(map(json.loads, row)) for row in rows[1:]] == [[*r.values()] for r in records]
    assert notes.count("is JSON text") == 4


def test_many_sparse_fields_at_the_top_are_refused_only_for_parquet(tmp_path):
    lines = "".join(f'{{"k{n}":1}}\n' for n in range(9000))
    (tmp_path / "a.jsonl").write_text(lines)
    with open_source(tmp_path / "a.jsonl") as source:
        with pytest.raises(FormatError, match=r"over 250,000 column chunks.*write JSON Lines"):
            write_batches(tmp_path / "a.parquet", source.schema, source.batches, like=source)
        assert source.peek()["k1"].to_pylist()[:3] == [None, 1, None]


def test_a_stray_cell_far_from_the_table(tmp_path):
    book = openpyxl.Workbook()
    book.active["B2"], book.active["B3"], book.active["C50000"] = "url", A, 7
    book.save(path := tmp_path / "a.xlsx")
    rows, notes = read(path)
    assert rows == [("url", ""), (A, ""), ("", "7")]
    assert notes.endswith("skipped 1 row above the table; skipped 49,996 blank rows")


def test_a_workbook_whose_index_holds_the_urls(tmp_path):
    pytest.importorskip("pandas").DataFrame({"hits": [3]}, index=[A]).to_excel(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx")[0] == [("", "hits"), (A, "3")]


def test_xlsx(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    for row in [
        ["May"],
        [],
        ["id", "Link", "day"],
        ["007", A, datetime.date(2024, 5, 1)],
        [],
        [8, "-"],
    ]:
        (book["Log"] if "Log" in book else book.create_sheet("Log")).append(row)
    book.save(path := tmp_path / "a.xlsx")
    rows = [("id", "Link", "day"), ("007", A, "2024-05-01"), ("8", "-", "")]
    notes = "the sheet 'Log' of 2; skipped 2 rows above the table; skipped 1 blank row"
    assert read(path) == (rows, notes)

    book.create_sheet("More").append([A])
    book.save(path)
    with pytest.raises(OptionError, match="--sheet from 'Log', 'More'"):
        read(path)
    assert read(path, sheet="More")[0] == [("url",), (A,)]


def test_columns_of_one_name_get_names_of_their_own(tmp_path):
    (tmp_path / "a.csv").write_text(f"url,n,n,n_3\n{A},1,2,3\n")
    with open_source(tmp_path / "a.csv") as source:
        write_batches(tmp_path / "a.parquet", source.schema, source.batches, like=source)
    assert read(tmp_path / "a.parquet")[0] == [("url", "n", "n_3_3", "n_3"), (A, "1", "2", "3")]
    assert source.notes == ["another column 'n' is now 'n_3_3'"]


@pytest.mark.parametrize(
    ("columns", "asked", "chosen"),
    [
        ({" URL ": ["-"], "ref": [A]}, None, " URL "),
        ({"host": ["example.com"], "page": [A], "mail": ["a@example.com"]}, None, "page"),
        ({"n": ["1.5"], "site": ["example.com"]}, None, "site"),
        ({"page": [{"href": A}]}, None, "page.href"),
        ({"Ref": [A], "ref": [A]}, "ref", "ref"),
        ({"a": [A], "b": [A]}, None, OptionError("several columns hold URLs.*'a', 'b'")),
        ({"a": ["x"], "n": [1]}, None, OptionError("no column plainly holds URLs.*'a'")),
        ({"referrer": [A]}, "referer", OptionError("did you mean 'referrer'")),
        ({"n": [1]}, "n", OptionError("holds int64, not text")),
    ],
)
def test_choosing_the_column(tmp_path, columns, asked, chosen):
    with open_source(write(tmp_path / "a.parquet", pa.table(columns))) as source:
        if isinstance(chosen, str):
            assert choose_url_column(source, asked) == chosen
            assert sum(map(len, source.batches)) == 1
        else:
            with pytest.raises(OptionError, match=str(chosen)):
                choose_url_column(source, asked)
