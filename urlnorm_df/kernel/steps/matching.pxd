# Site lists: the twin of definition/matching.py.

from libc.stdint cimport uint8_t
from libc.string cimport strlen

from urlnorm_df.kernel.base.table cimport look_up
from urlnorm_df.kernel.base.text cimport Span, after, before, between, find, put, put_byte
from urlnorm_df.kernel.steps.hosts cimport parent_of
from urlnorm_df.kernel.steps.model cimport Index
from urlnorm_df.kernel.steps.page cimport make_page, whole_host
from urlnorm_df.kernel.steps.pairs cimport kept_pairs
from urlnorm_df.kernel.steps.reading cimport read_url
from urlnorm_df.kernel.steps.sites cimport may_have_site
from urlnorm_df.kernel.steps.standard cimport Step, edit_page, put_site_key, take_step
from urlnorm_df.kernel.steps.way cimport settle_on_page
from urlnorm_df.kernel.steps.workspace cimport OK, Page, Row, Workspace, other_page
from urlnorm_df.kernel.steps.writing cimport put_fragment


cdef enum:
    HAS_SEGMENTS = 1
    HAS_PAIRS = 2
    HOST_ALONE = 4
    ENTRY_SHIFT = 3
    # Repeated pairs could make the search through them long, so a row gets this many look-ups.
    MAX_PAIR_LOOK_UPS = 4096


cdef struct Search:
    const Index* index
    Row* row
    uint8_t* name  # Of the node in hand.
    Py_ssize_t look_ups_left  # Below 0, the row is deferred.


cdef struct Best:
    Py_ssize_t segments
    Py_ssize_t pairs
    size_t entry


cdef inline bint is_more_specific(Best one, Best other) noexcept nogil:
    if one.segments != other.segments:
        return one.segments > other.segments
    return one.pairs > other.pairs


cdef inline size_t node_at(const Search* search, uint8_t* end) noexcept nogil:
    return <size_t>look_up(&search.index.nodes, between(search.name, end))


cdef inline Best best_with_pairs(
    Search* search, size_t node, uint8_t* end, Py_ssize_t first
) noexcept nogil:
    cdef Best best = Best(0, 0, node >> ENTRY_SHIFT), below
    cdef Py_ssize_t i
    cdef uint8_t* child
    if not node & HAS_PAIRS:
        return best
    cdef Py_ssize_t pair_count = kept_pairs(search.row)
    for i in range(first, pair_count + (search.row.page.key_fragment.size > 0)):
        search.look_ups_left -= 1
        if search.look_ups_left < 0:
            break
        if i < pair_count:
            child = put(put_byte(end, c'?'), search.row.work.sorted[i].pair.text)
        else:
            child = put_fragment(put_byte(end, c'?'), search.row.page.key_fragment)
        below = best_with_pairs(search, node_at(search, child), child, i + 1)
        if below.entry and below.pairs + 1 > best.pairs:
            best = Best(0, below.pairs + 1, below.entry)
    return best


cdef inline Best best_on_path(
    Search* search, size_t node, uint8_t* end, Span path, Best best
) noexcept nogil:
    """`best`, unless a more specific entry lies on this path, which ends with a slash."""
    cdef Py_ssize_t size, depth = 0
    cdef Best here
    while node & HAS_SEGMENTS and path.size > 1:
        size = 1
        while path.start[size] != c'/':
            size += 1
        end = put(end, before(path, size))
        path = after(path, size)
        node = node_at(search, end)
        depth += 1
        here = best_with_pairs(search, node, end, 0)
        here.segments = depth
        if here.entry and is_more_specific(here, best):
            best = here
    return best


cdef inline Span site_path(Row* row) noexcept nogil:
    """The path of the row's site key, with a final slash."""
    cdef uint8_t* start = row.work.site_key
    cdef uint8_t* end = put_site_key(row, start, row.page.desktop_host, row.page.desktop_rules)
    cdef Span key = between(start, put_byte(start + find(between(start, end), c'?'), c'/'))
    key = after(key, strlen(b"http://"))
    return after(key, find(key, c'/'))


cdef inline size_t best_below(Search* search, size_t node, uint8_t* end) noexcept nogil:
    cdef const Page* page = search.row.page
    cdef Best best = best_with_pairs(search, node, end, 0)
    best = best_on_path(search, node, end, page.key_path, best)
    if node & HAS_SEGMENTS and may_have_site(page, page.desktop_host):
        best = best_on_path(search, node, end, site_path(search.row), best)
    return best_on_path(search, node, end, page.unedited_path, best).entry


cdef inline size_t best_on_host(Search* search, Span name) noexcept nogil:
    cdef const Page* page = search.row.page
    cdef uint8_t* end
    cdef size_t node, entry
    if page.has_port:
        end = put(put_byte(put(search.name, name), c':'), page.url.port)
        entry = best_below(search, node_at(search, end), end)
        if entry:
            return entry
    node = <size_t>look_up(&search.index.nodes, name)
    if node & HOST_ALONE and name.start != page.url.host.start:
        node &= HAS_SEGMENTS | HAS_PAIRS
    if not node & (HAS_SEGMENTS | HAS_PAIRS):
        return node >> ENTRY_SHIFT
    return best_below(search, node, put(search.name, name))


cdef inline size_t best_entry(Search* search) noexcept nogil:
    """Try the host as it came and the desktop host, and their parents, longest first."""
    cdef Row* row = search.row
    cdef size_t entry = 0
    if row.app_key.size:
        return <size_t>look_up(&search.index.nodes, row.app_key) >> ENTRY_SHIFT
    cdef Span host = row.page.url.host
    cdef Span desktop = whole_host(row.work, row.page, row.work.desktop_host)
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


cdef inline size_t best_entry_of_wrappers(Search* search) noexcept nogil:
    """Go the row's way again, and match each page that it left. That uses the row up."""
    cdef Row* row = search.row
    cdef Workspace* work = row.work
    cdef Page* page = &work.pages[0]
    cdef Step step
    cdef size_t entry = 0
    cdef int rewritings = 0
    if not (row.via.size or row.link.is_set):
        return 0
    read_url(work, row.text, page)
    while not (entry or page.is_app_key):
        make_page(work, page)
        if take_step(work, page, rewritings, &step) != OK:
            break
        rewritings += step.rewrite != NULL
        edit_page(work, page)
        row.page, row.app_key.size = page, 0
        if settle_on_page(row) != OK:
            search.look_ups_left = -1
            break
        entry = best_entry(search)
        page = other_page(work, page)
    return entry
