# Zeroed, padded memory that is all freed at once. An Arena of zeros is an empty one.

from libc.stdint cimport uint8_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from urlnorm_df.kernel.base.text cimport PADDING, Span, span


cdef enum:
    BLOCK_BYTES = 1 << 16


cdef struct Arena:
    void** last_block  # Each block starts with the address of the one before it.
    uint8_t* next
    Py_ssize_t left


cdef inline uint8_t* take_block(Arena* arena, Py_ssize_t size) except NULL:
    """A block of its own, whose end the address sanitizer can see."""
    cdef void** block = <void**>calloc(sizeof(void*) + size + PADDING, 1)
    if not block:
        raise MemoryError
    block[0] = arena.last_block
    arena.last_block = block
    return <uint8_t*>(block + 1)


cdef inline void* take(Arena* arena, Py_ssize_t size) except NULL:
    size = (size + 7) & ~7
    if size >= BLOCK_BYTES:
        return take_block(arena, size)
    if size >= arena.left:
        arena.next, arena.left = take_block(arena, BLOCK_BYTES), BLOCK_BYTES
    arena.next += size
    arena.left -= size
    return arena.next - size


cdef inline Span keep_text(Arena* arena, object text) except *:
    cdef bytes data = text.encode() if isinstance(text, str) else text
    cdef void* copy = memcpy(take(arena, len(data)), <const char*>data, len(data))
    return span(<uint8_t*>copy, len(data))


cdef inline void release(Arena* arena) noexcept:
    cdef void** block
    while arena.last_block:
        block = arena.last_block
        arena.last_block = <void**>block[0]
        free(block)
