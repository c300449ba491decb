# Write a new URL for a page, and read that afresh: the twin of definition/rewrites.py.

from libc.stdint cimport uint8_t
from libc.string cimport memmove

from urlnorm_df.kernel.base.chars cimport HOST_NAME, PATH, holds_only
from urlnorm_df.kernel.base.escapes cimport (
    decode_next, lower_letters, put_canonical_path, put_form_byte, put_or_escape,
)
from urlnorm_df.kernel.base.text cimport (
    Span, after, before, between, find, put, put_byte, put_lower,
)
from urlnorm_df.kernel.steps.hosts cimport stands_as_written
from urlnorm_df.kernel.steps.model cimport LITERAL, REST, REWRITES, Pattern, Rewrite
from urlnorm_df.kernel.steps.paths cimport (
    Matches, after_segments, begin, filled_size, match_whole, next_match, put_filled,
)
from urlnorm_df.kernel.steps.query cimport first_value, put_query_without
from urlnorm_df.kernel.steps.reading cimport read_url
from urlnorm_df.kernel.steps.workspace cimport (
    DEFER, MAX_URL_BYTES, NO_MATCH, OK, Page, Status, Url, Workspace,
)
from urlnorm_df.kernel.steps.writing cimport (
    put_fragment, put_origin, put_written_path, put_written_query,
)


cdef inline Status rewrite(Workspace* work, const Page* page, Page* target) noexcept nogil:
    cdef Matches matches
    cdef const Rewrite* rule
    cdef Span query
    begin(&matches, work, REWRITES, page.host_rules, page.desktop_rules, page.path)
    while rule := <const Rewrite*>next_match(work, &matches):
        query = page.query
        if reads_beyond_path(rule):
            if work.rules.go or find(page.url.fragment, c'\\') < page.url.fragment.size:
                return DEFER
            if rule.fragment.pieces:
                query = with_query_of_route(page, work.scratch.rewrite_query)
            if not match_beyond_path(
                work, page, rule, query, work.scratch.rewrite_captures, matches.captures
            ):
                continue
        return read_rewritten(work, page, rule, query, matches.captures, target)
    return NO_MATCH


cdef inline bint reads_beyond_path(const Rewrite* rule) noexcept nogil:
    return rule.param_count or rule.fragment.pieces


cdef inline Span with_query_of_route(const Page* page, uint8_t* out) noexcept nogil:
    cdef Span fragment = page.url.fragment
    fragment = after(fragment, min(find(fragment, c'?') + 1, fragment.size))
    return between(out, put(put_byte(put(out, page.query), c'&'), fragment))


cdef inline bint match_beyond_path(
    Workspace* work, const Page* page, const Rewrite* rule, Span query, uint8_t* out, Span* captures
) noexcept nogil:
    """`out` takes the text that is captured."""
    cdef Span text = before(page.url.fragment, find(page.url.fragment, c'?'))
    cdef uint8_t* start = out
    cdef Py_ssize_t i, k
    if rule.fragment.pieces:
        out = put_canonical_path(out, text, False)
        if not match_whole(work, &rule.fragment, between(start, out), captures):
            return False
    for i in range(rule.param_count):
        if not first_value(work, query, rule.params[i].name, &text):
            return False
        k, start = 0, out
        while k < text.size:
            out = put_or_escape(out, decode_next(text, &k, True), PATH)
        if not match_whole(work, &rule.params[i].pattern, between(start, out), captures):
            return False
    return True


cdef inline Status read_rewritten(
    Workspace* work, const Page* page, const Rewrite* rule, Span query, const Span* captures,
    Page* target,
) noexcept nogil:
    cdef Py_ssize_t filled = filled_size(rule.to_host, captures)
    filled += filled_size(rule.to_path, captures) + filled_size(rule.to_query, captures)
    if filled + filled_size(rule.to_fragment, captures) > MAX_URL_BYTES:
        return DEFER
    # Go remembers a bare `?` and the path as it came, which reading afresh would forget.
    if work.rules.go and (
        page.url.bare_query or not page.url.path_is_plain or rule.to_fragment.pieces
    ):
        return DEFER

    cdef Span host = page.url.host
    cdef uint8_t* end = work.scratch.read_rewritten
    if rule.to_host.pieces:
        host = between(end, put_filled(end, rule.to_host, captures))
        put_lower(end, host)
        if not (holds_only(host, HOST_NAME) and stands_as_written(host)):
            return DEFER
    end = put_origin(target.room.text, page.url.https, host, page.url.port)
    end = put_new_path(work, end, page, rule, captures)
    if reads_beyond_path(rule) and not rule.to_query.pieces:
        end = put_query_without(work, end, query, &rule.param_names)
    else:
        end = put_new_query(end, &page.url, rule.to_query, captures, work.rules.go)
    if rule.to_fragment.pieces:
        end = put_filled(put_byte(end, c'#'), rule.to_fragment, captures)
    elif not rule.fragment.pieces:
        end = put_fragment(end, page.url.fragment)
    cdef Span text = between(target.room.text, end)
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
        if template.pieces[i].is_lowered:
            lower_letters(start, end)
    return end if end > out + 1 else out
