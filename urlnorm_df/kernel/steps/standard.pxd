# A row's way under the browser's parser, and its keys: the twin of definition/standard.py.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.base.text cimport Span, between, equal, put
from urlnorm_df.kernel.steps.app_stores cimport find_app_key
from urlnorm_df.kernel.steps.clean_links cimport note_link
from urlnorm_df.kernel.steps.model cimport APP_STORES, IN_QUERY, HostRules, Site, Take
from urlnorm_df.kernel.steps.page cimport find_kinds
from urlnorm_df.kernel.steps.pairs cimport put_kept_pairs
from urlnorm_df.kernel.steps.path_edits cimport edited_path
from urlnorm_df.kernel.steps.paths cimport may_match
from urlnorm_df.kernel.steps.query cimport mend
from urlnorm_df.kernel.steps.rewrites cimport rewrite
from urlnorm_df.kernel.steps.sites cimport find_site, put_site_path
from urlnorm_df.kernel.steps.trackers cimport may_split, split_at_semicolons
from urlnorm_df.kernel.steps.way cimport (
    enter_target, may_change, may_lead_on, put_key_origin, settle_on_page, turn_page,
)
from urlnorm_df.kernel.steps.workspace cimport (
    DEFER, NO_MATCH, OK, TOO_DEEP, Page, Row, Status, Workspace, other_page,
)
from urlnorm_df.kernel.steps.wrappers cimport unwrap
from urlnorm_df.kernel.steps.writing cimport put_fragment


cdef enum:
    MAX_UNWRAPPINGS = 8


cdef inline Status follow_rules(Row* row) noexcept nogil:
    cdef Status status = find_real_page(row) if may_lead_on(row.work, row.page) else OK
    if status != OK:
        return status
    if row.page.is_app_key:
        row.app_key = row.page.url.text
        return OK
    if may_match(row.page, APP_STORES) and find_app_key(row.work, row.page, &row.app_key) != OK:
        return DEFER
    return settle_on_page(row)


cdef inline Status find_real_page(Row* row) noexcept nogil:
    """Unwrap, edit and rewrite the page."""
    cdef Workspace* work = row.work
    cdef int unwrappings = 0
    cdef const Take* take
    cdef Status status
    while True:
        status = unwrap(work, row.page, other_page(work, row.page), &take)
        if status == NO_MATCH and edit_page(work, row.page):
            status = unwrap(work, row.page, other_page(work, row.page), &take)
        if status != OK:
            break
        if unwrappings == MAX_UNWRAPPINGS:
            return TOO_DEEP
        enter_target(row, take, unwrappings == 0)
        unwrappings += 1
        if row.page.is_app_key:
            return OK
    if status == NO_MATCH and (status := rewrite(work, row.page, other_page(work, row.page))) == OK:
        note_link(row)
        turn_page(row)
        edit_page(work, row.page)
        note_first_path(row.page, other_page(work, row.page))
    return DEFER if status == DEFER else OK


cdef inline bint edit_page(Workspace* work, Page* page) noexcept nogil:
    """Edit the path and mend the query, and tell whether they changed anything."""
    if not may_change(work, page):
        return False
    cdef Span unedited = between(page.room.unedited_path, put(page.room.unedited_path, page.path))
    cdef Span path = edited_path(work, page)
    if work.rules.mend_queries:
        page.query = mend(page.query, page.room.query)
    if path.size < page.path.size:
        page.path = page.whole_path = path
        page.unedited_path = unedited
        find_kinds(page)
    while work.rules.mend_urls and may_split(page.query):
        work.page_number += 1
        if not split_at_semicolons(work, page, &page.query, page.room.query, IN_QUERY):
            break
    return path.size < unedited.size or page.query.start != page.url.query.start


cdef inline void note_first_path(Page* page, const Page* first) noexcept nogil:
    """For site lists: the entry `a.jp/shorts` holds for what a rewrite moves out of that folder."""
    if equal(page.host, first.host):
        page.unedited_path = first.unedited_path if first.unedited_path.size else first.path


cdef inline uint8_t* put_page_key(Row* row, uint8_t* out, Span host) noexcept nogil:
    cdef const Page* page = row.page
    if row.app_key.size:
        return put(out, row.app_key)
    out = put(put_key_origin(out, page, host), page.key_path)
    if page.url.query.size:
        out = put_kept_pairs(row, out, NULL)
    return put_fragment(out, page.key_fragment)


cdef inline uint8_t* put_site_key(
    Row* row, uint8_t* out, Span host, const HostRules* host_rules
) noexcept nogil:
    cdef const Page* page = row.page
    if row.app_key.size:
        return put(out, row.app_key)
    out = put_key_origin(out, page, host)
    cdef const Site* site = find_site(row.work, page, host, host_rules, page.key_path)
    if not site:
        return out
    return put_kept_pairs(row, put_site_path(out, page.key_path, site, False), &site.param)
