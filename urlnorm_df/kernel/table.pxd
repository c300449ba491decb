# A hash table from spans to pointers, built for look-ups that nearly always miss.
# A table of zeros is a valid empty one.

from libc.stdint cimport uint8_t, uint16_t, uint64_t

from urlnorm_df.kernel.text cimport Span, after, before, equal, hash_text, word_at


cdef struct Entry:
    Span key
    const void* value


cdef struct Table:
    # One bit for each key's size and first byte, modulo 64: most misses need no hash.
    uint64_t size_bits
    uint64_t first_byte_bits
    # Each key sets one bit of the byte for its first slot: most other misses need no probing.
    uint8_t* homes
    # Sixteen bits of each entry's hash, or 0 for a free slot; far denser than the entries.
    uint16_t* tags
    Entry* entries
    uint64_t slot_mask
    Py_ssize_t count
    # The distinct sizes of the keys, largest first, for finding prefixes and suffixes.
    Py_ssize_t* sizes
    Py_ssize_t size_count
    # Two bits for each key's last bytes: no more than eight, or than the shortest key has.
    uint64_t ending_bits
    Py_ssize_t ending_size


cdef inline uint64_t bit(uint64_t number) noexcept nogil:
    return <uint64_t>1 << (number & 63)


cdef inline uint64_t first_byte_bit(Span key) noexcept nogil:
    return bit(key.start[0] if key.size else 0)


cdef inline uint64_t bits_of_ending(const Table* table, Span text) noexcept nogil:
    cdef Span ending = after(text, max(text.size - table.ending_size, 0))
    cdef uint64_t hashed = word_at(ending.start, ending.size, 0) * 0x9E3779B97F4A7C15ULL
    return bit(hashed >> 58) | bit(hashed >> 52)


cdef inline bint may_end_with_key(const Table* table, Span text) noexcept nogil:
    """One branch that is easy to predict, in place of one for each size of key."""
    return table.ending_bits != 0 and bits_of_ending(table, text) & ~table.ending_bits == 0


cdef inline Py_ssize_t shortest_key(const Table* table) noexcept nogil:
    """Its size. The table must not be empty."""
    return table.sizes[table.size_count - 1]


cdef inline uint16_t tag_of(uint64_t hashed) noexcept nogil:
    return <uint16_t>(hashed >> 48) | 1


cdef inline uint8_t home_bit(uint64_t hashed) noexcept nogil:
    return 1 << (hashed >> 45 & 7)


cdef inline const void* look_up(const Table* table, Span key) noexcept nogil:
    if not (table.size_bits & bit(key.size) and table.first_byte_bits & first_byte_bit(key)):
        return NULL
    cdef uint64_t hashed = hash_text(key.start, key.size)
    cdef uint64_t slot = hashed & table.slot_mask
    if not table.homes[slot] & home_bit(hashed):
        return NULL
    while table.tags[slot]:
        if table.tags[slot] == tag_of(hashed) and equal(table.entries[slot].key, key):
            return table.entries[slot].value
        slot = (slot + 1) & table.slot_mask
    return NULL


cdef inline void insert(Table* table, Span key, const void* value) noexcept nogil:
    """The key must be new, and a slot must stay free."""
    cdef uint64_t hashed = hash_text(key.start, key.size)
    cdef uint64_t slot = hashed & table.slot_mask
    table.homes[slot] |= home_bit(hashed)
    while table.tags[slot]:
        slot = (slot + 1) & table.slot_mask
    table.tags[slot] = tag_of(hashed)
    table.entries[slot].key = key
    table.entries[slot].value = value
    table.count += 1
    table.size_bits |= bit(key.size)
    table.first_byte_bits |= first_byte_bit(key)
    table.ending_bits |= bits_of_ending(table, key)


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
