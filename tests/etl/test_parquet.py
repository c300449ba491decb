import base64
import datetime
import decimal
import json
from importlib.metadata import version

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import urlnorm_df as un
from tests.etl.support import N1URL, N2URL, URL, files_in, save
from urlnorm_df.etl import FormatError, OptionError, add_keys, dedupe_files
from urlnorm_df.formats.parquet import writes_int96


@pytest.fixture
def paths(tmp_path):
    return tmp_path / "in.parquet", tmp_path / "out.parquet"


def codecs(path):
    group = pq.read_metadata(path).row_group(0)
    return [group.column(index).compression for index in range(group.num_columns)]


def test_other_columns_and_the_footer_come_through(paths):
    table = pa.table(
        {
            "url": pa.array([URL, None]).dictionary_encode(),
            "small": pa.array([1, None], pa.uint8()),
            "price": [decimal.Decimal("1.50"), None],
            "at": pa.array([1, 2], pa.timestamp("ns", "Asia/Tokyo")),
            "took": pa.array([1, 2], pa.duration("s")),
            "tags": pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int16())),
            "pair": pa.array([[1, 2], [3, 4]], pa.list_(pa.float32(), 2)),
            "kinds": pa.StructArray.from_arrays([pa.array(["a", "b"]).dictionary_encode()], ["k"]),
            "id": pa.array([b"0" * 16, None], pa.uuid()),
        }
    )
    numbered = table.field("small").with_metadata({"PARQUET:field_id": "7"})
    schema = table.schema.set(1, numbered).with_metadata({"owner": "ads"})
    with pq.ParquetWriter(paths[0], schema, compression="zstd") as writer:
        writer.write_table(table.cast(schema), row_group_size=1)
        writer.add_key_value_metadata({"late": "yes"})

    run = add_keys(*paths, profile="momentum")

    before, after = map(pq.read_table, paths)
    assert after.drop_columns(["n1url", "n2url"]).equals(before)
    assert after["n2url"].to_pylist() == [N2URL, None]
    assert after.field("small").metadata == numbered.metadata
    assert set(codecs(paths[1])) == {"ZSTD"}
    assert (run.rows, run.rows_without_keys) == (2, {"null": 1})
    footer = {k.decode(): v.decode() for k, v in pq.read_metadata(paths[1]).metadata.items()}
    assert (
        footer.items()
        >= {
            "owner": "ads",
            "late": "yes",
            "urlnorm.profile": "momentum",
            "urlnorm.fingerprint": un.Profile.load("momentum").fingerprint,
            "urlnorm.version": un.__version__,
            "urlnorm.ada_url_version": version("ada-url"),
        }.items()
    )


@pytest.mark.parametrize("pair", [("none", "gzip"), ("lz4", "brotli")])
def test_each_column_keeps_its_codec(paths, pair):
    table = pa.table({"url": [URL], "tags": [[1]]})
    pq.write_table(
        table, paths[0], compression=dict(zip(["url", "tags.list.element"], pair, strict=True))
    )
    add_keys(*paths)
    first, second = codecs(paths[0])
    assert codecs(paths[1]) == [first, second, first, first]


@pytest.mark.parametrize(
    "times",
    [
        pa.array([datetime.datetime(9999, 12, 31, 1), datetime.datetime(1, 1, 1, 0, 0, 1), None]),
        pa.array([1_700_000_000_123_456_789, -1, None], pa.timestamp("ns")),
    ],
)
@pytest.mark.skipif(not writes_int96(), reason="this pyarrow cannot write the input")
def test_int96_keeps_far_dates_and_nanoseconds(paths, times):
    table = pa.table({"url": [URL] * 3, "at": times})
    pq.write_table(table, paths[0], use_deprecated_int96_timestamps=True, store_schema=False)
    add_keys(*paths)
    after = pq.ParquetFile(paths[1], coerce_int96_timestamp_unit=times.type.unit)
    assert after.schema.column(1).physical_type == "INT96"
    assert after.read()["at"].chunk(0).equals(times)


def test_a_type_that_pyarrow_cannot_write_is_named(paths):
    duckdb = pytest.importorskip("duckdb")
    duckdb.sql(f"select '{URL}' url, interval 1 day took, 1 n").write_parquet(str(paths[0]))
    (note,) = add_keys(*paths).files[0].notes
    assert note == "'took' keeps its bytes, but pyarrow cannot write its type INTERVAL"


def test_variant_is_named_and_timetz_is_kept(paths):
    duckdb = pytest.importorskip("duckdb", minversion="1.5")
    columns = f"'{URL}' url, '10:00:00+00'::timetz noon, {{'a': 1}}::variant extra"
    duckdb.sql(f"select {columns}").write_parquet(str(paths[0]))
    (note,) = add_keys(*paths).files[0].notes
    assert note == "'extra' keeps its bytes, but pyarrow cannot write its type VARIANT"
    assert duckdb.read_parquet(str(paths[1])).types[1] == "TIME WITH TIME ZONE"
    assert add_keys(paths[0], paths[1].with_suffix(".csv")).files[0].notes == [
        "'noon' is written as it was stored, since csv has no type TIMETZ",
        "'extra' is written as it was stored, since csv has no type VARIANT",
    ]


