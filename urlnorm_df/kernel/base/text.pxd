# Spans of bytes, and the ways to search and copy them.
#
# Every span is followed by PADDING bytes that may be read, and every output by PADDING bytes
# that may be written (see scan.h). Each `put` function returns the end of what it wrote.

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcmp, memcpy, strlen


cdef extern from "scan.h" nogil:
    enum: PADDING
    uint8_t* copy_padded(uint8_t* out, const uint8_t* text, Py_ssize_t size)
    bint has_bytes(const uint8_t* text, const char* four)
    uint64_t word_at(const uint8_t* text, Py_ssize_t size, int offset)
    Py_ssize_t find_byte(const uint8_t* text, Py_ssize_t size, uint8_t byte)
    Py_ssize_t after_last_byte(const uint8_t* text, Py_ssize_t size, uint8_t byte)


cdef struct Span:
    const uint8_t* start
    Py_ssize_t size


cdef inline Span span(const uint8_t* start, Py_ssize_t size) noexcept nogil:
    return Span(start, size)


cdef inline Span between(const uint8_t* start, const uint8_t* end) noexcept nogil:
    return span(start, end - start)


cdef inline Span after(Span text, Py_ssize_t count) noexcept nogil:
    return span(text.start + count, text.size - count)


cdef inline Span before(Span text, Py_ssize_t index) noexcept nogil:
    return span(text.start, index)


cdef inline bint has_at(Span text, Py_ssize_t index, uint8_t byte) noexcept nogil:
    return index < text.size and text.start[index] == byte


cdef inline bint ends_with(Span text, uint8_t byte) noexcept nogil:
    return text.size > 0 and text.start[text.size - 1] == byte


cdef inline bint equal(Span one, Span other) noexcept nogil:
    return one.size == other.size and memcmp(one.start, other.start, one.size) == 0


cdef inline bint starts_with(Span text, const char* word) noexcept nogil:
    return text.size >= <Py_ssize_t>strlen(word) and memcmp(text.start, word, strlen(word)) == 0


cdef inline bint is_word(Span text, const char* word) noexcept nogil:
    return text.size == <Py_ssize_t>strlen(word) and starts_with(text, word)


cdef inline uint8_t lower(uint8_t byte) noexcept nogil:
    return byte + 32 * (<uint8_t>(byte - c'A') < 26)


cdef inline bint starts_with_any_case(Span text, const char* word) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(<Py_ssize_t>strlen(word)):
        if i == text.size or lower(text.start[i]) != word[i]:
            return False
    return True


cdef inline Py_ssize_t find(Span text, uint8_t byte) noexcept nogil:
    """The index of the first such byte, or the size."""
    return find_byte(text.start, text.size, byte)


cdef inline Py_ssize_t find_text(Span text, Span wanted) noexcept nogil:
    """The index where that text first stands, or -1. It must not be empty."""
    cdef Py_ssize_t i = find(text, wanted.start[0])
    while i + wanted.size <= text.size:
        if memcmp(text.start + i, wanted.start, wanted.size) == 0:
            return i
        i += 1 + find(after(text, i + 1), wanted.start[0])
    return -1


cdef inline Py_ssize_t after_last(Span text, uint8_t byte) noexcept nogil:
    """The index that follows the last such byte, or 0."""
    return after_last_byte(text.start, text.size, byte)


cdef inline uint8_t* put(uint8_t* out, Span text) noexcept nogil:
    return copy_padded(out, text.start, text.size)


cdef inline uint8_t* put_short(uint8_t* out, Span text) noexcept nogil:
    """As `put`, and quicker for text that is seldom long."""
    if text.size > 32:
        return put(out, text)
    memcpy(out, text.start, 32)
    return out + text.size


cdef inline uint8_t* put_word(uint8_t* out, const char* word) noexcept nogil:
    memcpy(out, word, strlen(word))
    return out + strlen(word)


cdef inline uint8_t* put_byte(uint8_t* out, uint8_t byte) noexcept nogil:
    out[0] = byte
    return out + 1


cdef inline uint8_t* put_lower(uint8_t* out, Span text) noexcept nogil:
    """Eight bytes at a time. A sum carries into a byte's top bit from `A` on, and from past `Z`."""
    cdef uint64_t word, low, ones = 0x0101010101010101ULL
    cdef Py_ssize_t i
    for i in range(0, text.size, 8):
        memcpy(&word, text.start + i, 8)
        low = word & 0x7F * ones
        word |= (low + (0x80 - c'A') * ones & ~(low + (0x7F - c'Z') * ones | word)) >> 2 & 32 * ones
        memcpy(out + i, &word, 8)
    return out + text.size


cdef inline bint is_utf8(Span text) noexcept nogil:
    """Refuses what Python refuses: overlong forms, surrogates, and anything past U+10FFFF."""
    cdef Py_ssize_t i = 0, following, k
    cdef uint8_t lead, least, most
    while i < text.size:
        lead = text.start[i]
        i += 1
        if lead < 0x80:
            continue
        following = 1 if lead < 0xE0 else 2 if lead < 0xF0 else 3
        if lead < 0xC2 or lead > 0xF4 or i + following > text.size:
            return False
        least = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
        most = 0x9F if lead == 0xED else 0x8F if lead == 0xF4 else 0xBF
        if not least <= text.start[i] <= most:
            return False
        for k in range(1, following):
            if text.start[i + k] & 0xC0 != 0x80:
                return False
        i += following
    return True
