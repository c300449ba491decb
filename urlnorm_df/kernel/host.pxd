# Hosts: read the plain ones, ask the definition once about each odd one, and find their rules.

from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memcmp, memcpy, memmove, memset

from urlnorm_df.kernel.model cimport (
    DEFER, INVALID_HOST, MAX_NAME_BYTES, MAX_WRITTEN_BYTES, OK, Context, HostCache, HostRules,
    Page, Rules, Status,
)
from urlnorm_df.kernel.table cimport Table, insert, look_up, may_end_with_key, shortest_key
from urlnorm_df.kernel.text cimport (
    DIGITS, HOST_NAME, Span, after, after_last, before, between, ends_with, equal,
    holds_only, is_in, is_word, parent_of, put, put_lower, span,
)


cdef enum:
    HOST_CACHE_SLOTS = 32768
    HOST_CACHE_BYTES = 1 << 20
    # Longer chains of aliases are left to the definition.
    MAX_ALIAS_STEPS = 8


cdef inline bint is_dotted_quad(Span name) noexcept nogil:
    """Whether it is an IPv4 address as the URL Standard writes one."""
    cdef Py_ssize_t i, digits = 0, number = 0, dots = 0
    for i in range(name.size):
        if name.start[i] == c'.' and digits:
            dots += 1
            digits = number = 0
        elif is_in(DIGITS, name.start[i]) and not (digits and number == 0):
            number = number * 10 + name.start[i] - c'0'
            digits += 1
            if number > 255:
                return False
        else:
            return False
    return dots == 3 and digits > 0


cdef inline bint stands_as_written(Span name) noexcept nogil:
    """Whether a run of HOST_NAME is valid, and is its own normal form, under both parsers."""
    if not 0 < name.size <= MAX_NAME_BYTES or name.start[0] == c'.' or ends_with(name, c'.'):
        return False
    if is_in(DIGITS, name.start[after_last(name, c'.')]):
        return is_dotted_quad(name)
    return not (is_word(name, b"http") or is_word(name, b"https"))


cdef inline Status read_host(Context* ctx, Span written, uint8_t* out, Span* host) noexcept nogil:
    if written.size > MAX_WRITTEN_BYTES:
        return DEFER if ctx.rules.go else INVALID_HOST
    host[0] = between(out, put_lower(out, written))
    if holds_only(host[0], HOST_NAME) and stands_as_written(host[0]):
        return OK

    # A cached answer is its status, its size and its bytes.
    cdef const uint8_t* answer = <const uint8_t*>look_up(&ctx.host_cache.table, written)
    if not answer:
        answer = ask_definition(&ctx.host_cache, written)
    host[0] = between(out, put(out, span(answer + 2, answer[1])))
    return <Status>answer[0]


cdef inline const uint8_t* ask_definition(HostCache* cache, Span written) noexcept nogil:
    cdef Py_ssize_t size = 0, most = written.size + 2 + MAX_NAME_BYTES
    if cache.table.count >= HOST_CACHE_SLOTS // 2 or cache.text_used + most > HOST_CACHE_BYTES:
        empty_cache(cache)
    cdef uint8_t* key = cache.text + cache.text_used
    cdef uint8_t* answer = key + written.size
    memcpy(key, written.start, written.size)
    answer[0] = cache.parse(cache.owner, written, answer + 2, &size)
    answer[1] = size
    insert(&cache.table, span(key, written.size), answer)
    cache.text_used += written.size + 2 + size
    return answer


cdef inline void empty_cache(HostCache* cache) noexcept nogil:
    memset(cache.table.homes, 0, HOST_CACHE_SLOTS)
    memset(cache.table.tags, 0, HOST_CACHE_SLOTS * sizeof(uint16_t))
    cache.table.count = cache.text_used = 0


cdef inline bint is_www(Span host) noexcept nogil:
    return (memcmp(host.start, b"www.", 4) == 0) & (host.size > 4)


cdef inline Span key_host(const Rules* rules, Span host) noexcept nogil:
    while rules.strip_www and is_www(host) and after_last(host, c'.') > 4:
        host = after(host, 4)
    return host


cdef inline const void* nearest_wildcard(const Rules* rules, Span host) noexcept nogil:
    cdef const Table* wildcards = &rules.wildcards
    # The host stands for its `www.` twin too, which `*.host` matches.
    cdef const void* found = look_up(wildcards, host) if rules.strip_www else NULL
    host = after(host, host.size > 0)  # Go allows a leading dot, where `*` would match nothing.
    while not found and host.size > shortest_key(wildcards):
        host = parent_of(host)
        found = look_up(wildcards, host)
    return found


cdef inline const HostRules* rules_for(const Rules* rules, Span host) noexcept nogil:
    cdef const void* found = look_up(&rules.hosts, host)
    if not found and may_end_with_key(&rules.wildcards, host):
        found = nearest_wildcard(rules, host)
    return <const HostRules*>found if found else &rules.nothing


cdef inline bint is_numbered_www(Span host) noexcept nogil:
    # One branch in all, because a plain `www.` is too common to predict.
    return (memcmp(host.start, b"www", 3) == 0) & (host.size > 3) & (host.start[3] != c'.')


cdef inline const HostRules* rules_without_number(Context* ctx, Span host) noexcept nogil:
    """The rules of `www.host` for a numbered server such as `www65.host`."""
    if not is_numbered_www(host):
        return &ctx.rules.nothing
    cdef Py_ssize_t end = 4
    while end < host.size and is_in(DIGITS, host.start[end]):
        end += 1
    cdef uint8_t* out = put(put(ctx.word, before(host, 3)), after(host, end))
    return rules_for(ctx.rules, key_host(ctx.rules, between(ctx.word, out)))


cdef inline Status resolve_host(Context* ctx, Page* page) noexcept nogil:
    """Set the page's two hosts, and the rules of each."""
    cdef const Rules* rules = ctx.rules
    page.host = page.desktop_host = key_host(rules, page.url.host)
    page.host_rules = &rules.nothing if page.has_port else rules_for(rules, page.host)
    page.desktop_rules = page.host_rules
    for _ in range(MAX_ALIAS_STEPS):
        if not follow_alias(rules, page, ctx.word):
            return OK
    return DEFER


cdef inline bint follow_alias(const Rules* rules, Page* page, uint8_t* spare) noexcept nogil:
    """False if the desktop host stays as it is."""
    cdef const HostRules* found = page.desktop_rules
    if not found.alias.size:
        return False
    cdef Span host = page.desktop_host
    cdef Py_ssize_t kept = host.size - found.alias_replaces if found.alias_replaces else 0
    cdef uint8_t* end = put(put(spare, before(host, kept)), found.alias)
    cdef Span renamed = key_host(rules, between(spare, end))
    if renamed.size > MAX_NAME_BYTES or equal(renamed, host):
        return False
    memmove(page.space.desktop_host, renamed.start, renamed.size)
    page.desktop_host = span(page.space.desktop_host, renamed.size)
    page.desktop_rules = rules_for(rules, page.desktop_host)
    return True