def test_timetz_beside_a_plain_time_is_named(paths):
    duckdb = pytest.importorskip("duckdb")
    columns = f"'{URL}' url, '10:00:00+00'::timetz zoned, '10:00'::time plain"
    duckdb.sql(f"select {columns}").write_parquet(str(paths[0]))
    (note,) = add_keys(*paths).files[0].notes
    assert note == "'zoned' keeps its bytes, but pyarrow cannot write its type TIMETZ"


def test_dropped_sorting_columns_are_named(paths):
    table = pa.table({"url": [URL], "n": [1]})
    pq.write_table(table, paths[0], sorting_columns=[pq.SortingColumn(1)])
    (note,) = add_keys(*paths).files[0].notes
    assert "sorting_columns ('n') are dropped" in note


@pytest.mark.parametrize("plaintext_footer", [False, True])
def test_an_encrypted_file_gets_a_message(paths, plaintext_footer):
    encryption = pytest.importorskip("pyarrow.parquet.encryption")

    class Keys(encryption.KmsClient):
        def wrap_key(self, key, _):
            return base64.b64encode(key)

    how = encryption.EncryptionConfiguration(
        "footer", column_keys={"column": ["name"]}, plaintext_footer=plaintext_footer
    )
    factory, connection = (
        encryption.CryptoFactory(lambda _: Keys()),
        encryption.KmsConnectionConfig(),
    )
    properties = factory.file_encryption_properties(connection, how)
    table = pa.table({"url": [URL], "name": ["kim"]})
    pq.write_table(table, paths[0], encryption_properties=properties)
    with pytest.raises(FormatError, match=r"in\.parquet: it is encrypted"):
        add_keys(*paths)


def test_long_repeated_values_come_in_smaller_batches(paths):
    pq.write_table(pa.table({"url": [URL] * 20_000, "body": ["x" * 2000] * 20_000}), paths[0])
    add_keys(*paths)
    assert pq.read_metadata(paths[1]).num_row_groups == 2


def test_views_that_another_writer_stored(paths):
    table = pa.table({"url": [URL] * 5000, "page": [{"title": "a long enough title"}] * 5000})
    views = pa.schema({"url": pa.string_view(), "page": pa.struct({"title": pa.string_view()})})
    with pq.ParquetWriter(paths[0], table.schema, store_schema=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"ARROW:schema": base64.b64encode(views.serialize())})
    add_keys(*paths)
    before, after = map(pq.read_table, paths)
    assert after["url"].equals(before["url"])
    assert after["page"].to_pylist() == table["page"].to_pylist()


def test_sparks_copy_of_the_schema_gets_the_keys(paths):
    key = b"org.apache.spark.sql.parquet.row.metadata"
    stored = {"type": "struct", "fields": [{"name": "url", "type": "string", "nullable": True}]}
    pq.write_table(pa.table({"url": [URL]}, metadata={key: json.dumps(stored)}), paths[0])
    add_keys(*paths, keys=["n1url", "n1hash"])
    fields = json.loads(pq.read_metadata(paths[1]).metadata[key])["fields"]
    types = [(field["name"], field["type"]) for field in fields]
    assert types == [("url", "string"), ("n1url", "string"), ("n1hash", "long")]


def test_avros_copy_of_the_schema_is_dropped(paths):
    stored = json.dumps({"type": "record", "name": "row", "fields": [{"name": "url"}]})
    with pq.ParquetWriter(paths[0], pa.schema({"url": pa.string()})) as writer:
        writer.add_key_value_metadata({"parquet.avro.schema": stored, "avro.schema": stored})
    add_keys(*paths)
    assert not [key for key in pq.read_metadata(paths[1]).metadata if b"avro" in key]


@pytest.mark.parametrize("kind", ["parquet", "feather"])
def test_pandas_reads_what_it_wrote_and_the_keys(paths, kind):
    pd = pytest.importorskip("pandas")
    numbers = pd.array([1, None], "Int8")
    frame = pd.DataFrame({"url": [URL, "-"], "n": numbers, "n1url": numbers}, index=["a", "b"])
    frame.to_parquet(paths[0])
    output = paths[1].with_suffix(f".{kind}")
    add_keys(paths[0], output, keys=["n1url", "n1hash"], replace_keys=True)
    keyed = getattr(pd, f"read_{kind}")(output)
    pd.testing.assert_frame_equal(keyed[["url", "n"]], frame[["url", "n"]])
    assert keyed["n1url"]["a"] == N1URL
    assert keyed["n1hash"].dtype == "Int64"


