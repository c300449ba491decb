# The `user:password@` of a URL inside another: definition/logins.py takes it out, and this file
# only finds it.

from urlnorm_df.kernel.base.chars cimport APP_ID, ENDS_AUTHORITY, find_any, is_in, run
from urlnorm_df.kernel.base.text cimport Span, after, after_last, before, find, span, starts_with
from urlnorm_df.kernel.steps.shapes cimport is_host
from urlnorm_df.kernel.steps.workspace cimport Workspace


cdef inline bint holds_login(Workspace* work, Span text, bint needs_slashes) noexcept nogil:
    """One that follows `//` or, unless those are needed, one that a host name follows."""
    cdef Py_ssize_t start, end = find(text, c'@')
    cdef Span authority, host
    while end < text.size:
        start = end
        while start and not is_in(ENDS_AUTHORITY, text.start[start - 1]):
            start -= 1
        end += find_any(after(text, end), ENDS_AUTHORITY)
        authority = span(text.start + start, end - start)
        host = after(authority, after_last(authority, c'@'))
        if find(authority, c':') < authority.size - host.size:
            if start > 1 and starts_with(after(text, start - 2), b"//"):
                return True
            if not needs_slashes and is_host(work, before(host, run(host, APP_ID))):
                return True
        end += find(after(text, end), c'@')
    return False
