# A URL's parts, with no rule applied: the twin of definition/parts.py.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.base.chars cimport VISIBLE, holds_only
from urlnorm_df.kernel.base.text cimport (
    Span, after, before, between, equal, find, has_at, is_utf8, put_lower,
)
from urlnorm_df.kernel.steps.browser cimport split_after_authority, trim
from urlnorm_df.kernel.steps.query cimport Param, Query, next_param, open_query, slice_of
from urlnorm_df.kernel.steps.reading cimport read_url
from urlnorm_df.kernel.steps.workspace cimport (
    DEFER, INVALID_HOST, INVALID_UTF8, OK, UNSUPPORTED_SCHEME, Row, Status, Workspace,
)


cdef inline Status read_parts(Row* row, Span text) noexcept nogil:
    """Other schemes, and hosts that keys refuse but a browser takes, are deferred."""
    row.page = &row.work.pages[0]
    cdef Status status = read_url(row.work, text, row.page)
    if status == OK and (row.page.is_app_key or row.page.url.host_may_end_with_dot):
        return DEFER
    return DEFER if status == INVALID_HOST or status == UNSUPPORTED_SCHEME else status


cdef inline Status read_query(Row* row, Span text) noexcept nogil:
    """As `read_parts`, but only the query is sure to be set."""
    cdef Span trimmed = text
    row.page = &row.work.pages[0]
    if find(text, c'?') == text.size:  # Then it matters little whether it is a URL.
        row.page.url.text = row.page.url.query = before(text, 0)
        return OK
    if has_at(text, 0, c'h'):
        return read_parts(row, text)
    if not holds_only(text, VISIBLE):
        if not is_utf8(text):
            return INVALID_UTF8
        trimmed = trim(row.work, text, row.page.room.text)
    if not (has_at(trimmed, 0, c'/') or has_at(trimmed, 0, c'?')):
        return read_parts(row, text)
    row.page.url.text = trimmed
    split_after_authority(row.work, trimmed, &row.page.url)
    return OK


cdef inline bint first_value_in_any_case(
    Workspace* work, Span text, Span lower_name, Span* raw_value
) noexcept nogil:
    cdef Query query = open_query(work, text)
    cdef Param param
    cdef uint8_t* name = work.scratch.first_value_in_any_case
    while next_param(&query, &param, name):
        if param.name.size == lower_name.size and equal(
            between(name, put_lower(name, param.name)), lower_name
        ):
            raw_value[0] = slice_of(&query, min(param.name_end + 1, param.end), param.end)
            return True
    return False


cdef inline Span username_of(Span credentials) noexcept nogil:
    return before(credentials, find(credentials, c':'))


cdef inline Span password_of(Span credentials) noexcept nogil:
    return after(credentials, min(find(credentials, c':') + 1, credentials.size))
