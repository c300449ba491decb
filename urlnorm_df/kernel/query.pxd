# Queries: read their pieces, drop the trackers, and sort the rest without moving their bytes.

from libc.stdint cimport uint8_t
from libc.string cimport memcmp, memcpy

from urlnorm_df.kernel.model cimport (
    DEFER, DROPPED, OK, TRACKERS, Context, Page, Pair, Rule, SortKey, Status, Trackers,
)
from urlnorm_df.kernel.pattern cimport Matches, begin, next_match
from urlnorm_df.kernel.table cimport Table, holds_prefix_of, look_up
from urlnorm_df.kernel.text cimport (
    BROWSER_QUERY, UNRESERVED, Span, after, before, between, decode_next, equal, find,
    form_run_of, has_at, has_bad_escape, put, put_byte, put_decoded, put_encoded, put_lower,
    put_or_escape, run, sort_prefix, span, starts_with,
)


cdef enum:
    # More rules than this on one path are left to the definition.
    MAX_TRACKER_RULES = 32
    INSERTION_SORT_SIZE = 32


cdef struct Piece:
    Span whole  # As it came, `amp;` included.
    Span raw_name
    Span name  # Decoded.
    Span raw_value
    Py_ssize_t canonical_size  # So many bytes of `name=value` are already as keys spell them.


cdef inline bint next_piece(Span* query, Piece* piece, uint8_t* names, bint go) noexcept nogil:
    """Take the next piece that holds a pair. A name that needs decoding is put in `names`."""
    cdef Span text, odd
    cdef Py_ssize_t name_size, plain, size
    while query.size > 0:
        text = query[0]
        while not go and starts_with(text, b"amp;"):
            text = after(text, 4)
        name_size = plain = run(text, UNRESERVED)
        if has_at(text, plain, c'='):
            plain += 1 + form_run_of(UNRESERVED, text.start + plain + 1, text.size - plain - 1)
        size = plain if has_at(text, plain, c'&') else plain + find(after(text, plain), c'&')
        piece.whole = between(query.start, text.start + size)
        query[0] = after(text, size + (size < text.size))

        odd = span(text.start + plain, size - plain)
        if size == 0 or (go and odd.size and (find(odd, c';') < odd.size or has_bad_escape(odd))):
            continue
        text.size = size
        if plain == name_size and odd.size:
            piece.raw_name = before(text, find(text, c'='))
            piece.name = between(names, put_decoded(names, piece.raw_name, True))
        else:
            piece.raw_name = piece.name = before(text, name_size)
        piece.raw_value = after(text, piece.raw_name.size + (piece.raw_name.size < size))
        piece.canonical_size = plain if plain > name_size else 0
        return True
    return False


cdef inline bint first_value(Context* ctx, Span query, Span name, Span* raw_value) noexcept nogil:
    cdef Piece piece
    while next_piece(&query, &piece, ctx.word, ctx.rules.go):
        if equal(piece.name, name):
            raw_value[0] = piece.raw_value
            return True
    return False


cdef inline uint8_t* put_written_query(uint8_t* out, Span query, bint go) noexcept nogil:
    """The query as its parser writes it, which is how `curl` has it."""
    return put(out, query) if go else put_encoded(out, query, BROWSER_QUERY)


cdef inline uint8_t* put_query_without(
    Context* ctx, uint8_t* out, Span query, const Table* names
) noexcept nogil:
    cdef Piece piece
    cdef uint8_t delimiter = c'?'
    while next_piece(&query, &piece, ctx.word, ctx.rules.go):
        if not look_up(names, piece.name):
            out = put_written_query(put_byte(out, delimiter), piece.whole, ctx.rules.go)
            delimiter = c'&'
    return out


cdef inline uint8_t* put_form_byte(uint8_t* out, uint8_t byte) noexcept nogil:
    return put_byte(out, c'+') if byte == c' ' else put_or_escape(out, byte, UNRESERVED)


cdef inline uint8_t* put_canonical_form(uint8_t* out, Span text) noexcept nogil:
    """Spell a name or a value as keys do, copying whole the runs that need no change."""
    cdef Py_ssize_t i = 0, plain
    while i < text.size:
        out = put_form_byte(out, decode_next(text, &i, True))
        plain = form_run_of(UNRESERVED, text.start + i, text.size - i)
        out = put(out, span(text.start + i, plain))
        i += plain
    return out


cdef inline uint8_t* spell_pair(uint8_t* out, const Piece* piece, Pair* pair) noexcept nogil:
    """Point the pair at the piece itself if that is canonical, or else at a copy in `out`."""
    cdef Span text = between(piece.raw_name.start, piece.raw_value.start + piece.raw_value.size)
    cdef uint8_t* end
    pair.name = piece.name
    if piece.canonical_size == text.size:
        pair.text = text
        return out
    if piece.canonical_size:
        end = put(out, before(text, piece.canonical_size))
        end = put_canonical_form(end, after(text, piece.canonical_size))
    else:
        end = put_byte(put_canonical_form(out, piece.raw_name), c'=')
        end = put_canonical_form(end, piece.raw_value)
    pair.text = between(out, end)
    return end


cdef inline bint is_tracker(
    Context* ctx, const Trackers** rules, Py_ssize_t count, Span name
) noexcept nogil:
    cdef Py_ssize_t i
    cdef Span spelled
    cdef const void* verdict
    for i in range(count):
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

    cdef Span query = page.url.query
    cdef uint8_t* names = ctx.pair_names
    cdef uint8_t* text = ctx.pair_text
    cdef Piece piece
    while next_piece(&query, &piece, names, ctx.rules.go):
        if is_tracker(ctx, rules, rule_count, piece.name):
            continue
        if piece.name.start == names:
            names += piece.name.size
        text = spell_pair(text, &piece, &ctx.pairs[count])
        ctx.sorted[count].prefix = sort_prefix(piece.name.start, piece.name.size)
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


cdef inline void sort(SortKey* keys, Py_ssize_t count, SortKey* spare) noexcept nogil:
    """A stable merge sort, by insertion at the sizes that real queries have."""
    cdef Py_ssize_t i, left = 0, half = count // 2, right = half
    cdef SortKey key
    if count <= INSERTION_SORT_SIZE:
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
