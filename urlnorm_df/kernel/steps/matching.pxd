# Site lists: the twin of definition/matching.py.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.base.table cimport look_up
from urlnorm_df.kernel.base.text cimport Span, after, before, between, put, put_byte
from urlnorm_df.kernel.steps.hosts cimport parent_of
from urlnorm_df.kernel.steps.model cimport Index
from urlnorm_df.kernel.steps.trackers cimport kept_pairs
from urlnorm_df.kernel.steps.workspace cimport Row
from urlnorm_df.kernel.steps.writing cimport put_fragment


cdef enum:
    HAS_SEGMENTS = 1
    HAS_PAIRS = 2
    ENTRY_SHIFT = 2
    # Repeated pairs could make the search through them long, so a row gets this many look-ups.
    MAX_PAIR_LOOK_UPS = 4096


cdef struct Search:
    const Index* index
    Row* row
    uint8_t* name  # Of the node in hand.
    Py_ssize_t look_ups_left  # Below 0, the row is deferred.


cdef struct Best:
    Py_ssize_t pairs
    size_t entry


cdef inline size_t node_at(const Search* search, uint8_t* end) noexcept nogil:
    return <size_t>look_up(&search.index.nodes, between(search.name, end))


cdef inline Best best_with_pairs(
    Search* search, size_t node, uint8_t* end, Py_ssize_t first
) noexcept nogil:
    cdef Best best = Best(0, node >> ENTRY_SHIFT), below
    cdef Py_ssize_t i
    cdef uint8_t* child
    if not node & HAS_PAIRS:
        return best
    cdef Py_ssize_t pair_count = kept_pairs(search.row)
    for i in range(first, pair_count + (search.row.page.url.fragment.size > 0)):
        search.look_ups_left -= 1
        if search.look_ups_left < 0:
            break
        if i < pair_count:
            child = put(put_byte(end, c'?'), search.row.work.sorted[i].pair.text)
        else:
            child = put_fragment(put_byte(end, c'?'), search.row.page.url.fragment)
        below = best_with_pairs(search, node_at(search, child), child, i + 1)
        if below.entry and below.pairs + 1 > best.pairs:
            best = Best(below.pairs + 1, below.entry)
    return best


cdef inline size_t best_below(Search* search, size_t node, uint8_t* end) noexcept nogil:
    cdef Span rest = search.row.page.path
    cdef size_t entry, best = best_with_pairs(search, node, end, 0).entry
    cdef Py_ssize_t size
    while node & HAS_SEGMENTS and rest.size > 1:
        size = 1
        while rest.start[size] != c'/':
            size += 1
        end = put(end, before(rest, size))
        rest = after(rest, size)
        node = node_at(search, end)
        entry = best_with_pairs(search, node, end, 0).entry
        best = entry if entry else best
    return best


cdef inline size_t best_on_host(Search* search, Span name) noexcept nogil:
    cdef uint8_t* end
    cdef size_t node, entry
    if search.row.page.has_port:
        end = put(put_byte(put(search.name, name), c':'), search.row.page.url.port)
        entry = best_below(search, node_at(search, end), end)
        if entry:
            return entry
    node = <size_t>look_up(&search.index.nodes, name)
    if not node & (HAS_SEGMENTS | HAS_PAIRS):
        return node >> ENTRY_SHIFT
    return best_below(search, node, put(search.name, name))


cdef inline size_t best_entry(Search* search) noexcept nogil:
    """Try the host as it came and the desktop host, and their parents, longest first."""
    cdef Span host = search.row.page.host, desktop = search.row.page.desktop_host
    cdef size_t entry = 0
    if search.row.app_key.size:
        return <size_t>look_up(&search.index.nodes, search.row.app_key) >> ENTRY_SHIFT
    if desktop.start == host.start:
        desktop.size = 0
    while not entry and (host.size or desktop.size):
        if host.size >= desktop.size:
            entry = best_on_host(search, host)
            host = parent_of(host)
        else:
            entry = best_on_host(search, desktop)
            desktop = parent_of(desktop)
    return entry
