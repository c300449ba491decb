# Queries: read their parameters, and sort them. The twin of definition/query.py.

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from urlnorm_df.kernel.base.chars cimport (
    HIDES_NAME, SIGNS, UNRESERVED, UNRESERVED_OR_SIGN, is_in, run,
)
from urlnorm_df.kernel.base.escapes cimport (
    decode_next, escape_at, has_bad_escape, put_decoded, put_form_byte,
)
from urlnorm_df.kernel.base.table cimport Table, look_up
from urlnorm_df.kernel.base.text cimport (
    Span, after, before, between, equal, find, has_at, lower, put, put_byte, span, starts_with,
)
from urlnorm_df.kernel.steps.shapes cimport holds_jwt_start
from urlnorm_df.kernel.steps.workspace cimport SortKey, Workspace
from urlnorm_df.kernel.steps.writing cimport put_written_query


cdef extern from "scan.h" nogil:
    enum: MARK_BYTES, NUMBER_PADDING
    void mark_query(int chars, int watched, const uint8_t* text, Py_ssize_t size, uint8_t* marks)
    Py_ssize_t next_mark(const uint8_t* marks, Py_ssize_t i)
    Py_ssize_t find_param(int chars, uint8_t byte, const uint8_t* text, Py_ssize_t size)
    void rank_numbers(const int64_t* numbers, Py_ssize_t count, int64_t* ranks)
    uint64_t sort_prefix(const uint8_t* text, Py_ssize_t size)


cdef enum:
    INSERTION_SORT_SIZE = 64


# A query with its marks (see scan.h), and how far it has been read. Only one is open at a time.
cdef struct Query:
    Span text
    const uint8_t* odd
    const uint8_t* stops
    Py_ssize_t next
    bint has_met_sign  # While spelling a pair; see masks.pxd.
    bint go


# Indexes into the query.
cdef struct Param:
    Py_ssize_t start  # As it came, `amp;` included.
    Py_ssize_t name_start
    Py_ssize_t name_end
    Py_ssize_t end
    bint is_canonical  # It is `name=value` as keys spell them, and holds no sign.
    Span name  # Decoded.


cdef inline Query open_query(Workspace* work, Span text) noexcept nogil:
    cdef uint8_t* marks = work.query_marks
    cdef int watched = UNRESERVED_OR_SIGN if work.rules.has_masks else UNRESERVED
    mark_query(UNRESERVED, watched, text.start, text.size, marks)
    return Query(text, marks, marks + MARK_BYTES, 0, False, work.rules.go)


cdef inline bint next_param(Query* query, Param* param, uint8_t* names) noexcept nogil:
    """Take the next parameter. A name that needs decoding is put in `names`."""
    cdef Span text = query.text
    cdef Py_ssize_t start, name_end, end
    while query.next < text.size:
        start = query.next
        end = name_end = next_mark(query.odd, start)
        param.start, param.name_start, param.name_end = start, start, name_end
        param.name = slice_of(query, start, name_end)
        if has_at(text, name_end, c'='):
            end = next_mark(query.stops, name_end + 1)
            if (end == text.size) | (text.start[end] == c'&'):
                param.end, param.is_canonical, query.next = end, True, end + 1
                return True
        end += find(after(text, end), c'&')
        param.end, param.is_canonical, query.next = end, False, end + 1
        if not has_at(text, name_end, c'='):
            if read_odd_name(query, param, names):
                return True
        elif not (query.go and go_drops(query, name_end + 1, end)):
            return True
    return False


cdef inline bint go_drops(const Query* query, Py_ssize_t i, Py_ssize_t end) noexcept nogil:
    """Whether a `;` or a bad escape stands in this part of the query."""
    i = next_mark(query.stops, i)
    while i < end:
        if query.text.start[i] == c';':
            return True
        if query.text.start[i] == c'%' and escape_at(query.text, i) < 0:
            return True
        i = next_mark(query.stops, i + 1)
    return False


cdef inline bint read_odd_name(const Query* query, Param* param, uint8_t* names) noexcept nogil:
    cdef Span text = slice_of(query, param.start, param.end)
    while not query.go and starts_with(text, b"amp;"):
        text = after(text, 4)
    if text.size == 0 or (query.go and go_drops(query, param.start, param.end)):
        return False
    param.name_start = param.end - text.size
    text.size = find(text, c'=')
    param.name_end = param.name_start + text.size
    param.name = between(names, put_decoded(names, text, True))
    return True


