# Spans of bytes, and the ways to copy, escape and decode them.
#
# Every span is followed by PADDING bytes that may be read, and every output by PADDING bytes
# that may be written (see scan.h). Each `put` function returns the end of what it wrote.

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy, strlen


cdef extern from "scan.h" nogil:
    enum: PADDING, MARK_BYTES, NUMBER_PADDING
    void prefetch(const void* address)
    void define_class(int index, const uint8_t* members, size_t count, uint8_t no_dot_after)
    const char* use_vectors(bint wanted)
    bint is_in(int chars, uint8_t byte)
    int hex_pair(const uint8_t* digits)
    Py_ssize_t run_of(int chars, const uint8_t* text, Py_ssize_t size)
    ctypedef struct Runs:
        Py_ssize_t last_label, host_end, path_end
    Runs runs_of(int host, int path, const uint8_t* text, Py_ssize_t size)
    bint starts_with_web_scheme(const uint8_t* text, Py_ssize_t size, bint secure)
    void mark_query(int chars, const uint8_t* text, Py_ssize_t size, uint8_t* marks)
    Py_ssize_t next_mark(const uint8_t* marks, Py_ssize_t i, Py_ssize_t size)
    void rank_numbers(const int64_t* numbers, Py_ssize_t count, int64_t* ranks)
    uint8_t* copy_padded(uint8_t* out, const uint8_t* text, Py_ssize_t size)
    uint64_t word_at(const uint8_t* text, Py_ssize_t size, int offset)
    uint64_t sort_prefix(const uint8_t* text, Py_ssize_t size)
    Py_ssize_t find_near(const uint8_t* text, Py_ssize_t size, uint8_t byte)
    uint64_t hash_text(const uint8_t* text, Py_ssize_t size)


# The classes of syntax/chars.py, filled in when the module loads.
cdef enum:
    VISIBLE, DIGITS, LETTERS, ALPHANUMERIC, UNRESERVED, SCHEME, HOST_NAME, APP_ID
    PATH, PLAIN_PATH, PLAIN_PATH_WITHOUT_PARAMS, PLAIN_QUERY
    REMOVED, ENDS_AUTHORITY, ENDS_LIKELY_HOST
    BROWSER_PATH, BROWSER_QUERY, BROWSER_FRAGMENT
    GO_FRAGMENT, GO_PATH_AS_CAME, GO_FRAGMENT_AS_CAME


cdef enum:
    SHORT_HOST_BYTES = 32


cdef struct Span:
    const uint8_t* start
    Py_ssize_t size


cdef inline Span span(const uint8_t* start, Py_ssize_t size) noexcept nogil:
    cdef Span text
    text.start = start
    text.size = size
    return text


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
    return find_near(text.start, text.size, byte)


cdef inline Py_ssize_t after_last(Span text, uint8_t byte) noexcept nogil:
    """The index that follows the last such byte, or 0."""
    cdef Py_ssize_t i = text.size
    while i > 0 and text.start[i - 1] != byte:
        i -= 1
    return i


cdef inline Span parent_of(Span host) noexcept nogil:
    """What follows the first dot; empty if there is none."""
    return after(host, min(find(host, c'.') + 1, host.size))


cdef inline Py_ssize_t find_any(Span text, int chars) noexcept nogil:
    cdef Py_ssize_t i = 0
    while i < text.size and not is_in(chars, text.start[i]):
        i += 1
    return i


cdef inline Py_ssize_t run(Span text, int chars) noexcept nogil:
    return run_of(chars, text.start, text.size)


cdef inline bint holds_only(Span text, int chars) noexcept nogil:
    return run(text, chars) == text.size


cdef inline uint8_t* put(uint8_t* out, Span text) noexcept nogil:
    return copy_padded(out, text.start, text.size)


cdef inline uint8_t* put_host(uint8_t* out, Span host) noexcept nogil:
    """As `put`, and quicker for text that is seldom long."""
    if host.size > SHORT_HOST_BYTES:
        return put(out, host)
    memcpy(out, host.start, SHORT_HOST_BYTES)
    return out + host.size


cdef inline uint8_t* put_word(uint8_t* out, const char* word) noexcept nogil:
    memcpy(out, word, strlen(word))
    return out + strlen(word)


cdef inline uint8_t* put_byte(uint8_t* out, uint8_t byte) noexcept nogil:
    out[0] = byte
    return out + 1


cdef inline uint8_t* put_lower(uint8_t* out, Span text) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(text.size):
        out[i] = lower(text.start[i])
    return out + text.size


cdef inline uint8_t* put_escape(uint8_t* out, uint8_t byte) noexcept nogil:
    cdef const char* digits = b"0123456789ABCDEF"
    out[0] = c'%'
    out[1] = digits[byte >> 4]
    out[2] = digits[byte & 15]
    return out + 3


cdef inline uint8_t* put_or_escape(uint8_t* out, uint8_t byte, int kept) noexcept nogil:
    return put_byte(out, byte) if is_in(kept, byte) else put_escape(out, byte)


cdef inline uint8_t* put_encoded(uint8_t* out, Span text, int kept) noexcept nogil:
    """Escape what is outside the class, and decode nothing. Up to 3 bytes for each one."""
    cdef Py_ssize_t i, plain = run(text, kept)
    out = put(out, before(text, plain))
    for i in range(plain, text.size):
        out = put_or_escape(out, text.start[i], kept)
    return out


cdef inline uint8_t* put_high_escaped(uint8_t* out, Span text) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint8_t byte
    for i in range(text.size):
        byte = text.start[i]
        out = put_byte(out, byte) if byte < 0x80 else put_escape(out, byte)
    return out


cdef inline int escape_at(Span text, Py_ssize_t i) noexcept nogil:
    """The byte that a `%XX` at this index stands for, or -1."""
    if text.start[i] != c'%' or i + 2 >= text.size:
        return -1
    return hex_pair(text.start + i + 1)


cdef inline uint8_t decode_next(Span text, Py_ssize_t* i, bint plus_is_space) noexcept nogil:
    cdef int escaped = escape_at(text, i[0])
    cdef uint8_t byte = text.start[i[0]]
    i[0] += 1 if escaped < 0 else 3
    if escaped >= 0:
        return escaped
    return c' ' if plus_is_space and byte == c'+' else byte


cdef inline uint8_t* put_decoded(uint8_t* out, Span text, bint plus_is_space) noexcept nogil:
    cdef Py_ssize_t i = 0
    while i < text.size:
        out = put_byte(out, decode_next(text, &i, plus_is_space))
    return out


cdef inline bint has_bad_escape(Span text) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(find(text, c'%'), text.size):
        if text.start[i] == c'%' and escape_at(text, i) < 0:
            return True
    return False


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
