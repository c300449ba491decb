"""App keys from the ways that bid logs name apps. pyarrow's regular expressions do the work."""

from typing import Any

import pyarrow as pa

from urlnorm_df.arrow.columns import key_columns
from urlnorm_df.arrow.inputs import as_chunks, cast_text
from urlnorm_df.arrow.options import Options
from urlnorm_df.rules import DEFAULT_PROFILE
from urlnorm_df.rules.model import APP_PREFIXES
from urlnorm_df.syntax import chars

# A name may go on with a version or a device, as in `iOS 17.2` and `Android TV`.
_APPLE = r"^[\s\pZ]*(?:apple[ _-]?)?(?:(?:i|ipad|iphone|tv|watch|vision)[ _-]?os|ip(?:ad|od|hone))"
_APPLE += r"(?:[^a-z]|$)|^[\s\pZ]*apple[ _-]?tv"
# Fire OS and Google TV run Android's packages.
_ANDROID = r"^[\s\pZ]*(?:android|google[ _-]?tv|(?:amazon[ _-]?)?fire[ _-]?(?:os|tv))"
_BYTES = pa.large_binary()
_ID = r"[A-Za-z0-9._-]+"
PACKAGE = r"^[A-Za-z][A-Za-z0-9_]*(?:\.[A-Za-z0-9_]+)+$"
_ANDROID_APP = rf"^(?i:android-app)://(?P<id>{_ID})(?:[/?#]|$)"
_MARKET = r"^(?i:market)://details/?\?(?:[^#]*?&)??id=(?P<id>[^&#]*)"
_APP_KEY = rf"^(?i:mobileapp)(?P<id>::[0-9]+-{_ID})$"


def is_system(word: str) -> bool:
    return word.lower() in APP_PREFIXES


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


def with_apps(urls: object, bundles: object, systems: object = None) -> pa.Array:
    """The URLs as bytes, with an app's key in each row that has no page but names an app."""
    import pyarrow.compute as pc

    chunks = as_chunks(urls)
    (errors,) = key_columns(chunks, Options.check("url_error", DEFAULT_PROFILE, False, 1))
    pages = pa.chunked_array([cast_text(chunk, _BYTES) for chunk in chunks], _BYTES)
    apps = pc.if_else(
        pc.or_(errors.is_valid(), pages.is_null()), app_key(bundles, os=systems), None
    )
    return pc.coalesce(apps.cast(_BYTES), pages).combine_chunks()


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
    system = pc.ascii_lower(pc.fill_null(systems, ""))
    is_android = pc.match_substring_regex(system, _ANDROID)
    may_be_ios = pc.match_substring_regex(system, rf"{_APPLE}|^[\s\pZ]*$")
    android_id = pc.coalesce(
        matching(text, PACKAGE, is_android),
        extract(_ANDROID_APP),
        matching(extract(_MARKET), f"^{_ID}$"),
    )
    ios_id = matching(text, r"^(?i:id)?[0-9]+$", may_be_ios).cast(pa.large_string())
    return pc.coalesce(
        after(APP_PREFIXES["android"], android_id),
        after(APP_PREFIXES["ios"], pc.ascii_ltrim(ios_id, "idID")),
        after("mobileapp", extract(_APP_KEY)),
    )


def numbers_as_text(values: object) -> object:
    """A Python list may hold iOS ids as numbers, among other ids."""
    if not isinstance(values, list | tuple):
        return values
    return [str(value) if type(value) is int else value for value in values]


def _as_text(values: Any) -> pa.Array:
    # A column of iOS ids alone is often read as whole numbers. pyarrow lacks Polars' widest.
    if str(getattr(values, "dtype", None)) in ("Int128", "UInt128"):
        values = values.cast(str)
    chunks = map(_chunk_as_text, as_chunks(numbers_as_text(values), also=_is_whole))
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
