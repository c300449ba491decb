"""The file-to-file job: stream one Parquet or CSV file, and write it again with key columns."""

import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from urlnorm_df.arrow import DEFAULT_KEYS
from urlnorm_df.errors import InvalidURLError
from urlnorm_df.frames import with_keys
from urlnorm_df.rules import Profile, ProfileLike

_BATCH_ROWS = 1 << 18


@dataclass(frozen=True)
class Summary:
    rows: int
    rows_without_keys: dict[str, int]
    seconds: float


def add_keys(
    source: str | os.PathLike[str],
    destination: str | os.PathLike[str],
    *,
    column: str = "url",
    keys: Iterable[str] = DEFAULT_KEYS,
    profile: ProfileLike = "standard",
    strict: bool = False,
) -> Summary:
    """Write `source` to `destination` with its keys. The output appears whole or not at all."""
    started, rows, reasons = time.perf_counter(), 0, Counter[str]()
    source, destination, keys = Path(source), Path(destination), tuple(keys)
    profile = Profile.load(profile)
    if destination.exists():
        raise FileExistsError(f"{destination} already exists")

    def add(table: pa.Table) -> pa.Table:
        asked = keys if "url_error" in keys else (*keys, "url_error")
        try:
            keyed = with_keys(table, column, keys=asked, profile=profile, strict=strict)
        except InvalidURLError as error:
            raise InvalidURLError(error.value, error.reason, rows + (error.row or 0)) from None
        reasons.update(keyed["url_error"].drop_null().to_pylist())
        return keyed.select(range(table.num_columns + len(keys)))

    schema, batches = _read(source)
    partial = destination.with_name(f".{destination.name}.partial")
    writer = pa.csv.CSVWriter if _is_csv(destination) else pa.parquet.ParquetWriter
    try:
        with writer(partial, add(schema.empty_table()).schema) as output:
            for batch in batches:
                output.write_table(add(pa.Table.from_batches([batch])))
                rows += len(batch)
        partial.replace(destination)
    finally:
        partial.unlink(missing_ok=True)
    return Summary(rows, dict(reasons.most_common()), time.perf_counter() - started)


def _is_csv(path: Path) -> bool:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise ValueError(f"{path} must end in .parquet or .csv")
    return path.suffix.lower() == ".csv"


def _read(path: Path) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    if not _is_csv(path):
        file = pa.parquet.ParquetFile(path)
        return file.schema_arrow, file.iter_batches(_BATCH_ROWS)
    import csv

    # Python's reader, because pyarrow's swallows the rows after an unclosed quote.
    def batches(rows: Iterator[list[str]]) -> Iterator[pa.RecordBatch]:
        while block := [row for _, row in zip(range(_BATCH_ROWS), rows, strict=False)]:
            yield pa.record_batch([list(cells) for cells in zip(*block, strict=True)], schema)

    def checked_rows() -> Iterator[list[str]]:
        csv.field_size_limit(1 << 30)
        with path.open(encoding="utf-8-sig", newline="") as text:
            reader, width = csv.reader(text, strict=True), None
            try:
                for row in reader:
                    width = width or len(row)
                    if row and len(row) != width:
                        raise csv.Error(f"{len(row)} cells, where the header has {width}")
                    if row or width == 1:
                        yield row or [""]
            except csv.Error as error:
                raise ValueError(f"{path}, line {reader.line_num}: {error}") from None

    rows = checked_rows()
    schema = pa.schema([(name, pa.string()) for name in next(rows, [])])
    return schema, batches(rows)
