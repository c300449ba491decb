# Registrable domains: the twin of definition/domains.py and syntax/suffixes.py.

from urlnorm_df.kernel.base.chars cimport DIGITS, HOST_NAME, holds_only
from urlnorm_df.kernel.base.table cimport Table, look_up
from urlnorm_df.kernel.base.text cimport Span, after, after_last, before


cdef enum:
    NODE = 1
    SUFFIX = 2
    WILDCARD = 4
    EXCEPTION = 8


cdef inline Py_ssize_t label_before(Span host, Py_ssize_t start) noexcept nogil:
    """Where the label starts that stands before the one at `start`."""
    return after_last(before(host, start - 1), c'.')


cdef inline Span registrable_domain(const Table* suffixes, Span host, bint go) noexcept nogil:
    """Empty if the host has none."""
    cdef Py_ssize_t start = after_last(host, c'.'), domain = -1
    cdef bint is_suffix = True
    # Only Go allows an empty label, or a dot in brackets.
    if go and (host.start[0] == c'.' or not holds_only(host, HOST_NAME)):
        return before(host, 0)
    if host.start[start] < c'a' and holds_only(after(host, start), DIGITS):
        return before(host, 0)
    cdef size_t parent, node = NODE | <size_t>look_up(suffixes, after(host, start))
    while start:
        start = label_before(host, start)
        if is_suffix:
            domain = start
        if not node:
            break
        parent, node = node, <size_t>look_up(suffixes, after(host, start))
        if node & EXCEPTION:
            return after(host, start)
        is_suffix = node & SUFFIX or parent & WILDCARD
        if is_suffix:
            domain = -1
        elif not node:
            break
    return after(host, domain) if domain >= 0 else before(host, 0)
