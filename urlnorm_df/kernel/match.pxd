# Site lists: the twin of definition/matching.py. Node names are built up in `ctx.node`.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.model cimport DEFER, FULL, OK, Context, Output, Page, Row, Status
from urlnorm_df.kernel.output cimport finish, has_room, null
from urlnorm_df.kernel.page cimport find_app_key, find_real_page, put_fragment, read_row
from urlnorm_df.kernel.plain cimport takes_short_way
from urlnorm_df.kernel.query cimport sort_kept_pairs
from urlnorm_df.kernel.table cimport look_up
from urlnorm_df.kernel.text cimport Span, after, before, between, parent_of, put, put_byte


cdef enum:
    HAS_SEGMENTS = 1
    HAS_PAIRS = 2
    ENTRY_SHIFT = 2
    # Repeated pairs could make the search through them long, so a row gets this many look-ups.
    MAX_PAIR_LOOK_UPS = 4096


cdef struct Search:
    const Page* page
    bint pairs_are_sorted
    Py_ssize_t look_ups_left  # Below 0, the row is deferred.


cdef struct Best:
    Py_ssize_t pairs
    size_t entry


cdef inline size_t node_at(Context* ctx, uint8_t* end) noexcept nogil:
    return <size_t>look_up(&ctx.index.nodes, between(ctx.node, end))


cdef inline Best best_with_pairs(
    Context* ctx, Search* search, size_t node, uint8_t* end, Py_ssize_t first
) noexcept nogil:
    cdef Best best = Best(0, node >> ENTRY_SHIFT), below
    cdef Py_ssize_t i
    cdef uint8_t* child
    if not node & HAS_PAIRS:
        return best
    if not search.pairs_are_sorted:
        search.pairs_are_sorted = True
        if sort_kept_pairs(ctx, search.page) == DEFER:
            search.look_ups_left = -1
    for i in range(first, ctx.pair_count + (search.page.url.fragment.size > 0)):
        search.look_ups_left -= 1
        if search.look_ups_left < 0:
            break
        if i < ctx.pair_count:
            child = put(put_byte(end, c'?'), ctx.sorted[i].pair.text)
        else:
            child = put_fragment(put_byte(end, c'?'), search.page.url.fragment)
        below = best_with_pairs(ctx, search, node_at(ctx, child), child, i + 1)
        if below.entry and below.pairs + 1 > best.pairs:
            best = Best(below.pairs + 1, below.entry)
    return best


cdef inline size_t best_below(
    Context* ctx, Search* search, size_t node, uint8_t* end
) noexcept nogil:
    cdef Span rest = search.page.path
    cdef size_t entry, best = best_with_pairs(ctx, search, node, end, 0).entry
    cdef Py_ssize_t size
    while node & HAS_SEGMENTS and rest.size > 1:
        size = 1
        while rest.start[size] != c'/':
            size += 1
        end = put(end, before(rest, size))
        rest = after(rest, size)
        node = node_at(ctx, end)
        entry = best_with_pairs(ctx, search, node, end, 0).entry
        best = entry if entry else best
    return best


cdef inline size_t best_on_host(Context* ctx, Search* search, Span name) noexcept nogil:
    cdef uint8_t* end
    cdef size_t node, entry
    if search.page.has_port:
        end = put(put_byte(put(ctx.node, name), c':'), search.page.url.port)
        entry = best_below(ctx, search, node_at(ctx, end), end)
        if entry:
            return entry
    node = <size_t>look_up(&ctx.index.nodes, name)
    if not node & (HAS_SEGMENTS | HAS_PAIRS):
        return node >> ENTRY_SHIFT
    return best_below(ctx, search, node, put(ctx.node, name))


cdef inline size_t best_entry(Context* ctx, Search* search) noexcept nogil:
    """Try the host as it came and the desktop host, and their parents, longest first."""
    cdef Span host = search.page.host, desktop = search.page.desktop_host
    cdef size_t entry = 0
    if desktop.start == host.start:
        desktop.size = 0
    while not entry and (host.size or desktop.size):
        if host.size >= desktop.size:
            entry = best_on_host(ctx, search, host)
            host = parent_of(host)
        else:
            entry = best_on_host(ctx, search, desktop)
            desktop = parent_of(desktop)
    return entry


cdef inline Status match_row(Context* ctx, const Row* row, Output* output) noexcept nogil:
    """Most rows are settled by their host alone."""
    cdef Span host = row.host if takes_short_way(row) and not row.shortcut.alias_size else null()
    cdef size_t node = 0
    while host.size and not node:
        node = <size_t>look_up(&ctx.index.nodes, host)
        host = parent_of(host)
    if host.start and not node & (HAS_SEGMENTS | HAS_PAIRS):
        return write_entry(ctx, node >> ENTRY_SHIFT, output)
    return match_any_row(ctx, row, output)


cdef inline Status match_any_row(Context* ctx, const Row* row, Output* output) noexcept nogil:
    cdef Page* page = &ctx.pages[0]
    cdef Status status = read_row(ctx, row, page)
    if status == OK:
        status = find_real_page(ctx, &page)
    if status != OK:
        return status

    cdef Search search = Search(page, False, MAX_PAIR_LOOK_UPS)
    cdef Span app_key = page.url.text
    cdef size_t entry
    if not page.url.is_app_key:
        status = find_app_key(ctx, page, &app_key)
    if status == OK:
        entry = <size_t>look_up(&ctx.index.nodes, app_key) >> ENTRY_SHIFT
    else:
        entry = best_entry(ctx, &search)
    if status == DEFER or search.look_ups_left < 0:
        return DEFER
    return write_entry(ctx, entry, output)


cdef inline Status write_entry(Context* ctx, size_t entry, Output* output) noexcept nogil:
    output.values[0] = null()
    if entry:
        if not has_room(output, ctx.index.texts[entry - 1].size):
            return FULL
        output.values[0] = finish(output, put(output.next, ctx.index.texts[entry - 1]))
    return OK