@pytest.mark.parametrize("kind", ["parquet", "feather"])
@pytest.mark.parametrize("labels", [[0, 1], [("a", "u"), ("b", "n")], [0.5, 1.5]])
def test_pandas_reads_labels_that_are_not_text(paths, kind, labels):
    pd = pytest.importorskip("pandas")
    pd.DataFrame([[URL, 2]], index=["a"], columns=pd.Index(labels)).to_parquet(paths[0])
    add_keys(paths[0], output := paths[1].with_suffix(f".{kind}"), keys="n1url")
    keyed = getattr(pd, f"read_{kind}")(output)
    assert list(keyed.columns) == [*map(str, labels), "n1url"]
    assert list(keyed.loc["a"]) == [URL, 2, N1URL]


@pytest.mark.parametrize("kind", ["parquet", "feather"])
def test_a_range_index_is_kept_or_said_to_be_lost(tmp_path, kind):
    pd = pytest.importorskip("pandas")
    for name, start in ("a", 10), ("b", 20):
        frame = pd.DataFrame({"url": [URL, URL]}, index=pd.RangeIndex(start, start + 2, name="id"))
        getattr(frame, f"to_{kind}")(tmp_path / f"in_{name}.{kind}")

    def outcome(job, source, to=kind):
        run = job(tmp_path / f"{source}.{kind}", tmp_path / f"out.{to}", overwrite=True)
        index = getattr(pd, f"read_{to}")(tmp_path / f"out.{to}").index
        return list(index), sum("RangeIndex is lost" in note for note in run.files[0].notes)

    assert outcome(add_keys, "in_a") == ([10, 11], 0)
    assert outcome(add_keys, "in_a", "csv") == ([0, 1], 1)
    assert outcome(add_keys, "in_*") == ([0, 1, 2, 3], 1)
    assert outcome(dedupe_files, "in_a") == ([0], 1)


def test_a_struct_field_and_a_second_column(paths):
    pq.write_table(pa.table({"page": [{"url": URL}, None], "ref": ["-", URL]}), paths[0])
    run = add_keys(*paths, column={"page.url": "", "ref": "ref_"}, keys="n1url")
    assert pl.read_parquet(paths[1]).select("n1url", "ref_n1url").rows() == [
        (N1URL, None),
        (None, N1URL),
    ]
    assert run.by_column == {"page.url": {"null": 1}, "ref": {"not_a_url": 1}}
    with pytest.raises(OptionError, match="two columns would make 'n1url'"):
        add_keys(*paths, column={"page.url": "", "ref": ""})


def test_existing_keys_are_replaced_only_on_request(paths):
    pq.write_table(pa.table({"n1url": [1], "url": [URL]}), paths[0])
    with pytest.raises(OptionError, match=r"already has a column 'n1url'.*--replace-keys"):
        add_keys(*paths)
    add_keys(*paths, replace_keys=True)
    assert pl.read_parquet(paths[1]).rows() == [(N1URL, URL, N2URL)]


def test_polars_ipc_with_nested_views_becomes_parquet(tmp_path):
    frame = pl.DataFrame(
        {"page": [{"url": URL}] * 140_000, "kind": pl.Series(["a"] * 140_000, dtype=pl.Categorical)}
    )
    frame.write_ipc(tmp_path / "in.arrow", compat_level=pl.CompatLevel.newest())
    for name in "out.parquet", "out.arrow":
        add_keys(tmp_path / "in.arrow", tmp_path / name)
    for keyed in pl.read_parquet(tmp_path / "out.parquet"), pl.read_ipc(tmp_path / "out.arrow"):
        assert keyed.equals(frame.with_columns(n1url=pl.lit(N1URL), n2url=pl.lit(N2URL)))


def test_a_tree_is_mirrored(tmp_path):
    data = ["_d=1/c.parquet", "m=01/city=New%20York/a.parquet", "m=02/[b] x.parquet"]
    for name in data:
        save(tmp_path / "in" / name)
    save(tmp_path / "in" / data[0], [])
    for name in ["_SUCCESS", ".hidden", "m=02/b.parquet.crc", "_temporary/0/part"]:
        (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("junk")
    assert add_keys(tmp_path / "in", tmp_path / "out.parquet").rows == 4
    assert files_in(tmp_path / "out.parquet") == data
    add_keys(tmp_path / "in/m=*/**/*.parquet", tmp_path / "some")
    assert files_in(tmp_path / "some") == data[1:]
    add_keys(tmp_path / "in/**/*.parquet", tmp_path / "all.csv")
    assert pl.read_csv(tmp_path / "all.csv")["n1url"].to_list() == [N1URL, None] * 2
    assert pl.read_csv(tmp_path / "all.csv")["city"].to_list() == ["New York"] * 2 + [None] * 2


def test_only_columns_that_repeat_get_a_dictionary(tmp_path):
    add_keys(save(tmp_path / "in.parquet", [f"a.jp/{n}" for n in range(9000)]), tmp_path / "o.pq")
    group = pq.read_metadata(tmp_path / "o.pq").row_group(0)
    assert [group.column(n).has_dictionary_page for n in range(3)] == [False, False, True]
