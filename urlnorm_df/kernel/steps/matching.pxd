# Site lists: the twin of definition/matching.py.

from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memset, strlen

from urlnorm_df.kernel.base.table cimport Table, look_up
from urlnorm_df.kernel.base.text cimport (
    Span, after, before, between, equal, find, put, put_byte, put_lower, put_word, span,
    starts_with,
)
from urlnorm_df.kernel.steps.hosts cimport IPV6_PIECES, is_dotted_quad, parent_of, read_ipv6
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
    NEEDS_PAGE = 4
    NEEDS_OWN_HOST = 8
    NEEDS_HOST_AS_IT_CAME = 16
    NEEDS_ANY_CASE = 32
    ENTRY_SHIFT = 6
    # Repeated pairs could make the search through them long, so a row gets this many look-ups.
    MAX_PAIR_LOOK_UPS = 4096
    MAX_PAGE_ENTRIES = 64


cdef struct Search:
    const Table* nodes
    Row* row
    uint8_t* name  # Of the node in hand.
    size_t unmet  # The needs that the row does not meet on the host in hand.
    size_t best
    Py_ssize_t look_ups_left  # Below 0, the row is deferred.
    bint is_on_wrapper
    Py_ssize_t page_entry_count
    size_t page_entries[MAX_PAGE_ENTRIES]


cdef inline void open_search(Search* search, const Table* nodes, Row* row) noexcept nogil:
    search.nodes, search.row, search.name = nodes, row, row.work.node_name
    search.best = search.page_entry_count = search.is_on_wrapper = 0
    search.look_ups_left = MAX_PAIR_LOOK_UPS


cdef inline size_t visit(Search* search, Span name) noexcept nogil:
    """The node of this name. Its entry is noted, if that holds."""
    cdef size_t node = <size_t>look_up(search.nodes, name)
    if node >> ENTRY_SHIFT and not node & search.unmet:
        note_entry(search, node >> ENTRY_SHIFT)
    return node


cdef inline void note_entry(Search* search, size_t entry) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(search.page_entry_count):
        if search.page_entries[i] == entry:
            return
    search.best = max(search.best, entry)
    if search.page_entry_count == MAX_PAGE_ENTRIES:
        search.look_ups_left = -1
    elif not search.is_on_wrapper:
        search.page_entries[search.page_entry_count] = entry
        search.page_entry_count += 1


cdef inline Py_ssize_t pair_count(Row* row) noexcept nogil:
    """The route is the last pair."""
    return kept_pairs(row) + (row.page.key_fragment.size > 0)


cdef inline uint8_t* put_pair(Row* row, uint8_t* out, Py_ssize_t index) noexcept nogil:
    if index < kept_pairs(row):
        return put(put_byte(out, c'?'), row.work.sorted[index].pair.text)
    return put_fragment(put_byte(out, c'?'), row.page.key_fragment)


cdef inline size_t visit_with_pairs(Search* search, uint8_t* end, Py_ssize_t first) noexcept nogil:
    cdef size_t node = visit(search, between(search.name, end))
    cdef Py_ssize_t i
    for i in range(first, pair_count(search.row) if node & HAS_PAIRS else 0):
        search.look_ups_left -= 1
        if search.look_ups_left < 0:
            break
        visit_with_pairs(search, put_pair(search.row, end, i), i + 1)
    return node


cdef inline uint8_t* visit_path(
    Search* search, size_t node, uint8_t* end, Span path
) noexcept nogil:
    """The path ends with a slash. Gives the end of its last node's name, if more lies below."""
    cdef Py_ssize_t size
    while node & HAS_SEGMENTS and path.size > 1:
        size = 1
        while path.start[size] != c'/':
            size += 1
        end = put(end, before(path, size))
        path = after(path, size)
        node = visit_with_pairs(search, end, 0)
    return end if node & HAS_SEGMENTS else NULL


cdef inline void visit_end_of_path(Search* search, uint8_t* end) noexcept nogil:
    cdef Py_ssize_t i
    end = put_word(end, b"/ ")
    if visit_with_pairs(search, end, 0) & HAS_PAIRS:
        end = put_word(end, b"? ")
        for i in range(pair_count(search.row)):
            end = put_pair(search.row, end, i)
        visit(search, between(search.name, end))


cdef inline Span site_path(Row* row) noexcept nogil:
    """The path of the row's site key, with a final slash."""
    cdef uint8_t* start = row.work.site_key
    cdef uint8_t* end = put_site_key(row, start, row.page.desktop_host, row.page.desktop_rules)
    cdef Span key = between(start, put_byte(start + find(between(start, end), c'?'), c'/'))
    key = after(key, strlen(b"http://"))
    return after(key, find(key, c'/'))


