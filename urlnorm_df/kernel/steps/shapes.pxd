# Shapes of text: the twin of syntax/shapes.py.

from libc.stdint cimport uint64_t

from urlnorm_df.kernel.base.chars cimport (
    CODE, JOINTS, LETTERS, MAILBOX, SLUG, Members, holds_only, is_in, members_of, run,
)
from urlnorm_df.kernel.base.escapes cimport hex_value
from urlnorm_df.kernel.base.table cimport look_up
from urlnorm_df.kernel.base.text cimport (
    Span, after, after_last, before, between, ends_with, find, has_at, put_lower, starts_with,
)
from urlnorm_df.kernel.steps.model cimport (
    ANY_TEXT, AN_ARTICLE, A_HOST, A_JWT, A_NAME, A_RUN, A_SLUG, A_UUID, Shape, Shapes,
)
from urlnorm_df.kernel.steps.workspace cimport Workspace


cdef enum:
    UUID_BYTES = 36
    DIGEST_BYTES = 20
    TITLE_WORDS = 4
    ID_DIGITS = 6


cdef inline bint fits(Workspace* work, const Shape* shape, Span text) noexcept nogil:
    cdef Py_ssize_t size = count_words(text, shape) if shape.form == A_SLUG else text.size
    if not shape.least <= size <= shape.most:
        return False
    if is_digest(text):
        return shape.form == ANY_TEXT and shape.least <= 1
    if shape.form == ANY_TEXT:
        return True
    return holds_only(text, shape.chars) if shape.form == A_RUN else has_form(work, shape, text)


cdef inline bint fits_any(Workspace* work, Shapes shapes, Span text) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(shapes.count):
        if fits(work, &shapes.each[i], text):
            return True
    return False


cdef inline bint has_form(Workspace* work, const Shape* shape, Span text) noexcept nogil:
    if shape.form == A_UUID:
        return starts_with_uuid(text)
    if shape.form == A_SLUG:
        return is_foreign_or(text, SLUG)
    if shape.form == AN_ARTICLE:
        return is_article(text)
    if shape.form == A_NAME:
        return is_in(LETTERS, text.start[0]) and holds_only(text, CODE)
    if shape.form == A_JWT:
        return is_jwt(text)
    if shape.form == A_HOST:
        return is_host(work, text)
    cdef Py_ssize_t at = find(text, c'@')
    if not (0 < at < text.size and is_foreign_or(before(text, at), MAILBOX)):
        return False
    return is_host(work, after(text, at + 1))


cdef inline bint is_foreign_or(Span text, int chars) noexcept nogil:
    """Whether each byte is outside ASCII or in the class."""
    cdef Py_ssize_t i
    for i in range(run(text, chars), text.size):
        if text.start[i] < 0x80 and not is_in(chars, text.start[i]):
            return False
    return True


cdef inline Py_ssize_t count_words(Span slug, const Shape* shape) noexcept nogil:
    """It stops at enough, if there cannot be too many."""
    cdef Py_ssize_t i, count = 0
    cdef bint is_joint, is_word = False, is_start = True
    for i in range(slug.size):
        is_joint = (slug.start[i] == c'-') | (slug.start[i] == c'_')
        count += is_joint & is_word
        if count == shape.least and slug.size <= shape.most:
            return count
        is_word, is_start = (is_word | is_start) & is_in(LETTERS, slug.start[i]), is_joint
    return count + is_word


cdef inline bint is_article(Span text) noexcept nogil:
    cdef Py_ssize_t words = 0, digits = 0
    cdef uint64_t escaped, fresh = ~0ULL
    cdef Members members
    while True:
        members = members_of(JOINTS, text.start, text.size)
        escaped = members.of[3] << 1 | members.of[3] << 2
        words += count_up_to(members.of[1] & (members.of[0] << 1 | 1) & fresh, TITLE_WORDS)
        digits += count_up_to(members.of[2] & ~escaped & fresh, ID_DIGITS)
        if (words >= TITLE_WORDS) | (digits >= ID_DIGITS) | (text.size <= 64):
            return (words >= TITLE_WORDS) | (digits >= ID_DIGITS)
        # The next block starts with two bytes of this one, which only tell of what follows them.
        text, fresh = after(text, 62), ~3ULL


cdef inline Py_ssize_t count_up_to(uint64_t bits, int most) noexcept nogil:
    cdef Py_ssize_t count = 0
    for _ in range(most):
        count += bits != 0
        bits &= bits - 1
    return count


cdef inline bint starts_with_uuid(Span text) noexcept nogil:
    cdef Py_ssize_t i
    if text.size < UUID_BYTES:
        return False
    for i in range(UUID_BYTES):
        if not (text.start[i] == c'-' if i in (8, 13, 18, 23) else hex_value(text.start[i]) >= 0):
            return False
    return True


cdef inline bint starts_with_digest(Span text) noexcept nogil:
    cdef Py_ssize_t i
    if text.size < DIGEST_BYTES or not starts_with(text, b"xxh-"):
        return False
    for i in range(4, DIGEST_BYTES):
        if not (c'0' <= text.start[i] <= c'9' or c'a' <= text.start[i] <= c'f'):
            return False
    return True


cdef inline bint is_digest(Span text) noexcept nogil:
    return text.size == DIGEST_BYTES and starts_with_digest(text)


cdef inline bint holds_jwt_start(Span text) noexcept nogil:
    cdef Py_ssize_t i = find(text, c'J')
    while i < text.size:
        if i > 1 and starts_with(after(text, i - 2), b"eyJ"):
            return True
        i += 1 + find(after(text, i + 1), c'J')
    return False


cdef inline bint is_jwt(Span text) noexcept nogil:
    cdef Py_ssize_t dots = 0
    if not starts_with(text, b"eyJ"):
        return False
    text = after(text, run(text, CODE))
    while has_at(text, 0, c'.'):
        dots += 1
        text = after(text, 1 + run(after(text, 1), CODE))
    return dots >= 2 and text.size == 0


cdef inline bint is_host(Workspace* work, Span text) noexcept nogil:
    text.size -= ends_with(text, c'.')
    cdef Span last = after(text, after_last(text, c'.')), label
    if last.size == text.size or last.size < 2:
        return False
    while text.size > 0:
        label = before(text, find(text, c'.'))
        if not (label.size and is_foreign_or(label, CODE)):
            return False
        text = after(text, label.size + 1)
    if not (is_foreign_or(last, LETTERS) or (last.size > 4 and starts_with(last, b"xn--"))):
        return False
    last = between(work.scratch.is_host, put_lower(work.scratch.is_host, last))
    return not look_up(&work.rules.file_endings, last)
