# Path patterns and templates, as rules/paths.py defines them, and the walk over a host's rules.

from libc.stdint cimport uint8_t, uint64_t

from urlnorm_df.kernel.model cimport (
    CAPTURE_COUNT, LITERAL, MATCH, MAYBE_EMPTY, ONLY_ALPHANUMERIC, ONLY_DIGITS, PATH_HOLDS,
    PATH_IS, REST, Context, HostRules, Page, Part, Parts, Rule, RuleList, Unless,
)
from urlnorm_df.kernel.table cimport bit, holds_suffix_of, look_up
from urlnorm_df.kernel.text cimport (
    ALPHANUMERIC, DIGITS, Span, after, before, between, find, holds_only, is_word, put, put_lower,
)


# Walks the rules of one kind: those of two hosts, then those for every host.
cdef struct Matches:
    const RuleList* current
    const RuleList* second
    const RuleList* last
    Span path
    Span captures[CAPTURE_COUNT]


cdef inline bint may_match(Context* ctx, int kind, const Page* page) noexcept nogil:
    """A quick test that spares nearly every row the walk over its rules."""
    cdef uint64_t openings = page.host_rules.openings[kind] | page.desktop_rules.openings[kind]
    return (openings | ctx.rules.everywhere.openings[kind]) & bit(page.opening) != 0


cdef inline void begin(
    Matches* matches, Context* ctx, int kind, const HostRules* one, const HostRules* other,
    Span path,
) noexcept nogil:
    matches.current = one.lists[kind]
    matches.second = other.lists[kind]
    if other == one:
        matches.second = NULL
    matches.last = ctx.rules.everywhere.lists[kind]
    matches.path = path


cdef inline const Rule* next_match(Context* ctx, Matches* matches) noexcept nogil:
    """The next rule whose path matches, with its captures; NULL after the last."""
    cdef const Rule* rule
    while matches.current or matches.second or matches.last:
        if not matches.current:
            matches.current, matches.second, matches.last = matches.second, matches.last, NULL
            continue
        rule = matches.current.rule
        matches.current = matches.current.next
        if match(ctx, rule, matches.path, matches.captures):
            return rule
    return NULL


cdef inline bint match(Context* ctx, const Rule* rule, Span path, Span* captures) noexcept nogil:
    cdef Py_ssize_t i
    while True:
        for i in range(rule.pattern_count):
            if match_at(rule.patterns[i], path, captures) and accepts(ctx, rule, captures):
                return True
        if rule.anchor != PATH_HOLDS or path.size == 0:
            return False
        path = after(path, 1 + find(after(path, 1), c'/'))


cdef inline bint match_at(Parts pattern, Span path, Span* captures) noexcept nogil:
    cdef Span rest = path, text
    cdef const Part* part
    cdef Py_ssize_t i, k
    for i in range(pattern.count):
        part = &pattern.items[i]
        if part.slot == LITERAL:
            text = part.literal
            if text.size > rest.size:
                return False
            for k in range(text.size):
                if text.start[k] != rest.start[k]:
                    return False
        else:
            text = captures[part.slot] = before(rest, find(rest, c'/'))
            if not fits(text, part.kind):
                return False
        rest = after(rest, text.size)
    captures[MATCH] = between(path.start, rest.start)
    captures[REST] = rest
    return True


cdef inline bint fits(Span text, int kind) noexcept nogil:
    if text.size == 0:
        return kind == MAYBE_EMPTY
    if kind == ONLY_DIGITS:
        return holds_only(text, DIGITS)
    return kind != ONLY_ALPHANUMERIC or holds_only(text, ALPHANUMERIC)


cdef inline bint accepts(Context* ctx, const Rule* rule, const Span* captures) noexcept nogil:
    cdef const Unless* unless
    cdef Span text
    cdef Py_ssize_t i
    if rule.anchor == PATH_IS and captures[REST].size and not is_word(captures[REST], b"/"):
        return False
    for i in range(rule.unless_count):
        unless = &rule.unless[i]
        text = between(ctx.lowered, put_lower(ctx.lowered, captures[unless.slot]))
        if look_up(&unless.words, text) or holds_suffix_of(&unless.endings, text):
            return False
    return True


cdef inline Span text_of(const Part* part, const Span* captures) noexcept nogil:
    return part.literal if part.slot == LITERAL else captures[part.slot]


cdef inline Py_ssize_t filled_size(Parts template, const Span* captures) noexcept nogil:
    cdef Py_ssize_t i, size = 0
    for i in range(template.count):
        size += text_of(&template.items[i], captures).size
    return size


cdef inline uint8_t* put_filled(uint8_t* out, Parts template, const Span* captures) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(template.count):
        out = put(out, text_of(&template.items[i], captures))
    return out
