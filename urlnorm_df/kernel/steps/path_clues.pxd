# One pass over a path that tells which of the rules for every host may concern it.
#
# clues.py says what each such rule cannot do without, and gives it a bit. A segment or an ending
# has two places in `Rules.path_clues`, and stands for the bits that both of them hold.

from libc.stdint cimport uint64_t

from urlnorm_df.kernel.base.chars cimport SLASH, Members, lowest_bit, members_of
from urlnorm_df.kernel.base.table cimport mix
from urlnorm_df.kernel.base.text cimport Span, after, after_last, before, ends_with, span, word_at
from urlnorm_df.kernel.steps.model cimport (
    A_CAPITAL, A_CAPITAL_IN_A_SLUG, A_LONG_HEX, CLUE_PLACES, Rules,
)
from urlnorm_df.kernel.steps.shapes cimport count_up_to


cdef enum:
    ENDING_BYTES = 4
    LONG_HEX_BYTES = 12
    # Blocks of 64 bytes overlap, so that one of them holds all of each long hex.
    BLOCK_STEP = 64 - LONG_HEX_BYTES


cdef inline uint64_t word_of_segment(Span segment) noexcept nogil:
    return (word_at(segment.start, segment.size, 0) | 0x2020202020202020ULL) + segment.size


cdef inline uint64_t word_of_ending(Span text) noexcept nogil:
    """Text that is shorter than an ending gives a word that does no harm."""
    text = after(text, max(text.size - ENDING_BYTES, 0))
    return word_at(text.start, ENDING_BYTES, 0) | 0x20202020


cdef inline uint64_t* clue_place(const Rules* rules, uint64_t word, int which) noexcept nogil:
    return rules.path_clues + (mix(word) >> 54 - 10 * which) % CLUE_PLACES


cdef inline uint64_t clues_of(const Rules* rules, uint64_t word) noexcept nogil:
    return clue_place(rules, word, 0)[0] & clue_place(rules, word, 1)[0]


cdef inline uint64_t clues_of_segment(const Rules* rules, Span segment) noexcept nogil:
    return clues_of(rules, word_of_segment(segment)) | clues_of(rules, word_of_ending(segment))


cdef inline uint64_t clues_of_last(const Rules* rules, Span last) noexcept nogil:
    """A mark may also stand before its extension."""
    cdef Span stem = before(last, after_last(last, c'.') - 1)
    return clues_of_segment(rules, last) | clues_of(rules, word_of_ending(stem))


cdef inline uint64_t clues_of_path(const Rules* rules, Span path) noexcept nogil:
    path.size -= ends_with(path, c'/')
    if not path.size:
        return 0
    path = after(path, 1)
    cdef uint64_t slashes, digits, capitals = 0, long_hex = 0, clues = 0
    cdef Py_ssize_t end, block = 0, start = 0, joints = 0
    cdef Members members
    while True:
        members = members_of(SLASH, path.start + block, path.size - block)
        slashes, digits = members.of[0] & ~0ULL << max(start - block, 0), members.of[2]
        capitals |= members.of[1]
        joints += count_up_to(members.of[3], 3)
        digits &= digits >> 1 & digits >> 2
        digits &= digits >> 3
        long_hex |= digits & digits >> 6
        while slashes:
            end = block + lowest_bit(slashes)
            clues |= clues_of_segment(rules, span(path.start + start, end - start))
            start, slashes = end + 1, slashes & slashes - 1
        if path.size - block <= 64:
            break
        block += BLOCK_STEP
    clues |= rules.clues_of_sign[A_CAPITAL] * (capitals != 0)
    clues |= rules.clues_of_sign[A_CAPITAL_IN_A_SLUG] * ((capitals != 0) & (joints >= 3))
    clues |= rules.clues_of_sign[A_LONG_HEX] * (long_hex != 0)
    return clues | clues_of_last(rules, after(path, start))
