# `clean_url`: the twin of definition/clean_links.py.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.base.text cimport Span, after, before, between, find, put, put_byte
from urlnorm_df.kernel.steps.browser cimport trim
from urlnorm_df.kernel.steps.fragments cimport directive_start, is_route, put_without_trackers
from urlnorm_df.kernel.steps.logins cimport holds_login
from urlnorm_df.kernel.steps.model cimport IN_FRAGMENT, IN_LINK, KEEP_FRAGMENTS, KEEP_ROUTES
from urlnorm_df.kernel.steps.page cimport drop_path_params
from urlnorm_df.kernel.steps.query cimport (
    Param, Query, mend, next_param, open_query, slice_of, value_of,
)
from urlnorm_df.kernel.steps.trackers cimport is_tracker, may_split, split_at_semicolons
from urlnorm_df.kernel.steps.workspace cimport Page, Row, Url, Workspace
from urlnorm_df.kernel.steps.writing cimport (
    put_fragment, put_origin, put_url, put_written_path, put_written_query,
)


cdef inline void note_link(Row* row) noexcept nogil:
    """Note the page's URL as the link, unless there is one, before its room is used again."""
    if row.link.is_set:
        return
    row.link.is_set, row.link.is_fixed = True, False
    row.link.is_unsure = is_unsure(row.work, row.page)
    copy_url(&row.link.url, &row.page.url, row.work.link)


cdef inline void copy_url(Url* url, const Url* source, uint8_t* out) noexcept nogil:
    url[0] = source[0]
    out = move_part(out, &url.host)
    out = move_part(out, &url.port)
    out = move_part(out, &url.path)
    out = move_part(out, &url.query)
    move_part(out, &url.fragment)


cdef inline uint8_t* move_part(uint8_t* out, Span* part) noexcept nogil:
    part[0] = between(out, put(out, part[0]))
    return out + part.size


cdef inline bint is_unsure(Workspace* work, const Page* page) noexcept nogil:
    """Whether Go has read the URL, and a browser might split it otherwise."""
    cdef const Url* url = &page.url
    return work.rules.go and (
        url.host.start == page.room.host
        or url.fragment.start == page.room.fragment
        or trim(work, url.text, work.scratch.is_unsure).size < url.text.size
    )


cdef inline uint8_t* put_clean_link(Row* row, uint8_t* out) noexcept nogil:
    """NULL if the row is to be deferred."""
    cdef Workspace* work = row.work
    cdef const Page* page = row.page
    if page.is_app_key and not row.link.is_set:
        return put(out, row.app_key)
    if row.link.is_unsure if row.link.is_set else is_unsure(work, page):
        return NULL
    cdef const Url* url = &row.link.url if row.link.is_set else &row.page.url
    work.spares_link = page.is_app_key or (row.link.is_set and row.link.is_fixed)
    if work.spares_link and work.rules.go:
        return NULL
    cdef uint8_t* end = NULL if work.spares_link else put_without_any_tracker(work, page, out, url)
    if work.spares_link:
        end = put_url(out, url, url.fragment, False)
    cdef Span link = between(out, end), to_query = before(link, find(link, c'?'))
    return NULL if holds_login(work, to_query, False) or holds_login(work, link, True) else end


cdef inline uint8_t* put_without_any_tracker(
    Workspace* work, const Page* page, uint8_t* out, const Url* url
) noexcept nogil:
    cdef uint8_t* path = put_origin(out, url.https, url.host, url.port)
    out = put_written_path(path, url, False)
    if work.rules.path_params.count and not url.path_is_plain:
        out = drop_path_params(work, path, out)
    out = put_clean_query(work, page, out, url.query) if url.query.size else out
    return put_clean_fragment(work, page, out, url.fragment) if url.fragment.size else out


cdef inline uint8_t* put_clean_query(
    Workspace* work, const Page* page, uint8_t* out, Span written
) noexcept nogil:
    cdef Span mended = written
    if work.rules.mend_queries:
        mended = mend(written, work.scratch.put_clean_query)
    if work.rules.mend_urls and may_split(mended):
        split_at_semicolons(work, page, &mended, work.scratch.put_clean_query, IN_LINK)
    cdef Query query = open_query(work, mended)
    cdef Param param
    cdef Span piece
    cdef uint8_t* end = out
    cdef bint has_tracker = False
    cdef Py_ssize_t kept_end = 0
    cdef uint8_t joint
    query.go = False
    while next_param(&query, &param, work.scratch.put_clean_query_names):
        if is_tracker(work, page, param.name, value_of(&query, &param), IN_LINK):
            has_tracker = True
        else:
            piece = slice_of(&query, param.start if end > out else param.name_start, param.end)
            joint = written.start[kept_end] if param.start == kept_end + 1 else c'&'
            end = put_written_query(put_byte(end, joint if end > out else c'?'), piece, False)
            kept_end = param.end
    if has_tracker or end == out:
        return end
    return put_written_query(put_byte(out, c'?'), written, False)


cdef inline uint8_t* put_clean_fragment(
    Workspace* work, const Page* page, uint8_t* out, Span fragment
) noexcept nogil:
    cdef int policy = work.rules.fragments
    if policy == KEEP_FRAGMENTS or (policy == KEEP_ROUTES and is_route(fragment)):
        return put_fragment(out, fragment)
    cdef Span seen = before(fragment, directive_start(fragment))
    cdef uint8_t* cleaned = work.scratch.put_clean_fragment
    cdef uint8_t* end = put_without_trackers(work, page, cleaned, seen, IN_LINK | IN_FRAGMENT)
    return put_fragment(out, between(cleaned, put(end, after(fragment, seen.size))))
