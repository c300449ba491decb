# The way of every row, and the keys that it ends in: the twin of definition/standard.py. Where
# `rules.go` is set, it is the twin of definition/momentum.py.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.base.text cimport (
    Span, before, between, ends_with, equal, find, put, put_byte, put_word, span,
)
from urlnorm_df.kernel.steps.app_stores cimport find_app_key
from urlnorm_df.kernel.steps.clean_links cimport note_link
from urlnorm_df.kernel.steps.fragments cimport key_fragment
from urlnorm_df.kernel.steps.model cimport (
    APP_STORES, KEEP_IDS, REWRITES, SITES, WRAPPERS, HostRules, Site, Take,
)
from urlnorm_df.kernel.steps.page cimport find_kinds, make_page
from urlnorm_df.kernel.steps.path_edits cimport edited_path, may_edit
from urlnorm_df.kernel.steps.paths cimport Matches, begin, may_match, next_match
from urlnorm_df.kernel.steps.query cimport mend
from urlnorm_df.kernel.steps.reading cimport read_url
from urlnorm_df.kernel.steps.rewrites cimport rewrite
from urlnorm_df.kernel.steps.sites cimport find_site, put_site_path
from urlnorm_df.kernel.steps.trackers cimport put_kept_pairs
from urlnorm_df.kernel.steps.workspace cimport (
    DEFER, NO_MATCH, OK, TOO_DEEP, Page, Row, Status, Workspace, other_page,
)
from urlnorm_df.kernel.steps.wrappers cimport unwrap
from urlnorm_df.kernel.steps.writing cimport put_fragment, put_origin, put_written_path


cdef enum:
    MAX_UNWRAPPINGS = 8


cdef inline Status make_row(Row* row, Span text) noexcept nogil:
    """Read the text and apply the rules. After OK, any column's writer can take the row."""
    cdef Workspace* work = row.work
    cdef Page* page = &work.pages[0]
    cdef Status status = read_url(work, text, page)
    if status != OK:
        return status
    make_page(work, page)
    row.page, row.n1url, row.pair_count, work.tracker_count = page, NULL, -1, -1
    row.app_key.size = row.via.size = row.link.is_set = 0

    if not page.is_app_key and (
        may_match(page, WRAPPERS) | may_match(page, REWRITES) or may_change(work, page)
    ):
        status = find_real_page(row)
        if status != OK:
            return status
        page = row.page
    if page.is_app_key:
        row.app_key = page.url.text
        return DEFER if is_wrapped_go_app(row) and has_rules_for_no_host(work) else OK
    page.fragment = page.url.fragment
    if page.fragment.size:
        if work.rules.go and work.rules.fragments == KEEP_IDS:
            return DEFER
        page.fragment = key_fragment(work, page)
    return find_app_key(work, page, &row.app_key) if may_match(page, APP_STORES) else OK


cdef inline Status find_real_page(Row* row) noexcept nogil:
    """Unwrap, edit and rewrite the page."""
    cdef Workspace* work = row.work
    cdef int unwrappings = 0
    cdef const Take* take
    cdef Status status
    while True:
        status = unwrap(work, row.page, other_page(work, row.page), &take)
        if status == NO_MATCH and (status := edit_page(work, row.page)) == OK:
            status = unwrap(work, row.page, other_page(work, row.page), &take)
        if status != OK:
            break
        if unwrappings == 0:
            row.via = between(work.via, put(work.via, row.page.host))
        unwrappings += 1
        if unwrappings > MAX_UNWRAPPINGS:
            return TOO_DEEP
        if take.is_copy:
            note_link(row)
        if take.keep_link or not take.is_copy:
            row.link.is_fixed = True
        turn_page(work, row)
        if row.page.is_app_key:
            return OK
        # Go unwraps once, and does not rewrite what it has unwrapped.
        if work.rules.go:
            return DEFER if may_change(work, row.page) else OK
    if status == NO_MATCH and (status := rewrite(work, row.page, other_page(work, row.page))) == OK:
        note_link(row)
        turn_page(work, row)
        status = edit_page(work, row.page)
        note_first_path(row.page, other_page(work, row.page))
    return DEFER if status == DEFER else OK


