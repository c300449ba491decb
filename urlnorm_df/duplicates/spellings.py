"""The ways in which text may spell numbers and times. Each gives null where it does not fit."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import polars as pl
import pyarrow as pa

NUMBERS = "numbers"
TIMES, ZONED_TIMES = "times without a zone", "times with a zone"
# In any letter case. `-` is a log's, and `\N` a database's.
MISSING = ("", "-", "nan", "nat", "null", "none", "na", "n/a", "#n/a", "\\n")

_CLOCKS = ("", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
# Any float holds this many digits.
_SURE_DIGITS = 15


class Spelling(NamedTuple):
    kind: str
    read: Callable[[pl.Series], pl.Series]


def exact(numbers: pl.Series) -> pl.Series:
    """Each as the nearest float and what that misses, so that large integers do not tie."""
    near = numbers.cast(pl.Float64, strict=False)
    rest = pl.lit(0.0)
    if not numbers.dtype.is_float():
        text, ends = pl.lit(numbers.cast(pl.String)), pl.lit(near.abs())
        parts = text.str.extract_groups(r"^[+-]?(\d+)(\.\d*)?$").struct
        whole = parts[0].cast(pl.Int128, strict=False) - ends.floor().cast(pl.Int128, strict=False)
        fraction = ("0" + parts[1]).cast(pl.Float64).fill_null(0) - (ends - ends.floor())
        missed = (whole.cast(pl.Float64) + fraction) * pl.lit(near).sign()
        rest = pl.when(text.str.len_bytes() > _SURE_DIGITS).then(missed).fill_null(0.0)
    pair = pl.struct(near=pl.col("near"), rest=rest)
    return (
        near.to_frame("near").select(pl.when(pl.col("near").is_not_null()).then(pair)).to_series()
    )


def _numbers(text: pl.Series, point: str, thousands: str) -> pl.Series:
    if (integers := text.cast(pl.Int64, strict=False)).null_count() == text.null_count():
        return integers
    groups = rf"[1-9]\d{{0,2}}(?:[{thousands}'’\s]\d{{3}})+"
    form = rf"(?i)^[+-]?(?:(?:{groups}|\d*)(?:[{point}]\d*)?(?:e[+-]?\d+)?|inf|infinity)$"
    plain = text.str.replace_all(rf"[{thousands}'’\s]", "").str.replace(point, ".", literal=True)
    return exact(pl.select(pl.when(text.str.contains(form)).then(plain)).to_series())


def _booleans(text: pl.Series) -> pl.Series:
    truth = {"true": True, "false": False}
    return text.str.to_lowercase().replace_strict(truth, default=None, return_dtype=pl.Boolean)


def _clocks(text: pl.Series) -> pl.Series:
    formats = (clock.strip() for clock in _CLOCKS[1:])
    return pl.select(pl.coalesce(pl.lit(text).str.to_time(f, strict=False) for f in formats))[:, 0]


def _times(text: pl.Series, days: tuple[str, ...], zone: str | None = None) -> pl.Series:
    for unit in ("us", "ns") if days[0].startswith("%Y") else ():  # Plain ISO 8601 is read fastest.
        with suppress(pa.ArrowInvalid):
            return pl.Series(text.to_arrow().cast(pa.timestamp(unit, zone)))
    text = text.str.replace(r"^(\d{4}[-/]\d\d?)$", "${1}-1")  # A month.
    date = r"^(\w+)[ ./-](\w+),?[ ./-](\d+)(?:,? |T|:|$)"
    plain = (
        text.str.replace(date, "$1-$2-$3 ").str.replace(r" ?(Z|UTC)$", "+00:00").str.strip_chars()
    )
    zones = ("%#z", " %#z") if zone else ("",)
    formats = (
        day + clock + end for day in days for clock in _CLOCKS[bool(zone) :] for end in zones
    )
    times = pl.coalesce(
        pl.lit(plain).str.to_datetime(f, time_unit="us", strict=False) for f in formats
    )
    # A year of two digits could stand anywhere.
    return pl.select(
        pl.when(pl.lit(plain).str.contains(r"^(\w+-\w+-)?\d{4}")).then(times)
    ).to_series()


SPELLINGS = (
    Spelling(NUMBERS, partial(_numbers, point=".", thousands=",")),
    Spelling(NUMBERS, partial(_numbers, point=",", thousands=".")),
    Spelling("bool", _booleans),
    Spelling("time64", _clocks),
    Spelling(TIMES, partial(_times, days=("%Y-%m-%d", "%d-%b-%Y", "%b-%d-%Y"))),
    Spelling(TIMES, partial(_times, days=("%d-%m-%Y",))),
    Spelling(TIMES, partial(_times, days=("%m-%d-%Y",))),
    Spelling(ZONED_TIMES, partial(_times, days=("%Y-%m-%d", "%d-%b-%Y"), zone="UTC")),
)