cdef inline Span slice_of(const Query* query, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    return span(query.text.start + start, end - start)


cdef inline Span value_of(const Query* query, const Param* param) noexcept nogil:
    """As it came."""
    return slice_of(query, min(param.name_end + 1, param.end), param.end)


cdef inline Span mend(Span query, uint8_t* out) noexcept nogil:
    """The query with `&` for each `?` that was meant as one. `out` takes it if it changes."""
    if find(query, c'?') == query.size:
        return query
    cdef Span rest = between(out, put(out, query))
    cdef Py_ssize_t marks, name_end
    cdef bint at_start = True, in_url = False, is_mended = False
    while rest.size:
        marks = 0
        while has_at(rest, marks, c'?'):
            marks += 1
        if marks:
            name_end = marks + run(after(rest, marks), UNRESERVED)
            if at_start or (not in_url and name_end > marks and has_at(rest, name_end, c'=')):
                memset(<uint8_t*>rest.start, c'&', marks)
                is_mended = True
            rest = after(rest, marks)
        elif at_start and starts_with(rest, b"amp;"):
            rest = after(rest, 4)
        else:
            at_start = rest.start[0] == c'&'
            in_url |= rest.start[0] == c'/' or escape_at(rest, 0) == c'/'
            in_url &= not at_start
            rest = after(rest, 1)
    return span(out, query.size) if is_mended else query


cdef inline Span lower_names(Span query, uint8_t* out) noexcept nogil:
    """`out` takes the query, and may be where it is."""
    if query.start != out:
        put(out, query)
    cdef Span name, value, rest = span(out, query.size)
    cdef uint8_t* at
    cdef Py_ssize_t i
    while rest.size > 0:
        value = before(rest, find(rest, c'&'))
        rest = after(rest, value.size + 1)
        name = before(value, find(value, c'='))
        value = after(value, name.size + 1)
        i, at = 0, <uint8_t*>name.start
        if value.size <= 0 or holds_jwt_start(name):
            continue
        if decode_next(value, &i, False) == c'=' and i == value.size:
            continue
        for i in range(name.size):
            if c'A' <= escape_at(name, i) <= c'Z':
                at[i + 1] += 2
            at[i] = lower(at[i])
    return span(out, query.size)


cdef inline bint first_value(Workspace* work, Span text, Span name, Span* raw_value) noexcept nogil:
    """It needs no marks, so another query may be open."""
    cdef Span piece
    cdef Py_ssize_t equals
    while text.size > 0:
        piece = text
        text = after(text, find_param(HIDES_NAME, name.start[0], text.start, text.size))
        while not work.rules.go and starts_with(piece, b"amp;"):
            piece = after(piece, 4)
        equals = size_as_written(piece, name)
        if equals < 0:
            continue
        piece.size = find(piece, c'&')
        if work.rules.go and (find(piece, c';') < piece.size or has_bad_escape(piece)):
            continue
        if piece.size:
            raw_value[0] = after(piece, min(equals + 1, piece.size))
            return True
    return False


cdef inline Py_ssize_t size_as_written(Span text, Span name) noexcept nogil:
    """Where the first parameter's name ends, if it is this one; otherwise -1."""
    cdef Py_ssize_t k = 0, i = 0
    while i < text.size and text.start[i] not in b"=&":
        if k == name.size or decode_next(text, &i, True) != name.start[k]:
            return -1
        k += 1
    return i if k == name.size else -1


cdef inline uint8_t* put_query_without(
    Workspace* work, uint8_t* out, Span text, const Table* names, const Span* one_more
) noexcept nogil:
    cdef Query query = open_query(work, text)
    cdef Param param
    cdef uint8_t delimiter = c'?'
    while next_param(&query, &param, work.scratch.put_query_without):
        if not (look_up(names, param.name) or (one_more and equal(param.name, one_more[0]))):
            text = slice_of(&query, param.start, param.end)
            out = put_written_query(put_byte(out, delimiter), text, query.go)
            delimiter = c'&'
    return out


cdef inline uint8_t* put_canonical_form(
    uint8_t* out, Query* query, Py_ssize_t i, Py_ssize_t end
) noexcept nogil:
    """Spell a name or a value as keys do, copying whole the runs that need no change."""
    cdef Py_ssize_t stop
    cdef uint8_t byte
    while i < end:
        stop = min(next_mark(query.stops, i), end)
        out = put(out, slice_of(query, i, stop))
        i = stop
        if i == end:
            break
        byte = decode_next(before(query.text, end), &i, True)
        out = put_form_byte(out, byte)
        query.has_met_sign |= is_in(SIGNS, byte)
    return out


cdef inline uint8_t* put_canonical_pair(
    uint8_t* out, Query* query, const Param* param
) noexcept nogil:
    out = put_byte(put_canonical_form(out, query, param.name_start, param.name_end), c'=')
    return put_canonical_form(out, query, param.name_end + 1, param.end)


cdef inline bint precedes(SortKey one, SortKey other) noexcept nogil:
    if one.prefix != other.prefix:
        return one.prefix < other.prefix
    cdef Span a = one.pair.name, b = other.pair.name
    cdef int order = memcmp(a.start, b.start, min(a.size, b.size))
    return order < 0 or (order == 0 and a.size < b.size)


cdef inline void sort_by_prefix(SortKey* keys, Py_ssize_t count, SortKey* spare) noexcept nogil:
    """Place each key by counting those before it: more compares, but no branch to mispredict."""
    cdef Py_ssize_t i
    cdef int64_t prefixes[INSERTION_SORT_SIZE + NUMBER_PADDING]
    cdef int64_t places[INSERTION_SORT_SIZE + NUMBER_PADDING]
    memset(prefixes + count, 0, NUMBER_PADDING * sizeof(int64_t))
    for i in range(count):
        spare[i] = keys[i]
        # The last byte gives way to the position, which makes them distinct and the sort stable.
        # Shifting back by only 7 keeps the sign bit clear, since ranks compare signed numbers.
        prefixes[i] = keys[i].prefix >> 8 << 7 | i
    rank_numbers(prefixes, count, places)
    for i in range(count):
        keys[places[i]] = spare[i]


cdef inline void sort(SortKey* keys, Py_ssize_t count, SortKey* spare) noexcept nogil:
    """A stable merge sort, by insertion at the sizes that real queries have."""
    cdef Py_ssize_t i, left = 0, half = count // 2, right = half
    cdef SortKey key
    if count <= INSERTION_SORT_SIZE:
        if count > 2:
            sort_by_prefix(keys, count, spare)
        for right in range(1, count):
            key = keys[right]
            i = right
            while i > 0 and precedes(key, keys[i - 1]):
                keys[i] = keys[i - 1]
                i -= 1
            keys[i] = key
        return

    sort(keys, half, spare)
    sort(keys + half, count - half, spare)
    memcpy(spare, keys, half * sizeof(SortKey))
    while left < half:
        if right < count and precedes(keys[right], spare[left]):
            keys[left + right - half] = keys[right]
            right += 1
        else:
            keys[left + right - half] = spare[left]
            left += 1
