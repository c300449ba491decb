# Segments and marks that leave a path: the twin of definition/path_edits.py.
#
# The path is edited where it lies, in its page's room. It starts and ends with a slash.

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memmove

from urlnorm_df.kernel.base.chars cimport ALPHANUMERIC, is_in
from urlnorm_df.kernel.base.table cimport Table, look_up, may_hold
from urlnorm_df.kernel.base.text cimport (
    Span, after, after_last, before, between, find, put_byte, put_lower, span, word_at,
)
from urlnorm_df.kernel.steps.browser cimport dots_in
from urlnorm_df.kernel.steps.model cimport PATH_EDITS, PathEdit, Rules
from urlnorm_df.kernel.steps.paths cimport Matches, begin, may_match, next_match
from urlnorm_df.kernel.steps.workspace cimport Page, Workspace


cdef enum:
    MAX_EXTENSION_BYTES = 5


# The rules that apply stand in `work.edits`.
cdef struct Editor:
    Workspace* work
    Py_ssize_t count
    uint8_t* start
    uint8_t* end


cdef inline uint64_t in_any_case(Span word) noexcept nogil:
    return (word_at(word.start, word.size, 0) | 0x2020202020202020ULL) + word.size


cdef inline uint64_t end_of_mark(const Rules* rules, Span text) noexcept nogil:
    return in_any_case(after(text, max(text.size - rules.shortest_mark, 0)))


cdef inline bint may_edit(const Rules* rules, const Page* page) noexcept nogil:
    """Whether the path holds a clue (see clues.py), or meets a rule that has none."""
    cdef bint found = may_match(page, PATH_EDITS)
    cdef Span segment = before(page.path, 0), rest = after(page.path, 1)
    while rest.size > 0:
        segment = before(rest, find(rest, c'/'))
        found |= may_hold(&rules.edit_segments, in_any_case(segment))
        rest = after(rest, segment.size + 1)
    found |= may_hold(&rules.edit_marks, end_of_mark(rules, segment))
    segment.size = max(after_last(segment, c'.') - 1, 0)
    return found | may_hold(&rules.edit_marks, end_of_mark(rules, segment))


cdef inline Span edited_path(Workspace* work, const Page* page) noexcept nogil:
    cdef Editor editor = Editor(work, 0, page.room.path, page.room.path + page.path.size)
    cdef Matches matches
    cdef const PathEdit* rule
    cdef uint8_t* star = work.scratch.edited_path
    begin(&matches, work, PATH_EDITS, page.desktop_rules, page.desktop_rules, page.path)
    while rule := <const PathEdit*>next_match(work, &matches):
        if look_up(&rule.keep, between(star, put_byte(star, c'*'))):
            return page.path
        work.edits[editor.count] = rule
        editor.count += 1
    if editor.count:
        edit_end(&editor)
        if drop_earlier_segments(&editor):
            edit_end(&editor)
    return between(editor.start, editor.end)


cdef inline Span segment_before(const Editor* editor, const uint8_t* slash) noexcept nogil:
    """Empty at the start of the path."""
    cdef Span head = between(editor.start, slash)
    return after(head, after_last(head, c'/'))


cdef inline bint drop_earlier_segments(Editor* editor) noexcept nogil:
    """Whether any went."""
    cdef Span segment, previous = span(editor.start, 0)
    cdef Span rest = between(editor.start + 1, editor.end)
    editor.end = editor.start + 1
    while rest.size:
        segment = before(rest, find(rest, c'/'))
        rest = after(rest, segment.size + 1)
        if not (rest.size and drops_segment(editor, previous, segment, False)):
            memmove(editor.end, segment.start, segment.size + 1)
            previous = span(editor.end, segment.size)
            editor.end += segment.size + 1
    return editor.end < rest.start


cdef inline void edit_end(Editor* editor) noexcept nogil:
    cdef Span last, previous
    while editor.end > editor.start + 1:
        last = segment_before(editor, editor.end - 1)
        previous = segment_before(editor, last.start - 1)
        while not (
            look_up(&editor.work.rules.index_pages, last)
            or drops_segment(editor, previous, last, True)
        ):
            if not (
                drop_mark(editor, previous, &last, last.size)
                or drop_mark(editor, previous, &last, extension_start(last))
            ):
                return
        editor.end = <uint8_t*>last.start


cdef inline Py_ssize_t extension_start(Span segment) noexcept nogil:
    """The index of its dot; 0 if it has none."""
    cdef Py_ssize_t size = 0
    while size < min(segment.size, MAX_EXTENSION_BYTES + 1):
        size += 1
        if not is_in(ALPHANUMERIC, segment.start[segment.size - size]):
            return (segment.size - size) * (size > 1 and segment.start[segment.size - size] == c'.')
    return 0


cdef inline bint holds_word(Workspace* work, const Table* words, Span text) noexcept nogil:
    if not words.count or text.size > words.sizes[words.size_count - 1]:
        return False
    cdef uint8_t* out = work.scratch.holds_word
    return look_up(words, between(out, put_lower(out, text))) != NULL


cdef inline bint is_spared(
    const Editor* editor, const PathEdit* rule, Span previous, Span word
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(editor.count):
        if holds_word(editor.work, &editor.work.edits[i].keep, word):
            return True
    return holds_word(editor.work, &rule.unless_after, previous)


cdef inline bint drops_segment(
    const Editor* editor, Span previous, Span segment, bint is_last
) noexcept nogil:
    cdef Py_ssize_t i
    cdef const PathEdit* rule
    for i in range(editor.count):
        rule = editor.work.edits[i]
        if holds_word(editor.work, &rule.drop_last if is_last else &rule.drop, segment):
            if not is_spared(editor, rule, previous, segment):
                return True
    return False


cdef inline bint drop_mark(
    Editor* editor, Span previous, Span* last, Py_ssize_t end
) noexcept nogil:
    """Drop the longest mark that ends at this index, and leaves more than dots before it."""
    cdef Py_ssize_t i, k, size, longest = 0
    cdef const PathEdit* rule
    cdef Span mark
    for i in range(editor.count):
        rule = editor.work.edits[i]
        for k in range(rule.drop_marks.size_count):
            size = rule.drop_marks.sizes[k]
            if not longest < size < end or dots_in(before(last[0], end - size)):
                continue
            mark = span(last.start + end - size, size)
            if holds_word(editor.work, &rule.drop_marks, mark):
                longest = longest if is_spared(editor, rule, previous, mark) else size
    if longest:
        memmove(<uint8_t*>last.start + end - longest, last.start + end, last.size - end + 1)
        last.size -= longest
        editor.end -= longest
    return longest > 0
