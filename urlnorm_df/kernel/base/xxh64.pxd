# XXH64 with the seed 0, as the xxHash specification defines it.

from libc.stdint cimport uint8_t, uint64_t

from urlnorm_df.kernel.base.text cimport Span


cdef extern from *:
    const uint64_t PRIME_1 "0x9E3779B185EBCA87ULL"
    const uint64_t PRIME_2 "0xC2B2AE3D27D4EB4FULL"
    const uint64_t PRIME_3 "0x165667B19E3779F9ULL"
    const uint64_t PRIME_4 "0x85EBCA77C2B2AE63ULL"
    const uint64_t PRIME_5 "0x27D4EB2F165667C5ULL"


cdef inline uint64_t rotated(uint64_t word, int bits) noexcept nogil:
    return word << bits | word >> (64 - bits)


cdef inline uint64_t half_lane(const uint8_t* at) noexcept nogil:
    """Little-endian on any machine. Compilers make one load of it."""
    return at[0] | <uint64_t>at[1] << 8 | <uint64_t>at[2] << 16 | <uint64_t>at[3] << 24


cdef inline uint64_t lane(const uint8_t* at) noexcept nogil:
    return half_lane(at) | half_lane(at + 4) << 32


cdef inline uint64_t hash_round(uint64_t accumulator, uint64_t word) noexcept nogil:
    return rotated(accumulator + word * PRIME_2, 31) * PRIME_1


cdef inline uint64_t xxh64(Span text) noexcept nogil:
    cdef const uint8_t* at = text.start
    cdef uint64_t hashed = PRIME_5
    cdef uint64_t accumulators[4]
    cdef uint64_t steps[4]
    cdef Py_ssize_t i, left = text.size % 32
    if text.size >= 32:
        accumulators[0], accumulators[1] = PRIME_1 + PRIME_2, PRIME_2
        accumulators[2], accumulators[3] = 0, -PRIME_1
        for _ in range(text.size // 32):
            for i in range(4):
                accumulators[i] = hash_round(accumulators[i], lane(at + 8 * i))
            at += 32
        hashed = rotated(accumulators[0], 1) + rotated(accumulators[1], 7)
        hashed += rotated(accumulators[2], 12) + rotated(accumulators[3], 18)
        for i in range(4):
            hashed = (hashed ^ hash_round(0, accumulators[i])) * PRIME_1 + PRIME_4
    hashed += text.size

    # Every step that the rest could need is taken, on padding if need be, and the right one kept.
    # That costs less than the branches, which sizes at random would mislead.
    steps[0] = hashed
    for i in range(3):
        steps[i + 1] = rotated(steps[i] ^ hash_round(0, lane(at + 8 * i)), 27) * PRIME_1 + PRIME_4
    steps[0] = steps[left >> 3]
    steps[1] = rotated(steps[0] ^ half_lane(at + (left & 24)) * PRIME_1, 23) * PRIME_2 + PRIME_3
    steps[0] = steps[left >> 2 & 1]
    for i in range(3):
        steps[i + 1] = rotated(steps[i] ^ at[(left & 28) + i] * PRIME_5, 11) * PRIME_1
    hashed = steps[left & 3]

    hashed = (hashed ^ hashed >> 33) * PRIME_2
    hashed = (hashed ^ hashed >> 29) * PRIME_3
    return hashed ^ hashed >> 32
