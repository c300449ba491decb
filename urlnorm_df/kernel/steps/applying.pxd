# The walk over trackers and masks. Each is asked first what it says of a name, and only then
# whether it applies to the page, which costs more and is remembered.

from libc.stdint cimport uint64_t

from urlnorm_df.kernel.base.text cimport Span
from urlnorm_df.kernel.steps.model cimport CAPTURE_COUNT, Rule, RuleList
from urlnorm_df.kernel.steps.paths cimport match
from urlnorm_df.kernel.steps.query cimport first_value
from urlnorm_df.kernel.steps.workspace cimport Page, Workspace


cdef extern from "scan.h":
    enum: MARK_BYTES


cdef struct Walk:
    const RuleList* current
    const RuleList* everywhere


cdef inline Walk walk_over(Workspace* work, const Page* page, int kind) noexcept nogil:
    return Walk(page.desktop_rules.lists[kind], work.rules.everywhere.lists[kind])


cdef inline const Rule* next_rule(Walk* walk) noexcept nogil:
    if not walk.current:
        walk.current, walk.everywhere = walk.everywhere, NULL
        if not walk.current:
            return NULL
    cdef const Rule* rule = walk.current.rule
    walk.current = walk.current.next
    return rule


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
        if not has_value(work, page.query, rule.needs[i]):
            return False
    return match(work, &rule.where, page.path, captures)


cdef inline bint has_value(Workspace* work, Span query, Span name) noexcept nogil:
    """Another query may be open, so this one takes other room for its marks."""
    cdef Span value
    work.query_marks += 2 * MARK_BYTES
    cdef bint is_found = first_value(work, query, name, &value)
    work.query_marks -= 2 * MARK_BYTES
    return is_found and value.size
