# A URL's parts, and one parameter of its query: the twin of definition/parts.py.
# Other schemes, and hosts that keys refuse but a browser takes, are left to the definition.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.browser cimport read_as_browser
from urlnorm_df.kernel.model cimport (
    DEFER, FRAGMENT, FULL, HOST_PART, INVALID_HOST, INVALID_UTF8, OK, PATH_PART, PORT, QUERY,
    SCHEME_PART, UNSUPPORTED_SCHEME, Context, Output, Status, Url,
)
from urlnorm_df.kernel.output cimport finish, has_room, null
from urlnorm_df.kernel.path cimport put_written_path
from urlnorm_df.kernel.plain cimport read_plain_url, split_plain_url
from urlnorm_df.kernel.query cimport first_value
from urlnorm_df.kernel.text cimport (
    ALPHANUMERIC, BROWSER_FRAGMENT, BROWSER_QUERY, VISIBLE, Span, between, ends_with, find,
    holds_only, is_in, is_utf8, put, put_decoded, put_encoded, put_high_escaped, put_word,
)


cdef enum:
    # An address such as `1` is written out in full, and so is an international name.
    MAX_HOST_BYTES = 256


cdef inline Status read_url(Context* ctx, Span text) noexcept nogil:
    if read_plain_url(ctx, text, split_plain_url(ctx, text), &ctx.pages[0]):
        return OK
    cdef bint is_visible = holds_only(text, VISIBLE)
    if not is_visible and not is_utf8(text):
        return INVALID_UTF8
    cdef Status status = read_as_browser(ctx, text, is_visible, &ctx.pages[0])
    if status == INVALID_HOST or status == UNSUPPORTED_SCHEME:
        return DEFER
    return DEFER if status == OK and ctx.pages[0].url.is_app_key else status


cdef inline bint may_have_lost_text(const Url* url) noexcept nogil:
    """Whether it has credentials, or a host that could end in the dot that keys leave out."""
    cdef Span host = url.written_host
    if host.start > url.text.start and host.start[-1] == c'@':
        return True
    if host.start == url.host.start or ends_with(host, c']'):
        return False
    return not is_in(ALPHANUMERIC, host.start[host.size - 1]) or find(host, c'%') < host.size


cdef inline Span finish_part(Output* output, uint8_t* end) noexcept nogil:
    return finish(output, end) if end > output.next else null()


cdef inline Span write_encoded(Output* output, Span text, int kept) noexcept nogil:
    return finish(output, put_encoded(output.next, text, kept)) if text.size else null()


cdef inline Status write_parts(Context* ctx, Span text, Output* output) noexcept nogil:
    cdef const Url* url = &ctx.pages[0].url
    cdef Status status = read_url(ctx, text)
    if status != OK:
        return status
    if may_have_lost_text(url):
        return DEFER
    if not has_room(output, text.size + MAX_HOST_BYTES):
        return FULL
    output.values[SCHEME_PART] = finish(output, put_word(output.next, b"https") - 1 + url.https)
    output.values[HOST_PART] = finish(output, put(output.next, url.host))
    output.values[PORT] = finish_part(output, put(output.next, url.port))
    output.values[PATH_PART] = finish(output, put_written_path(output.next, url, False))
    output.values[QUERY] = write_encoded(output, url.query, BROWSER_QUERY)
    output.values[FRAGMENT] = write_encoded(output, url.fragment, BROWSER_FRAGMENT)
    return OK


cdef inline Status write_param(Context* ctx, Span text, Span name, Output* output) noexcept nogil:
    cdef Span value
    cdef Status status = read_url(ctx, text)
    if status != OK:
        return status
    output.values[0] = null()
    if ctx.pages[0].url.query.size and first_value(ctx, ctx.pages[0].url.query, name, &value):
        if not has_room(output, 3 * value.size):
            return FULL
        value = between(ctx.value, put_decoded(ctx.value, value, True))
        if is_utf8(value):
            output.values[0] = finish(output, put(output.next, value))
        else:
            output.values[0] = finish(output, put_high_escaped(output.next, value))
    return OK
