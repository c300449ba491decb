# Fragments that name a page, and the trackers in them: the twin of definition/fragments.py.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.base.chars cimport (
    DIGITS, FRAGMENT_DELIMITERS, UNRESERVED, find_any, is_in, run,
)
from urlnorm_df.kernel.base.escapes cimport escape_at, put_decoded
from urlnorm_df.kernel.base.table cimport look_up
from urlnorm_df.kernel.base.text cimport (
    Span, after, before, between, find, has_at, put, put_byte, span, starts_with,
)
from urlnorm_df.kernel.steps.model cimport IN_FRAGMENT, KEEP_FRAGMENTS, KEEP_IDS, KEEP_ROUTES, Rules
from urlnorm_df.kernel.steps.page cimport is_dropped_param
from urlnorm_df.kernel.steps.shapes cimport starts_with_digest, starts_with_uuid
from urlnorm_df.kernel.steps.trackers cimport is_tracker, tracker_size
from urlnorm_df.kernel.steps.workspace cimport Page, Workspace


cdef inline Span key_fragment(Workspace* work, const Page* page) noexcept nogil:
    cdef Span fragment = page.url.fragment
    cdef int policy = work.rules.fragments
    if policy != KEEP_IDS:
        if policy == KEEP_FRAGMENTS or (policy == KEEP_ROUTES and is_route(fragment)):
            return fragment
        return before(fragment, 0)
    fragment = without_trackers(work, page)
    return fragment if carries_id(&work.rules, fragment) else before(fragment, 0)


cdef inline Span without_trackers(Workspace* work, const Page* page) noexcept nogil:
    """The page's fragment, also less its directive."""
    cdef Span fragment = before(page.url.fragment, directive_start(page.url.fragment))
    cdef uint8_t* out = page.room.fragment
    fragment = between(out, put_without_trackers(work, page, out, fragment, IN_FRAGMENT))
    while fragment.size and fragment.start[fragment.size - 1] in b"?&":
        fragment.size -= 1
    return fragment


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
    cdef uint8_t* start = out
    cdef uint8_t* decoded = work.scratch.put_without_trackers
    cdef Span piece, bare, name, delimiter = before(fragment, 0)
    cdef Py_ssize_t equals, size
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
        if work.rules.mend_urls and not is_path:
            while size := tracker_size(work, page, bare, place):
                bare = after(bare, size)
                piece = bare
        equals = find(bare, c'=')
        is_vacant = equals < bare.size and not is_path
        if is_vacant:
            name = between(decoded, put_decoded(decoded, before(bare, equals), True))
            is_vacant = is_tracker(work, page, name, after(bare, equals + 1), place)
        if not is_vacant:
            out = put(put(out, delimiter), piece)
            delimiter = span(piece.start + piece.size, 1)
    return drop_params_of_route(work, start, out) if work.rules.mend_urls else out


cdef inline uint8_t* drop_params_of_route(
    Workspace* work, uint8_t* out, const uint8_t* end
) noexcept nogil:
    """In place: each `name=value` of the `path_params` that follows one of `/!#;`."""
    cdef Span rest = between(out, end)
    cdef Py_ssize_t size
    cdef uint8_t byte
    while rest.size:
        byte, rest = rest.start[0], after(rest, 1)
        out = put_byte(out, byte)
        size = run(rest, UNRESERVED) if byte in b"/!#;" else 0
        if size and has_at(rest, size, c'=') and is_dropped_param(work, before(rest, size + 1)):
            out -= byte in b"#;"
            while rest.size and rest.start[0] not in b"?&#;":
                rest = after(rest, 1)
    return out


cdef inline bint carries_id(const Rules* rules, Span fragment) noexcept nogil:
    if fragment.size < 2:
        return False
    if is_route(fragment) or starts_with_uuid(fragment):
        return True
    if rules.has_masks and starts_with_digest(fragment):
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
        if not look_up(&rules.anchors, before(piece, equals)):
            return True
        fragment = after(fragment, piece.size + 1)
    return False
