# Make a path or a link absolute: the twin of definition/resolving.py.
#
# It handles http and https without credentials, and defers the rest.

from libc.stdint cimport uint8_t
from libc.string cimport memcmp, memcpy

from urlnorm_df.kernel.base.chars cimport (
    DIGITS, ENDS_AUTHORITY, REMOVED, VISIBLE, find_any, holds_only, is_in, run,
)
from urlnorm_df.kernel.base.text cimport (
    Span, after, after_last, between, equal, find, has_at, is_utf8, is_word, put, put_byte, span,
)
from urlnorm_df.kernel.steps.browser cimport (
    has_scheme, read_after_scheme, read_web_scheme, split_after_authority, trim,
)
from urlnorm_df.kernel.steps.workspace cimport (
    DEFER, EMPTY, INVALID_UTF8, MAX_URL_BYTES, NOT_A_URL, OK, Page, Row, Status, Url, Workspace,
)
from urlnorm_df.kernel.steps.writing cimport (
    put_fragment, put_origin, put_written_path, put_written_query,
)


# The base of the row before, which is most often this row's too. Its Url is in `work.pages[1]`.
cdef struct BaseUrl:
    Span written  # It starts at NULL until a base has been read.
    Status status
    bint is_bare_host


cdef inline Status read_reference(Row* row, Span text, const BaseUrl* base) noexcept nogil:
    """After OK, the row's Url is the absolute one."""
    cdef Workspace* work = row.work
    cdef Page* page = &work.pages[0]
    cdef bint is_asked_of_server = base.is_bare_host
    row.page = page
    if not holds_only(text, VISIBLE):
        if not is_utf8(text):
            return INVALID_UTF8
        if is_missing(trim(work, text, page.room.text)):
            return EMPTY
        text = without_outer_spaces(text)
        if find_any(text, REMOVED) < text.size:
            return DEFER
        if version_size(text):
            text, is_asked_of_server = plain_page(text), True
            if not text.size:
                return DEFER
    elif is_missing(text):
        return EMPTY
    if find(text, c'\\') < text.size:
        return DEFER

    page.url.text = text
    if text.start[0] != c'/' and has_scheme(text):
        return read_absolute(work, text, page)
    if base.status != OK:
        return base.status
    if is_asked_of_server:
        if text.start[0] != c'/' and text.start[0] != c'?':
            return DEFER
    elif has_slash_at(text, 0) and has_slash_at(text, 1):
        page.url.https = work.pages[1].url.https
        return read_from_host(work, after(text, 2), page)
    read_relative(work, text, &work.pages[1].url, page)
    return OK


cdef inline void read_base(Workspace* work, Span written, BaseUrl* base) noexcept nogil:
    """`written` needs no padding, and is empty for a null."""
    cdef Page* page = &work.pages[1]
    if base.written.start and equal(written, base.written):
        return
    base.written, base.status, base.is_bare_host = written, DEFER, False
    if written.size > MAX_URL_BYTES:
        return
    memcpy(page.room.text, written.start, written.size)
    cdef Span text = span(page.room.text, written.size)
    if not holds_only(text, VISIBLE):
        if not is_utf8(text):
            return
        text = trim(work, text, page.room.text)
    page.url.text = text
    if is_missing(text):
        base.status = NOT_A_URL
    elif read_web_scheme(text, &page.url):
        base.status = read_absolute(work, text, page)
    elif starts_with_host(text):
        if read_from_host(work, text, page) == OK and is_plain_host(page.url.host, text):
            base.status = OK
        base.is_bare_host = find_any(text, ENDS_AUTHORITY) == text.size


cdef inline Py_ssize_t version_size(Span text) noexcept nogil:
    """That of ` HTTP/1.1` or ` HTTP/2`, if the text may end as a request line does."""
    cdef Py_ssize_t size
    for size in range(7, min(10, text.size)):
        if not memcmp(text.start + text.size - size, b" HTTP/", 6):
            return size
    return 0


