"""What the path of a file says: its format, its partition, its turn, and whether it is data."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

_FORMAT_SUFFIXES = {
    **{f".{name}": name for name in ("parquet", "csv", "tsv", "jsonl", "arrow", "arrows")},
    **dict.fromkeys([".pq", ".parq"], "parquet"),
    **dict.fromkeys([".ipc", ".feather"], "arrow"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "xlsx"),
    **dict.fromkeys([".ndjson", ".json"], "jsonl"),
    ".tab": "tsv",
    ".txt": "list",
}
_CODEC_SUFFIXES = {
    **{f".{name}": name for name in ("gzip", "zstd", "bz2", "xz", "zip")},
    ".gz": "gzip",
    ".zst": "zstd",
}
_TABLE_LOG = re.compile(
    r"(?P<start>(?:.*?/)??)(?:(?P<delta>_delta_log(?:/.*)?)|(?P<hudi>\.hoodie(?:/.*)?)"
    r"|(?P<iceberg>metadata/v?\d[^/]*\.metadata\.json(?:\.gz)?))"
)
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class FileName(NamedTuple):
    stem: str
    format: str | None
    codec: str | None
    codec_suffix: str


def parse_name(name: str) -> FileName:
    """What the end of a name says.

    >>> parse_name("day=01/log.CSV.gz")
    FileName(stem='day=01/log', format='csv', codec='gzip', codec_suffix='.gz')
    """
    last = PurePosixPath(name).suffix
    codec = _CODEC_SUFFIXES.get(last.lower())
    codec_suffix = last if codec else ""
    name = name.removesuffix(codec_suffix)
    suffix = PurePosixPath(name).suffix
    kind = _FORMAT_SUFFIXES.get(suffix.lower())
    return FileName(name.removesuffix(suffix) if kind else name, kind, codec, codec_suffix)


def is_data(path: str) -> bool:
    # As in Spark, `_day=1` is a partition. `~$` starts the lock file of an open workbook.
    return not path.endswith((".crc", "_$folder$")) and not any(
        part.startswith((".", "~$")) or (part.startswith("_") and "=" not in part)
        for part in path.split("/")
    )


def table_of(path: str) -> tuple[str, str] | None:
    """For a path in the log of a table: how the table's paths start, and its kind.

    >>> table_of("lake/visits/_delta_log/0.json")
    ('lake/visits/', 'delta')
    """
    found = _TABLE_LOG.fullmatch(path)
    return (found["start"], str(found.lastgroup)) if found else None


def partition_of(path: str) -> dict[str, str | None]:
    """What the folders of a Hive partition say.

    >>> partition_of("day=01/city=New%20York/a=b.csv")
    {'day': '01', 'city': 'New York'}
    """
    pairs = (folder.split("=", 1) for folder in path.split("/")[:-1] if "=" in folder[1:])
    return {unquote(name): None if text == _HIVE_NULL else unquote(text) for name, text in pairs}


def natural_order(path: str) -> tuple[list[str | int], str]:
    """Numbers count as numbers.

    >>> sorted(["part-10", "part-2"], key=natural_order)
    ['part-2', 'part-10']
    """
    pieces = re.split("([0-9]+)", path)
    # The `0` keeps a number where its digits would sort among other characters.
    return [
        int(p) if n % 2 else p + "0" * (n + 1 < len(pieces)) for n, p in enumerate(pieces)
    ], path
