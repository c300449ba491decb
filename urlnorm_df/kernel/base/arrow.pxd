# Arrow's string layouts: find a value without trusting its offsets, and write string views.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from urlnorm_df.kernel.base.text cimport Span, span, word_at


# In the order of kernel.layouts.LAYOUTS.
cdef enum:
    OFFSETS_32, OFFSETS_64, VIEWS


cdef enum:
    INLINE_BYTES = 12


# A value of up to INLINE_BYTES stands in place of the last three fields.
cdef struct View:
    int32_t size
    uint8_t prefix[4]
    int32_t buffer
    int32_t offset


cdef struct Strings:
    int layout
    Py_ssize_t offset
    const uint8_t* validity  # NULL if every row is valid.
    const uint8_t* index  # The offsets or the views.
    const Span* buffers
    Py_ssize_t buffer_count


cdef inline bint is_set(const uint8_t* bitmap, Py_ssize_t i) noexcept nogil:
    return bitmap[i >> 3] >> (i & 7) & 1


cdef inline void set_bit(uint8_t* bitmap, Py_ssize_t i) noexcept nogil:
    bitmap[i >> 3] |= 1 << (i & 7)


cdef inline void clear_bit(uint8_t* bitmap, Py_ssize_t i) noexcept nogil:
    bitmap[i >> 3] &= ~(1 << (i & 7))


cdef inline bint is_null(const Strings* strings, Py_ssize_t row) noexcept nogil:
    return strings.validity and not is_set(strings.validity, strings.offset + row)


cdef inline int64_t offset_at(const Strings* strings, Py_ssize_t i) noexcept nogil:
    # Copied, not cast: buffers from other libraries need not be aligned.
    cdef int32_t narrow
    cdef int64_t wide
    if strings.layout == OFFSETS_32:
        memcpy(&narrow, strings.index + 4 * i, 4)
        return narrow
    memcpy(&wide, strings.index + 8 * i, 8)
    return wide


cdef inline Py_ssize_t find_value(
    const Strings* strings, Py_ssize_t row, Span* text
) noexcept nogil:
    """Give how many bytes of its buffer follow the value, or -1 if it lies outside the buffer."""
    cdef Py_ssize_t i = strings.offset + row
    cdef int64_t start, end
    cdef View view
    cdef Span buffer
    if strings.layout == VIEWS:
        memcpy(&view, strings.index + sizeof(View) * i, sizeof(View))
        if 0 <= view.size <= INLINE_BYTES:
            text[0] = span(strings.index + sizeof(View) * i + 4, view.size)
            return 0
        if not 0 <= view.buffer < strings.buffer_count:
            return -1
        buffer, start = strings.buffers[view.buffer], view.offset
        end = start + view.size
    else:
        buffer, start, end = strings.buffers[0], offset_at(strings, i), offset_at(strings, i + 1)
    if not 0 <= start <= end <= buffer.size:
        return -1
    text[0] = span(buffer.start + start, end - start)
    return buffer.size - end


cdef inline void set_view(View* view, Span text, int32_t buffer, int32_t offset) noexcept nogil:
    cdef uint64_t words[2]
    view.size = text.size
    if text.size <= INLINE_BYTES:
        words[0], words[1] = word_at(text.start, text.size, 0), word_at(text.start, text.size, 8)
        memcpy(<uint8_t*>view + 4, words, INLINE_BYTES)
    else:
        memcpy(view.prefix, text.start, 4)
        view.buffer, view.offset = buffer, offset
