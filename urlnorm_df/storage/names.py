"""What the name of a file says it holds."""

from pathlib import PurePosixPath
from typing import NamedTuple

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
