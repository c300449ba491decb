# Split text into a Url as Go would: the ordinary part of definition/go_url.py.
# Credentials, opaque URLs, empty hosts and the like are left to the definition.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.base.chars cimport DIGITS, GO_FRAGMENT, GO_FRAGMENT_AS_CAME, holds_only
from urlnorm_df.kernel.base.escapes cimport decode_next, has_bad_escape, put_or_escape
from urlnorm_df.kernel.base.text cimport (
    Span, after, after_last, before, between, ends_with, find, has_at, starts_with,
    starts_with_any_case,
)
from urlnorm_df.kernel.steps.browser cimport (
    ends_path, has_scheme, is_plausible, read_app_key, read_plain_authority, read_web_scheme,
    split_after_authority, trim,
)
from urlnorm_df.kernel.steps.hosts cimport read_host
from urlnorm_df.kernel.steps.model cimport AS_IS_UNLESS_EMPTY, REPAIRED, Take
from urlnorm_df.kernel.steps.workspace cimport (
    DEFER, EMPTY, INVALID_ESCAPE, NOT_A_URL, NO_MATCH, OK, UNSUPPORTED_SCHEME, Page, Status,
    Workspace,
)


cdef inline bint has_control(Span text) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(find(text, c'#')):
        if text.start[i] < 0x20 or text.start[i] == 0x7F:
            return True
    return False


cdef inline Span authority_of(Span rest) noexcept nogil:
    cdef Py_ssize_t end = 0
    while not (ends_path(rest, end) or rest.start[end] == c'/'):
        end += 1
    return before(rest, end)


cdef inline Status read_go_authority(Workspace* work, Span* rest, Page* page) noexcept nogil:
    cdef Span host = authority_of(rest[0])
    cdef Py_ssize_t port_start = after_last(host, c':')
    rest[0] = after(rest[0], host.size)
    if find(host, c'@') < host.size:
        return DEFER
    if port_start and holds_only(after(host, port_start), DIGITS):
        page.url.port = after(host, port_start)
        host.size = port_start - 1
    return read_host(work, host, page.room.host, &page.url.host)


cdef inline Status read_after_slashes(Workspace* work, Span rest, Page* page) noexcept nogil:
    if not read_plain_authority(&rest, &page.url) and read_go_authority(work, &rest, page) != OK:
        return DEFER
    split_after_authority(work, rest, &page.url)
    page.has_port = page.url.port.size > 0
    if not page.url.path_is_plain and has_bad_escape(page.url.path):
        return INVALID_ESCAPE

    cdef Span fragment = page.url.fragment
    cdef uint8_t* out = page.room.fragment
    cdef Py_ssize_t i = 0
    if fragment.size == 0:
        return OK
    if has_bad_escape(fragment):
        return INVALID_ESCAPE
    if not holds_only(fragment, GO_FRAGMENT_AS_CAME):
        while i < fragment.size:
            out = put_or_escape(out, decode_next(fragment, &i, False), GO_FRAGMENT)
        page.url.fragment = between(page.room.fragment, out)
    return OK


cdef inline Status read_other_text(
    Workspace* work, Span text, bint is_visible, Page* page
) noexcept nogil:
    if starts_with_any_case(text, b"mobileapp:"):
        return OK if read_app_key(text, page) else DEFER
    cdef Span rest = after(text, 2 * starts_with(text, b"//")), after_host = rest
    if work.rules.guess_scheme and find(authority_of(rest), c'.') < authority_of(rest).size:
        # The guess is a browser's, and only a plain host reads the same to both parsers.
        if not (is_visible and read_plain_authority(&after_host, &page.url)):
            return DEFER
        if is_plausible(work, page.url.host, page.url.host, page.url.host.size == text.size):
            return read_after_slashes(work, rest, page)
    # Whether a `%` fails depends on the part that it stands in.
    if find(text, c'%') < text.size:
        if has_bad_escape(text) or has_scheme(text) or has_at(text, 0, c'/'):
            return DEFER
    if has_scheme(text):
        return UNSUPPORTED_SCHEME
    return NOT_A_URL if trim(work, text, page.room.text).size else EMPTY


cdef inline Status read_as_go(
    Workspace* work, Span text, bint is_visible, Page* page
) noexcept nogil:
    """The text must be UTF-8. `is_visible` tells that it holds only VISIBLE."""
    page.url.text = text
    page.is_app_key = False
    cdef Py_ssize_t scheme = read_web_scheme(text, &page.url)
    if not scheme:
        return read_other_text(work, text, is_visible, page)
    if not is_visible and has_control(text):
        return NOT_A_URL
    if not ends_with(before(text, scheme), c'/'):
        return DEFER
    return read_after_slashes(work, after(text, scheme), page)


cdef inline Status read_go_target(
    Workspace* work, Span text, bint is_visible, const Take* take, Page* page
) noexcept nogil:
    """Read what a wrapper holds. Only a plain URL, app key or host and path is ours to judge."""
    if text.size == 0:
        return NO_MATCH if take.read == REPAIRED or take.read == AS_IS_UNLESS_EMPTY else DEFER
    if take.app_prefix.size:
        return OK if read_app_key(text, page) else DEFER
    if read_web_scheme(text, &page.url):
        return OK if read_as_go(work, text, is_visible, page) == OK else DEFER

    cdef Span host = authority_of(text)
    if take.read != REPAIRED or find(host, c':') < host.size or has_control(text):
        return DEFER
    page.url.text = text
    page.is_app_key = False
    if read_after_slashes(work, text, page) != OK:
        return DEFER
    if page.url.path.size:
        return OK
    if has_at(host, 0, c'.') or ends_with(host, c'.'):
        return DEFER
    return OK if find(host, c'.') < host.size else NO_MATCH
