# The second step: the host and the path that rules see. The twin of definition/page.py.

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy, memmove

from urlnorm_df.kernel.base.escapes cimport put_canonical_path
from urlnorm_df.kernel.base.table cimport Table, look_up, may_end_with_key, mix
from urlnorm_df.kernel.base.text cimport (
    Span, after, after_last, before, between, ends_with, equal, find, put, put_byte, put_lower,
    put_word, span, starts_with, word_at,
)
from urlnorm_df.kernel.steps.browser cimport dots_in, resolve_dots
from urlnorm_df.kernel.steps.domains cimport registrable_domain
from urlnorm_df.kernel.steps.hosts cimport parent_of, without_www
from urlnorm_df.kernel.steps.model cimport FIRST_BYTES, NEEDS_NO_CLUE, PATH_EDITS, HostRules, Rules
from urlnorm_df.kernel.steps.path_clues cimport clues_of_path
from urlnorm_df.kernel.steps.workspace cimport (
    KNOWN_HOST_BITS, MAX_NAME_BYTES, KnownHost, Page, Workspace,
)


cdef enum:
    MAX_ALIAS_STEPS = 128


cdef inline void make_page(Workspace* work, Page* page) noexcept nogil:
    """The page's URL must have been read."""
    if page.is_app_key:
        return
    find_hosts(work, page)
    find_path(work, page)


cdef inline void find_hosts(Workspace* work, Page* page) noexcept nogil:
    cdef KnownHost* known = known_host(work, page.url.host)
    page.host = page.desktop_host = after(page.url.host, known.www_size)
    page.host_rules = page.desktop_rules = &work.rules.nothing if page.has_port else known.rules
    page.known_host, page.home_keeps_label = known, False
    if known.is_renamed and not page.has_port:
        follow_aliases(work, page)
        known.is_renamed = page.desktop_host.start != page.host.start  # An alias may be to itself.
        page.home_keeps_label = work.rules.home_keeps_label and not known.rules.alias.size


cdef inline void find_path(Workspace* work, Page* page) noexcept nogil:
    clean_path(work, page)
    page.query, page.unedited_path.size = page.url.query, 0
    page.is_edited = page.ignores_case = False
    # To read the copy that has just been made, the processor would have to wait for it.
    cdef bint is_copy = page.url.path_is_plain and not page.path_was_cleaned
    find_kinds(&work.rules, page, page.url.path if is_copy else page.path)


cdef inline KnownHost* known_host(Workspace* work, Span host) noexcept nogil:
    """It lasts until the next call. A column names few hosts, so most are already known."""
    cdef uint64_t words[4]
    cdef int i
    for i in range(4):
        words[i] = word_at(host.start, host.size, 8 * i)
    cdef uint64_t hashed = mix(mix(words[0] ^ words[2]) ^ words[1]), differs = host.size > 32
    cdef KnownHost* known = &work.known_hosts[hashed >> 64 - KNOWN_HOST_BITS]
    for i in range(4):
        differs |= words[i] ^ known.words[i]
    if differs | (host.size != known.size) | (known.rules == NULL):
        memcpy(known.words, words, sizeof(words))
        known.size, known.suffixes = host.size, NULL
        host = key_host(&work.rules, host)
        known.www_size, known.rules = known.size - host.size, rules_for(&work.rules, host)
        known.is_renamed = known.rules.alias.size or first_label_size(&work.rules, host)
    return known


cdef inline void find_kinds(const Rules* rules, Page* page, Span path) noexcept nogil:
    cdef int kind, place = path.start[1] * (path.size > 1) % FIRST_BYTES
    page.kinds = page.host_rules.kinds[place] | page.desktop_rules.kinds[place]
    page.clues = NEEDS_NO_CLUE
    if rules.path_clues:
        page.clues |= clues_of_path(rules, path)
        for kind in range(PATH_EDITS + 1):
            page.kinds |= (page.clues & rules.clues_of_kind[kind] != 0) << kind


cdef inline Span key_host(const Rules* rules, Span host) noexcept nogil:
    if not rules.guards_www:
        return without_www(host) if rules.strip_www else host
    while starts_with(host, b"www.") and has_domain(rules, after(host, 4)):
        host = after(host, 4)
    return host


cdef inline bint has_domain(const Rules* rules, Span host) noexcept nogil:
    cdef Span parent = parent_of(host)
    # Most hosts end in a letter and are named by no rule of the list, which two misses show.
    if parent.size and parent.start[parent.size - 1] >= c'a' and not rules.go:
        if not (look_up(&rules.suffixes, host) or look_up(&rules.above_suffixes, parent)):
            return True
    return registrable_domain(&rules.suffixes, host, rules.go).size > 0


cdef inline Py_ssize_t first_label_size(const Rules* rules, Span host) noexcept nogil:
    """With its dot, if it is one that goes; otherwise 0."""
    if not rules.host_labels.count:
        return 0
    cdef Py_ssize_t size = find(host, c'.')
    if not look_up(&rules.host_labels, before(host, size)) or size == host.size:
        return 0
    return size + 1 if has_domain(rules, after(host, size + 1)) else 0