cdef inline Span plain_page(Span line) noexcept nogil:
    """The path in an ordinary request line. Empty for any other text."""
    cdef Span version = after(line, line.size - version_size(line) + 6), page = span(line.start, 0)
    if not (is_word(version, b"1.1") or is_word(version, b"1.0") or is_word(version, b"2.0")):
        return page
    cdef Py_ssize_t method = 0
    while c'A' <= line.start[method] <= c'Z':
        method += 1
    if not method or is_word(span(line.start, method), b"CONNECT") or line.start[method] != c' ':
        return page
    if line.start[method + 1] == c'/':
        page = between(line.start + method + 1, version.start - 6)
    return page if holds_only(page, VISIBLE) else span(line.start, 0)


cdef inline bint is_plain_host(Span host, Span written) noexcept nogil:
    """It has a dot, and was not read from a bare number."""
    if find(host, c'.') == host.size:
        return False
    if not is_in(DIGITS, host.start[host.size - 1]):
        return True
    return written.size >= host.size and equal(span(written.start, host.size), host)


cdef inline bint is_missing(Span text) noexcept nogil:
    return text.size == 0 or is_word(text, b"-")


cdef inline bint has_slash_at(Span text, Py_ssize_t index) noexcept nogil:
    return has_at(text, index, c'/') or has_at(text, index, c'\\')


cdef inline Span without_outer_spaces(Span text) noexcept nogil:
    """The text must hold something else too."""
    while text.start[0] <= c' ':
        text = after(text, 1)
    while text.start[text.size - 1] <= c' ':
        text.size -= 1
    return text


cdef inline bint starts_with_host(Span text) noexcept nogil:
    if has_scheme(text):
        return run(after(text, find(text, c':') + 1), DIGITS) > 0
    return text.start[0] != c'.' and not is_in(ENDS_AUTHORITY, text.start[0])


cdef inline Status read_absolute(Workspace* work, Span text, Page* page) noexcept nogil:
    cdef Py_ssize_t scheme = read_web_scheme(text, &page.url)
    if not scheme or text.start[scheme - 1] != c'/':  # `http:a` may be relative.
        return DEFER
    return read_from_host(work, after(text, scheme), page)


cdef inline Status read_from_host(Workspace* work, Span rest, Page* page) noexcept nogil:
    if read_after_scheme(work, rest, page) != OK:
        return DEFER
    return DEFER if page.url.credentials.size or page.url.host_may_end_with_dot else OK


cdef inline void read_relative(
    Workspace* work, Span text, const Url* base, Page* page
) noexcept nogil:
    cdef Url* url = &page.url
    cdef uint8_t* folder = page.room.text
    cdef Py_ssize_t size
    split_after_authority(work, text, url)
    # No one text holds the result. Its size is what the room for the row is reckoned from.
    url.text = span(NULL, text.size + base.text.size)
    url.https, url.host, url.port = base.https, base.host, base.port
    if has_slash_at(text, 0):
        return
    if url.path.size:
        size = after_last(between(folder, put_written_path(folder, base, False)), c'/')
        url.path, url.path_is_plain = between(folder, put(folder + size, url.path)), False
        return
    url.path, url.path_is_plain = base.path, base.path_is_plain
    if text.start[0] == c'#':
        url.query, url.bare_query = base.query, base.bare_query


cdef inline uint8_t* put_resolved(uint8_t* out, const Url* url) noexcept nogil:
    """Unlike `curl`, it keeps a `?` or a `#` that nothing follows."""
    out = put_written_path(put_origin(out, url.https, url.host, url.port), url, False)
    if url.query.size or url.bare_query:
        out = put_written_query(put_byte(out, c'?'), url.query, False)
    if url.fragment.size:
        return put_fragment(out, url.fragment)
    # An empty fragment stands at the end of the value, which is never empty.
    return put_byte(out, c'#') if url.fragment.start[-1] == c'#' else out
