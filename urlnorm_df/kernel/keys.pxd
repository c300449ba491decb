# One row from top to bottom: the twin of definition/standard.py and definition/momentum.py.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.host cimport rules_without_number
from urlnorm_df.kernel.model cimport (
    APP_STORES, CURL, DEFER, DROP_FRAGMENTS, FULL, INVALID_UTF8, KEEP_ROUTES, MAX_NAME_BYTES,
    MAX_UNWRAPPINGS, N1URL, N2URL, NO_MATCH, OK, R1URL, R2URL, REWRITES, SITES, TOO_DEEP, URL_ERROR,
    WRAPPERS, Context, HostRules, Page, Rule, Site, Status,
)
from urlnorm_df.kernel.page cimport (
    find_app_key, put_fragment, put_origin, read_page, rewrite, unwrap,
)
from urlnorm_df.kernel.path cimport after_segments, put_written_path
from urlnorm_df.kernel.pattern cimport Matches, begin, may_match, next_match
from urlnorm_df.kernel.query cimport put_pairs, put_written_query, sort_kept_pairs
from urlnorm_df.kernel.text cimport (
    PADDING, VISIBLE, Span, after, before, between, ends_with, find, has_at, holds_only, is_utf8,
    is_word, lower, put, put_byte, put_word, span,
)


# Where a row's keys go. Keys may share bytes: a site key is often the start of a page key.
cdef struct Output:
    bint wanted[URL_ERROR]
    Py_ssize_t wanted_count
    Span keys[URL_ERROR]
    uint8_t* next
    uint8_t* end
    Py_ssize_t needed  # After FULL: the room that the row needs.


cdef inline bint has_room(Output* output, Py_ssize_t key_size) noexcept nogil:
    output.needed = output.wanted_count * key_size + PADDING
    return output.end - output.next >= output.needed


cdef inline Span finish(Output* output, uint8_t* end) noexcept nogil:
    cdef Span key = between(output.next, end)
    output.next = end
    return key


cdef inline Status key_row(Context* ctx, Span text, Output* output) noexcept nogil:
    """The text must be within MAX_URL_BYTES. Nothing is written unless the result is OK."""
    cdef Page* page = &ctx.pages[0]
    cdef bint is_visible = holds_only(text, VISIBLE)
    if not is_visible and not is_utf8(text):
        return INVALID_UTF8
    cdef Status status = read_page(ctx, text, is_visible, page)
    cdef int unwrappings = 0
    if status == OK and not page.url.is_app_key:
        if may_match(ctx, WRAPPERS, page) or may_match(ctx, REWRITES, page):
            status = find_real_page(ctx, &page, &unwrappings)
    if status != OK:
        return status
    if page.url.is_app_key:
        return write_app(ctx, page, unwrappings > 0, output)
    return write_page(ctx, page, output)


cdef inline Page* other_page(Context* ctx, const Page* page) noexcept nogil:
    return &ctx.pages[page == &ctx.pages[0]]


cdef inline Status find_real_page(Context* ctx, Page** page, int* unwrappings) noexcept nogil:
    cdef Status status = unwrap(ctx, page[0], other_page(ctx, page[0]))
    while status == OK:
        page[0] = other_page(ctx, page[0])
        unwrappings[0] += 1
        if unwrappings[0] > MAX_UNWRAPPINGS:
            return TOO_DEEP
        # Go unwraps once, and does not rewrite what it has unwrapped.
        if page[0].url.is_app_key or ctx.rules.go:
            return OK
        status = unwrap(ctx, page[0], other_page(ctx, page[0]))
    if status == NO_MATCH:
        status = rewrite(ctx, page[0], other_page(ctx, page[0]))
    if status == OK:
        page[0] = other_page(ctx, page[0])
    return DEFER if status == DEFER else OK


cdef inline Status write_app(
    Context* ctx, const Page* page, bint was_wrapped, Output* output
) noexcept nogil:
    # To Go, a wrapped app is a URL with an empty host and the path `/`, which rules still see.
    cdef bint lacks_site = ctx.rules.go and was_wrapped
    cdef Span root = between(ctx.value, put_byte(ctx.value, c'/'))
    if lacks_site and (
        ctx.rules.everywhere.lists[APP_STORES]
        or find_site(ctx, &ctx.rules.nothing, &ctx.rules.nothing, root)
    ):
        return DEFER
    if not has_room(output, 2 * page.url.text.size):
        return FULL
    output.keys[CURL] = finish(output, put(output.next, page.url.text))
    share_app_key(output, output.keys[CURL])
    if lacks_site:
        output.keys[N2URL] = finish(output, put_word(output.next, b"mobileapp://"))
        output.keys[R2URL] = output.keys[N2URL]
    return OK


cdef inline void share_app_key(Output* output, Span key) noexcept nogil:
    output.keys[N1URL] = output.keys[N2URL] = output.keys[R1URL] = output.keys[R2URL] = key


cdef inline Status write_page(Context* ctx, Page* page, Output* output) noexcept nogil:
    cdef Span app_key = span(NULL, 0)
    cdef Status app = NO_MATCH
    if may_match(ctx, APP_STORES, page):
        app = find_app_key(ctx, page, other_page(ctx, page).space.text, &app_key)
        if app == DEFER:
            return DEFER
    # A byte of the URL gives at most three and an `=`; an alias may give a longer host.
    if not has_room(output, 4 * page.url.text.size + MAX_NAME_BYTES + 16 + app_key.size):
        return FULL
    ctx.pair_count = 0
    if app != OK and page.url.query.size and sort_kept_pairs(ctx, page) == DEFER:
        return DEFER

    if page.url.fragment.size and not keeps_fragment(page.url.fragment, ctx.rules.fragments):
        page.url.fragment.size = 0
    if output.wanted[CURL]:
        output.keys[CURL] = finish(output, put_curl(output.next, page, ctx.rules.go))
    if app == OK:
        share_app_key(output, finish(output, put(output.next, app_key)))
        return OK

    write_keys(ctx, page, page.desktop_host, page.desktop_rules, N1URL, N2URL, output)
    if output.wanted[R1URL] or output.wanted[R2URL]:
        write_keys(ctx, page, page.host, page.host_rules, R1URL, R2URL, output)
    return OK


cdef inline bint keeps_fragment(Span fragment, int policy) noexcept nogil:
    if policy == KEEP_ROUTES:
        return fragment.size > 1 and (fragment.start[0] == c'/' or fragment.start[0] == c'!')
    return policy != DROP_FRAGMENTS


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
        output.keys[page_column] = finish(output, put_fragment(out, page.url.fragment))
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
        output.keys[site_column] = finish(output, out)
    else:
        output.keys[site_column] = origin if output.wanted[page_column] else finish(output, out)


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
