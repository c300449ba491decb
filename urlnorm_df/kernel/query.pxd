# Queries: read their pieces, drop the trackers, and sort the rest without moving their bytes.

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from urlnorm_df.kernel.arrow cimport is_set
from urlnorm_df.kernel.model cimport (
    DEFER, DROPPED, OK, TRACKERS, Context, Page, Pair, Rule, SortKey, Status, Trackers,
)
from urlnorm_df.kernel.pattern cimport Matches, begin, next_match
from urlnorm_df.kernel.table cimport Table, holds_prefix_of, look_up
from urlnorm_df.kernel.text cimport (
    BROWSER_QUERY, MARK_BYTES, NUMBER_PADDING, UNRESERVED, Span, after, before, between,
    decode_next, equal, escape_at, find, has_at, mark_query, next_mark, put, put_byte, put_decoded,
    put_encoded, put_escape, put_lower, put_or_escape, rank_numbers, sort_prefix, span, starts_with,
)


cdef enum:
    # More rules than this on one path are left to the definition.
    MAX_TRACKER_RULES = 32
    INSERTION_SORT_SIZE = 64


# A query with its marks (see scan.h), and how far it has been read. Only one is open at a time.
cdef struct Query:
    Span text
    const uint8_t* odd
    const uint8_t* stops
    const uint8_t* ends
    Py_ssize_t next
    bint go


# Indexes into the query.
cdef struct Piece:
    Py_ssize_t start  # As it came, `amp;` included.
    Py_ssize_t name_start
    Py_ssize_t name_end
    Py_ssize_t end
    bint is_canonical  # It is already `name=value` as keys spell them.
    Span name  # Decoded.


cdef inline Query open_query(Context* ctx, Span text) noexcept nogil:
    cdef uint8_t* marks = ctx.query_marks
    mark_query(UNRESERVED, text.start, text.size, marks)
    return Query(text, marks, marks + MARK_BYTES, marks + 2 * MARK_BYTES, 0, ctx.rules.go)


cdef inline bint next_piece(Query* query, Piece* piece, uint8_t* names) noexcept nogil:
    """Take the next piece that holds a pair. A name that needs decoding is put in `names`."""
    cdef Span text = query.text
    cdef Py_ssize_t start, name_end, end
    while query.next < text.size:
        start = query.next
        end = next_mark(query.ends, start, text.size)
        name_end = next_mark(query.odd, start, text.size)
        query.next = end + 1
        piece.start, piece.name_start, piece.name_end, piece.end = start, start, name_end, end
        piece.name = span(text.start + start, name_end - start)
        if has_at(text, name_end, c'='):
            piece.is_canonical = next_mark(query.stops, name_end + 1, end) == end
            if piece.is_canonical or not (query.go and go_drops(query, name_end + 1, end)):
                return True
        elif read_odd_name(query, piece, names):
            return True
    return False


cdef inline bint go_drops(const Query* query, Py_ssize_t i, Py_ssize_t end) noexcept nogil:
    """Whether a `;` or a bad escape stands in this part of the query."""
    i = next_mark(query.stops, i, end)
    while i < end:
        if query.text.start[i] == c';':
            return True
        if query.text.start[i] == c'%' and escape_at(query.text, i) < 0:
            return True
        i = next_mark(query.stops, i + 1, end)
    return False


cdef inline bint read_odd_name(const Query* query, Piece* piece, uint8_t* names) noexcept nogil:
    cdef Span text = slice_of(query, piece.start, piece.end)
    while not query.go and starts_with(text, b"amp;"):
        text = after(text, 4)
    if text.size == 0 or (query.go and go_drops(query, piece.start, piece.end)):
        return False
    piece.is_canonical = False
    piece.name_start = piece.end - text.size
    text.size = find(text, c'=')
    piece.name_end = piece.name_start + text.size
    piece.name = between(names, put_decoded(names, text, True))
    return True