cdef inline const HostRules* rules_for(const Rules* rules, Span host) noexcept nogil:
    cdef const void* found = look_up(&rules.hosts, host)
    if not found and may_end_with_key(&rules.wildcards, host):
        # The host stands for its `www.` twin too, which `*.host` matches.
        found = look_up(&rules.wildcards, host) if rules.strip_www else NULL
        host = after(host, host.size > 0)  # Go allows a leading dot, where `*` matches nothing.
        while host.size and not found:
            host = parent_of(host)
            found = look_up(&rules.wildcards, host)
    return <const HostRules*>found if found else &rules.nothing


cdef inline void follow_aliases(Workspace* work, Page* page) noexcept nogil:
    cdef const HostRules* found
    cdef uint8_t* out = work.scratch.follow_aliases
    cdef Span host, renamed
    for _ in range(MAX_ALIAS_STEPS):
        host, found = page.desktop_host, page.desktop_rules
        if found.alias.size:
            renamed = before(host, host.size - found.alias_replaces if found.alias_replaces else 0)
            renamed = between(out, put(put(out, renamed), found.alias))
        else:
            renamed = after(host, first_label_size(&work.rules, host))
            renamed = between(out, put(out, renamed))
        renamed = key_host(&work.rules, renamed)
        if renamed.size > MAX_NAME_BYTES or equal(renamed, host):
            return
        page.desktop_host = between(page.room.desktop_host, put(page.room.desktop_host, renamed))
        page.desktop_rules = rules_for(&work.rules, renamed)


cdef inline Span whole_host(Workspace* work, const Page* page, uint8_t* out) noexcept nogil:
    """The desktop host before the profile took a `www.` off it. `out` takes it if it is new."""
    cdef Span host = page.desktop_host
    if host.start == page.host.start:
        return page.url.host
    if work.rules.strip_www and after_last(host, c'.'):
        return between(out, put(put_word(out, b"www."), host))
    return host


cdef inline void clean_path(Workspace* work, Page* page) noexcept nogil:
    cdef bint go = work.rules.go
    cdef uint8_t* start = page.room.path
    cdef uint8_t* end
    cdef Py_ssize_t size = page.url.path.size
    cdef bint has_slash
    if page.url.path_is_plain:
        end = put(start, page.url.path)
        has_slash = page.url.path.start[size - 1] == c'/'  # A host stands before an empty path.
    else:
        end = put_canonical_path(start, page.url.path, go)
        end = end if go else resolve_dots(start, end)
        size = end - start
        if work.rules.path_params.count:
            end = drop_path_params(work, start, end)
        has_slash = ends_with(between(start, end), c'/')

    # Go's rules see no final slash, but its keys still find one here.
    end[0] = c'/'
    cdef bint adds_slash = (not has_slash) & (not go)
    page.slash_added = adds_slash & (size > 0)
    page.path = page.whole_path = span(start, end - start + adds_slash)
    if work.rules.index_pages.count:
        page.path = without_index_pages(&work.rules.index_pages, page.path)
    page.path_was_cleaned = (end - start < size) | (page.path.size < page.whole_path.size)


cdef inline bint is_dropped_param(Workspace* work, Span param) noexcept nogil:
    cdef Span name = before(param, find(param, c'='))
    if name.size == param.size:
        return False
    cdef uint8_t* out = work.scratch.is_dropped_param
    return look_up(&work.rules.path_params, between(out, put_lower(out, name))) != NULL


cdef inline uint8_t* drop_path_params(Workspace* work, uint8_t* start, uint8_t* end) noexcept nogil:
    cdef uint8_t* out = start
    cdef const uint8_t* slash = start
    cdef uint8_t* kept
    cdef Span segment, rest, cleaned
    cdef Py_ssize_t size
    while slash < end:
        segment = between(slash + 1, end)
        segment.size = find(segment, c'/')
        size = find(segment, c';')
        kept = put(work.scratch.drop_path_params, before(segment, size))
        rest = after(segment, size)
        while rest.size:
            size = 1 + find(after(rest, 1), c';')
            if not is_dropped_param(work, span(rest.start + 1, size - 1)):
                kept = put(kept, before(rest, size))
            rest = after(rest, size)
        cleaned = between(work.scratch.drop_path_params, kept)
        if dots_in(cleaned):
            cleaned = segment
        slash += segment.size + 1
        out = put_byte(out, c'/')
        memmove(out, cleaned.start, cleaned.size)
        out += cleaned.size
    return out


cdef inline Span without_index_pages(const Table* names, Span path) noexcept nogil:
    cdef Span rest
    cdef Py_ssize_t start
    while path.size > 1:
        rest = before(path, path.size - (path.start[path.size - 1] == c'/'))
        start = after_last(rest, c'/') if may_end_with_key(names, rest) else 0
        if start == 0 or not look_up(names, after(rest, start)):
            break
        path.size = start
    return path
