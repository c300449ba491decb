"""App keys from the ways that bid logs name apps. pyarrow's regular expressions do the work."""

from typing import Any

import pyarrow as pa

from urlnorm_df.arrow.inputs import as_chunks
from urlnorm_df.rules.model import APP_PREFIXES
from urlnorm_df.syntax import chars

_SYSTEMS = {"ios": ["ios", "ipados", "iphone os", "iphone", "ipad"], "android": ["android"]}
_WHITE_SPACE = "".join(c for c in map(chr, range(0x3001)) if c.isspace() and not "\x1c" <= c < " ")
_ID = r"[A-Za-z0-9._-]+"
_PACKAGE = r"^[A-Za-z][A-Za-z0-9_]*(?:\.[A-Za-z0-9_]+)+$"
_ANDROID_APP = rf"^(?i:android-app)://(?P<id>{_ID})(?:[/?#]|$)"
_MARKET = r"^(?i:market)://details/?\?(?:[^#]*?&)??id=(?P<id>[^&#]*)"
_APP_KEY = rf"^(?i:mobileapp)(?P<id>::[0-9]+-{_ID})$"


def is_system(word: str) -> bool:
    return word.lower() in _SYSTEMS


def app_key(values: object, *, os: object = None) -> pa.ChunkedArray:
    """`urlnorm_df.app_key` for Arrow: `os` is "ios", "android", or a column as long as `values`."""
    bundles = _as_text(values)
    if isinstance(os, str) and not is_system(os):
        raise ValueError(f"os must be 'ios', 'android' or a column, not {os!r}")
    if os is None or isinstance(os, str):
        systems = _as_text([os])[0]
    elif len(systems := _as_text(os)) != len(bundles):
        raise ValueError(f"os has {len(systems)} rows, but the bundles have {len(bundles)}")
    return pa.chunked_array([_keys(bundles, systems)])


def _keys(bundles: pa.Array, systems: pa.Array | pa.Scalar) -> pa.Array:
    import pyarrow.compute as pc  # It is slow to import.

    def matching(text: pa.Array, pattern: str, allowed: object = True) -> pa.Array:
        return pc.if_else(pc.and_(allowed, pc.match_substring_regex(text, pattern)), text, None)

    def extract(pattern: str) -> pa.Array:
        return pc.struct_field(pc.extract_regex(text, pattern), "id")

    def after(prefix: str, ids: pa.Array) -> pa.Array:
        return pc.binary_replace_slice(ids, 0, 0, prefix).cast(pa.large_string())

    # As bytes, so that ignoring case does not take the Kelvin sign for a `k`.
    text = pc.utf8_trim(bundles, chars.TRIMMED).cast(pa.large_binary())
    system = pc.ascii_lower(pc.utf8_trim(systems, _WHITE_SPACE))
    is_android = pc.is_in(system, _as_text(_SYSTEMS["android"]))
    may_be_ios = pc.is_in(system, _as_text([*_SYSTEMS["ios"], "", None]))
    android_id = pc.coalesce(
        matching(text, _PACKAGE, is_android),
        extract(_ANDROID_APP),
        matching(extract(_MARKET), f"^{_ID}$"),
    )
    ios_id = matching(text, r"^(?i:id)?[0-9]+$", may_be_ios).cast(pa.large_string())
    return pc.coalesce(
        after(APP_PREFIXES["android"], android_id),
        after(APP_PREFIXES["ios"], pc.ascii_ltrim(ios_id, "idID")),
        after("mobileapp", extract(_APP_KEY)),
    )


def _as_text(values: Any) -> pa.Array:
    # A column of iOS ids alone is often read as whole numbers. pyarrow lacks Polars' widest.
    if str(getattr(values, "dtype", None)) in ("Int128", "UInt128"):
        values = values.cast(str)
    chunks = map(_chunk_as_text, as_chunks(values, also=_is_whole))
    return pa.concat_arrays([pa.nulls(0, pa.large_string()), *chunks])


def _is_whole(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or (pa.types.is_decimal(kind) and kind.scale == 0))


def _chunk_as_text(chunk: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(chunk.type):
        return _chunk_as_text(chunk.dictionary).take(chunk.indices)
    if _is_whole(chunk.type):
        return chunk.cast(pa.large_string())
    raw = chunk.cast(pa.large_binary())
    try:
        return raw.cast(pa.large_string())
    except pa.ArrowInvalid:  # A value that is not UTF-8 must spoil only its own row.
        texts = [value.decode(errors="replace") if value else None for value in raw.to_pylist()]
        return pa.array(texts, pa.large_string())
