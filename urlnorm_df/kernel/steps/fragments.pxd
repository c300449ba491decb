# Fragments that name a page, and the trackers in them: the twin of definition/fragments.py.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.base.chars cimport DIGITS, FRAGMENT_DELIMITERS, find_any, is_in
from urlnorm_df.kernel.base.escapes cimport escape_at, hex_value, put_decoded
from urlnorm_df.kernel.base.table cimport Table, look_up
from urlnorm_df.kernel.base.text cimport (
    Span, after, before, between, find, put, put_byte, span, starts_with,
)
from urlnorm_df.kernel.steps.model cimport IN_FRAGMENT, KEEP_FRAGMENTS, KEEP_IDS, KEEP_ROUTES
from urlnorm_df.kernel.steps.trackers cimport is_tracker
from urlnorm_df.kernel.steps.workspace cimport Page, Workspace


cdef inline Span key_fragment(Workspace* work, const Page* page) noexcept nogil:
    cdef Span fragment = page.url.fragment
    cdef int policy = work.rules.fragments
    if policy != KEEP_IDS:
        if policy == KEEP_FRAGMENTS or (policy == KEEP_ROUTES and is_route(fragment)):
            return fragment
        return before(fragment, 0)
    fragment = before(fragment, directive_start(fragment))
    cdef uint8_t* out = page.room.fragment
    fragment = between(out, put_without_trackers(work, page, out, fragment, IN_FRAGMENT))
    while fragment.size and fragment.start[fragment.size - 1] in b"?&":
        fragment.size -= 1
    return fragment if carries_id(&work.rules.anchors, fragment) else before(fragment, 0)


cdef inline bint is_route(Span fragment) noexcept nogil:
    return fragment.size > 1 and fragment.start[0] in b"/!"


cdef inline Py_ssize_t directive_start(Span fragment) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(find(fragment, c':'), fragment.size):
        if starts_with(after(fragment, i), b":~:"):
            return i
    return fragment.size


cdef inline Span first_piece(Span fragment) noexcept nogil:
    return before(fragment, find_any(fragment, FRAGMENT_DELIMITERS))


cdef inline Span without_escapes_left(Span piece) noexcept nogil:
    while (
        starts_with(piece, b"amp;") or starts_with(piece, b"038;") or starts_with(piece, b"#038;")
    ):
        piece = after(piece, find(piece, c';') + 1)
    return piece


cdef inline uint8_t* put_without_trackers(
    Workspace* work, const Page* page, uint8_t* out, Span fragment, int place
) noexcept nogil:
    """What follows a tracker takes its place, and so its delimiter, unless that makes a route."""
    cdef Span piece, bare, name, delimiter = before(fragment, 0)
    cdef Py_ssize_t equals
    cdef bint is_path, is_vacant = False
    while fragment.size >= 0:
        piece = first_piece(fragment)
        fragment = after(fragment, piece.size + 1)
        bare = without_escapes_left(piece)
        is_path = bare.size and bare.start[0] in b"/!"
        if is_vacant:
            piece = bare
            if is_path and not delimiter.size:
                out = put_byte(out, c'&')
        equals = find(bare, c'=')
        is_vacant = equals < bare.size and not is_path
        if is_vacant:
            name = between(work.value, put_decoded(work.value, before(bare, equals), True))
            is_vacant = is_tracker(work, page, name, after(bare, equals + 1), place)
        if not is_vacant:
            out = put(put(out, delimiter), piece)
            delimiter = span(piece.start + piece.size, 1)
    return out


cdef inline bint starts_with_uuid(Span text) noexcept nogil:
    cdef Py_ssize_t i
    if text.size < 36:
        return False
    for i in range(36):
        if not (text.start[i] == c'-' if i in (8, 13, 18, 23) else hex_value(text.start[i]) >= 0):
            return False
    return True


cdef inline bint carries_id(const Table* anchors, Span fragment) noexcept nogil:
    if fragment.size < 2:
        return False
    if is_route(fragment) or starts_with_uuid(fragment):
        return True
    if fragment.start[0] in b"{[@" or escape_at(fragment, 0) in (c'{', c'[', c'@'):
        return True
    if find(fragment, c'/') == find(fragment, c'=') == fragment.size:
        return False
    cdef Span piece
    cdef Py_ssize_t equals
    while fragment.size >= 0:
        piece = first_piece(fragment)
        equals = find(piece, c'=')
        if not (equals + 1 < piece.size and is_in(DIGITS, piece.start[equals + 1])):
            return True
        if not look_up(anchors, before(piece, equals)):
            return True
        fragment = after(fragment, piece.size + 1)
    return False