cdef inline void visit_below(Search* search, uint8_t* end) noexcept nogil:
    cdef const Page* page = search.row.page
    cdef size_t node = visit_with_pairs(search, end, 0)
    cdef uint8_t* path_end = visit_path(search, node, end, page.key_path)
    if path_end:
        visit_end_of_path(search, path_end)
    if node & HAS_SEGMENTS and may_have_site(page, page.desktop_host):
        visit_path(search, node, end, site_path(search.row))
    visit_path(search, node, end, page.unedited_path)


cdef inline void visit_host(Search* search, Span name) noexcept nogil:
    cdef const Page* page = search.row.page
    if not (page.has_port or look_up(search.nodes, name)):
        return
    search.unmet = 0 if page.ignores_case else NEEDS_ANY_CASE
    if not equal(name, page.url.host):
        search.unmet |= NEEDS_HOST_AS_IT_CAME
        search.unmet |= 0 if equal(name, page.desktop_host) else NEEDS_OWN_HOST
    visit_below(search, put(search.name, name))
    if page.has_port:
        visit_below(search, put(put_byte(search.name + name.size, c':'), page.url.port))


cdef inline void visit_ranges(Search* search, Span host) noexcept nogil:
    """An IPv4 address is read as the IPv6 address that stands for it."""
    cdef uint16_t pieces[IPV6_PIECES]
    cdef int i, number
    search.unmet = 0
    if host.start[0] == c'[':
        read_ipv6(span(host.start + 1, host.size - 2), pieces)
    else:
        memset(pieces, 0, sizeof(pieces))
        pieces[5] = 0xFFFF
        for i in range(4):
            number = 0
            while host.size and host.start[0] != c'.':
                number, host = number * 10 + host.start[0] - c'0', after(host, 1)
            pieces[6 + i // 2] |= number << 8 * (1 - i % 2)
            host = after(host, host.size > 0)
    cdef bint is_ipv4 = pieces[5] == 0xFFFF
    for i in range(5):
        is_ipv4 &= pieces[i] == 0
    cdef uint8_t* end = put_word(search.name, b"v4 " if is_ipv4 else b"v6 ")
    visit(search, between(search.name, end))
    for i in range(96 * is_ipv4, 128):
        end = put_byte(end, c'0' + (pieces[i // 16] >> 15 - i % 16 & 1))
        visit(search, between(search.name, end))


cdef inline void visit_app(Search* search, Span key) noexcept nogil:
    search.unmet = 0
    visit(search, key)
    if starts_with(key, b"mobileapp::2-"):
        key = between(search.name, put_lower(search.name, after(key, strlen(b"mobileapp::2-"))))
        search.unmet = NEEDS_PAGE
        visit(search, key)
        visit(search, after(key, strlen(b"www.") * starts_with(key, b"www.")))


cdef inline void visit_page(Search* search) noexcept nogil:
    """The host as it came and the desktop host, and their parents."""
    cdef Row* row = search.row
    if row.app_key.size:
        visit_app(search, row.app_key)
        return
    cdef Span host = row.page.url.host
    cdef Span desktop = whole_host(row.work, row.page, row.work.desktop_host)
    if host.start[0] == c'[' or (host.start[host.size - 1] <= c'9' and is_dotted_quad(host)):
        visit_ranges(search, host)
    # The longer first, so that the two meet at the parents which they share.
    while host.size or desktop.size:
        if desktop.size > host.size:
            host, desktop = desktop, host
        if equal(host, desktop):
            desktop.size = 0
        visit_host(search, host)
        host = parent_of(host)


cdef inline void visit_wrappers(Search* search) noexcept nogil:
    """Go the row's way again, until a page that it left has an entry. That uses the row up."""
    cdef Row* row = search.row
    cdef Workspace* work = row.work
    cdef Page* page = &work.pages[0]
    cdef Step step
    cdef int rewritings = 0
    search.best, search.is_on_wrapper = 0, True
    read_url(work, row.text, page)
    while not (search.best or page.is_app_key):
        make_page(work, page)
        if take_step(work, page, rewritings, &step) != OK:
            break
        rewritings += step.rewrite != NULL
        edit_page(work, page)
        row.page, row.app_key.size = page, 0
        if settle_on_page(row) != OK:
            search.look_ups_left = -1
            break
        visit_page(search)
        page = other_page(work, page)