cdef inline Span slice_of(const Query* query, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    return span(query.text.start + start, end - start)


cdef inline bint first_value(Context* ctx, Span text, Span name, Span* raw_value) noexcept nogil:
    cdef Query query = open_query(ctx, text)
    cdef Piece piece
    while next_piece(&query, &piece, ctx.word):
        if equal(piece.name, name):
            raw_value[0] = slice_of(&query, min(piece.name_end + 1, piece.end), piece.end)
            return True
    return False


cdef inline uint8_t* put_written_query(uint8_t* out, Span query, bint go) noexcept nogil:
    """The query as its parser writes it, which is how `curl` has it."""
    return put(out, query) if go else put_encoded(out, query, BROWSER_QUERY)


cdef inline uint8_t* put_query_without(
    Context* ctx, uint8_t* out, Span text, const Table* names
) noexcept nogil:
    cdef Query query = open_query(ctx, text)
    cdef Piece piece
    cdef uint8_t delimiter = c'?'
    while next_piece(&query, &piece, ctx.word):
        if not look_up(names, piece.name):
            text = slice_of(&query, piece.start, piece.end)
            out = put_written_query(put_byte(out, delimiter), text, query.go)
            delimiter = c'&'
    return out


cdef inline uint8_t* put_form_byte(uint8_t* out, uint8_t byte) noexcept nogil:
    return put_byte(out, c'+') if byte == c' ' else put_or_escape(out, byte, UNRESERVED)


cdef inline uint8_t* put_canonical_form(
    uint8_t* out, const Query* query, Py_ssize_t i, Py_ssize_t end
) noexcept nogil:
    """Spell a name or a value as keys do, copying whole the runs that need no change."""
    cdef Py_ssize_t stop
    while i < end:
        stop = next_mark(query.stops, i, end)
        out = put(out, slice_of(query, i, stop))
        i = stop
        if i == end:
            break
        if query.text.start[i] == c'%' or query.text.start[i] == c' ':
            out = put_form_byte(out, decode_next(before(query.text, end), &i, True))
        else:
            out = put_escape(out, query.text.start[i])
            i += 1
    return out


cdef inline uint8_t* put_canonical_pair(
    uint8_t* out, const Query* query, const Piece* piece
) noexcept nogil:
    out = put_byte(put_canonical_form(out, query, piece.name_start, piece.name_end), c'=')
    return put_canonical_form(out, query, piece.name_end + 1, piece.end)


cdef enum:
    OPENING_BYTES = 4


cdef inline uint64_t opening_hash(uint64_t prefix) noexcept nogil:
    """A hash of a name's first OPENING_BYTES in any case, from its `sort_prefix`."""
    return (prefix >> 32 | 0x20202020) * 0x9E3779B97F4A7C15ULL >> 40


cdef inline bint is_tracker(
    Context* ctx, const Trackers** rules, Py_ssize_t count, Span name, uint64_t prefix
) noexcept nogil:
    cdef Py_ssize_t i
    cdef Span spelled
    cdef const void* verdict
    for i in range(count):
        if not is_set(rules[i].openings, opening_hash(prefix) & rules[i].opening_mask):
            continue
        spelled = name
        if rules[i].ignore_case:
            spelled = between(ctx.lowered, put_lower(ctx.lowered, name))
        verdict = look_up(&rules[i].names, spelled)
        if verdict:
            return <size_t>verdict == DROPPED
        if rules[i].drop_others or holds_prefix_of(&rules[i].prefixes, spelled):
            return True
    return False


cdef inline Status sort_kept_pairs(Context* ctx, const Page* page) noexcept nogil:
    """Leave in `ctx.sorted` the pairs that are not trackers."""
    cdef const Trackers* rules[MAX_TRACKER_RULES]
    cdef Py_ssize_t rule_count = 0, count = 0
    cdef Matches matches
    begin(&matches, ctx, TRACKERS, page.desktop_rules, page.desktop_rules, page.path)
    cdef const Rule* rule = next_match(ctx, &matches)
    while rule:
        if rule_count == MAX_TRACKER_RULES:
            return DEFER
        rules[rule_count] = &rule.action.trackers
        rule_count += 1
        rule = next_match(ctx, &matches)

    cdef Query query = open_query(ctx, page.url.query)
    cdef uint8_t* names = ctx.pair_names
    cdef uint8_t* text = ctx.pair_text
    cdef uint64_t prefix
    cdef Piece piece
    while next_piece(&query, &piece, names):
        prefix = sort_prefix(piece.name.start, piece.name.size)
        if is_tracker(ctx, rules, rule_count, piece.name, prefix):
            continue
        ctx.pairs[count].name = piece.name
        if piece.is_canonical:
            ctx.pairs[count].text = slice_of(&query, piece.start, piece.end)
        else:
            ctx.pairs[count].text = between(text, put_canonical_pair(text, &query, &piece))
            text += ctx.pairs[count].text.size
            names += piece.name.size
        ctx.sorted[count].prefix = prefix
        ctx.sorted[count].pair = &ctx.pairs[count]
        count += 1
    sort(ctx.sorted, count, ctx.sort_spare)
    ctx.pair_count = count
    return OK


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


cdef inline uint8_t* put_pairs(Context* ctx, uint8_t* out, const Span* only) noexcept nogil:
    """Write `?` and the sorted pairs, or those with one name; nothing if there are none."""
    cdef Py_ssize_t i
    cdef uint8_t delimiter = c'?'
    for i in range(ctx.pair_count):
        if not only or equal(ctx.sorted[i].pair.name, only[0]):
            out = put(put_byte(out, delimiter), ctx.sorted[i].pair.text)
            delimiter = c'&'
    return out
