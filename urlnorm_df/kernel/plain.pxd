# The short way for the URL that most rows hold: `http://` or `https://`, then a host and a path
# that are already in their normal form. Both parsers read it alike. Any other URL takes the long
# way, which gives the same results for these too.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.browser cimport ends_path, split_after_path
from urlnorm_df.kernel.host cimport is_numbered_www, is_www, key_host
from urlnorm_df.kernel.model cimport MAX_NAME_BYTES, N1URL, N2URL, Context, Output, Page, Rules, Url
from urlnorm_df.kernel.output cimport finish, has_room, null
from urlnorm_df.kernel.path cimport without_index_pages
from urlnorm_df.kernel.path_filter cimport may_have_rule
from urlnorm_df.kernel.table cimport bit
from urlnorm_df.kernel.text cimport (
    HOST_NAME, LETTERS, PLAIN_QUERY, VISIBLE, Runs, Span, after, before, between,
    holds_only, is_in, put, put_word, run, runs_of, span, starts_with_web_scheme,
)


# Three runs that follow one another. `host` is NULL if the URL is not plain.
cdef struct PlainUrl:
    const uint8_t* host
    const uint8_t* last_label
    const uint8_t* path
    const uint8_t* tail
    const uint8_t* end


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
        & is_in(LETTERS, rest.start[runs.last_label])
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


cdef inline Span host_without_rules(const Rules* rules, PlainUrl plain) noexcept nogil:
    """The host as keys spell it; null unless nothing follows the path and no rule can apply."""
    if (plain.host == NULL) | (plain.tail != plain.end):
        return null()
    cdef Span host = between(plain.host, plain.path)
    if rules.strip_www:
        # The first `www.` goes without a branch, since half of all hosts have one.
        host = after(host, 4 * (is_www(host) & (plain.last_label - plain.host > 4)))
        host = key_host(rules, host)
    cdef uint8_t opening = plain.path[1] * (plain.end - plain.path > 1)
    if rules.path_openings & bit(opening) or is_numbered_www(host):
        return null()
    return null() if may_have_rule(rules, host, opening) else host


cdef inline bint write_plain_keys(Context* ctx, PlainUrl plain, Output* output) noexcept nogil:
    """Write `n1url` and `n2url`, if they are the URL's own host and path."""
    cdef const Rules* rules = ctx.rules
    cdef Span host = host_without_rules(rules, plain)
    if not host.start:
        return False
    cdef Span path = between(plain.path, plain.end)
    if without_index_pages(&rules.index_pages, path).size < path.size:
        return False
    if not has_room(output, host.size + path.size + 8):
        return False

    cdef uint8_t* end = put_word(output.next, b"http://")
    output.values[N2URL] = between(output.next, end + host.size)
    end = put(end, span(host.start, host.size + path.size))
    end[0] = c'/'
    if output.wanted[N1URL]:
        output.values[N1URL] = finish(output, end + (plain.end[-1] != c'/'))
    else:
        output.next += output.values[N2URL].size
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
