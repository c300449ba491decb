# The walk over trackers and masks. Each is asked first what it says of a name, and only then
# whether it applies to the page, which costs more and is remembered.

from libc.stdint cimport uint8_t, uint64_t

from urlnorm_df.kernel.base.chars cimport BROWSER_QUERY
from urlnorm_df.kernel.base.escapes cimport put_canonical_path, put_encoded
from urlnorm_df.kernel.base.text cimport (
    Span, after, before, between, equal, find, find_text, has_at, put, put_byte, put_lower,
    put_word,
)
from urlnorm_df.kernel.steps.browser cimport resolve_dots
from urlnorm_df.kernel.steps.model cimport CAPTURE_COUNT, Rule, RuleList
from urlnorm_df.kernel.steps.paths cimport match
from urlnorm_df.kernel.steps.query cimport first_value
from urlnorm_df.kernel.steps.workspace cimport Page, Workspace


cdef struct Walk:
    const RuleList* current
    const RuleList* everywhere


cdef inline Walk walk_over(Workspace* work, const Page* page, int kind) noexcept nogil:
    return Walk(page.desktop_rules.lists[kind], work.rules.everywhere.lists[kind])


cdef inline const Rule* next_rule(Walk* walk, uint64_t clues) noexcept nogil:
    cdef const RuleList* link = walk.current
    while link or walk.everywhere:
        while link:
            if link.clues & clues:
                walk.current = link.next
                return link.rule
            link = link.next
        link, walk.everywhere = walk.everywhere, NULL
    return NULL


cdef inline bint applies(Workspace* work, const Page* page, const Rule* rule) noexcept nogil:
    cdef uint64_t* known = &work.applying[rule.number]
    if known[0] >> 1 != work.page_number:
        known[0] = work.page_number << 1 | meets_conditions(work, page, rule)
    return known[0] & 1


cdef inline bint meets_conditions(
    Workspace* work, const Page* page, const Rule* rule
) noexcept nogil:
    cdef Span captures[CAPTURE_COUNT]
    cdef Py_ssize_t i
    for i in range(rule.needs_count):
        if not has(work, page, rule.needs[i]):
            return False
    if not match(work, &rule.where, page.path, captures):
        return False
    return not (rule.exception_count and is_excepted(work, page, rule))


cdef inline bint is_excepted(Workspace* work, const Page* page, const Rule* rule) noexcept nogil:
    """By its address with the path that rules see, or with the path as it came."""
    cdef uint8_t* path = put(put_word(work.address, b"//"), page.desktop_host)
    if holds_exception(page, rule, work.address, put(path, page.path)):
        return True
    if not page.url.path.size:
        return False
    cdef uint8_t* end = put_canonical_path(path, page.url.path, work.rules.go)
    end = end if work.rules.go else resolve_dots(path, end)
    return holds_exception(page, rule, work.address, end)


cdef inline bint holds_exception(
    const Page* page, const Rule* rule, uint8_t* start, uint8_t* end
) noexcept nogil:
    cdef Span rest, pattern, piece
    cdef Py_ssize_t i, found
    end = put_encoded(put_byte(end, c'?'), page.query, BROWSER_QUERY)
    put_lower(start, between(start, end))
    for i in range(rule.exception_count):
        rest, pattern, found = between(start, end), rule.exceptions[i], 0
        while pattern.size > 0 and found >= 0:
            piece = before(pattern, find(pattern, c'*'))
            found = find_text(rest, piece)
            rest, pattern = after(rest, found + piece.size), after(pattern, piece.size + 1)
        if found >= 0:
            return True
    return False


cdef inline bint has(Workspace* work, const Page* page, Span needed) noexcept nogil:
    cdef Span value, name = after(needed, 1), fragment = page.url.fragment
    if needed.start[0] != c'#':
        return first_value(work, page.query, needed, &value) and value.size
    if work.rules.go or not has_at(fragment, name.size, c'='):
        return False
    return equal(before(fragment, name.size), name)
