# Percent escapes: the twin of syntax/escapes.py. Encoding gives up to three bytes for each one.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.base.chars cimport ALPHANUMERIC, DECODED, PATH, UNRESERVED, is_in, run
from urlnorm_df.kernel.base.text cimport (
    Span, before, between, ends_with, find, lower, put, put_byte,
)


cdef extern from "scan.h" nogil:
    int hex_value(uint8_t digit)
    int hex_pair(const uint8_t* digits)


cdef inline uint8_t* put_escape(uint8_t* out, uint8_t byte) noexcept nogil:
    cdef const char* digits = b"0123456789ABCDEF"
    out[0] = c'%'
    out[1] = digits[byte >> 4]
    out[2] = digits[byte & 15]
    return out + 3


cdef inline uint8_t* put_or_escape(uint8_t* out, uint8_t byte, int kept) noexcept nogil:
    return put_byte(out, byte) if is_in(kept, byte) else put_escape(out, byte)


cdef inline uint8_t* put_encoded(uint8_t* out, Span text, int kept) noexcept nogil:
    """Escape what is outside the class, and decode nothing."""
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
    cdef Py_ssize_t i = run(text, DECODED)
    out = put(out, before(text, i))
    while i < text.size:
        out = put_byte(out, decode_next(text, &i, plus_is_space))
    return out


cdef inline uint8_t* decode_in_place(uint8_t* out, Span text) noexcept nogil:
    """As `put_decoded` with `+` left alone, where the text may start at `out` or after it."""
    cdef Py_ssize_t i = find(text, c'%') if text.start == out else 0
    out += i
    while i < text.size:
        out = put_byte(out, decode_next(text, &i, False))
    return out


cdef inline bint has_bad_escape(Span text) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(find(text, c'%'), text.size):
        if text.start[i] == c'%' and escape_at(text, i) < 0:
            return True
    return False


cdef inline void lower_letters(uint8_t* start, const uint8_t* end) noexcept nogil:
    """In canonical text, and not the hex digits of its escapes."""
    while start < end:
        start[0] = lower(start[0])
        start += 3 if start[0] == c'%' else 1


cdef inline void lower_words(uint8_t* start, const uint8_t* end) noexcept nogil:
    """In canonical text that a slash follows."""
    cdef uint8_t* word
    while start < end:
        word = start
        while is_in(ALPHANUMERIC, start[0]):
            start += 1
        if is_spelled_as_word(between(word, start)):
            lower_letters(word, start)
        start += 3 if start[0] == c'%' else 1


cdef inline bint is_spelled_as_word(Span text) noexcept nogil:
    """Letters that are all capitals, or where two small ones follow each capital but a first."""
    cdef Py_ssize_t i, small = 0, capitals = 0
    cdef bint is_capital, is_odd = False
    for i in range(text.size - 1, -1, -1):
        if text.start[i] <= c'9':
            return False
        is_capital = text.start[i] < c'a'
        is_odd |= is_capital & (small < 2) & (i > 0)
        capitals, small = capitals + is_capital, (small + 1) * (not is_capital)
    return capitals > 0 and (not is_odd or capitals == text.size)


cdef inline int base64_value(uint8_t digit) noexcept nogil:
    if is_in(ALPHANUMERIC, digit):
        return digit - (c'a' - 26 if digit >= c'a' else c'A' if digit >= c'A' else c'0' - 52)
    return 62 if digit in b"+- " else 63 if digit in b"/_" else -1


cdef inline uint8_t* put_base64_decoded(uint8_t* out, Span text) noexcept nogil:
    """NULL if it is not base64. `out` may be where the text is."""
    cdef Py_ssize_t i
    cdef unsigned bits = 0
    while ends_with(text, c'='):
        text.size -= 1
    for i in range(text.size):
        if base64_value(text.start[i]) < 0:
            return NULL
        bits = bits << 6 | base64_value(text.start[i])
        if i % 4:
            out = put_byte(out, bits >> 2 * (3 - i % 4))
    return NULL if text.size % 4 == 1 else out


cdef inline uint8_t* put_form_byte(uint8_t* out, uint8_t byte) noexcept nogil:
    return put_byte(out, c'+') if byte == c' ' else put_or_escape(out, byte, UNRESERVED)


cdef inline uint8_t* put_canonical_path(uint8_t* out, Span path, bint go) noexcept nogil:
    """Decode and escape again. To a browser, `\\` is a slash, and `%2F` and `%3B` are data."""
    cdef Py_ssize_t i = run(path, PATH)
    cdef uint8_t byte
    cdef bint was_escaped
    out = put(out, before(path, i))
    while i < path.size:
        was_escaped = escape_at(path, i) >= 0
        byte = decode_next(path, &i, False)
        if not go and was_escaped and (byte == c'/' or byte == c';'):
            out = put_escape(out, byte)
        elif not go and not was_escaped and byte == c'\\':
            out = put_byte(out, c'/')
        else:
            out = put_or_escape(out, byte, PATH)
    return out
