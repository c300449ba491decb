# The walk over trackers and masks. Each is asked first what it says of a name, and only then
# whether it applies to the page, which costs more and is remembered.

from libc.stdint cimport uint64_t

from urlnorm_df.kernel.base.text cimport Span, after, before, equal, has_at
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
    return match(work, &rule.where, page.path, captures)


cdef inline bint has(Workspace* work, const Page* page, Span needed) noexcept nogil:
    cdef Span value, name = after(needed, 1), fragment = page.url.fragment
    if needed.start[0] != c'#':
        return first_value(work, page.query, needed, &value) and value.size
    if work.rules.go or not has_at(fragment, name.size, c'='):
        return False
    return equal(before(fragment, name.size), name)
