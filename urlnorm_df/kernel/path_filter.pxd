# Whether an alias or a rule other than a tracker's may apply to a host and the start of a path.
#
# Rules for many hosts outgrow the processor's cache, and finding a host's takes several loads that
# wait on each other. This takes one. It can say yes wrongly, but never no.

from libc.stdint cimport uint8_t, uint64_t

from urlnorm_df.kernel.model cimport (
    APP_STORES, REWRITES, SITES, WRAPPERS, HostRules, PathFilter, Rules,
)
from urlnorm_df.kernel.table cimport bit, may_end_with_key
from urlnorm_df.kernel.text cimport Span, hash_text, parent_of


cdef inline uint64_t path_openings(const HostRules* own) noexcept nogil:
    cdef const uint64_t* openings = own.openings
    return openings[WRAPPERS] | openings[REWRITES] | openings[APP_STORES] | openings[SITES]


# A marked host sets its own bit in one word, and another for every path or for each opening.
cdef inline uint64_t host_bit(uint64_t hashed) noexcept nogil:
    return bit(hashed >> 46)


cdef inline uint64_t every_path_bit(uint64_t hashed) noexcept nogil:
    return bit(hashed >> 58)


cdef inline uint64_t opening_bit(uint64_t hashed, uint8_t opening) noexcept nogil:
    return bit((hashed >> 52) + opening)


cdef inline bint mark_host(PathFilter* marks, Span name, const HostRules* own) noexcept nogil:
    """False if the host has nothing to mark."""
    cdef uint64_t openings = path_openings(own), hashed = hash_text(name.start, name.size)
    cdef uint64_t* word = &marks.words[hashed & marks.word_mask]
    cdef uint8_t opening
    if not (own.alias.size or openings):
        return False
    word[0] |= host_bit(hashed)
    if own.alias.size or not ~openings:
        word[0] |= every_path_bit(hashed)
        return True
    for opening in range(64):
        if openings & bit(opening):
            word[0] |= opening_bit(hashed, opening)
    return True


cdef inline bint is_marked(const PathFilter* marks, Span name, uint8_t opening) noexcept nogil:
    cdef uint64_t hashed = hash_text(name.start, name.size)
    cdef uint64_t word = marks.words[hashed & marks.word_mask]
    cdef uint64_t path_bits = every_path_bit(hashed) | opening_bit(hashed, opening)
    return (word & host_bit(hashed) != 0) & (word & path_bits != 0)


cdef inline bint may_have_rule(const Rules* rules, Span host, uint8_t opening) noexcept nogil:
    cdef const PathFilter* marks = &rules.path_filter
    if is_marked(marks, host, opening):
        return True
    if may_end_with_key(&rules.wildcards, host):
        while host.size > marks.shortest_wildcard:
            host = parent_of(host)
            if is_marked(marks, host, opening):
                return True
    return False
