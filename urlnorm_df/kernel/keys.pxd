# One row's keys: the twin of definition/standard.py and definition/momentum.py.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.domain cimport registrable_domain
from urlnorm_df.kernel.host cimport rules_without_number
from urlnorm_df.kernel.model cimport (
    APP_STORES, CURL, DEFER, FULL, MAX_NAME_BYTES, N1URL, N2URL, NO_MATCH, OK, R1URL, R2URL, SITES,
    URL_DOMAIN, URL_HOST, URL_VIA, Context, HostRules, Output, Page, Row, Rule, Site, Status,
)
from urlnorm_df.kernel.output cimport finish, has_room, null
from urlnorm_df.kernel.page cimport (
    find_app_key, find_real_page, put_fragment, put_origin, read_row,
)
from urlnorm_df.kernel.path cimport after_segments, put_written_path
from urlnorm_df.kernel.pattern cimport Matches, begin, may_match, next_match
from urlnorm_df.kernel.query cimport put_pairs, put_written_query, sort_kept_pairs
from urlnorm_df.kernel.text cimport (
    Span, after, before, between, ends_with, find, has_at, is_word, lower, put, put_byte, put_word,
)


cdef inline Status key_row(Context* ctx, const Row* row, Output* output) noexcept nogil:
    """The text must be within MAX_URL_BYTES. Nothing is written unless the result is OK."""
    cdef Page* page = &ctx.pages[0]
    cdef Status status = read_row(ctx, row, page)
    if status == OK:
        status = find_real_page(ctx, &page)
    if status != OK:
        return status
    return write_app(ctx, page, output) if page.url.is_app_key else write_page(ctx, page, output)


cdef inline Status write_app(Context* ctx, const Page* page, Output* output) noexcept nogil:
    # To Go, a wrapped app is a URL with an empty host and the path `/`, which rules still see.
    cdef bint lacks_site = ctx.rules.go and ctx.via.size
    cdef Span root = between(ctx.value, put_byte(ctx.value, c'/'))
    if lacks_site and (
        ctx.rules.everywhere.lists[APP_STORES]
        or find_site(ctx, &ctx.rules.nothing, &ctx.rules.nothing, root)
    ):
        return DEFER
    if not has_room(output, 2 * page.url.text.size + MAX_NAME_BYTES):
        return FULL
    output.values[CURL] = finish(output, put(output.next, page.url.text))
    share_app_key(ctx, output, output.values[CURL])
    if lacks_site:
        output.values[N2URL] = finish(output, put_word(output.next, b"mobileapp://"))
        output.values[R2URL] = output.values[N2URL]
    return OK


cdef inline void share_app_key(Context* ctx, Output* output, Span key) noexcept nogil:
    output.values[N1URL] = output.values[N2URL] = output.values[R1URL] = output.values[R2URL] = key
    write_hosts(ctx, null(), output)


cdef inline void write_hosts(Context* ctx, Span host, Output* output) noexcept nogil:
    output.values[URL_HOST] = output.values[URL_DOMAIN] = output.values[URL_VIA] = null()
    if host.size and (output.wanted[URL_HOST] or output.wanted[URL_DOMAIN]):
        output.values[URL_HOST] = finish(output, put(output.next, host))
        if output.wanted[URL_DOMAIN]:
            output.values[URL_DOMAIN] = registrable_domain(ctx.index, output.values[URL_HOST])
    if ctx.via.size and output.wanted[URL_VIA]:
        output.values[URL_VIA] = finish(output, put(output.next, ctx.via))


