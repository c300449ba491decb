# Registrable domains: the twin of definition/domains.py.

from urlnorm_df.kernel.model cimport Index
from urlnorm_df.kernel.output cimport null
from urlnorm_df.kernel.table cimport look_up
from urlnorm_df.kernel.text cimport DIGITS, HOST_NAME, Span, after, after_last, before, holds_only


cdef enum:
    NODE = 1
    SUFFIX = 2
    WILDCARD = 4
    EXCEPTION = 8


cdef inline Py_ssize_t label_before(Span host, Py_ssize_t start) noexcept nogil:
    """Where the label starts that stands before the one at `start`."""
    return after_last(before(host, start - 1), c'.')


cdef inline Span registrable_domain(const Index* suffixes, Span host) noexcept nogil:
    cdef Py_ssize_t start = after_last(host, c'.'), suffix = start
    cdef size_t parent, node = NODE
    if host.start[0] == c'.' or not holds_only(host, HOST_NAME):
        return null()
    if holds_only(after(host, start), DIGITS):
        return null()
    while node:
        parent, node = node, <size_t>look_up(&suffixes.nodes, after(host, start))
        if node & EXCEPTION:
            return after(host, start)
        if node & SUFFIX or parent & WILDCARD:
            suffix = start
        if start == 0:
            break
        start = label_before(host, start)
    return after(host, label_before(host, suffix)) if suffix else null()
