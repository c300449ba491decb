# Path patterns and templates, the twin of rules/paths.py; and the walk over the rules that match.

from libc.stdint cimport uint8_t, uint64_t

from urlnorm_df.kernel.base.chars cimport is_in, run
from urlnorm_df.kernel.base.escapes cimport lower_letters
from urlnorm_df.kernel.base.table cimport holds_suffix_of, look_up
from urlnorm_df.kernel.base.text cimport (
    Span, after, after_last, before, between, ends_with, find, find_text, is_word, put, put_byte,
    put_lower, starts_with, word_at,
)
from urlnorm_df.kernel.steps.model cimport (
    AT_TEXT, BEFORE, CAPITAL, CAPTURE_COUNT, DOTTED, LABEL, LITERAL, LOWER, MATCH, PATH_ENDS,
    PATH_HOLDS, REST, UNDERSCORES, WITH_RUN, WITH_SEGMENT, HostRules, PathTest, Pattern, Piece,
    Rule, RuleList, Shape, Unless,
)
from urlnorm_df.kernel.steps.shapes cimport fits
from urlnorm_df.kernel.steps.workspace cimport Page, Workspace


# Walks the rules of one kind: those of two hosts, then those for every host.
cdef struct Matches:
    const RuleList* current
    const RuleList* second
    const RuleList* last
    const Rule* rule  # The one that has just matched.
    uint64_t clues
    Span path
    Span captures[CAPTURE_COUNT]


cdef inline bint may_match(const Page* page, int kind) noexcept nogil:
    """A quick test that spares nearly every row the walk over its rules."""
    return page.kinds >> kind & 1


cdef inline void begin(
    Matches* matches, Workspace* work, int kind, const HostRules* one, const HostRules* other,
    Span path,
) noexcept nogil:
    matches.current = one.lists[kind]
    matches.second = other.lists[kind]
    if other == one:
        matches.second = NULL
    matches.last = work.rules.everywhere.lists[kind]
    matches.path, matches.clues = path, ~0ULL


cdef inline void begin_on_page(
    Matches* matches, Workspace* work, int kind, const Page* page
) noexcept nogil:
    """For the kinds that are found under both of a page's hosts, and that fill templates."""
    begin(matches, work, kind, page.host_rules, page.desktop_rules, page.path)
    matches.clues = page.clues
    if not page.clues & work.rules.clues_of_kind[kind]:
        matches.last = NULL
    matches.captures[LABEL] = before(page.host, find(page.host, c'.'))


cdef inline const void* next_match(Workspace* work, Matches* matches) noexcept nogil:
    """The action of the next rule whose path matches, with its captures; NULL after the last."""
    cdef uint64_t start = word_at(matches.path.start, matches.path.size, 0), clues = matches.clues
    cdef const RuleList* link = matches.current
    while link or matches.second or matches.last:
        while link:
            if link.clues & clues and start & link.start_bits == link.start:
                if match(work, &link.rule.where, matches.path, matches.captures):
                    matches.current, matches.rule = link.next, link.rule
                    return link.rule.action
            link = link.next
        link, matches.second, matches.last = matches.second, matches.last, NULL
    matches.current = NULL
    return NULL


cdef inline bint match(
    Workspace* work, const PathTest* where, Span path, Span* captures
) noexcept nogil:
    cdef Py_ssize_t i
    cdef const Pattern* pattern
    cdef const uint8_t* start = path.start
    if where.anchor == PATH_ENDS:
        i = path.size - ends_with(path, c'/')
        for _ in range(where.patterns.slash_count):
            i = after_last(before(path, i), c'/') - 1
            if i < 0:
                return False
        path = after(path, i)
    while True:
        for i in range(where.pattern_count):
            pattern = &where.patterns[i]
            if word_at(path.start, path.size, 0) & pattern.start_bits == pattern.start:
                if match_at(work, pattern, path, captures) and accepts(work, where, captures):
                    captures[BEFORE] = between(start, path.start)
                    return True
        if where.anchor != PATH_HOLDS or path.size == 0:
            return False
        path = after(path, 1 + find(after(path, 1), c'/'))


cdef inline bint match_at(
    Workspace* work, const Pattern* pattern, Span path, Span* captures
) noexcept nogil:
    cdef Span rest = path
    if not match_start(work, pattern, &rest, captures):
        return False
    captures[MATCH] = between(path.start, rest.start)
    captures[REST] = rest
    return True