cdef inline Status write_page(Context* ctx, Page* page, Output* output) noexcept nogil:
    cdef Span app_key = null()
    cdef Status app = find_app_key(ctx, page, &app_key)
    if app == DEFER:
        return DEFER
    # A byte of the URL gives at most three and an `=`; an alias may give a longer host.
    if not has_room(output, 4 * page.url.text.size + MAX_NAME_BYTES + 16 + app_key.size):
        return FULL
    ctx.pair_count = 0
    if app != OK and page.url.query.size and sort_kept_pairs(ctx, page) == DEFER:
        return DEFER

    if output.wanted[CURL]:
        output.values[CURL] = finish(output, put_curl(output.next, page, ctx.rules.go))
    if app == OK:
        share_app_key(ctx, output, finish(output, put(output.next, app_key)))
        return OK

    if output.wanted[N1URL] or output.wanted[N2URL]:
        write_keys(ctx, page, page.desktop_host, page.desktop_rules, N1URL, N2URL, output)
    if output.only_default_keys:
        return OK
    write_hosts(ctx, page.desktop_host, output)
    if output.wanted[R1URL] or output.wanted[R2URL]:
        write_keys(ctx, page, page.host, page.host_rules, R1URL, R2URL, output)
    return OK


cdef inline uint8_t* put_curl(uint8_t* out, const Page* page, bint go) noexcept nogil:
    out = put_origin(out, page.url.https, page.url.host, page.url.port)
    out = put_written_path(out, &page.url, go)
    if page.url.query.size or (go and page.url.bare_query):
        out = put_written_query(put_byte(out, c'?'), page.url.query, go)
    return put_fragment(out, page.url.fragment)


cdef inline void write_keys(
    Context* ctx, const Page* page, Span host, const HostRules* host_rules,
    int page_column, int site_column, Output* output,
) noexcept nogil:
    cdef bint go = ctx.rules.go
    cdef Span port = before(page.url.port, page.url.port.size if page.has_port else 0)
    cdef Span path = page.path
    cdef bint as_came = go and not page.path_was_cleaned and ends_with(path, c'/')
    path.size += go and not ends_with(path, c'/')
    cdef uint8_t* out = put_origin(output.next, False, host, port)
    cdef Span origin = between(output.next, out)

    if output.wanted[page_column]:
        out = put_written_path(out, &page.url, go) if as_came else put(out, path)
        out = put_key_query(ctx, out, page, NULL)
        output.values[page_column] = finish(output, put_fragment(out, page.url.fragment))
    if not output.wanted[site_column]:
        return

    cdef const HostRules* unnumbered = host_rules
    if not page.has_port:
        unnumbered = rules_without_number(ctx, host)
    cdef const Rule* rule = NULL
    if may_match(ctx, SITES, page) or unnumbered.lists[SITES]:
        rule = find_site(ctx, host_rules, unnumbered, path)
    if rule:
        out = put_origin(output.next, False, host, port)
        out = put_site_path(out, path, &rule.action.site, go)
        out = put_key_query(ctx, out, page, &rule.action.site.param)
        output.values[site_column] = finish(output, out)
    else:
        output.values[site_column] = origin if output.wanted[page_column] else finish(output, out)


cdef inline uint8_t* put_key_query(
    Context* ctx, uint8_t* out, const Page* page, const Span* only
) noexcept nogil:
    if ctx.rules.go and page.url.bare_query:
        return put_byte(out, c'?')
    return out if only and only.size == 0 else put_pairs(ctx, out, only)


cdef inline const Rule* find_site(
    Context* ctx, const HostRules* one, const HostRules* other, Span path
) noexcept nogil:
    cdef Matches matches
    begin(&matches, ctx, SITES, one, other, path)
    return next_match(ctx, &matches)


cdef inline uint8_t* put_site_path(
    uint8_t* out, Span path, const Site* site, bint go
) noexcept nogil:
    """The first segments of a path that ends with a slash. Go counts the empty ones too."""
    cdef uint8_t* start = out
    cdef Py_ssize_t size, count = site.segments, i = 0
    if not go:
        while count and path.size:
            size = 1 + find(after(path, 1), c'/')
            if size > 1:
                out = put(out, before(path, size))
                count -= 1
            path = after(path, size)
    elif not has_at(path, 1, c'/'):
        path.size -= 1
        path.size -= after_segments(path, count).size
        out = put_word(out, b"/*") if is_word(path, b"/%2A") else put(out, path)

    while site.lowercase and start + i < out:
        start[i] = lower(start[i])
        i += 3 if start[i] == c'%' else 1
    return out
