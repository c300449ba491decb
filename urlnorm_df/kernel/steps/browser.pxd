# Split text into a Url as a browser would: the twin of definition/browser.py.

from libc.stdint cimport uint8_t
from libc.string cimport memmove

from urlnorm_df.kernel.base.chars cimport (
    ALPHANUMERIC, APP_ID, DIGITS, ENDS_AUTHORITY, ENDS_LIKELY_HOST, HOST_NAME, LETTERS, REMOVED,
    SCHEME, find_any, holds_only, is_in, run,
)
from urlnorm_df.kernel.base.escapes cimport decode_in_place, escape_at
from urlnorm_df.kernel.base.table cimport Table, look_up
from urlnorm_df.kernel.base.text cimport (
    Span, after, after_last, before, between, ends_with, equal, find, has_at, is_utf8, is_word,
    put_byte, put_word, span, starts_with, starts_with_any_case,
)
from urlnorm_df.kernel.steps.hosts cimport read_host, stands_as_written
from urlnorm_df.kernel.steps.workspace cimport (
    DEFER, EMPTY, INVALID_HOST, MAX_WRITTEN_BYTES, NOT_A_URL, OK, UNSUPPORTED_SCHEME, Page, Status,
    Url, Workspace,
)


cdef inline Py_ssize_t trimmed_size(const Table* trimmed, Span text, bint at_end) noexcept nogil:
    """The size of the character at one end of valid UTF-8, if it is one to trim; else 0."""
    cdef Py_ssize_t size
    for size in range(1, min(text.size, 3) + 1):
        if look_up(trimmed, after(text, text.size - size) if at_end else before(text, size)):
            return size
    return 0


cdef inline Span trim(Workspace* work, Span text, uint8_t* out) noexcept nogil:
    """`out` takes the text if it needs changing, and may be where the text already is."""
    cdef Py_ssize_t i, size = 1
    while size:
        size = trimmed_size(&work.rules.trimmed, text, False)
        text = after(text, size)
    size = 1
    while size:
        size = trimmed_size(&work.rules.trimmed, text, True)
        text.size -= size
    if find_any(text, REMOVED) == text.size:
        return text
    cdef uint8_t* end = out
    for i in range(text.size):
        if not is_in(REMOVED, text.start[i]):
            end = put_byte(end, text.start[i])
    return between(out, end)


cdef inline bint has_scheme(Span text) noexcept nogil:
    return text.size and is_in(LETTERS, text.start[0]) and has_at(text, run(text, SCHEME), c':')


cdef inline Py_ssize_t read_web_scheme(Span text, Url* url) noexcept nogil:
    """The size of `http:` or `https:`, with the slashes if it has two; 0 for any other start."""
    url.https = starts_with_any_case(text, b"https:")
    if not (url.https or starts_with_any_case(text, b"http:")):
        return 0
    return 5 + url.https + 2 * starts_with(after(text, 5 + url.https), b"//")


cdef inline bint read_app_key(Span text, Page* page) noexcept nogil:
    if not starts_with_any_case(text, b"mobileapp::"):
        return False
    cdef Span rest = after(text, 11)
    cdef Py_ssize_t digits = run(rest, DIGITS)
    if not (digits and has_at(rest, digits, c'-') and digits + 1 < rest.size):
        return False
    if not holds_only(rest, APP_ID):
        return False
    memmove(page.room.text + 11, rest.start, rest.size)
    put_word(page.room.text, b"mobileapp::")
    page.url.text = span(page.room.text, text.size)
    page.is_app_key = True
    return True


cdef inline bint read_android_app(Span text, Page* page) noexcept nogil:
    if not starts_with_any_case(text, b"android-app://"):
        return False
    text = after(text, 14)
    cdef Py_ssize_t size = run(text, APP_ID)
    if not (size and (ends_path(text, size) or text.start[size] == c'/')):
        return False
    memmove(page.room.text + 13, text.start, size)
    put_word(page.room.text, b"mobileapp::2-")
    page.url.text = span(page.room.text, 13 + size)
    page.is_app_key = True
    return True


cdef inline bint has_escaped_scheme(Span text) noexcept nogil:
    """Whether it starts with `http:` or `https:`, escaped once, twice or three times."""
    if not (starts_with_any_case(text, b"http%") or starts_with_any_case(text, b"https%")):
        return False
    text = after(text, find(text, c'%') + 1)
    for _ in range(2):
        text = after(text, 2 * starts_with(text, b"25"))
    return starts_with_any_case(text, b"3a")


cdef inline bint ends_path(Span text, Py_ssize_t i) noexcept nogil:
    return i == text.size or text.start[i] == c'?' or text.start[i] == c'#'


cdef inline bint read_plain_authority(Span* rest, Url* url) noexcept nogil:
    """Take a host that needs no work and has no port or credentials, as nearly all are."""
    cdef Py_ssize_t size = run(rest[0], HOST_NAME)
    url.host = before(rest[0], size)
    url.host_may_end_with_dot = False
    url.credentials = url.port = before(rest[0], 0)
    if not (has_at(rest[0], size, c'/') or ends_path(rest[0], size)):
        return False
    if not stands_as_written(url.host):
        return False
    rest[0] = after(rest[0], size)
    return True


cdef inline void split_after_authority(Workspace* work, Span rest, Url* url) noexcept nogil:
    cdef Py_ssize_t end = run(rest, work.rules.plain_path)
    url.path_is_plain, url.path_is_quiet = ends_path(rest, end), False
    while not ends_path(rest, end):
        end += 1
    url.path = before(rest, end)
    rest = after(rest, end)
    split_after_path(rest, find(rest, c'#'), url)


