"""What the adapters have in common."""

import re

import pyarrow as pa

from urlnorm_df.arrow import Options, as_chunks
from urlnorm_df.arrow.columns import key_arrays
from urlnorm_df.arrow.inputs import holds_texts
from urlnorm_df.errors import InvalidURLError, in_table

STRUCT_NAME = "url_keys"


def check_prefix(prefix: str) -> None:
    """A function's name must need no quoting in any engine's SQL."""
    if not re.fullmatch(r"([A-Za-z_][A-Za-z0-9_]*)?", prefix):
        raise ValueError(f"prefix must be letters, digits and _, with no digit first: {prefix!r}")


def only(key: str, options: Options) -> Options:
    return options._replace(keys=(key,))


def key_array(urls: pa.Array | pa.ChunkedArray, options: Options) -> pa.Array:
    """The one key that `options` names, for a batch that an engine hands over."""
    return _key_batch(urls, options)[0]


def key_struct(urls: pa.Array | pa.ChunkedArray, options: Options) -> pa.StructArray:
    """A field for each key. The struct itself is never null, just as in Polars."""
    return pa.StructArray.from_arrays(_key_batch(urls, options), names=options.keys)


def _key_batch(urls: pa.Array | pa.ChunkedArray, options: Options) -> list[pa.Array]:
    try:
        return key_arrays(as_chunks(urls, also=holds_texts), options)
    except InvalidURLError as error:
        raise in_table(error, rows_before=None) from None
