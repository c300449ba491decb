# Make a path or a link absolute: the twin of definition/resolving.py.
#
# It handles http and https without credentials, and defers the rest.

from libc.stdint cimport uint8_t
from libc.string cimport memcpy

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
cdef struct Base:
    Span written  # It starts at NULL until a base has been read.
    Status status
    bint is_bare_host


cdef inline Status read_reference(Row* row, Span text, const Base* base) noexcept nogil:
    """After OK, the row's Url is the absolute one."""
    cdef Workspace* work = row.work
    cdef Page* page = &work.pages[0]
    row.page = page
    if not holds_only(text, VISIBLE):
        if not is_utf8(text):
            return INVALID_UTF8
        if is_missing(trim(work, text, page.room.text)):
            return EMPTY
        text = without_outer_spaces(text)
        if find_any(text, REMOVED) < text.size:
            return DEFER
    elif is_missing(text):
        return EMPTY

    page.url.text = text
    if text.start[0] != c'/' and has_scheme(text):
        return read_absolute(work, text, page)
    if base.status != OK:
        return base.status
    if has_slash_at(text, 0) and has_slash_at(text, 1) and not base.is_bare_host:
        page.url.https = work.pages[1].url.https
        return read_from_host(work, after(text, 2), page)
    read_relative(work, text, &work.pages[1].url, page)
    return OK


cdef inline void read_base(Workspace* work, Span written, Base* base) noexcept nogil:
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
        base.status = read_from_host(work, text, page)
        base.is_bare_host = find_any(text, ENDS_AUTHORITY) == text.size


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
