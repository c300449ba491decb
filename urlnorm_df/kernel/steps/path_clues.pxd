# One pass over a path that tells which of the rules for every host may concern it.
#
# clues.py says what each such rule cannot do without, and gives it a bit. A segment or an ending
# has two places in `Rules.path_clues`, and stands for the bits that both of them hold.

from libc.stdint cimport uint64_t

from urlnorm_df.kernel.base.chars cimport SLASH, Members, lowest_bit, members_of
from urlnorm_df.kernel.base.table cimport mix
from urlnorm_df.kernel.base.text cimport Span, after, after_last, before, span, word_at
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


cdef inline uint64_t clues_of_stem(const Rules* rules, Span last) noexcept nogil:
    """A mark may stand before the last segment's extension."""
    return clues_of(rules, word_of_ending(before(last, after_last(last, c'.') - 1)))


cdef inline uint64_t clues_of_path(const Rules* rules, Span path) noexcept nogil:
    """The path must end with a slash."""
    cdef uint64_t slashes, hex, capitals = 0, long_hex = 0, clues = 0
    cdef Py_ssize_t end, block = 1, start = 1, joint_count = 0
    cdef Span segment = before(path, 0)
    cdef Members members
    while True:
        members = members_of(SLASH, path.start + block, path.size - block)
        slashes, hex = members.of[0], members.of[2]
        capitals |= members.of[1]
        joint_count += count_up_to(members.of[3], 3)
        hex &= hex >> 1 & hex >> 2
        hex &= hex >> 3
        long_hex |= hex & hex >> 6
        slashes &= ~0ULL << max(start - block, 0)
        while slashes:
            end = block + lowest_bit(slashes)
            segment, start = span(path.start + start, end - start), end + 1
            clues |= clues_of_segment(rules, segment)
            slashes &= slashes - 1
        if path.size - block <= 64:
            break
        block += BLOCK_STEP
    clues |= rules.clues_of_sign[A_CAPITAL] * (capitals != 0)
    clues |= rules.clues_of_sign[A_CAPITAL_IN_A_SLUG] * ((capitals != 0) & (joint_count >= 3))
    clues |= rules.clues_of_sign[A_LONG_HEX] * (long_hex != 0)
    return clues | clues_of_stem(rules, segment)
