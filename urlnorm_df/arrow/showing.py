"""URLs and keys for people to read."""

import pyarrow as pa

from urlnorm_df.arrow.inputs import as_chunks, cast_text
from urlnorm_df.definition.browser import MAX_URL_BYTES
from urlnorm_df.syntax import readable as one

_MAY_CHANGE = r"%|(?i:xn--)|[^ -~]"


def readable(values: object) -> pa.ChunkedArray:
    """`urlnorm_df.readable` for what `normalize` takes."""
    return pa.chunked_array(map(_readable, as_chunks(values)), pa.large_string())


def _readable(chunk: pa.Array) -> pa.Array:
    import pyarrow.compute as pc  # It is slow to import.

    urls = cast_text(chunk, pa.large_binary())
    urls = pc.if_else(pc.greater(pc.binary_length(urls), MAX_URL_BYTES), None, urls)
    may_change = pc.match_substring_regex(urls, _MAY_CHANGE).fill_null(False)
    odd = urls.filter(may_change).dictionary_encode()
    texts = (url.decode(errors="surrogateescape") for url in odd.dictionary.to_pylist())
    shown = pa.array([one.readable(text) for text in texts], urls.type).take(odd.indices)
    return pc.replace_with_mask(urls, may_change, shown).cast(pa.large_string())
