"""App keys from the ways that bid logs name apps. Polars' regular expressions do the work."""

import polars as pl
import pyarrow as pa

from urlnorm_df.arrow.inputs import as_chunks
from urlnorm_df.rules.model import APP_PREFIXES
from urlnorm_df.syntax import chars

_SYSTEMS = {"ios": ["ios", "ipados", "iphone os", "iphone", "ipad"], "android": ["android"]}
_ID = r"[A-Za-z0-9._-]+"
_PACKAGE = r"^([A-Za-z][A-Za-z0-9_]*(?:\.[A-Za-z0-9_]+)+)$"
_ANDROID_APP = rf"^(?i-u:android-app)://({_ID})(?:[/?#]|$)"
_MARKET = r"^(?i-u:market)://details/?\?(?:[^#]*?&)??id=([^&#]*)"
_APP_KEY = rf"^(?i-u:mobileapp)(::[0-9]+-{_ID})$"


def is_system(word: str) -> bool:
    return word.lower() in _SYSTEMS


def _key_expression(bundle: pl.Expr, os: pl.Expr) -> pl.Expr:
    text = bundle.str.strip_chars(chars.TRIMMED)
    system = os.str.strip_chars().str.to_lowercase().fill_null("")
    may_be_ios = system.is_in([*_SYSTEMS["ios"], ""])
    android_id = pl.coalesce(
        pl.when(system.is_in(_SYSTEMS["android"])).then(text.str.extract(_PACKAGE)),
        text.str.extract(_ANDROID_APP),
        text.str.extract(_MARKET).str.extract(f"^({_ID})$"),
    )
    ios_id = pl.when(may_be_ios).then(text.str.extract(r"^(?i-u:id)?([0-9]+)$"))
    return pl.coalesce(
        pl.lit(APP_PREFIXES["android"]) + android_id,
        pl.lit(APP_PREFIXES["ios"]) + ios_id,
        pl.lit("mobileapp") + text.str.extract(_APP_KEY),
    )


def app_key(values: object, *, os: object = None) -> pa.ChunkedArray:
    """`urlnorm_df.app_key` for Arrow: `os` is "ios", "android", or a column as long as `values`."""
    return pa.chunked_array([key_series(values, os).to_arrow()], pa.large_string())


def key_series(values: object, os: object) -> pl.Series:
    frame = _as_series(values).to_frame("bundle")
    if isinstance(os, str) and not is_system(os):
        raise ValueError(f"os must be 'ios', 'android' or a column, not {os!r}")
    if os is None or isinstance(os, str):
        system = pl.lit(os, pl.String)
    else:
        column = _as_series(os)
        if len(column) != len(frame):
            raise ValueError(f"os has {len(column)} rows, but the bundles have {len(frame)}")
        system = pl.lit(column)
    return frame.select(_key_expression(pl.col("bundle"), system)).to_series()


def _as_series(values: object) -> pl.Series:
    # A column of iOS ids alone is often read as whole numbers, in types that pyarrow may lack.
    if isinstance(values, pl.Series) and (values.dtype.is_integer() or values.dtype == pl.String):
        return values.cast(pl.String)
    chunks = as_chunks(values, also=_is_whole)
    return pl.concat([pl.Series(dtype=pl.String), *map(_as_text, chunks)])


def _is_whole(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or (pa.types.is_decimal(kind) and kind.scale == 0))


def _as_text(chunk: pa.Array) -> pl.Series:
    try:
        return pl.Series(chunk).cast(pl.String)
    except pl.exceptions.ComputeError:  # A value that is not UTF-8 must spoil only its own row.
        texts = [value.decode(errors="replace") if value else None for value in chunk.to_pylist()]
        return pl.Series(texts, dtype=pl.String)
