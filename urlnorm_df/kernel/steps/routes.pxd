# Routes: the twin of definition/routes.py.

from libc.stdint cimport uint8_t
from libc.string cimport strlen

from urlnorm_df.kernel.base.chars cimport (
    ALPHANUMERIC, DIGITS, HEX, JOINTS, LETTERS, Members, holds_only, is_in, members_of, run,
)
from urlnorm_df.kernel.base.text cimport (
    Span, after, before, between, ends_with, find, has_at, put, put_byte, put_short, put_word,
    starts_with,
)
from urlnorm_df.kernel.steps.keys cimport page_key
from urlnorm_df.kernel.steps.model cimport MATCH, ROUTES, Route
from urlnorm_df.kernel.steps.paths cimport Matches, begin, next_match
from urlnorm_df.kernel.steps.shapes cimport (
    DIGEST_BYTES, ID_DIGITS, TITLE_WORDS, UUID_BYTES, count_up_to, is_article, is_digest,
    starts_with_uuid,
)
from urlnorm_df.kernel.steps.standard cimport host_of_page_key
from urlnorm_df.kernel.steps.way cimport put_key_origin
from urlnorm_df.kernel.steps.workspace cimport Page, Row
from urlnorm_df.kernel.steps.writing cimport put_fragment


cdef enum:
    LEAST_HEX_BYTES = 7  # Nothing shorter has a shape, unless it starts with a digit.
    LEAST_TOKEN_BYTES = 16
    LEAST_LONG_TITLE_BYTES = 72
    MAX_ENDING_BYTES = 5


cdef inline uint8_t* put_route(Row* row, uint8_t* out) noexcept nogil:
    cdef const Page* page = row.page
    cdef uint8_t* scratch = row.work.site_key
    if row.app_key.size:
        return put(out, row.app_key)
    cdef Span host = host_of_page_key(row)
    if row.work.rules.go:
        return put_route_of_key(row, out, between(scratch, page_key(row, scratch, host)))
    out = put_routed(row, put_key_origin(out, page, host), page.key_path)
    if not page.key_fragment.size:
        return out
    return put_hash_route(row, out, between(scratch, put_fragment(scratch, page.key_fragment)))


cdef inline uint8_t* put_route_of_key(Row* row, uint8_t* out, Span key) noexcept nogil:
    if not starts_with(key, b"http://"):
        return put(out, key)
    cdef Span rest = before(key, min(find(key, c'?'), find(key, c'#')))
    cdef Py_ssize_t size = strlen(b"http://") + find(after(rest, strlen(b"http://")), c'/')
    out = put_routed(row, put(out, before(rest, size)), after(rest, size))
    return put_hash_route(row, out, after(key, find(key, c'#')))


cdef inline uint8_t* put_hash_route(Row* row, uint8_t* out, Span fragment) noexcept nogil:
    """The fragment has its `#`."""
    if not (has_at(fragment, 1, c'/') or has_at(fragment, 1, c'!')):
        return out
    cdef Py_ssize_t size = 1 + has_at(fragment, 1, c'!')
    fragment.size = find(fragment, c'?')
    return put_routed(row, put(out, before(fragment, size)), after(fragment, size))


cdef inline uint8_t* put_routed(Row* row, uint8_t* out, Span path) noexcept nogil:
    cdef Matches matches
    cdef const Route* route = NULL
    if row.page.desktop_rules.lists[<int>ROUTES] or row.work.rules.everywhere.lists[<int>ROUTES]:
        begin(&matches, row.work, ROUTES, row.page.desktop_rules, row.page.desktop_rules, path)
        route = <const Route*>next_match(row.work, &matches)
    if route:
        out = put(out, route.text)
        if route.is_whole:
            return out
        path = after(path, matches.captures[MATCH].size - ends_with(matches.captures[MATCH], c'/'))
        out = put(out, before(path, find(path, c'/')))
        path = after(path, find(path, c'/'))
    return put_shaped(out, path)


