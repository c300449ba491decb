"""How frames and files both compare their rows."""

from collections.abc import Sequence

import polars as pl
import pyarrow as pa

from urlnorm_df.errors import OptionError
from urlnorm_df.formats.as_text import as_text

_TIME = r"^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:(\.\d*[1-9])0*|\.0+)?(Z?)$"
_MIDNIGHT = r"^(\d{4}-\d\d-\d\d) 00:00:00$"


def as_polars(column: pa.Array | pa.ChunkedArray, name: str) -> pl.Series:
    """In the same order. Polars takes neither every time zone nor 256-bit decimals."""
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit))
    elif pa.types.is_decimal256(column.type):
        try:
            column = column.cast(pa.decimal128(38, min(column.type.scale, 38)))
        except pa.ArrowInvalid:
            raise OptionError(
                f"{name} has numbers of over 38 digits, too long to compare"
            ) from None
    return pl.Series(column)


def identities(
    keys: pl.Series, within: Sequence[pa.Array | pa.ChunkedArray | pl.Series]
) -> pl.Series:
    """What copies share: the key, and their values as text, which is alike in any format."""
    for column in within:
        text = _comparable_text(column)
        keys = keys + " " + text.str.len_bytes().cast(pl.String) + ":" + text
    return keys


def _comparable_text(column: pa.Array | pa.ChunkedArray | pl.Series) -> pl.Series:
    """A time is the same in any unit and zone, and a date is the same as its midnight."""
    if isinstance(column, pl.Series):  # Arrow has no integers of 128 bits.
        column = (column.cast(pl.String) if column.dtype.is_integer() else column).to_arrow()
    values = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if getattr(values.type, "tz", None):
        values = values.cast(pa.timestamp(values.type.unit, "UTC"))
    text = pl.Series(as_text(values)).fill_null("").replace({"True": "true", "False": "false"})
    return text.str.replace(_TIME, "${1} ${2}${3}${4}").str.replace(_MIDNIGHT, "${1}")
