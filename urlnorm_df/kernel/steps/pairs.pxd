# The parameters that keys hold: without trackers, masked, and sorted.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.base.chars cimport UNRESERVED, holds_only
from urlnorm_df.kernel.base.text cimport Span, between, equal, put, put_byte
from urlnorm_df.kernel.steps.masks cimport mask_pair, may_name_secret
from urlnorm_df.kernel.steps.model cimport IN_QUERY
from urlnorm_df.kernel.steps.query cimport (
    Param, Query, next_param, open_query, put_canonical_pair, slice_of, sort, sort_prefix, value_of,
)
from urlnorm_df.kernel.steps.trackers cimport is_tracker
from urlnorm_df.kernel.steps.workspace cimport Page, Pair, Row, SortKey, Workspace


cdef inline Py_ssize_t kept_pairs(Row* row) noexcept nogil:
    """How many there are. They stand in `work.sorted`, from the first call on."""
    if row.pair_count < 0:
        row.pair_count = sort_kept_pairs(row.work, row.page) if row.page.query.size else 0
    return row.pair_count


cdef inline Py_ssize_t sort_kept_pairs(Workspace* work, const Page* page) noexcept nogil:
    cdef bint has_masks = work.rules.has_masks
    cdef Py_ssize_t count = 0
    cdef Query query = open_query(work, page.query)
    cdef uint8_t* names = work.pair_names
    cdef uint8_t* text = work.pair_text
    cdef uint8_t* masked = work.masked_pairs
    cdef Param param
    cdef Pair* pair
    while next_param(&query, &param, names):
        if is_tracker(work, page, param.name, value_of(&query, &param), IN_QUERY):
            continue
        pair = &work.pairs[count]
        pair[0] = Pair(param.name, slice_of(&query, param.start, param.end))
        query.has_met_sign = False
        if not param.is_canonical:
            pair.text = between(text, put_canonical_pair(text, &query, &param))
            text += pair.text.size
            names += param.name.size
            query.has_met_sign |= has_masks and not holds_only(param.name, UNRESERVED)
        if has_masks and query.has_met_sign | may_name_secret(work, page, param.name):
            masked = mask_pair(work, page, masked, pair)
        work.sorted[count] = SortKey(sort_prefix(pair.name.start, pair.name.size), pair)
        count += 1
    sort(work.sorted, count, work.sort_spare)
    return count


cdef inline uint8_t* put_kept_pairs(Row* row, uint8_t* out, const Span* only) noexcept nogil:
    """Write `?` and the sorted pairs, or only those with one name; nothing if there are none."""
    cdef Py_ssize_t i
    cdef const SortKey* keys = row.work.sorted
    cdef uint8_t delimiter = c'?'
    for i in range(0 if only and only.size == 0 else kept_pairs(row)):
        if not only or equal(keys[i].pair.name, only[0]):
            out = put(put_byte(out, delimiter), keys[i].pair.text)
            delimiter = c'&'
    return out