cdef inline uint8_t* put_shaped(uint8_t* out, Span path) noexcept nogil:
    cdef Py_ssize_t size
    while True:
        size = find(path, c'/')
        if may_have_shape(before(path, size)):
            out = put_segment(out, before(path, size))
        else:
            out = put_short(out, before(path, size))
        if size == path.size:
            return out
        out, path = put_byte(out, c'/'), after(path, size + 1)


cdef inline bint may_have_shape(Span segment) noexcept nogil:
    """A quick test that spares plain words the rest."""
    if segment.size < LEAST_HEX_BYTES:
        return segment.size and is_in(DIGITS, segment.start[0])
    if segment.size >= DIGEST_BYTES:
        return True
    cdef Members members = members_of(JOINTS, segment.start, segment.size)
    return members.of[2] or count_up_to(members.of[0], TITLE_WORDS - 1) == TITLE_WORDS - 1


cdef inline uint8_t* put_segment(uint8_t* out, Span segment) noexcept nogil:
    cdef Span stem = before(segment, segment.size - ending_size(segment))
    cdef const char* shape = shape_of(stem)
    if not shape:
        return put_short(out, segment)
    return put_short(put_word(out, shape), after(segment, stem.size))


cdef inline Py_ssize_t ending_size(Span segment) noexcept nogil:
    """With its dot; 0 if it has none."""
    cdef Py_ssize_t size
    cdef Span ending
    for size in range(2, min(MAX_ENDING_BYTES + 1, segment.size)):
        if segment.start[segment.size - size - 1] == c'.':
            ending = after(segment, segment.size - size)
            if is_in(LETTERS, ending.start[0]) and holds_only(ending, ALPHANUMERIC):
                return size + 1
    return 0


cdef inline const char* shape_of(Span text) noexcept nogil:
    cdef Py_ssize_t plain = run(text, ALPHANUMERIC)
    if plain == text.size and plain:
        if is_in(DIGITS, text.start[0]) and holds_only(text, DIGITS):
            return b"{number}"
        if plain >= LEAST_HEX_BYTES and holds_only(text, HEX) and has_digits(text, 1):
            return b"{hash}"
        if plain >= LEAST_TOKEN_BYTES and has_digits(text, 2):
            return b"{hash}"
        if has_digits(text, ID_DIGITS):
            return b"{id}"
    elif plain <= 4 and is_date(text):
        return b"{date}"
    elif text.size == UUID_BYTES and starts_with_uuid(text):
        return b"{uuid}"
    elif is_digest(text):
        return b"{hash}"
    if text.size >= LEAST_LONG_TITLE_BYTES or (text.size >= LEAST_HEX_BYTES and is_article(text)):
        return b"{slug}"
    return NULL


cdef inline bint has_digits(Span text, int count) noexcept nogil:
    while count and text.size > 0:
        count -= count_up_to(members_of(JOINTS, text.start, text.size).of[2], count)
        text = after(text, 64)
    return count == 0


cdef inline bint is_date(Span text) noexcept nogil:
    if text.size == 10 and is_like(text, b"39-39-9999", text.start[2]):
        return is_of_our_time(after(text, 6))
    if text.size == 7 or text.size == 10:
        return is_like(text, b"9999-19-39", text.start[4]) and is_of_our_time(text)
    return False


cdef inline bint is_of_our_time(Span year) noexcept nogil:
    return starts_with(year, b"19") or starts_with(year, b"20")


cdef inline bint is_like(Span text, const char* form, uint8_t joint) noexcept nogil:
    """In the form, a digit is the highest that may stand there, and `-` is the joint."""
    cdef Py_ssize_t i
    for i in range(text.size):
        if not (text.start[i] == joint if form[i] == c'-' else c'0' <= text.start[i] <= form[i]):
            return False
    return joint in b"-_."
