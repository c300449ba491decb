# A URL's parts, with no rule applied: the twin of definition/parts.py.

from urlnorm_df.kernel.base.text cimport Span, after, before, find
from urlnorm_df.kernel.steps.reading cimport read_url
from urlnorm_df.kernel.steps.workspace cimport (
    DEFER, INVALID_HOST, OK, UNSUPPORTED_SCHEME, Row, Status,
)


cdef inline Status read_parts(Row* row, Span text) noexcept nogil:
    """Other schemes, and hosts that keys refuse but a browser takes, are deferred."""
    row.page, row.app_key.size = &row.work.pages[0], 0
    cdef Status status = read_url(row.work, text, row.page)
    if status == OK and (row.page.is_app_key or row.page.url.host_may_end_with_dot):
        return DEFER
    return DEFER if status == INVALID_HOST or status == UNSUPPORTED_SCHEME else status


cdef inline Span username_of(Span credentials) noexcept nogil:
    return before(credentials, find(credentials, c':'))


cdef inline Span password_of(Span credentials) noexcept nogil:
    return after(credentials, min(find(credentials, c':') + 1, credentials.size))
