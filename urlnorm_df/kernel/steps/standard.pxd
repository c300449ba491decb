# A row's way under the browser's parser, and its keys: the twin of definition/standard.py.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.base.text cimport Span, between, equal, put
from urlnorm_df.kernel.steps.app_stores cimport find_app_key
from urlnorm_df.kernel.steps.clean_links cimport copy_url, note_link
from urlnorm_df.kernel.steps.model cimport (
    APP_STORES, IN_QUERY, PATH_EDITS, HostRules, Rewrite, Site, Take,
)
from urlnorm_df.kernel.steps.page cimport find_kinds
from urlnorm_df.kernel.steps.pairs cimport kept_pairs, put_kept_pairs
from urlnorm_df.kernel.steps.path_edits cimport edit_path
from urlnorm_df.kernel.steps.paths cimport may_match
from urlnorm_df.kernel.steps.query cimport lower_names, mend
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


# The rule that leads from one URL to the next: a rewrite, or else a wrapper's candidate.
cdef struct Step:
    const Rewrite* rewrite
    const Take* take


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
    cdef int unwrappings = 0, rewritings = 0
    cdef Step step
    cdef Status status
    while (status := take_step(work, row.page, rewritings, &step)) == OK:
        if step.rewrite:
            enter_rewritten(row, step.rewrite)
            rewritings += 1
            continue
        if unwrappings == MAX_UNWRAPPINGS:
            return TOO_DEEP
        enter_target(row, step.take, unwrappings == 0)
        row.fetched.text.size = 0
        unwrappings += 1
        if row.page.is_app_key:
            return OK
    return DEFER if status == DEFER else OK


cdef inline Status take_step(
    Workspace* work, Page* page, int rewritings, Step* step
) noexcept nogil:
    """Read the URL that the page leads to into the other page. After NO_MATCH, it is edited."""
    cdef Page* target = other_page(work, page)
    step.rewrite = NULL
    if rewritings == work.rules.rounds:
        edit_page(work, page)
        return NO_MATCH
    cdef Status status = unwrap(work, page, target, &step.take)
    if status == NO_MATCH and edit_page(work, page):
        status = unwrap(work, page, target, &step.take)
    return rewrite(work, page, target, &step.rewrite) if status == NO_MATCH else status


cdef inline bint edit_page(Workspace* work, Page* page) noexcept nogil:
    """Edit the path and mend the query, once, and tell whether they may have changed."""
    if page.is_edited or not may_change(work, page):
        return False
    page.is_edited = True
    for _ in range(work.rules.rounds):
        page.ignores_case = False
        if not (may_match(page, PATH_EDITS) and edit_path(work, page)):
            break
        find_kinds(&work.rules, page, page.path)
    if page.query.size:
        edit_query(work, page)
    return True


cdef inline void edit_query(Workspace* work, Page* page) noexcept nogil:
    if work.rules.mend_queries:
        page.query = mend(page.query, page.room.query)
    while True:
        if page.ignores_case:
            page.query = lower_names(page.query, page.room.query)
        if not (work.rules.mend_urls and may_split(page.query)):
            return
        work.page_number += 1
        if not split_at_semicolons(work, page, &page.query, page.room.query, IN_QUERY):
            return


cdef inline void enter_rewritten(Row* row, const Rewrite* rule) noexcept nogil:
    cdef const Page* first = row.page
    note_link(row)
    if not rule.keep_curl:
        row.fetched.text.size = 0
    elif not row.fetched.text.size:
        copy_url(&row.fetched, &first.url, row.work.fetched)
    turn_page(row)
    # For site lists: the entry `a.jp/shorts` holds for what a rewrite moves out of that folder.
    cdef uint8_t* out = row.page.room.unedited_path
    if equal(row.page.host, first.host):
        row.page.unedited_path = between(
            out, put(out, first.unedited_path if first.unedited_path.size else first.path)
        )


cdef inline Span host_of_page_key(Row* row) noexcept nogil:
    cdef const Page* page = row.page
    if page.home_keeps_label and not row.app_key.size:
        if page.key_path.size == 1 and not (page.key_fragment.size or kept_pairs(row)):
            return page.host
    return page.desktop_host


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