cdef inline void split_after_path(Span rest, Py_ssize_t end, Url* url) noexcept nogil:
    """`end` is the index of the `#`, or the size."""
    url.query = span(rest.start + (end > 0), end - (end > 0))
    url.bare_query = end == 1
    url.fragment = after(rest, end + (end < rest.size))


cdef inline Py_ssize_t find_port(Span host) noexcept nogil:
    """The index of the first colon outside brackets, or the size."""
    cdef Py_ssize_t i
    cdef bint in_brackets = False
    for i in range(host.size):
        if host.start[i] == c':' and not in_brackets:
            return i
        if host.start[i] == c'[' or host.start[i] == c']':
            in_brackets = host.start[i] == c'['
    return host.size


cdef inline Py_ssize_t port_number(Span digits) noexcept nogil:
    cdef Py_ssize_t i, number = 0
    for i in range(digits.size):
        number = number * 10 + digits.start[i] - c'0'
    return number


cdef inline Status read_authority(Workspace* work, Span* rest, Page* page) noexcept nogil:
    while has_at(rest[0], 0, c'/') or has_at(rest[0], 0, c'\\'):
        rest[0] = after(rest[0], 1)
    cdef Span host = before(rest[0], find_any(rest[0], ENDS_AUTHORITY))
    rest[0] = after(rest[0], host.size)
    cdef Py_ssize_t host_start = after_last(host, c'@')
    page.url.credentials = before(host, max(host_start - 1, 0))
    host = after(host, host_start)
    if host.size > MAX_WRITTEN_BYTES:
        return INVALID_HOST

    cdef Py_ssize_t colon = find_port(host)
    cdef Span port = after(host, colon + (colon < host.size))
    while port.size > 1 and port.start[0] == c'0':
        port = after(port, 1)
    if port.size > 5 or not holds_only(port, DIGITS):
        return INVALID_HOST
    cdef Py_ssize_t number = port_number(port)
    if number > 65535:
        return INVALID_HOST
    page.url.port = before(port, 0) if number == (443 if page.url.https else 80) else port
    host.size = colon
    page.url.host_may_end_with_dot = find(host, c'%') < host.size or not (
        ends_with(host, c']') or (host.size and is_in(ALPHANUMERIC, host.start[host.size - 1]))
    )
    return read_host(work, host, page.room.host, &page.url.host)


cdef inline Status read_after_scheme(Workspace* work, Span rest, Page* page) noexcept nogil:
    cdef Status status = OK
    if not read_plain_authority(&rest, &page.url):
        status = read_authority(work, &rest, page)
    split_after_authority(work, rest, &page.url)
    page.has_port = page.url.port.size and not (
        is_word(page.url.port, b"80") or is_word(page.url.port, b"443")
    )
    return status


cdef inline Status read_without_scheme(Workspace* work, Span text, Page* page) noexcept nogil:
    cdef Span rest = after(text, 2 * starts_with(text, b"//"))
    cdef Span typed = before(rest, find_any(rest, ENDS_LIKELY_HOST))
    cdef Py_ssize_t end = typed.size, digits
    if has_at(rest, end, c':'):
        digits = run(after(rest, end + 1), DIGITS)
        end += digits + (digits > 0)
    if find(typed, c'.') == typed.size or (
        end < rest.size and not is_in(ENDS_AUTHORITY, rest.start[end])
    ):
        return UNSUPPORTED_SCHEME if has_scheme(text) else NOT_A_URL
    if not work.rules.guess_scheme:
        return NOT_A_URL

    cdef Status status = read_after_scheme(work, rest, page)
    if status != OK:
        return DEFER if status == DEFER else NOT_A_URL
    return OK if is_plausible(work, page.url.host, typed, typed.size == text.size) else NOT_A_URL


cdef inline bint is_plausible(Workspace* work, Span host, Span typed, bint alone) noexcept nogil:
    cdef Span first = before(host, find(host, c'.')), last = after(host, after_last(host, c'.'))
    if first.size == host.size:
        return False
    if holds_only(last, DIGITS):
        return equal(host, typed)
    if not (look_up(&work.rules.tlds, last) or starts_with(last, b"xn--")):
        return False
    return not (
        alone
        and first.size + 1 + last.size < host.size
        and look_up(&work.rules.android_labels, first)
        and not look_up(&work.rules.android_labels, last)
    )


cdef inline Status read_as_browser(
    Workspace* work, Span text, bint is_visible, Page* page
) noexcept nogil:
    """The text must be UTF-8. `is_visible` tells that it holds only VISIBLE."""
    if not is_visible:
        text = trim(work, text, page.room.text)
    while work.rules.mend_urls and has_escaped_scheme(text):
        text = between(page.room.text, decode_in_place(page.room.text, text))
        if not is_utf8(text):
            return DEFER
        text = trim(work, text, page.room.text)
    page.url.text = text
    page.is_app_key = False
    cdef Py_ssize_t scheme = read_web_scheme(text, &page.url)
    if scheme:
        return read_after_scheme(work, after(text, scheme), page)
    if text.size == 0:
        return EMPTY
    if read_app_key(text, page) or (work.rules.mend_urls and read_android_app(text, page)):
        return OK
    return read_without_scheme(work, text, page)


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
