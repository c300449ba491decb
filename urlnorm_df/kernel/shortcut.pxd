# What a host's rules come to for a plain URL, worked out as the rules are compiled.
#
# Rules for many hosts outgrow the processor's cache, and finding a host's in the full tables takes
# several loads that wait on each other. Here a perfect hash gives each name the one cache line that
# can hold it, so a block of rows asks for all its lines before it reads any. Where a line cannot
# tell, the row gets `no_shortcut`, and the full tables decide.

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from urlnorm_df.kernel.arrow cimport is_set
from urlnorm_df.kernel.model cimport (
    BLOCK_ROWS, CACHE_LINE_BYTES, NAME_BYTES, NAME_WORDS, Probe, Row, Rules, Shortcut, Shortcuts,
)
from urlnorm_df.kernel.table cimport Table, bit, may_end_with_key, shortest_key
from urlnorm_df.kernel.text cimport (
    SHORT_HOST_BYTES, Span, after, equal, find, parent_of, prefetch, span, word_at,
)


cdef enum:
    HOST_MARK_BITS = 15
    # A host's rules, and the first of them, which is laid right after.
    LINES_OF_RULES = 4
    # Flags in `unsafe_labels`, on the bits of bytes that no plain host holds.
    KEEPS_LABELS = 1
    EVEN_ALONE = 1 << 27  # Without it, a label is unsafe only after another.
    MAX_KEPT_BYTES = 126  # The rest of a host's room is for its alias.


cdef inline uint32_t label_bit(uint8_t last_byte) noexcept nogil:
    return <uint32_t>1 << (last_byte & 31)


cdef inline uint64_t host_mark(Span host) noexcept nogil:
    cdef uint64_t word = word_at(host.start, host.size, 0) + host.size
    return word * 0x9E3779B97F4A7C15ULL >> (64 - HOST_MARK_BITS)


cdef inline uint64_t hash_name(Span name, uint64_t* words) noexcept nogil:
    """Hash the start of a name, and leave that start in `words`."""
    cdef int i
    for i in range(NAME_WORDS):
        words[i] = word_at(name.start, name.size, 8 * i)
    return (
        words[0] * 0x9E3779B97F4A7C15ULL + words[1] * 0xC2B2AE3D27D4EB4FULL
        + words[2] * 0x165667B19E3779F9ULL + words[3] * 0xD6E8FEB86659FD93ULL
    )


cdef inline uint16_t check_of(uint64_t hashed) noexcept nogil:
    """Never 0, which marks a free slot."""
    return <uint16_t>(hashed >> 32) | 1


cdef inline size_t slot_of(const Shortcuts* table, uint64_t hashed, uint64_t pilot) noexcept nogil:
    return (hashed ^ hashed >> 32 ^ pilot) * 0x9E3779B97F4A7C15ULL >> table.slot_shift


cdef inline void ask(const Shortcuts* table, Span name, Probe* probe) noexcept nogil:
    cdef uint64_t hashed = hash_name(name, probe.words)
    probe.name, probe.check = name, check_of(hashed)
    probe.slot = &table.slots[slot_of(table, hashed, table.pilots[hashed >> table.bucket_shift])]
    prefetch(probe.slot)


cdef inline bint ask_for_host(const Rules* rules, Span host, Probe* probe) noexcept nogil:
    """False if it is plain already that the host has no rules. It must have two labels or more."""
    if not rules.host_marks or is_set(rules.host_marks, host_mark(host)):
        ask(&rules.host_shortcuts, host, probe)
        return True
    # Many wildcards leave no ending out, and so nothing to test.
    if ~rules.wildcards.ending_bits and not may_end_with_key(&rules.wildcards, host):
        return False
    # Not `parent_of`, which GCC leaves as a call here.
    ask(&rules.wildcard_shortcuts, after(host, find(host, c'.') + 1), probe)
    return probe.name.size >= shortest_key(&rules.wildcards)


cdef inline void find_shortcuts(const Rules* rules, Row** rows, Py_ssize_t count) noexcept nogil:
    """Answer the rows that have asked: by their host, or else by the nearest wildcard above it."""
    cdef Py_ssize_t i
    count = answer(rules, rows, count)
    while count and rules.wildcards.count:
        count = go_up(&rules.wildcards, rows, count)
        for i in range(count):
            ask(&rules.wildcard_shortcuts, rows[i].probe.name, &rows[i].probe)
        count = answer(rules, rows, count)


cdef inline Py_ssize_t answer(const Rules* rules, Row** rows, Py_ssize_t count) noexcept nogil:
    """Keep in `rows` those whose name was not found, and give how many they are.

    For the others, ask for what they will read next: an alias, and on the long way their rules.
    """
    # Rows are sorted into lists, since a branch on which way one takes cannot be predicted.
    cdef Row* found_rows[BLOCK_ROWS]
    cdef Row* long_rows[BLOCK_ROWS]
    cdef Py_ssize_t i, line, left = 0, long_count = 0
    cdef const Shortcut* slot
    cdef Row* row
    for i in range(count):
        row = rows[i]
        found_rows[i - left] = rows[left] = row
        left += row.probe.slot.check != row.probe.check
    for i in range(count - left):
        row = found_rows[i]
        slot = row.probe.slot
        row.shortcut = slot if holds_name(&row.probe) else &rules.no_shortcut
        if slot.alias_size:
            prefetch(slot.alias)
            prefetch(slot.alias + SHORT_HOST_BYTES - 1)
            row.kept = 0
            if slot.unsafe_labels:
                keep_labels(rules, row)
        if slot.rules != &rules.nothing:
            long_rows[long_count] = row
            long_count += (row.plain.tail != row.plain.end) | (
                slot.openings & bit(row.plain.path[1]) != 0
            )
    for i in range(long_count):
        for line in range(LINES_OF_RULES):
            prefetch(<const void*>(<size_t>long_rows[i].probe.slot.rules + line * CACHE_LINE_BYTES))
    return left


cdef inline void keep_labels(const Rules* rules, Row* row) noexcept nogil:
    cdef const Probe* probe = &row.probe
    row.kept = probe.name.start - row.host.start
    cdef uint32_t unsafe = probe.slot.unsafe_labels
    if row.kept > MAX_KEPT_BYTES or (
        unsafe & label_bit(probe.name.start[-2])
        and (unsafe & EVEN_ALONE or find(row.host, c'.') + 1 < row.kept)
    ):
        row.shortcut = &rules.no_shortcut


cdef inline Py_ssize_t go_up(const Table* wildcards, Row** rows, Py_ssize_t count) noexcept nogil:
    """Move on to each name's parent, and keep the rows where that could be a wildcard's."""
    cdef Py_ssize_t i, left = 0, shortest = shortest_key(wildcards)
    cdef Row* row
    for i in range(count):
        row = rows[left] = rows[i]
        row.probe.name = parent_of(row.probe.name)
        left += row.probe.name.size >= shortest
    return left


cdef inline bint holds_name(const Probe* probe) noexcept nogil:
    cdef const Shortcut* slot = probe.slot
    cdef uint64_t differences = 0
    cdef int i
    if probe.name.size >= NAME_BYTES:
        if slot.name[0] or <Py_ssize_t>slot.name[1] != probe.name.size:
            return False
        return equal(probe.name, span(slot.alias + slot.alias_size, probe.name.size))
    # Both are padded with zeros, which no host holds, so their sizes need no comparing.
    for i in range(NAME_WORDS):
        differences |= slot.name[i] ^ probe.words[i]
    return differences == 0
