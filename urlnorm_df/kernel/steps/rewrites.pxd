# Write a new URL for a page, and read that afresh: the twin of definition/rewrites.py.

from libc.stdint cimport uint8_t
from libc.string cimport memmove

from urlnorm_df.kernel.base.chars cimport HOST_NAME, holds_only
from urlnorm_df.kernel.base.escapes cimport decode_next, lower_letters, put_form_byte
from urlnorm_df.kernel.base.text cimport Span, between, put, put_byte, put_lower
from urlnorm_df.kernel.steps.hosts cimport stands_as_written
from urlnorm_df.kernel.steps.model cimport LITERAL, LOWERED, REST, REWRITES, Pattern, Rewrite
from urlnorm_df.kernel.steps.paths cimport (
    Matches, after_segments, begin, filled_size, next_match, put_filled,
)
from urlnorm_df.kernel.steps.reading cimport read_url
from urlnorm_df.kernel.steps.workspace cimport (
    DEFER, MAX_URL_BYTES, NO_MATCH, OK, Page, Status, Url, Workspace,
)
from urlnorm_df.kernel.steps.writing cimport (
    put_fragment, put_origin, put_written_path, put_written_query,
)


cdef inline Status rewrite(Workspace* work, const Page* page, Page* target) noexcept nogil:
    cdef Matches matches
    begin(&matches, work, REWRITES, page.host_rules, page.desktop_rules, page.path)
    cdef const Rewrite* rule = <const Rewrite*>next_match(work, &matches)
    if not rule:
        return NO_MATCH
    cdef const Span* captures = matches.captures
    cdef Py_ssize_t filled = filled_size(rule.to_host, captures)
    filled += filled_size(rule.to_path, captures) + filled_size(rule.to_query, captures)
    if filled > MAX_URL_BYTES:
        return DEFER
    # Go remembers a bare `?` and the path as it came, which reading afresh would forget.
    if work.rules.go and (page.url.bare_query or not page.url.path_is_plain):
        return DEFER

    cdef Span host = page.url.host
    if rule.to_host.pieces:
        host = between(work.value, put_filled(work.value, rule.to_host, captures))
        put_lower(work.value, host)
        if not (holds_only(host, HOST_NAME) and stands_as_written(host)):
            return DEFER
    cdef uint8_t* end = put_origin(target.room.text, page.url.https, host, page.url.port)
    end = put_new_path(work, end, page, rule, captures)
    end = put_new_query(end, &page.url, rule.to_query, captures, work.rules.go)
    cdef Span text = between(target.room.text, put_fragment(end, page.url.fragment))
    return OK if text.size <= MAX_URL_BYTES and read_url(work, text, target) == OK else DEFER


cdef inline uint8_t* put_new_path(
    Workspace* work, uint8_t* out, const Page* page, const Rewrite* rule, const Span* captures
) noexcept nogil:
    cdef Pattern template = rule.to_path
    cdef Span path
    if template.pieces:
        out = put_filled(out, template, captures)
        if template.count and template.pieces[template.count - 1].slot == REST:
            if captures[REST].size and page.slash_added and page.path.size == page.whole_path.size:
                out -= 1
        return out
    path = between(out, put_written_path(out, &page.url, work.rules.go))
    if rule.drop_segments:
        path = after_segments(path, rule.drop_segments)
        if path.size == 0:
            return put_byte(out, c'/')
        memmove(out, path.start, path.size)
    return out + path.size


cdef inline uint8_t* put_new_query(
    uint8_t* out, const Url* url, Pattern template, const Span* captures, bint go
) noexcept nogil:
    cdef uint8_t* end = put_byte(out, c'?')
    cdef Py_ssize_t i, k
    cdef Span capture
    cdef uint8_t* start
    if not template.pieces:
        end = put_written_query(end, url.query, go)
    for i in range(template.count):
        if template.pieces[i].slot == LITERAL:
            end = put(end, template.pieces[i].literal)
            continue
        capture = captures[template.pieces[i].slot]
        k, start = 0, end
        while k < capture.size:
            end = put_form_byte(end, decode_next(capture, &k, False))
        if template.pieces[i].kind == LOWERED:
            lower_letters(start, end)
    return end if end > out + 1 else out
