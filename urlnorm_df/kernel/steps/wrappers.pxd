# Take the real page out of a wrapper: the twin of definition/wrappers.py.
#
# Text past MAX_URL_BYTES is deferred before it is read, which bounds every other buffer.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.base.chars cimport BROWSER_QUERY, VISIBLE, holds_only
from urlnorm_df.kernel.base.escapes cimport put_base64_decoded, put_decoded, put_high_escaped
from urlnorm_df.kernel.base.table cimport look_up
from urlnorm_df.kernel.base.text cimport (
    Span, after, before, between, ends_with, find, find_text, is_utf8, put,
)
from urlnorm_df.kernel.steps.browser cimport read_as_browser
from urlnorm_df.kernel.steps.go_url cimport read_go_target
from urlnorm_df.kernel.steps.model cimport BASE64, DASHES, REST, WRAPPERS, Take, Values, Wrapper
from urlnorm_df.kernel.steps.paths cimport (
    Matches, begin_on_page, filled_size, may_match, next_match, put_filled,
)
from urlnorm_df.kernel.steps.query cimport first_value, put_query_without
from urlnorm_df.kernel.steps.shapes cimport fits_any, is_digest
from urlnorm_df.kernel.steps.workspace cimport (
    DEFER, MAX_URL_BYTES, NO_MATCH, OK, Page, Status, Workspace,
)
from urlnorm_df.kernel.steps.writing cimport put_fragment


cdef inline Status unwrap(
    Workspace* work, const Page* page, Page* target, const Take** taken
) noexcept nogil:
    """Read the target's URL from the first candidate that is one."""
    cdef Matches matches
    cdef const Wrapper* wrapper
    cdef const Take* take
    cdef Py_ssize_t i
    cdef Status status
    if not may_match(page, WRAPPERS):
        return NO_MATCH
    begin_on_page(&matches, work, WRAPPERS, page)
    while wrapper := <const Wrapper*>next_match(work, &matches):
        matches.captures[REST].size += page.whole_path.size - page.path.size
        for i in range(wrapper.take_count):
            take = &wrapper.takes[i]
            status = NO_MATCH
            if take.template.pieces and page.slash_added:
                status = try_take(work, page, wrapper, take, matches.captures, False, target)
            if status == NO_MATCH:
                status = try_take(work, page, wrapper, take, matches.captures, True, target)
            if status != NO_MATCH:
                taken[0] = take
                return status
    return NO_MATCH


cdef inline Status take_text(
    Workspace* work, const Page* page, const Take* take, const Span* captures, uint8_t** out
) noexcept nogil:
    """Write what a wrapper or an app store takes from the page, after any app prefix."""
    cdef uint8_t* scratch = work.scratch.take_text
    cdef uint8_t* start
    cdef const Values* wanted
    cdef Span value
    cdef Py_ssize_t i
    for i in range(take.when_count):
        if not first_value(work, page.query, take.when[i].name, &value):
            return NO_MATCH
        value, wanted = between(scratch, put_decoded(scratch, value, True)), &take.when[i].values
        if not (look_up(&wanted.words, value) or fits_any(work, wanted.shapes, value)):
            return NO_MATCH
    if not take.template.pieces:
        if not first_value(work, page.query, take.param, &value):
            return NO_MATCH
        start = put(out[0], take.app_prefix)
        out[0] = put_decoded(start, value, True)
        if work.rules.has_masks and is_digest(between(start, out[0])):
            return NO_MATCH
    elif filled_size(take.template, captures) > MAX_URL_BYTES:
        return DEFER
    elif take.app_prefix.size:
        value = between(scratch, put_filled(scratch, take.template, captures))
        out[0] = put_decoded(put(out[0], take.app_prefix), value, False)
    else:
        out[0] = put_filled(out[0], take.template, captures)
    return OK


cdef inline Status read_target(
    Workspace* work, uint8_t* end, const Take* take, Page* target
) noexcept nogil:
    cdef Span text = between(target.room.text, end)
    cdef Status status
    if text.size > MAX_URL_BYTES:
        return DEFER
    cdef bint is_visible = holds_only(text, VISIBLE)
    if not is_visible and not is_utf8(text):
        text = between(work.scratch.read_target, put(work.scratch.read_target, text))
        text = between(target.room.text, put_high_escaped(target.room.text, text))
        if work.rules.go or text.size > MAX_URL_BYTES:
            return DEFER
    if work.rules.go:
        status = read_go_target(work, text, is_visible, take, target)
    else:
        status = read_as_browser(work, text, is_visible, target)
    return status if status == OK or status == DEFER else NO_MATCH


cdef inline Status try_take(
    Workspace* work, const Page* page, const Wrapper* wrapper, const Take* take,
    const Span* captures, bint with_slash, Page* target,
) noexcept nogil:
    cdef uint8_t* end = target.room.text
    cdef Status status = take_text(work, page, take, captures, &end)
    if status != OK:
        return status
    if take.template.pieces and not take.app_prefix.size:
        if not with_slash and ends_with(between(target.room.text, end), c'/'):
            end -= 1
        if not take.decode:
            end = put_query_without(work, end, page.query, &wrapper.drop, NULL)
            end = put_fragment(end, page.url.fragment)
    if end - target.room.text > MAX_URL_BYTES:
        return DEFER
    end = put_worked(work, target.room.text, between(target.room.text, end), take)
    if not end:
        return NO_MATCH
    if page.url.fragment.size and work.rules.mend_urls and is_unescaped(work, page, take):
        if find(between(target.room.text, end), c'#') == end - target.room.text:
            end = put_fragment(end, page.url.fragment)
    return read_target(work, end, take, target)


cdef inline bint is_unescaped(Workspace* work, const Page* page, const Take* take) noexcept nogil:
    """Whether a parameter holds its URL as written, so that a `#` in that ended the query."""
    cdef Span value
    if take.template.pieces or take.app_prefix.size or take.decode:
        return False
    first_value(work, page.query, take.param, &value)
    value.size = find(value, c'/')
    return find(value, c'%') == value.size and holds_only(value, BROWSER_QUERY)


cdef inline uint8_t* put_worked(
    Workspace* work, uint8_t* out, Span text, const Take* take
) noexcept nogil:
    """The text after the take's steps; NULL if one fails. `out` may be where the text is."""
    cdef Py_ssize_t i, found, end = -1
    if take.after.size:
        found = find_text(text, take.after)
        if found < 0:
            return NULL
        text = after(text, found + take.after.size)
    for i in range(take.until_count):
        found = find_text(text, take.until[i])
        end = found if found >= 0 and not 0 <= end < found else end
    if take.until_count and end < 0:
        return NULL
    cdef uint8_t* copy = work.scratch.put_worked
    text = between(copy, put(copy, before(text, end) if end >= 0 else text))
    for i in range(text.size if take.decode == DASHES else 0):
        if copy[i] in b"-_":
            copy[i] = c'%' if copy[i] == c'-' else c'/'

    out = put(out, take.prepend)
    cdef uint8_t* decoded = put_decoded(out, text, False) if take.decode else put(out, text)
    return put_base64_decoded(out, between(out, decoded)) if take.decode == BASE64 else decoded
