# The short way for the URL that most rows hold: `http://` or `https://`, then a host and a path
# that are already in their normal form. Both parsers read it alike. Any other URL takes the long
# way, which gives the same results for these too.

from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from urlnorm_df.kernel.browser cimport ends_path, split_after_path
from urlnorm_df.kernel.host cimport is_numbered_www, is_www, key_host
from urlnorm_df.kernel.model cimport (
    MAX_NAME_BYTES, N1URL, Context, Output, Page, PlainUrl, Row, Rules, Shortcut, Url,
)
from urlnorm_df.kernel.path cimport without_index_pages
from urlnorm_df.kernel.shortcut cimport ask_for_host, find_shortcuts
from urlnorm_df.kernel.table cimport bit
from urlnorm_df.kernel.text cimport (
    HOST_NAME, PADDING, PLAIN_QUERY, VISIBLE, Runs, Span, after, before, between, find, holds_only,
    put, put_host, run, runs_of, span, starts_with_web_scheme,
)


cdef struct PlainKeys:
    Span page
    Span site


cdef inline PlainUrl split_plain_url(Context* ctx, Span text) noexcept nogil:
    cdef PlainUrl plain = PlainUrl(NULL, NULL, NULL, NULL, NULL)
    cdef bint secure = text.start[4] == c's'
    if not starts_with_web_scheme(text.start, text.size, secure):
        return plain
    cdef Span rest = after(text, 7 + secure)
    cdef Runs runs = runs_of(HOST_NAME, ctx.rules.plain_path, rest.start, rest.size)
    # Two labels or more, the last a word: so it is no address, and has no final dot.
    cdef bint is_plain = (
        (0 < runs.last_label) & (runs.last_label < runs.host_end)
        & (runs.host_end <= MAX_NAME_BYTES)
        & (rest.start[0] != c'.')
        & (rest.start[runs.last_label] >= c'a')  # Of HOST_NAME, only letters are.
        & ((runs.path_end == runs.host_end) | (rest.start[runs.host_end] == c'/'))
    )
    plain.host = rest.start
    plain.last_label = rest.start + runs.last_label
    plain.path = rest.start + runs.host_end
    plain.tail = rest.start + runs.path_end
    plain.end = rest.start + rest.size
    if not is_plain:
        plain.host = NULL
    return plain


cdef inline bint split_row(Context* ctx, Span text, Row* row) noexcept nogil:
    """True if the row has asked for its host's shortcut, and awaits `find_shortcuts`."""
    cdef const Rules* rules = ctx.rules
    cdef PlainUrl plain = split_plain_url(ctx, text)
    row.plain, row.shortcut = plain, &rules.no_shortcut
    if not plain.host:
        return False
    cdef Span host = between(plain.host, plain.path)
    if rules.strip_www:
        # The first `www.` goes without a branch, since half of all hosts have one.
        host = after(host, 4 * (is_www(host) & (plain.last_label - plain.host > 4)))
        host = key_host(rules, host)
    row.host, row.kept = host, host.size
    if is_numbered_www(host):
        return False
    row.shortcut = &rules.no_rules
    return ask_for_host(rules, host, &row.probe)


cdef inline void prepare_row(Context* ctx, Span text, Row* row) noexcept nogil:
    """For a row that comes alone."""
    row.text = text
    find_shortcuts(ctx.rules, &row, split_row(ctx, text, row))


cdef inline bint takes_short_way(const Row* row) noexcept nogil:
    """Whether nothing follows the path, and the shortcut tells all that rules make of the row."""
    cdef const PlainUrl* plain = &row.plain
    if not plain.host or plain.tail != plain.end:
        return False
    return not row.shortcut.openings & bit(plain.path[1] * (plain.end - plain.path > 1))


cdef inline bint has_plain_authority(PlainUrl plain) noexcept nogil:
    """Whether the run that was taken for the host is all of it, with no port or credentials."""
    return ends_path(between(plain.path, plain.end), 0) or plain.path[0] == c'/'


cdef inline uint8_t* put_desktop_host(uint8_t* out, const Row* row) noexcept nogil:
    """Either part may be empty. Copying both is quicker than a branch that cannot be predicted."""
    out = put_host(out, before(row.host, row.kept))
    return put_host(out, span(row.shortcut.alias, row.shortcut.alias_size))


cdef inline Span desktop_host(const Row* row, uint8_t* room) noexcept nogil:
    if row.shortcut.unsafe_labels:
        return between(room, put_desktop_host(room, row))
    # By masks, since the compiler would make a branch that cannot be predicted.
    cdef const Shortcut* shortcut = row.shortcut
    cdef size_t own = -<size_t>(shortcut.alias_size == 0)
    cdef size_t start = <size_t>shortcut.alias & ~own | <size_t>row.host.start & own
    return span(<const uint8_t*>start, shortcut.alias_size | row.host.size & own)


cdef inline Py_ssize_t site_path_size(Span path, Py_ssize_t segments) noexcept nogil:
    """The size of the first segments, or -1 if an empty one is among them."""
    cdef Py_ssize_t end = 0, size
    while segments and end + 1 < path.size:
        size = find(after(path, end + 1), c'/')
        if size == 0:
            return -1
        end += 1 + size
        segments -= 1
    return end


cdef inline bint write_plain_keys(
    Context* ctx, const Row* row, Output* output, PlainKeys* keys
) noexcept nogil:
    """Write `n1url` and `n2url`, if they are a host and the URL's own path."""
    if not takes_short_way(row):
        return False
    cdef Span path = between(row.plain.path, row.plain.end)
    if without_index_pages(&ctx.rules.index_pages, path).size < path.size:
        return False
    cdef Py_ssize_t site_path = site_path_size(path, row.shortcut.segments)
    # Not `has_room`: the two keys share their bytes, and the long way reports what a row needs.
    if site_path < 0 or output.end - output.next < MAX_NAME_BYTES + path.size + 8 + PADDING:
        return False

    # One store, so that the view can read its prefix back at once.
    memcpy(output.next, b"http://", 8)
    cdef uint8_t* end = put_desktop_host(output.next + 7, row)
    keys.site = between(output.next, end + site_path)
    end = put(end, path)
    end[0] = c'/'
    keys.page = between(output.next, end + (row.plain.end[-1] != c'/'))
    output.next += keys.page.size if output.wanted[N1URL] else keys.site.size
    return True


cdef inline bint read_plain_url(Context* ctx, Span text, PlainUrl plain, Page* page) noexcept nogil:
    """Fill in the page's URL, unless what follows the path needs more than splitting."""
    cdef Span tail = between(plain.tail, plain.end)
    cdef Url* url = &page.url
    if not (plain.host and ends_path(tail, 0)):
        return False
    cdef Py_ssize_t query_end = run(tail, PLAIN_QUERY)
    if query_end < tail.size and not holds_only(after(tail, query_end), VISIBLE):
        return False
    split_after_path(tail, query_end, url)
    url.text = text
    url.is_app_key = page.has_port = False
    url.https = text.start[4] == c's'
    url.written_host = url.host = between(plain.host, plain.path)
    url.port = before(tail, 0)
    url.path = between(plain.path, plain.tail)
    url.path_is_plain = True
    return not (ctx.rules.go and url.fragment.size)
