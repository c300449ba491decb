# Wrappers, rewrites and app stores: the twin of definition/page.py.
#
# A wrapper or a rewrite writes a new URL into the other page's space, and that is read afresh.
# Text past MAX_URL_BYTES is deferred before it is read, which bounds every other buffer.

from libc.stdint cimport uint8_t
from libc.string cimport memmove

from urlnorm_df.kernel.browser cimport read_as_browser
from urlnorm_df.kernel.go cimport read_as_go, read_go_target
from urlnorm_df.kernel.host cimport resolve_host, stands_as_written
from urlnorm_df.kernel.model cimport (
    APP_STORES, DEFER, DROP_FRAGMENTS, INVALID_UTF8, KEEP_ROUTES, LITERAL, MAX_UNWRAPPINGS,
    MAX_URL_BYTES, NO_MATCH, OK, REST, REWRITES, TOO_DEEP, WRAPPERS, Context,
    Page, Parts, Rewrite, Row, Rule, Status, Take, Url, Wrapper,
)
from urlnorm_df.kernel.path cimport after_segments, put_written_path, resolve_path
from urlnorm_df.kernel.pattern cimport (
    Matches, begin, filled_size, may_match, next_match, put_filled,
)
from urlnorm_df.kernel.plain cimport desktop_host, has_plain_authority, prepare_row, read_plain_url
from urlnorm_df.kernel.query cimport (
    first_value, put_form_byte, put_query_without, put_written_query,
)
from urlnorm_df.kernel.text cimport (
    APP_ID, BROWSER_FRAGMENT, HOST_NAME, VISIBLE, Span, after, between, decode_next, ends_with,
    equal, holds_only, is_utf8, put, put_byte, put_decoded, put_encoded, put_high_escaped,
    put_host, put_lower, put_word,
)


cdef inline Status resolve(Context* ctx, Page* page) noexcept nogil:
    """Make ready for the rules a page whose URL has been read."""
    if page.url.is_app_key:
        return OK
    resolve_path(ctx, page)
    return resolve_host(ctx, page)


cdef inline Status read_row(Context* ctx, const Row* row, Page* page) noexcept nogil:
    cdef Status status
    if not read_plain_url(ctx, row.text, row.plain, page):
        status = read_odd_url(ctx, row.text, page)
        if status != OK:
            return status
    if not (row.shortcut.rules and has_plain_authority(row.plain)):
        return resolve(ctx, page)
    resolve_path(ctx, page)
    page.host, page.host_rules = row.host, row.shortcut.rules
    page.desktop_host = desktop_host(row, page.space.desktop_host)
    page.desktop_rules = page.host_rules.desktop
    return OK


cdef inline Status read_odd_url(Context* ctx, Span text, Page* page) noexcept nogil:
    cdef bint is_visible = holds_only(text, VISIBLE)
    if not is_visible and not is_utf8(text):
        return INVALID_UTF8
    if ctx.rules.go:
        return read_as_go(ctx, text, is_visible, page)
    return read_as_browser(ctx, text, is_visible, page)


cdef inline uint8_t* put_origin(uint8_t* out, bint https, Span host, Span port) noexcept nogil:
    out = put_host(put_word(out, b"https://") if https else put_word(out, b"http://"), host)
    return put(put_byte(out, c':'), port) if port.size else out


cdef inline uint8_t* put_fragment(uint8_t* out, Span fragment) noexcept nogil:
    return put_encoded(put_byte(out, c'#'), fragment, BROWSER_FRAGMENT) if fragment.size else out


cdef inline Status take_text(
    Context* ctx, const Page* page, const Take* take, const Span* captures, uint8_t** out
) noexcept nogil:
    """Write what a wrapper or an app store takes from the page, after any app prefix."""
    cdef Span value
    cdef Py_ssize_t i
    for i in range(take.when_count):
        if not first_value(ctx, page.url.query, take.when[i].name, &value):
            return NO_MATCH
        if not equal(between(ctx.value, put_decoded(ctx.value, value, True)), take.when[i].value):
            return NO_MATCH
    if not take.template.items:
        if not first_value(ctx, page.url.query, take.param, &value):
            return NO_MATCH
        out[0] = put_decoded(put(out[0], take.app_prefix), value, True)
    elif filled_size(take.template, captures) > MAX_URL_BYTES:
        return DEFER
    elif take.app_prefix.size:
        value = between(ctx.value, put_filled(ctx.value, take.template, captures))
        out[0] = put_decoded(put(out[0], take.app_prefix), value, False)
    else:
        out[0] = put_filled(out[0], take.template, captures)
    return OK