cdef inline bint may_change(Workspace* work, const Page* page) noexcept nogil:
    if work.rules.edit_count and may_edit(&work.rules, page):
        return True
    return work.rules.mend_queries and find(page.query, c'?') < page.query.size


cdef inline Status edit_page(Workspace* work, Page* page) noexcept nogil:
    """Apply `path_edits` and `mend_queries`. NO_MATCH if they change nothing."""
    if not may_change(work, page):
        return NO_MATCH
    if work.rules.go:
        return DEFER
    cdef Span unedited = between(page.room.unedited_path, put(page.room.unedited_path, page.path))
    cdef Span path = edited_path(work, page)
    if work.rules.mend_queries:
        page.query = mend(page.query, page.room.query)
    if path.size < page.path.size:
        page.path = page.whole_path = path
        page.unedited_path = unedited
        find_kinds(page)
    elif page.query.start == page.url.query.start:
        return NO_MATCH
    return OK


cdef inline void note_first_path(Page* page, const Page* first) noexcept nogil:
    """For site lists: the entry `a.jp/shorts` holds for what a rewrite moves out of that folder."""
    if equal(page.host, first.host):
        page.unedited_path = first.unedited_path if first.unedited_path.size else first.path


cdef inline void turn_page(Workspace* work, Row* row) noexcept nogil:
    row.page = other_page(work, row.page)
    make_page(work, row.page)


cdef inline bint is_wrapped_go_app(const Row* row) noexcept nogil:
    """To Go, that is a URL with an empty host and the path `/`, which rules still see."""
    return row.work.rules.go and row.via.size and row.page.is_app_key


cdef inline bint has_rules_for_no_host(Workspace* work) noexcept nogil:
    cdef Matches matches
    cdef Span root = between(work.value, put_byte(work.value, c'/'))
    begin(&matches, work, SITES, &work.rules.nothing, &work.rules.nothing, root)
    return work.rules.everywhere.lists[APP_STORES] or next_match(work, &matches)


cdef inline uint8_t* put_key_origin(uint8_t* out, const Page* page, Span host) noexcept nogil:
    return put_origin(out, False, host, before(page.url.port, page.url.port.size * page.has_port))


cdef inline Span key_path(const Page* page, bint go) noexcept nogil:
    return span(page.path.start, page.path.size + (go and not ends_with(page.path, c'/')))


cdef inline uint8_t* put_page_key(Row* row, uint8_t* out, Span host) noexcept nogil:
    cdef const Page* page = row.page
    cdef bint go = row.work.rules.go
    if row.app_key.size:
        return put(out, row.app_key)
    out = put_key_origin(out, page, host)
    if go and not (page.url.path_is_plain or page.path_was_cleaned) and ends_with(page.path, c'/'):
        out = put_written_path(out, &page.url, go)
    else:
        out = put(out, key_path(page, go))
    if page.url.query.size or page.url.bare_query:
        out = put_kept_pairs(row, out, NULL)
    return put_fragment(out, page.fragment)


cdef inline uint8_t* put_site_key(
    Row* row, uint8_t* out, Span host, const HostRules* host_rules
) noexcept nogil:
    cdef const Page* page = row.page
    cdef bint go = row.work.rules.go
    if row.app_key.size:
        return put_word(out, b"mobileapp://") if is_wrapped_go_app(row) else put(out, row.app_key)
    out = put_key_origin(out, page, host)
    cdef Span path = key_path(page, go)
    cdef const Site* site = find_site(row.work, page, host, host_rules, path)
    if not site:
        return out
    return put_kept_pairs(row, put_site_path(out, path, site, go), &site.param)
