# The steps from one page to the next that standard.pxd and momentum.pxd both take.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.base.text cimport Span, before, between, find, put, span
from urlnorm_df.kernel.steps.clean_links cimport note_link
from urlnorm_df.kernel.steps.fragments cimport key_fragment
from urlnorm_df.kernel.steps.logins cimport holds_login
from urlnorm_df.kernel.steps.masks cimport has_sign, put_masked_fragment, put_masked_path
from urlnorm_df.kernel.steps.model cimport MASKS, PATH_EDITS, REWRITES, SITES, WRAPPERS, Take
from urlnorm_df.kernel.steps.page cimport make_page
from urlnorm_df.kernel.steps.paths cimport may_match
from urlnorm_df.kernel.steps.trackers cimport may_split
from urlnorm_df.kernel.steps.workspace cimport DEFER, OK, Page, Row, Status, Workspace, other_page
from urlnorm_df.kernel.steps.writing cimport put_origin


cdef inline bint may_lead_on(Workspace* work, const Page* page) noexcept nogil:
    """A quick test that spares nearly every row the wrappers, the edits and the rewrites."""
    return not page.is_app_key and (
        may_match(page, WRAPPERS) | may_match(page, REWRITES) or may_change(work, page)
    )


cdef inline bint may_change(Workspace* work, const Page* page) noexcept nogil:
    if may_match(page, PATH_EDITS):
        return True
    if not page.query.size:
        return False
    if work.rules.mend_urls and may_split(page.query):
        return True
    return work.rules.mend_queries and find(page.query, c'?') < page.query.size


cdef inline void turn_page(Row* row) noexcept nogil:
    row.page = other_page(row.work, row.page)
    make_page(row.work, row.page)


cdef inline void enter_target(Row* row, const Take* take, bint is_first) noexcept nogil:
    """Go from a wrapper to the page that `unwrap` took from it."""
    if is_first:
        row.via = between(row.work.via, put(row.work.via, row.page.host))
    if take.is_copy:
        note_link(row)
    if take.keep_link or not take.is_copy:
        row.link.is_fixed = True
    turn_page(row)


cdef inline Status settle_on_page(Row* row) noexcept nogil:
    """The row's page is the one that its keys are made of: set its key path and fragments."""
    cdef Workspace* work = row.work
    cdef Page* page = row.page
    row.pair_count = -1
    work.page_number += 1
    # Field by field: a copy in one piece would wait for the stores that have just set them.
    page.key_path = span(page.path.start, page.path.size)
    page.key_fragment.size = page.fragment.size = 0
    if page.url.fragment.size:
        page.key_fragment = page.fragment = key_fragment(work, page)
        if page.fragment.size and work.rules.has_masks:
            page.key_fragment = masked_fragment(work, page)
    if may_match(page, MASKS):
        return mask_path(work, page)
    if page.url.path_is_quiet or not (work.rules.seeks_secrets and has_sign(page.path)):
        return OK
    return mask_path(work, page)


cdef inline Span masked_fragment(Workspace* work, const Page* page) noexcept nogil:
    cdef uint8_t* out = work.masked_fragment
    return between(out, put_masked_fragment(work, page, out, page.fragment))


cdef inline Status mask_path(Workspace* work, Page* page) noexcept nogil:
    if work.rules.mend_urls and holds_login(work, page.path, True):
        return DEFER
    cdef uint8_t* out = work.masked_path
    page.key_path = between(out, put_masked_path(work, page, out, page.path))
    page.kinds |= 1 << SITES  # The path may start otherwise now.
    if not page.unedited_path.size:
        page.unedited_path = page.path
    return OK


cdef inline uint8_t* put_key_origin(uint8_t* out, const Page* page, Span host) noexcept nogil:
    return put_origin(out, False, host, before(page.url.port, page.url.port.size * page.has_port))
