# Sites below a host: the twin of definition/sites.py.

from libc.stdint cimport uint8_t

from urlnorm_df.kernel.base.chars cimport DIGITS, is_in
from urlnorm_df.kernel.base.escapes cimport lower_letters
from urlnorm_df.kernel.base.text cimport (
    Span, after, before, between, find, has_at, is_word, put, put_word,
)
from urlnorm_df.kernel.steps.model cimport SITES, HostRules, Site
from urlnorm_df.kernel.steps.page cimport key_host, rules_for
from urlnorm_df.kernel.steps.paths cimport Matches, after_segments, begin, may_match, next_match
from urlnorm_df.kernel.steps.workspace cimport Page, Workspace


cdef inline const Site* find_site(
    Workspace* work, const Page* page, Span host, const HostRules* host_rules, Span path
) noexcept nogil:
    cdef const HostRules* unnumbered = host_rules
    cdef Matches matches
    if not may_have_site(page, host):
        return NULL
    if is_numbered_www(host) and not page.has_port:
        unnumbered = rules_without_number(work, host)
    begin(&matches, work, SITES, host_rules, unnumbered, path)
    return <const Site*>next_match(work, &matches)


cdef inline bint may_have_site(const Page* page, Span host) noexcept nogil:
    return may_match(page, SITES) | is_numbered_www(host)


cdef inline bint is_numbered_www(Span host) noexcept nogil:
    # One branch in all, because a plain `www.` is too common to predict.
    cdef bint is_www = (host.start[0] ^ c'w') | (host.start[1] ^ c'w') | (host.start[2] ^ c'w') == 0
    return is_www & (host.size > 3) & (host.start[3] != c'.')


cdef inline const HostRules* rules_without_number(Workspace* work, Span host) noexcept nogil:
    """The rules of `www.host` for a numbered server such as `www65.host`."""
    cdef Py_ssize_t end = 4
    while end < host.size and is_in(DIGITS, host.start[end]):
        end += 1
    cdef uint8_t* out = work.scratch.rules_without_number
    host = between(out, put(put(out, before(host, 3)), after(host, end)))
    return rules_for(&work.rules, key_host(&work.rules, host))


cdef inline uint8_t* put_site_path(
    uint8_t* out, Span path, const Site* site, bint go
) noexcept nogil:
    """The first segments of a path that ends with a slash. Go counts the empty ones too."""
    cdef uint8_t* start = out
    cdef Py_ssize_t size, count = site.segments
    path = after_segments(path, site.skip)
    if not go:
        while count and path.size:
            size = 1 + find(after(path, 1), c'/')
            if size > 1:
                out = put(out, before(path, size))
                count -= 1
            path = after(path, size)
    elif path.size and not has_at(path, 1, c'/'):
        path.size -= 1
        path.size -= after_segments(path, count).size
        out = put_word(out, b"/*") if is_word(path, b"/%2A") else put(out, path)
    if site.lowercase:
        lower_letters(start, out)
    return out
