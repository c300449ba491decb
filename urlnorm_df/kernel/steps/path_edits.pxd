# Segments, marks and capitals that leave a path: the twin of definition/path_edits.py.
#
# The path is edited where it lies, in its page's room. It starts and ends with a slash.

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memmove

from urlnorm_df.kernel.base.chars cimport ALPHANUMERIC, PATH_WITHOUT_CAPITALS, holds_only, is_in
from urlnorm_df.kernel.base.escapes cimport lower_letters, lower_words
from urlnorm_df.kernel.base.table cimport Table, look_up
from urlnorm_df.kernel.base.text cimport (
    Span, after, after_last, before, between, equal, find, put, put_lower, span,
)
from urlnorm_df.kernel.steps.browser cimport dots_in
from urlnorm_df.kernel.steps.model cimport NEEDS_NO_CLUE, PATH_EDITS, HostRules, PathEdit, Rules
from urlnorm_df.kernel.steps.path_clues cimport clues_of_last
from urlnorm_df.kernel.steps.paths cimport Matches, begin, next_match
from urlnorm_df.kernel.steps.shapes cimport fits_any, holds_jwt_start
from urlnorm_df.kernel.steps.workspace cimport Page, Workspace


cdef enum:
    MAX_EXTENSION_BYTES = 5


# The rules that apply stand in `work.edits`.
cdef struct Editor:
    Workspace* work
    const Page* page
    Span unedited  # Which rules apply is decided by this.
    uint64_t clues  # Those whose rules have been tried.
    uint64_t clues_of_last
    Py_ssize_t count
    bint is_stopped
    bint drops_earlier
    bint lowers_words
    bint ignores_case
    uint8_t* start
    uint8_t* end


cdef inline bint edit_path(Workspace* work, Page* page) noexcept nogil:
    """One round of edits, and whether it changed the path."""
    cdef uint8_t* path = page.room.path
    cdef Editor editor = Editor(work, page, page.path, 0, 0, 0, 0, 0, 0, 0, path, path)
    add_rules(&editor, page.clues)
    if editor.is_stopped or not editor.count:
        return False
    cdef uint8_t* copy = (
        work.scratch.edit_path if page.unedited_path.size else page.room.unedited_path
    )
    editor.unedited, editor.end = between(copy, put(copy, page.path)), path + page.path.size
    edit_end(&editor)
    if editor.drops_earlier and drop_earlier_segments(&editor):
        edit_end(&editor)
    if editor.ignores_case or editor.lowers_words:
        fold_case(&editor)
    page.ignores_case = editor.ignores_case
    if equal(between(path, editor.end), editor.unedited):
        return False
    page.path = page.whole_path = between(path, editor.end)
    if not page.unedited_path.size:
        page.unedited_path = editor.unedited
    return True


cdef inline void add_rules(Editor* editor, uint64_t clues) noexcept nogil:
    cdef Workspace* work = editor.work
    cdef const HostRules* host_rules = editor.page.desktop_rules
    cdef Matches matches
    cdef const PathEdit* rule
    begin(&matches, work, PATH_EDITS, host_rules, host_rules, editor.unedited)
    matches.clues = clues & ~editor.clues
    editor.clues |= clues
    while not editor.is_stopped and (rule := <const PathEdit*>next_match(work, &matches)):
        editor.is_stopped = rule.keeps_all
        editor.drops_earlier |= rule.drop.count > 0
        editor.lowers_words |= rule.lower_words.count > 0
        editor.ignores_case |= rule.ignore_case
        work.edits[editor.count] = matches.rule
        editor.count += 1


cdef inline void add_rules_for_last(Editor* editor, Span last) noexcept nogil:
    """A segment that has lost a mark, or has only now become the last, may hold new clues."""
    cdef const Rules* rules = &editor.work.rules
    editor.clues_of_last = NEEDS_NO_CLUE | (clues_of_last(rules, last) if rules.path_clues else 0)
    if editor.clues_of_last & ~editor.clues:
        add_rules(editor, editor.clues_of_last)


cdef inline const PathEdit* edit_at(const Editor* editor, Py_ssize_t i) noexcept nogil:
    return <const PathEdit*>editor.work.edits[i].action


cdef inline void fold_case(const Editor* editor) noexcept nogil:
    cdef Span segment, rest = between(editor.start + 1, editor.end)
    while rest.size:
        segment = before(rest, find(rest, c'/'))
        rest = after(rest, segment.size + 1)
        if holds_only(segment, PATH_WITHOUT_CAPITALS) or holds_jwt_start(segment):
            continue
        if editor.ignores_case:
            lower_letters(<uint8_t*>segment.start, rest.start)
        elif has_words_to_lower(editor, segment):
            lower_words(<uint8_t*>segment.start, rest.start - 1)


cdef inline bint has_words_to_lower(const Editor* editor, Span segment) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(editor.count):
        if fits_any(editor.work, edit_at(editor, i).lower_words, segment):
            return True
    return False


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
        while True:
            add_rules_for_last(editor, last)
            if look_up(&editor.work.rules.index_pages, last):
                break
            if drops_segment(editor, previous, last, True):
                break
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
        if holds_word(editor.work, &edit_at(editor, i).keep, word):
            return True
    return holds_word(editor.work, &rule.unless_after, previous)


cdef inline bint drops_segment(
    const Editor* editor, Span previous, Span segment, bint is_last
) noexcept nogil:
    cdef Py_ssize_t i
    cdef const PathEdit* rule
    for i in range(editor.count):
        rule = edit_at(editor, i)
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
        rule = edit_at(editor, i)
        if not editor.work.edits[i].clues & editor.clues_of_last:
            continue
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
