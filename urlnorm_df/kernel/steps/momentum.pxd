# A row's way under Go's parser, and its keys: the twin of definition/momentum.py.
#
# It defers a row that a path edit, `mend_queries`, `"ids"` or a mask in the path may change.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.base.text cimport (
    Span, between, ends_with, equal, put, put_byte, put_word, span,
)
from urlnorm_df.kernel.steps.app_stores cimport find_app_key
from urlnorm_df.kernel.steps.clean_links cimport note_link
from urlnorm_df.kernel.steps.model cimport (
    APP_STORES, KEEP_IDS, SITES, HostRules, Rewrite, Site, Take,
)
from urlnorm_df.kernel.steps.pairs cimport put_kept_pairs
from urlnorm_df.kernel.steps.paths cimport Matches, begin, may_match, next_match
from urlnorm_df.kernel.steps.rewrites cimport rewrite
from urlnorm_df.kernel.steps.sites cimport find_site, put_site_path
from urlnorm_df.kernel.steps.way cimport (
    enter_target, may_change, may_lead_on, put_key_origin, settle_on_page, turn_page,
)
from urlnorm_df.kernel.steps.workspace cimport (
    DEFER, NO_MATCH, OK, Page, Row, Status, Workspace, other_page,
)
from urlnorm_df.kernel.steps.wrappers cimport unwrap
from urlnorm_df.kernel.steps.writing cimport put_fragment, put_written_path


cdef inline Status follow_go_rules(Row* row) noexcept nogil:
    cdef Workspace* work = row.work
    if may_lead_on(work, row.page) and unwrap_or_rewrite(row) == DEFER:
        return DEFER
    cdef Page* page = row.page
    if page.is_app_key:
        row.app_key = page.url.text
        return DEFER if row.via.size and has_rules_for_no_host(work) else OK
    if page.url.fragment.size and work.rules.fragments == KEEP_IDS:
        return DEFER
    if settle_on_page(row) != OK or not equal(page.key_path, page.path):
        return DEFER
    return find_app_key(work, page, &row.app_key) if may_match(page, APP_STORES) else OK


cdef inline Status unwrap_or_rewrite(Row* row) noexcept nogil:
    """Never both, and only once."""
    cdef Workspace* work = row.work
    cdef const Take* take
    cdef const Rewrite* rule
    cdef Status status = unwrap(work, row.page, other_page(work, row.page), &take)
    if status == OK:
        enter_target(row, take, True)
    elif status == DEFER or may_change(work, row.page):
        return DEFER
    elif (status := rewrite(work, row.page, other_page(work, row.page), &rule)) == OK:
        note_link(row)
        turn_page(row)
    if status == DEFER or status == NO_MATCH or row.page.is_app_key:
        return status
    return DEFER if may_change(work, row.page) else OK


cdef inline bint has_rules_for_no_host(Workspace* work) noexcept nogil:
    """To Go, a wrapped app is a URL with an empty host and the path `/`, which rules still see."""
    cdef Matches matches
    cdef uint8_t* root = work.scratch.has_rules_for_no_host
    cdef const HostRules* nothing = &work.rules.nothing
    begin(&matches, work, SITES, nothing, nothing, between(root, put_byte(root, c'/')))
    return work.rules.everywhere.lists[APP_STORES] or next_match(work, &matches)


cdef inline Span with_final_slash(Span path) noexcept nogil:
    """`clean_path` has left one behind the path."""
    return span(path.start, path.size + (not ends_with(path, c'/')))


cdef inline uint8_t* put_go_query(Row* row, uint8_t* out, const Span* only) noexcept nogil:
    return put_byte(out, c'?') if row.page.url.bare_query else put_kept_pairs(row, out, only)


cdef inline uint8_t* put_go_page_key(Row* row, uint8_t* out, Span host) noexcept nogil:
    cdef const Page* page = row.page
    if row.app_key.size:
        return put(out, row.app_key)
    out = put_key_origin(out, page, host)
    if ends_with(page.path, c'/') and not (page.url.path_is_plain or page.path_was_cleaned):
        out = put_written_path(out, &page.url, True)
    else:
        out = put(out, with_final_slash(page.path))
    return put_fragment(put_go_query(row, out, NULL), page.key_fragment)


cdef inline uint8_t* put_go_site_key(
    Row* row, uint8_t* out, Span host, const HostRules* host_rules
) noexcept nogil:
    cdef const Page* page = row.page
    if row.via.size and page.is_app_key:
        return put_word(out, b"mobileapp://")
    if row.app_key.size:
        return put(out, row.app_key)
    out = put_key_origin(out, page, host)
    cdef Span path = with_final_slash(page.path)
    cdef const Site* site = find_site(row.work, page, host, host_rules, path)
    if not site:
        return out
    return put_go_query(row, put_site_path(out, path, site, True), &site.param)
