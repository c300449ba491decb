# The first step: a row's text becomes a Url.
#
# Most rows are plain: `http://` or `https://`, then a host and a path that are already in their
# normal form. One scan splits those, alike for both parsers. Either would give the same Url.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.base.chars cimport HOST_NAME, PLAIN_QUERY, VISIBLE, holds_only, run
from urlnorm_df.kernel.base.text cimport Span, after, before, between, is_utf8
from urlnorm_df.kernel.steps.browser cimport ends_path, read_as_browser, split_after_path
from urlnorm_df.kernel.steps.go_url cimport read_as_go
from urlnorm_df.kernel.steps.workspace cimport (
    INVALID_UTF8, MAX_NAME_BYTES, OK, Page, Status, Url, Workspace,
)


cdef extern from "scan.h" nogil:
    ctypedef struct Runs:
        Py_ssize_t last_label, host_end, path_end
    Runs runs_of(int host, int path, const uint8_t* text, Py_ssize_t size)
    bint starts_with_web_scheme(const uint8_t* text, Py_ssize_t size, bint secure)


cdef inline Status read_url(Workspace* work, Span text, Page* page) noexcept nogil:
    """The text must be within MAX_URL_BYTES."""
    return OK if read_plain_url(work, text, page) else read_any_url(work, text, page)


cdef inline bint read_plain_url(Workspace* work, Span text, Page* page) noexcept nogil:
    cdef Url* url = &page.url
    cdef bint secure = text.start[4] == c's'
    if not starts_with_web_scheme(text.start, text.size, secure):
        return False
    cdef Span rest = after(text, 7 + secure)
    cdef Runs runs = runs_of(HOST_NAME, work.rules.quiet_path, rest.start, rest.size)
    # Two labels or more, the last a word: so it is no address, and has no final dot.
    if not (
        (0 < runs.last_label) & (runs.last_label < runs.host_end)
        & (runs.host_end <= MAX_NAME_BYTES)
        & (rest.start[0] != c'.')
        & (rest.start[runs.last_label] >= c'a')  # Of HOST_NAME, only letters are.
        & ((runs.path_end == runs.host_end) | (rest.start[runs.host_end] == c'/'))
    ):
        return False

    cdef Span tail = after(rest, runs.path_end)
    cdef Py_ssize_t query_end = 0
    url.path_is_quiet = True
    if tail.size:
        if not ends_path(tail, 0):
            if runs.path_end == runs.host_end or tail.start[0] == c'.':
                return False
            url.path_is_quiet = False
            tail = after(tail, run(tail, work.rules.plain_path))
            if not ends_path(tail, 0):
                return False
        query_end = run(tail, PLAIN_QUERY)
        if query_end < tail.size and (
            work.rules.go or not holds_only(after(tail, query_end), VISIBLE)
        ):
            return False
    split_after_path(tail, query_end, url)
    url.text, url.https, url.host = text, secure, before(rest, runs.host_end)
    url.credentials = url.port = before(tail, 0)
    url.path = between(rest.start + runs.host_end, tail.start)
    url.path_is_plain = True
    url.host_may_end_with_dot = page.is_app_key = page.has_port = 0
    return True


cdef inline Status read_any_url(Workspace* work, Span text, Page* page) noexcept nogil:
    cdef bint is_visible = holds_only(text, VISIBLE)
    if not is_visible and not is_utf8(text):
        return INVALID_UTF8
    if work.rules.go:
        return read_as_go(work, text, is_visible, page)
    return read_as_browser(work, text, is_visible, page)
