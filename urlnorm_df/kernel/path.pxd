# Paths: their canonical spelling, their dot segments, and what a profile cleans from them.

from libc.stdint cimport uint8_t
from libc.string cimport memmove

from urlnorm_df.kernel.model cimport Context, Page, Url
from urlnorm_df.kernel.table cimport Table, look_up, may_end_with_key
from urlnorm_df.kernel.text cimport (
    BROWSER_PATH, GO_PATH_AS_CAME, PATH, Span, after, after_last, before, between, ends_with,
    escape_at, find, holds_only, is_word, put, put_byte, put_escape, put_lower, put_or_escape,
    span,
)


cdef inline uint8_t* put_canonical_path(uint8_t* out, Span path, bint go) noexcept nogil:
    """Decode and escape again. To a browser, `\\` is a slash, and `%2F` and `%3B` are data."""
    cdef Py_ssize_t i = 0
    cdef int escaped
    cdef uint8_t byte
    while i < path.size:
        byte = path.start[i]
        escaped = escape_at(path, i)
        if escaped < 0:
            out = put_or_escape(out, c'/' if byte == c'\\' and not go else byte, PATH)
            i += 1
        else:
            if not go and (escaped == c'/' or escaped == c';'):
                out = put_escape(out, escaped)
            else:
                out = put_or_escape(out, escaped, PATH)
            i += 3
    return out


cdef inline int dots_in(Span segment) noexcept nogil:
    """1 for `.` and 2 for `..`, escaped or not; otherwise 0."""
    cdef Py_ssize_t i = 0
    cdef int dots = 0
    while i < segment.size:
        if dots == 2 or (segment.start[i] != c'.' and escape_at(segment, i) != c'.'):
            return 0
        i += 1 if segment.start[i] == c'.' else 3
        dots += 1
    return dots


cdef inline uint8_t* resolve_dots(uint8_t* start, uint8_t* end) noexcept nogil:
    """Resolve, in place, the dot segments of a path that starts with a slash."""
    cdef uint8_t* out = start
    cdef const uint8_t* slash = start
    cdef Span segment
    cdef int dots = 0
    while slash < end:
        segment = between(slash + 1, end)
        segment.size = find(segment, c'/')
        dots = dots_in(segment)
        if dots == 0:
            if out != slash:
                memmove(out, slash, segment.size + 1)
            out += segment.size + 1
        elif dots == 2 and out > start:
            out = start + after_last(between(start, out), c'/') - 1
        slash += segment.size + 1
    return put_byte(out, c'/') if dots else out


cdef inline uint8_t* put_written_path(uint8_t* out, const Url* url, bint go) noexcept nogil:
    """The path as its parser writes it, which is how `curl` has it."""
    cdef uint8_t* start = out
    cdef Py_ssize_t i
    cdef uint8_t byte
    if url.path.size == 0 and not go:
        return put_byte(out, c'/')
    if url.path_is_plain or (go and holds_only(url.path, GO_PATH_AS_CAME)):
        return put(out, url.path)
    if go:
        return put_canonical_path(out, url.path, go)
    for i in range(url.path.size):
        byte = url.path.start[i]
        out = put_or_escape(out, c'/' if byte == c'\\' else byte, BROWSER_PATH)
    return resolve_dots(start, out)


cdef inline bint is_dropped_param(Context* ctx, Span param) noexcept nogil:
    cdef Span name = before(param, find(param, c'='))
    if name.size == param.size:
        return False
    return look_up(&ctx.rules.path_params, between(ctx.word, put_lower(ctx.word, name))) != NULL


cdef inline uint8_t* drop_path_params(Context* ctx, uint8_t* start, uint8_t* end) noexcept nogil:
    cdef uint8_t* out = start
    cdef const uint8_t* slash = start
    cdef uint8_t* kept
    cdef Span segment, rest, cleaned
    cdef Py_ssize_t size
    while slash < end:
        segment = between(slash + 1, end)
        segment.size = find(segment, c'/')
        size = find(segment, c';')
        kept = put(ctx.value, before(segment, size))
        rest = after(segment, size)
        while rest.size:
            size = 1 + find(after(rest, 1), c';')
            if not is_dropped_param(ctx, span(rest.start + 1, size - 1)):
                kept = put(kept, before(rest, size))
            rest = after(rest, size)
        cleaned = between(ctx.value, kept)
        if is_word(cleaned, b".") or is_word(cleaned, b".."):
            cleaned = segment
        slash += segment.size + 1
        out = put_byte(out, c'/')
        memmove(out, cleaned.start, cleaned.size)
        out += cleaned.size
    return out


cdef inline Span without_index_pages(const Table* names, Span path) noexcept nogil:
    cdef Span rest
    cdef Py_ssize_t start
    while names.size_count and path.size > 1:
        rest = before(path, path.size - (path.start[path.size - 1] == c'/'))
        start = after_last(rest, c'/') if may_end_with_key(names, rest) else 0
        if start == 0 or not look_up(names, after(rest, start)):
            break
        path.size = start
    return path


cdef inline void resolve_path(Context* ctx, Page* page) noexcept nogil:
    """Set the path that rules see."""
    cdef bint go = ctx.rules.go
    cdef uint8_t* start = page.space.path
    cdef uint8_t* end
    if page.url.path_is_plain:
        end = put(start, page.url.path)
    else:
        end = put_canonical_path(start, page.url.path, go)
        if not go:
            end = resolve_dots(start, end)

    cdef Py_ssize_t size = end - start
    if ctx.rules.path_params.size_bits and not page.url.path_is_plain:
        end = drop_path_params(ctx, start, end)
    page.path_was_cleaned = end - start < size

    # Go's rules see no final slash, but its keys still find one here.
    cdef bint lacks_slash = not ends_with(between(start, end), c'/')
    end[0] = c'/'
    page.slash_added = lacks_slash and size > 0 and not go
    page.whole_path = span(start, end - start + (lacks_slash and not go))
    page.path = without_index_pages(&ctx.rules.index_pages, page.whole_path)
    page.path_was_cleaned |= page.path.size < page.whole_path.size
    page.opening = start[1] if page.path.size > 1 else 0


cdef inline Span after_segments(Span path, Py_ssize_t count) noexcept nogil:
    """What follows so many segments, from its slash on; empty if nothing does."""
    while count and path.size:
        path = after(path, 1 + find(after(path, 1), c'/'))
        count -= 1
    return path
