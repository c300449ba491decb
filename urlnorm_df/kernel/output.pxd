# Room in the output, and the results that are laid in it.

from libc.stdint cimport uint8_t
from libc.string cimport memset

from urlnorm_df.kernel.model cimport N1URL, N2URL, URL_ERROR, Output
from urlnorm_df.kernel.text cimport PADDING, Span, between, span


cdef inline Span null() noexcept nogil:
    return span(NULL, 0)


cdef inline void want(Output* output, int column) noexcept nogil:
    output.wanted[column] = True
    output.wanted_count += 1
    output.only_default_keys = output.wanted_count == (
        output.wanted[N1URL] + output.wanted[N2URL] + output.wanted[URL_ERROR]
    )


cdef inline void clear(Output* output) noexcept nogil:
    memset(output.values, 0, sizeof(output.values))


cdef inline bint has_room(Output* output, Py_ssize_t value_size) noexcept nogil:
    """Whether every wanted column can take a value of this size."""
    output.needed = output.wanted_count * value_size + PADDING
    return output.end - output.next >= output.needed


cdef inline Span finish(Output* output, uint8_t* end) noexcept nogil:
    """The value that was written from `output.next` up to here."""
    cdef Span value = between(output.next, end)
    output.next = end
    return value