cdef inline bint match_whole(
    Workspace* work, const Pattern* pattern, Span text, Span* captures
) noexcept nogil:
    return match_start(work, pattern, &text, captures) and text.size == 0


cdef inline bint match_start(
    Workspace* work, const Pattern* pattern, Span* rest, Span* captures
) noexcept nogil:
    """Take what the pattern covers off the front of `rest`."""
    cdef Span text
    cdef const Piece* piece
    cdef Py_ssize_t i, k
    for i in range(pattern.count):
        piece = &pattern.pieces[i]
        if piece.slot == LITERAL:
            text = piece.literal
            if text.size > rest.size:
                return False
            for k in range(text.size):
                if text.start[k] != rest.start[k]:
                    return False
        else:
            text = rest[0] if piece.is_open else before(rest[0], find(rest[0], c'/'))
            text.size = size_of(piece, text)
            if text.size < 0 or not fits(work, &piece.shape, text):
                return False
            captures[piece.slot] = text
        rest[0] = after(rest[0], text.size)
    return True


cdef inline Py_ssize_t size_of(const Piece* hole, Span left) noexcept nogil:
    """How much of what is left of its segment a placeholder takes; below 0 if it cannot match."""
    if hole.ends == WITH_SEGMENT:
        return left.size - hole.spare
    if hole.ends == WITH_RUN:
        return min(run(left, hole.shape.chars), hole.shape.most)
    if hole.ends == AT_TEXT:
        return find_text(left, hole[1].literal)
    cdef const Shape* last = &hole[2].shape
    cdef Py_ssize_t end = left.size - hole[2].spare, start = end
    while start > max(end - last.most, 0) and is_in(last.chars, left.start[start - 1]):
        start -= 1
    return start - hole.spare


cdef inline bint accepts(
    Workspace* work, const PathTest* where, const Span* captures
) noexcept nogil:
    cdef const Unless* unless
    cdef uint8_t* out = work.scratch.accepts
    cdef Span text
    cdef Py_ssize_t i
    if where.anchor <= PATH_ENDS and captures[REST].size and not is_word(captures[REST], b"/"):
        return False
    for i in range(where.unless_count):
        unless = &where.unless[i]
        text = between(out, put_lower(out, captures[unless.slot]))
        if look_up(&unless.words, text) or holds_suffix_of(&unless.endings, text):
            return False
    return True


cdef inline Span text_of(const Piece* piece, const Span* captures) noexcept nogil:
    return piece.literal if piece.slot == LITERAL else captures[piece.slot]


cdef inline Py_ssize_t filled_size(Pattern template, const Span* captures) noexcept nogil:
    cdef Py_ssize_t i, size = 0
    for i in range(template.count):
        size += text_of(&template.pieces[i], captures).size
    return size


cdef inline uint8_t* put_filled(
    uint8_t* out, Pattern template, const Span* captures
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(template.count):
        out = put_piece(out, &template.pieces[i], captures)
    return out


cdef inline uint8_t* put_piece(
    uint8_t* out, const Piece* piece, const Span* captures
) noexcept nogil:
    cdef uint8_t* end = put(out, text_of(piece, captures))
    if piece.filters & (DOTTED | UNDERSCORES):
        end = put_replaced(out, between(out, end), piece.filters)
    if piece.filters & LOWER:
        lower_letters(out, end)
    if piece.filters & CAPITAL and c'a' <= out[0] <= c'z':
        out[0] -= 32
    return end


cdef inline uint8_t* put_replaced(uint8_t* out, Span text, int filters) noexcept nogil:
    """`out` may be where the text is."""
    cdef Py_ssize_t size
    while text.size:
        if filters & DOTTED and text.start[0] == c'-':
            size = 1 + starts_with(text, b"--")
            out = put_byte(out, c'-' if size == 2 else c'.')
        else:
            size = 3 if filters & UNDERSCORES and starts_with(text, b"%20") else 1
            out = put_byte(out, c'_' if size == 3 else text.start[0])
        text = after(text, size)
    return out


cdef inline Span after_segments(Span path, Py_ssize_t count) noexcept nogil:
    """What follows so many segments, from its slash on; empty if nothing does."""
    while count and path.size:
        path = after(path, 1 + find(after(path, 1), c'/'))
        count -= 1
    return path
