# The parts of a Url as its parser writes them, which is how `curl` has them.

from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from urlnorm_df.kernel.base.chars cimport (
    BROWSER_FRAGMENT, BROWSER_PATH, BROWSER_QUERY, GO_PATH_AS_CAME, holds_only,
)
from urlnorm_df.kernel.base.escapes cimport put_canonical_path, put_encoded, put_or_escape
from urlnorm_df.kernel.base.text cimport Span, put, put_byte, put_short
from urlnorm_df.kernel.steps.browser cimport resolve_dots
from urlnorm_df.kernel.steps.workspace cimport Url


cdef inline uint8_t* put_origin(uint8_t* out, bint https, Span host, Span port) noexcept nogil:
    # Eight bytes in one store, from which a view can read its prefix back at once.
    memcpy(out, <const char*>(b"https://" if https else b"http://"), 8)
    out = put_short(out + 7 + https, host)
    return put(put_byte(out, c':'), port) if port.size else out


cdef inline uint8_t* put_written_path(uint8_t* out, const Url* url, bint go) noexcept nogil:
    cdef uint8_t* start = out
    cdef Py_ssize_t i
    cdef uint8_t byte
    if url.path.size == 0 and not go:
        return put_byte(out, c'/')
    if url.path_is_plain or (go and holds_only(url.path, GO_PATH_AS_CAME)):
        return put(out, url.path)
    if go:
        return put_canonical_path(out, url.path, go)
    for i in range(url.path.size):
        byte = url.path.start[i]
        out = put_or_escape(out, c'/' if byte == c'\\' else byte, BROWSER_PATH)
    return resolve_dots(start, out)


cdef inline uint8_t* put_written_query(uint8_t* out, Span query, bint go) noexcept nogil:
    return put(out, query) if go else put_encoded(out, query, BROWSER_QUERY)


cdef inline uint8_t* put_fragment(uint8_t* out, Span fragment) noexcept nogil:
    return put_encoded(put_byte(out, c'#'), fragment, BROWSER_FRAGMENT) if fragment.size else out


cdef inline uint8_t* put_url(uint8_t* out, const Url* url, Span fragment, bint go) noexcept nogil:
    out = put_origin(out, url.https, url.host, url.port)
    out = put_written_path(out, url, go)
    if url.query.size or (go and url.bare_query):
        out = put_written_query(put_byte(out, c'?'), url.query, go)
    return put_fragment(out, fragment)
