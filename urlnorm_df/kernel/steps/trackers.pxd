# Which parameters are trackers: the twin of `Judge` in definition/trackers.py.

from libc.stdint cimport uint8_t, uint64_t

from urlnorm_df.kernel.base.chars cimport UNRESERVED, run
from urlnorm_df.kernel.base.escapes cimport put_decoded
from urlnorm_df.kernel.base.table cimport holds_prefix_of, look_up, may_hold, mix
from urlnorm_df.kernel.base.text cimport (
    Span, after, before, between, find, has_at, put, put_lower, starts_with,
)
from urlnorm_df.kernel.steps.applying cimport Walk, applies, next_rule, walk_over
from urlnorm_df.kernel.steps.model cimport (
    DROPPED, IN_FRAGMENT, IN_LINK, KEPT, LINK_KEEPS, LINK_STAYS_WHOLE, TRACKERS, Rule, Trackers,
    Values,
)
from urlnorm_df.kernel.steps.paths cimport may_match
from urlnorm_df.kernel.steps.query cimport sort_prefix
from urlnorm_df.kernel.steps.shapes cimport fits, fits_any, is_digest
from urlnorm_df.kernel.steps.workspace cimport Page, Workspace


cdef enum:
    BARE_NAME = 1  # Among the bits of names, the one for any name that has no value.


cdef inline uint64_t start_of_name(Span name) noexcept nogil:
    """Its first four bytes, in any case: see clues.py."""
    return sort_prefix(name.start, name.size) >> 32 | 0x20202020


cdef inline uint64_t bit_of_name(Span name) noexcept nogil:
    return 1ULL << max(mix(start_of_name(name)) >> 58, 1ULL)


cdef inline bint is_tracker(
    Workspace* work, const Page* page, Span name, Span raw_value, int place
) noexcept nogil:
    cdef bint has_clue = may_hold(&work.rules.tracker_starts, start_of_name(name))
    has_clue |= work.rules.drops_bare_names & (raw_value.size == 0)
    has_clue |= place & IN_FRAGMENT
    if not has_clue | may_match(page, TRACKERS):
        return False
    return is_dropped(work, page, name, raw_value, place, has_clue)


cdef inline bint is_dropped(
    Workspace* work, const Page* page, Span name, Span raw_value, int place, bint has_clue
) noexcept nogil:
    cdef Walk walk = walk_over(work, page, TRACKERS)
    if not (has_clue or work.rules.has_unknown_trackers):
        walk.everywhere = NULL
    cdef uint64_t bit = bit_of_name(name) | BARE_NAME * (raw_value.size == 0)
    cdef const Rule* rule
    cdef const Trackers* trackers
    cdef size_t verdict
    while rule := next_rule(&walk, bit):
        rule = rule.with_names_lowered if page.ignores_case else rule
        trackers = <const Trackers*>rule.action
        verdict = verdict_on(work, page, trackers, name, raw_value, place)
        if verdict and applies(work, page, rule):
            if verdict == KEPT:
                return False
            work.spares_link |= trackers.clean_url == LINK_STAYS_WHOLE
            return not (place & IN_LINK and trackers.clean_url == LINK_KEEPS)
    return False


cdef inline size_t verdict_on(
    Workspace* work, const Page* page, const Trackers* rule, Span name, Span raw_value, int place
) noexcept nogil:
    """KEPT, DROPPED, or 0 if the rule does not speak of it."""
    if rule.fragment_only and not place & IN_FRAGMENT:
        return 0
    if rule.ignore_case or page.ignores_case:
        name = between(work.scratch.verdict_on, put_lower(work.scratch.verdict_on, name))
    if holds_value(work, rule, <const Values*>look_up(&rule.values, name), raw_value):
        return DROPPED
    cdef size_t verdict = <size_t>look_up(&rule.names, name)
    if verdict:
        return verdict
    if place < rule.drops_others_below or holds_prefix_of(&rule.prefixes, name):
        return DROPPED
    cdef Py_ssize_t i
    for i in range(rule.wildcard_count):
        if fits(work, &rule.wildcards[i].shape, name):
            if holds_value(work, rule, rule.wildcards[i].values, raw_value):
                return DROPPED
    return 0


cdef inline bint holds_value(
    Workspace* work, const Trackers* rule, const Values* values, Span raw_value
) noexcept nogil:
    if not values:
        return False
    cdef uint8_t* out = work.scratch.holds_value
    cdef Span value = between(out, put_decoded(out, raw_value, True))
    if rule.ignore_case:
        put_lower(out, value)
    if look_up(&values.words, value):
        return True
    return fits_any(work, values.shapes, value) and not is_digest(value)


cdef inline Py_ssize_t next_semicolon(Span text) noexcept nogil:
    """The index of the first `;` that `name=` follows, or the size."""
    cdef Py_ssize_t size, i = find(text, c';')
    while i < text.size:
        size = run(after(text, i + 1), UNRESERVED)
        if size and has_at(text, i + 1 + size, c'='):
            break
        i += 1 + find(after(text, i + 1), c';')
    return i


cdef inline Py_ssize_t tracker_size(
    Workspace* work, const Page* page, Span piece, int place
) noexcept nogil:
    """With its `;`, of a tracker that starts the piece and ends at one; otherwise 0."""
    cdef uint8_t* out = work.scratch.tracker_size
    cdef Span head = before(piece, next_semicolon(piece))
    if head.size == piece.size:
        return 0
    cdef Py_ssize_t equals = find(head, c'=')
    cdef Span name = between(out, put_decoded(out, before(head, equals), True))
    cdef Span value = after(head, min(equals + 1, head.size))
    return head.size + 1 if is_tracker(work, page, name, value, place) else 0


cdef inline bint may_split(Span query) noexcept nogil:
    """Whether it has such a `;`, other than that of an `&amp;`."""
    cdef Py_ssize_t i = next_semicolon(query)
    while 4 <= i < query.size and starts_with(after(query, i - 4), b"&amp;"):
        i += 1 + next_semicolon(after(query, i + 1))
    return i < query.size


cdef inline bint split_at_semicolons(
    Workspace* work, const Page* page, Span* query, uint8_t* out, int place
) noexcept nogil:
    """Put `&` for each `;` that ends a tracker, in a copy at `out`. Tells whether any did."""
    cdef Span piece, rest = query[0]
    cdef Py_ssize_t size
    cdef bint is_split = False
    if rest.start != out:
        put(out, rest)
    while rest.size > 0:
        piece = before(rest, find(rest, c'&'))
        rest = after(rest, piece.size + 1)
        while starts_with(piece, b"amp;"):
            piece = after(piece, 4)
        while size := tracker_size(work, page, piece, place):
            piece = after(piece, size)
            out[piece.start - 1 - query.start] = c'&'
            is_split = True
    if is_split:
        query.start = out
    return is_split