cdef inline Status read_target(
    Context* ctx, uint8_t* end, const Take* take, Page* target
) noexcept nogil:
    cdef Span text = between(target.space.text, end)
    cdef Status status
    if text.size > MAX_URL_BYTES:
        return DEFER
    cdef bint is_visible = holds_only(text, VISIBLE)
    if not is_visible and not is_utf8(text):
        text = between(ctx.value, put(ctx.value, text))
        text = between(target.space.text, put_high_escaped(target.space.text, text))
        if ctx.rules.go or text.size > MAX_URL_BYTES:
            return DEFER
    if ctx.rules.go:
        status = read_go_target(ctx, text, is_visible, take, target)
    else:
        status = read_as_browser(ctx, text, is_visible, target)
    if status == OK:
        return resolve(ctx, target)
    return DEFER if status == DEFER else NO_MATCH


cdef inline Status try_take(
    Context* ctx, const Page* page, const Wrapper* wrapper, const Take* take,
    const Span* captures, bint with_slash, Page* target,
) noexcept nogil:
    cdef uint8_t* end = target.space.text
    cdef Status status = take_text(ctx, page, take, captures, &end)
    if status != OK:
        return status
    if take.template.items and not take.app_prefix.size:
        if not with_slash and ends_with(between(target.space.text, end), c'/'):
            end -= 1
        end = put_query_without(ctx, end, page.url.query, &wrapper.drop)
        end = put_fragment(end, page.url.fragment)
    return read_target(ctx, end, take, target)


cdef inline Status unwrap(Context* ctx, const Page* page, Page* target) noexcept nogil:
    cdef Matches matches
    cdef const Wrapper* wrapper
    cdef const Take* take
    cdef Py_ssize_t i
    cdef Status status
    begin(&matches, ctx, WRAPPERS, page.host_rules, page.desktop_rules, page.path)
    cdef const Rule* rule = next_match(ctx, &matches)
    while rule:
        wrapper = &rule.action.wrapper
        matches.captures[REST].size += page.whole_path.size - page.path.size
        for i in range(wrapper.take_count):
            take = &wrapper.takes[i]
            status = NO_MATCH
            if take.template.items and page.slash_added:
                status = try_take(ctx, page, wrapper, take, matches.captures, False, target)
            if status == NO_MATCH:
                status = try_take(ctx, page, wrapper, take, matches.captures, True, target)
            if status != NO_MATCH:
                return status
        rule = next_match(ctx, &matches)
    return NO_MATCH


cdef inline uint8_t* put_new_path(
    Context* ctx, uint8_t* out, const Page* page, const Rewrite* rule, const Span* captures
) noexcept nogil:
    cdef Parts template = rule.to_path
    cdef Span path
    if template.items:
        out = put_filled(out, template, captures)
        if template.count and template.items[template.count - 1].slot == REST:
            if captures[REST].size and page.slash_added and page.path.size == page.whole_path.size:
                out -= 1
        return out
    path = between(out, put_written_path(out, &page.url, ctx.rules.go))
    if rule.drop_segments:
        path = after_segments(path, rule.drop_segments)
        if path.size == 0:
            return put_byte(out, c'/')
        memmove(out, path.start, path.size)
    return out + path.size


cdef inline uint8_t* put_new_query(
    uint8_t* out, const Url* url, Parts template, const Span* captures, bint go
) noexcept nogil:
    cdef uint8_t* end = put_byte(out, c'?')
    cdef Py_ssize_t i, k
    cdef Span capture
    if not template.items:
        end = put_written_query(end, url.query, go)
    for i in range(template.count):
        if template.items[i].slot == LITERAL:
            end = put(end, template.items[i].literal)
            continue
        capture = captures[template.items[i].slot]
        k = 0
        while k < capture.size:
            end = put_form_byte(end, decode_next(capture, &k, False))
    return end if end > out + 1 else out


