# The parameters that keys keep: the twin of definition/trackers.py.

from libc.stdint cimport uint8_t, uint64_t

from urlnorm_df.kernel.base.escapes cimport put_decoded
from urlnorm_df.kernel.base.table cimport Table, holds_prefix_of, look_up, may_hold
from urlnorm_df.kernel.base.text cimport Span, between, equal, put, put_byte, put_lower
from urlnorm_df.kernel.steps.model cimport DROPPED, IN_QUERY, TRACKERS, Trackers
from urlnorm_df.kernel.steps.paths cimport Matches, begin, may_match, next_match
from urlnorm_df.kernel.steps.query cimport (
    Param, Query, first_value, next_param, open_query, put_canonical_pair, slice_of, sort,
    sort_prefix, value_of,
)
from urlnorm_df.kernel.steps.workspace cimport Page, Pair, Row, SortKey, Workspace


cdef extern from "scan.h":
    enum: MARK_BYTES


cdef enum:
    NAME_START_BYTES = 4


cdef inline uint64_t start_of_name(Span name) noexcept nogil:
    """Its first NAME_START_BYTES, in any case."""
    return sort_prefix(name.start, name.size) >> 32 | 0x20202020


cdef inline void find_trackers(Workspace* work, const Page* page) noexcept nogil:
    cdef Matches matches
    cdef const Trackers* rule
    work.tracker_count = 0
    begin(&matches, work, TRACKERS, page.desktop_rules, page.desktop_rules, page.path)
    while rule := <const Trackers*>next_match(work, &matches):
        work.trackers[work.tracker_count] = rule
        work.tracker_count += not rule.needs.size or has_value(work, page.query, rule.needs)


cdef inline bint has_value(Workspace* work, Span query, Span name) noexcept nogil:
    """Another query may be open, so this one takes other room for its marks."""
    cdef Span value
    work.query_marks += 2 * MARK_BYTES
    cdef bint is_found = first_value(work, query, name, &value)
    work.query_marks -= 2 * MARK_BYTES
    return is_found and value.size


cdef inline bint is_tracker(
    Workspace* work, const Page* page, Span name, Span raw_value, int place
) noexcept nogil:
    if not may_hold(&work.rules.tracker_starts, start_of_name(name)) | may_match(page, TRACKERS):
        return False
    if work.tracker_count < 0:
        find_trackers(work, page)
    return is_dropped(work, name, raw_value, place)


cdef inline bint is_dropped(Workspace* work, Span name, Span raw_value, int place) noexcept nogil:
    cdef Py_ssize_t i
    cdef const Trackers* rule
    cdef const void* found
    cdef Span spelled, value
    for i in range(work.tracker_count):
        rule = work.trackers[i]
        spelled = between(work.lowered, put_lower(work.lowered, name)) if rule.ignore_case else name
        if found := look_up(&rule.values, spelled):
            value = between(work.word, put_decoded(work.word, raw_value, True))
            if rule.ignore_case:
                put_lower(work.word, value)
            if look_up(<const Table*>found, value):
                return True
        if found := look_up(&rule.names, spelled):
            return <size_t>found == DROPPED
        if place <= rule.drops_others_up_to or holds_prefix_of(&rule.prefixes, spelled):
            return True
    return False


cdef inline Py_ssize_t kept_pairs(Row* row) noexcept nogil:
    """How many pairs are not trackers. They stand in `work.sorted`, from the first call on."""
    if row.pair_count < 0:
        row.pair_count = sort_kept_pairs(row.work, row.page) if row.page.query.size else 0
    return row.pair_count


cdef inline Py_ssize_t sort_kept_pairs(Workspace* work, const Page* page) noexcept nogil:
    cdef Py_ssize_t count = 0
    cdef Query query = open_query(work, page.query)
    cdef uint8_t* names = work.pair_names
    cdef uint8_t* text = work.pair_text
    cdef Param param
    cdef Pair* pair
    while next_param(&query, &param, names):
        if is_tracker(work, page, param.name, value_of(&query, &param), IN_QUERY):
            continue
        pair = &work.pairs[count]
        pair[0] = Pair(param.name, slice_of(&query, param.start, param.end))
        if not param.is_canonical:
            pair.text = between(text, put_canonical_pair(text, &query, &param))
            text += pair.text.size
            names += param.name.size
        work.sorted[count] = SortKey(sort_prefix(param.name.start, param.name.size), pair)
        count += 1
    sort(work.sorted, count, work.sort_spare)
    return count


cdef inline uint8_t* put_kept_pairs(Row* row, uint8_t* out, const Span* only) noexcept nogil:
    """Write `?` and the sorted pairs, or only those with one name; nothing if there are none."""
    cdef Py_ssize_t i
    cdef const SortKey* keys = row.work.sorted
    cdef uint8_t delimiter = c'?'
    if row.work.rules.go and row.page.url.bare_query:
        return put_byte(out, c'?')
    for i in range(0 if only and only.size == 0 else kept_pairs(row)):
        if not only or equal(keys[i].pair.name, only[0]):
            out = put(put_byte(out, delimiter), keys[i].pair.text)
            delimiter = c'&'
    return out
