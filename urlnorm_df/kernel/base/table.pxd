# A hash table from spans to pointers, built for look-ups that nearly always miss.
# A Table of zeros is an empty one.

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memset

from urlnorm_df.kernel.base.memory cimport Arena, keep_text, take
from urlnorm_df.kernel.base.text cimport Span, after, before, equal, word_at


cdef enum:
    FILTER_BITS_PER_KEY = 32
    LEAST_FILTER_BITS = 2047


# One bit for each word that was added. A word whose bit is clear was not.
cdef struct Filter:
    uint8_t* bits
    int shift  # From a hash to the place of a bit.


cdef struct Entry:
    Span key
    const void* value  # NULL in a free slot.


cdef struct Table:
    Filter starts  # Of each key's size and first eight bytes: most misses need no more.
    Filter ends  # Of each key's last eight bytes; of a shorter one, as many as the shortest has.
    Entry* entries
    int shift  # From a hash to a slot.
    Py_ssize_t count
    # The distinct sizes of the keys, smallest first, for finding prefixes and suffixes.
    Py_ssize_t* sizes
    Py_ssize_t size_count


cdef inline uint64_t mix(uint64_t word) noexcept nogil:
    """Every byte of the word stirs the high bits of the result."""
    return word * 0x9E3779B97F4A7C15ULL


cdef inline int open_filter(Arena* arena, Filter* filter, object count) except -1:
    bits = max(count * FILTER_BITS_PER_KEY, LEAST_FILTER_BITS).bit_length()
    filter.bits, filter.shift = <uint8_t*>take(arena, (1 << bits) // 8), 64 - bits
    return 0


cdef inline void add_word(Filter* filter, uint64_t word) noexcept nogil:
    cdef uint64_t place = mix(word) >> filter.shift
    filter.bits[place >> 3] |= 1 << (place & 7)


cdef inline bint may_hold(const Filter* filter, uint64_t word) noexcept nogil:
    cdef uint64_t place = mix(word) >> filter.shift
    return filter.bits[place >> 3] >> (place & 7) & 1


cdef inline uint64_t start_of(Span key) noexcept nogil:
    return word_at(key.start, key.size, 0) + key.size


cdef inline Entry* entry_for(const Table* table, Span key) noexcept nogil:
    """The key's entry, or the free one where it belongs."""
    cdef uint64_t hashed = key.size
    cdef Span rest = key
    while rest.size > 0:
        hashed = mix(hashed ^ word_at(rest.start, rest.size, 0))
        hashed = mix(hashed ^ hashed >> 32 ^ word_at(rest.start, rest.size, 8))
        rest = after(rest, 16)
    cdef uint64_t slot = hashed >> table.shift
    while table.entries[slot].value and not equal(table.entries[slot].key, key):
        slot = (slot + 1) & ~<uint64_t>0 >> table.shift
    return &table.entries[slot]


cdef inline const void* look_up(const Table* table, Span key) noexcept nogil:
    if not (table.count and may_hold(&table.starts, start_of(key))):
        return NULL
    return entry_for(table, key).value


cdef inline uint64_t end_of(Span text, Py_ssize_t size) noexcept nogil:
    text = after(text, max(text.size - size, 0))
    return word_at(text.start, text.size, 0)


cdef inline bint may_end_with_key(const Table* table, Span text) noexcept nogil:
    """A quick test that spares most texts a search for where the key would start."""
    return table.size_count and (
        may_hold(&table.ends, end_of(text, 8))
        or (table.sizes[0] < 8 and may_hold(&table.ends, end_of(text, table.sizes[0])))
    )


cdef inline void insert(Table* table, Span key, const void* value) noexcept nogil:
    """The key must be new, and within the count that the table was opened for."""
    entry_for(table, key)[0] = Entry(key, value)
    add_word(&table.starts, start_of(key))
    table.count += 1


cdef inline void clear(Table* table) noexcept nogil:
    memset(table.entries, 0, sizeof(Entry) << (64 - table.shift))
    table.count = 0


cdef inline int open_table(Arena* arena, Table* table, object count) except -1:
    bits = (2 * count).bit_length()
    table.entries, table.shift = <Entry*>take(arena, (1 << bits) * sizeof(Entry)), 64 - bits
    return open_filter(arena, &table.starts, count)


cdef inline int fill_table(Arena* arena, Table* table, object values) except -1:
    """`values` maps each key to an address, or to a number other than 0."""
    cdef Span text
    if not values:
        return 0
    open_table(arena, table, len(values))
    open_filter(arena, &table.ends, len(values))
    keys = [key.encode() if isinstance(key, str) else key for key in values]
    sizes = sorted(set(map(len, keys)))
    table.sizes, table.size_count = <Py_ssize_t*>take(arena, len(sizes) * 8), len(sizes)
    for i, size in enumerate(sizes):
        table.sizes[i] = size
    for key, value in zip(keys, values.values()):
        text = keep_text(arena, key)
        insert(table, text, <const void*><size_t>value)
        add_word(&table.ends, end_of(text, 8 if text.size >= 8 else sizes[0]))
    return 0


cdef inline int fill_words(Arena* arena, Table* table, object words) except -1:
    return fill_table(arena, table, dict.fromkeys(words, 1))


cdef inline bint holds_prefix_of(const Table* table, Span text) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(table.size_count):
        if table.sizes[i] <= text.size and look_up(table, before(text, table.sizes[i])):
            return True
    return False


cdef inline bint holds_suffix_of(const Table* table, Span text) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(table.size_count):
        if table.sizes[i] <= text.size and look_up(table, after(text, text.size - table.sizes[i])):
            return True
    return False