cdef inline Status rewrite(Context* ctx, const Page* page, Page* target) noexcept nogil:
    cdef Matches matches
    begin(&matches, ctx, REWRITES, page.host_rules, page.desktop_rules, page.path)
    cdef const Rule* found = next_match(ctx, &matches)
    if not found:
        return NO_MATCH
    cdef const Rewrite* rule = &found.action.rewrite
    cdef const Span* captures = matches.captures
    cdef Py_ssize_t filled = filled_size(rule.to_host, captures)
    filled += filled_size(rule.to_path, captures) + filled_size(rule.to_query, captures)
    if filled > MAX_URL_BYTES:
        return DEFER
    # Go remembers a bare `?` and the path as it came, which reading afresh would forget.
    if ctx.rules.go and (page.url.bare_query or not page.url.path_is_plain):
        return DEFER

    cdef Span host = page.url.host
    if rule.to_host.items:
        host = between(ctx.value, put_filled(ctx.value, rule.to_host, captures))
        put_lower(ctx.value, host)
        if not (holds_only(host, HOST_NAME) and stands_as_written(host)):
            return DEFER
    cdef uint8_t* end = put_origin(target.space.text, page.url.https, host, page.url.port)
    end = put_new_path(ctx, end, page, rule, captures)
    end = put_new_query(end, &page.url, rule.to_query, captures, ctx.rules.go)
    cdef Span text = between(target.space.text, put_fragment(end, page.url.fragment))
    if text.size > MAX_URL_BYTES:
        return DEFER
    cdef Row row
    prepare_row(ctx, text, &row)
    return OK if read_row(ctx, &row, target) == OK else DEFER


cdef inline Page* other_page(Context* ctx, const Page* page) noexcept nogil:
    return &ctx.pages[page == &ctx.pages[0]]


cdef inline bint keeps_fragment(Span fragment, int policy) noexcept nogil:
    if policy == KEEP_ROUTES:
        return fragment.size > 1 and (fragment.start[0] == c'/' or fragment.start[0] == c'!')
    return policy != DROP_FRAGMENTS


cdef inline Status find_real_page(Context* ctx, Page** page) noexcept nogil:
    """Move on to the page that keys are made of, and note in `ctx.via` the first wrapper."""
    cdef Status status = OK
    ctx.via.size = 0
    if page[0].url.is_app_key:
        return OK
    if may_match(ctx, WRAPPERS, page[0]) or may_match(ctx, REWRITES, page[0]):
        status = unwrap_and_rewrite(ctx, page)
    cdef Url* url = &page[0].url
    if not url.is_app_key and url.fragment.size:
        url.fragment.size *= keeps_fragment(url.fragment, ctx.rules.fragments)
    return status


cdef inline Status unwrap_and_rewrite(Context* ctx, Page** page) noexcept nogil:
    cdef int unwrappings = 0
    cdef Status status = NO_MATCH
    if may_match(ctx, WRAPPERS, page[0]):
        status = unwrap(ctx, page[0], other_page(ctx, page[0]))
    if status == OK:
        ctx.via = between(ctx.via_text, put(ctx.via_text, page[0].host))
    while status == OK:
        page[0] = other_page(ctx, page[0])
        unwrappings += 1
        if unwrappings > MAX_UNWRAPPINGS:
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


cdef inline Status find_app_key(Context* ctx, const Page* page, Span* app_key) noexcept nogil:
    return search_app_stores(ctx, page, app_key) if may_match(ctx, APP_STORES, page) else NO_MATCH


cdef inline Status search_app_stores(Context* ctx, const Page* page, Span* app_key) noexcept nogil:
    cdef uint8_t* out = other_page(ctx, page).space.text
    cdef Matches matches
    cdef uint8_t* end
    cdef Span app_id
    cdef Status status
    begin(&matches, ctx, APP_STORES, page.host_rules, page.desktop_rules, page.path)
    cdef const Rule* rule = next_match(ctx, &matches)
    while rule:
        end = out
        status = take_text(ctx, page, &rule.action.app_store, matches.captures, &end)
        if status == DEFER:
            return DEFER
        if status == OK:
            app_key[0] = between(out, end)
            app_id = after(app_key[0], rule.action.app_store.app_prefix.size)
            if ctx.rules.go:
                return OK if is_utf8(app_id) else DEFER
            if app_id.size and holds_only(app_id, APP_ID):
                return OK
        rule = next_match(ctx, &matches)
    return NO_MATCH
