# Write a new URL for a page, and read that afresh: the twin of definition/rewrites.py.

from libc.stdint cimport uint8_t
from libc.string cimport memmove

from urlnorm_df.kernel.base.chars cimport HOST_NAME, PATH, holds_only
from urlnorm_df.kernel.base.escapes cimport (
    decode_next, put_canonical_path, put_form_byte, put_or_escape,
)
from urlnorm_df.kernel.base.text cimport (
    Span, after, before, between, equal, find, put, put_byte, put_lower, span,
)
from urlnorm_df.kernel.steps.fragments cimport without_trackers
from urlnorm_df.kernel.steps.hosts cimport stands_as_written
from urlnorm_df.kernel.steps.model cimport LITERAL, REST, REWRITES, ParamTest, Pattern, Rewrite
from urlnorm_df.kernel.steps.paths cimport (
    Matches, after_segments, begin_on_page, filled_size, match_whole, may_match, next_match,
    put_filled, put_piece,
)
from urlnorm_df.kernel.steps.query cimport (
    Param, Query, first_value, next_param, open_query, put_query_without, slice_of, value_of,
)
from urlnorm_df.kernel.steps.reading cimport read_url
from urlnorm_df.kernel.steps.workspace cimport (
    DEFER, MAX_URL_BYTES, NO_MATCH, OK, Page, Status, Url, Workspace,
)
from urlnorm_df.kernel.steps.writing cimport (
    put_fragment, put_origin, put_url, put_written_path, put_written_query,
)


# A rule that matches, and what it has taken from the URL.
cdef struct Match:
    const Rewrite* rule
    Span* captures
    Span fragment
    Span query  # With that of the route, if the rule reads the fragment.
    uint8_t* room  # For the next.
    Span bare_name  # That of the parameter which `*` has matched.


cdef inline Status rewrite(
    Workspace* work, const Page* page, Page* target, const Rewrite** taken
) noexcept nogil:
    """NO_MATCH also if the first rewrite that matches changes nothing."""
    cdef Matches matches
    cdef const Rewrite* rule
    cdef Match found
    if not may_match(page, REWRITES):
        return NO_MATCH
    begin_on_page(&matches, work, REWRITES, page)
    found.captures, found.room = &matches.captures[0], work.scratch.rewrite_name
    while rule := <const Rewrite*>next_match(work, &matches):
        found.rule, found.query, found.bare_name = rule, page.query, span(NULL, -1)
        if reads_beyond_path(rule):
            if work.rules.go or find(page.url.fragment, c'\\') < page.url.fragment.size:
                return DEFER
            if rule.fragment.pieces:
                found.fragment = fragment_seen(work, page)
                found.query = with_query_of_route(&found, work.scratch.rewrite_query)
            if not match_beyond_path(work, &found, work.scratch.rewrite_captures):
                continue
        taken[0] = rule
        return read_rewritten(work, page, &found, target)
    return NO_MATCH


cdef inline bint reads_beyond_path(const Rewrite* rule) noexcept nogil:
    return rule.param_count or rule.fragment.pieces


cdef inline Span fragment_seen(Workspace* work, const Page* page) noexcept nogil:
    if work.rules.rounds == 1 or not page.url.fragment.size:
        return page.url.fragment
    work.page_number += 1
    return without_trackers(work, page)


cdef inline Span with_query_of_route(const Match* found, uint8_t* out) noexcept nogil:
    cdef Span fragment = found.fragment
    fragment = after(fragment, min(find(fragment, c'?') + 1, fragment.size))
    return between(out, put(put_byte(put(out, found.query), c'&'), fragment))


cdef inline bint match_beyond_path(Workspace* work, Match* found, uint8_t* out) noexcept nogil:
    """`out` takes the text that is captured."""
    cdef const Rewrite* rule = found.rule
    cdef Span text
    cdef const ParamTest* test
    cdef Py_ssize_t i
    if rule.fragment.pieces:
        text = before(found.fragment, find(found.fragment, c'?'))
        text = between(out, put_canonical_path(out, text, False))
        out += text.size
        if not match_whole(work, &rule.fragment, text, found.captures):
            return False
    for i in range(rule.param_count):
        test = &rule.params[i]
        if not test.name.start:
            if not match_bare_name(work, &test.pattern, found, &out):
                return False
        elif not first_value(work, found.query, test.name, &text):
            return False
        elif not match_value(work, &test.pattern, text, found.captures, &out):
            return False
    return True


cdef inline bint match_value(
    Workspace* work, const Pattern* pattern, Span written, Span* captures, uint8_t** out
) noexcept nogil:
    cdef uint8_t* end = out[0]
    cdef Py_ssize_t i = 0
    while i < written.size:
        end = put_or_escape(end, decode_next(written, &i, True), PATH)
    if not match_whole(work, pattern, between(out[0], end), captures):
        return False
    out[0] = end
    return True


cdef inline bint match_bare_name(
    Workspace* work, const Pattern* pattern, Match* found, uint8_t** out
) noexcept nogil:
    cdef Query query = open_query(work, found.query)
    cdef Param param
    cdef Span written
    while next_param(&query, &param, found.room):
        written = slice_of(&query, param.name_start, param.name_end)
        if not value_of(&query, &param).size:
            if match_value(work, pattern, written, found.captures, out):
                found.bare_name = param.name
                return True
    return False


cdef inline Status read_rewritten(
    Workspace* work, const Page* page, const Match* found, Page* target
) noexcept nogil:
    cdef const Rewrite* rule = found.rule
    cdef const Span* captures = found.captures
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
        end = put_query_without(work, end, found.query, &rule.param_names, &found.bare_name)
    else:
        end = put_new_query(work, end, &page.url, rule.to_query, captures)
    if rule.to_fragment.pieces:
        end = put_filled(put_byte(end, c'#'), rule.to_fragment, captures)
    elif not rule.fragment.pieces:
        end = put_fragment(end, page.url.fragment)
    cdef Span text = between(target.room.text, end)
    if not work.rules.go and is_written_as(work, &page.url, text):
        return NO_MATCH
    return OK if text.size <= MAX_URL_BYTES and read_url(work, text, target) == OK else DEFER


cdef inline bint is_written_as(Workspace* work, const Url* url, Span text) noexcept nogil:
    cdef uint8_t* out = work.scratch.is_written_as
    return equal(text, between(out, put_url(out, url, url.fragment, False)))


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
    Workspace* work, uint8_t* out, const Url* url, Pattern template, const Span* captures
) noexcept nogil:
    cdef uint8_t* end = put_byte(out, c'?')
    cdef Py_ssize_t i, k
    cdef Span capture
    cdef uint8_t* filtered = work.scratch.put_new_query
    if not template.pieces:
        end = put_written_query(end, url.query, work.rules.go)
    for i in range(template.count):
        if template.pieces[i].slot == LITERAL:
            end = put(end, template.pieces[i].literal)
            continue
        k, capture = 0, between(filtered, put_piece(filtered, &template.pieces[i], captures))
        while k < capture.size:
            end = put_form_byte(end, decode_next(capture, &k, False))
    return end if end > out + 1 else out
