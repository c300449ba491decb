# Digests in the place of what may be secret: the twin of definition/masks.py.
#
# Text that hides a secret holds a sign: `@`, `=`, `"`, an escaped `%`, or the `J` of `eyJ`. The
# scans of a path and a query tell of signs, so that most rows never come here.

from libc.stdint cimport uint8_t, uint64_t

from urlnorm_df.kernel.base.chars cimport (
    ENDS_VALUE, FRAGMENT_DELIMITERS, STARTS_NAME, UNRESERVED, WORD, find_any, holds_only, is_in,
)
from urlnorm_df.kernel.base.escapes cimport decode_in_place, put_decoded
from urlnorm_df.kernel.base.table cimport holds_suffix_of, look_up, may_hold
from urlnorm_df.kernel.base.text cimport (
    Span, after, before, between, find, find_text, put, put_byte, put_lower, put_word, span,
    starts_with, word_at,
)
from urlnorm_df.kernel.base.xxh64 cimport xxh64
from urlnorm_df.kernel.steps.applying cimport Walk, applies, next_rule, walk_over
from urlnorm_df.kernel.steps.logins cimport holds_login
from urlnorm_df.kernel.steps.model cimport MASKS, Mask, Rule
from urlnorm_df.kernel.steps.paths cimport may_match
from urlnorm_df.kernel.steps.shapes cimport fits_any, holds_jwt_start, is_digest
from urlnorm_df.kernel.steps.workspace cimport Page, Pair, Workspace


cdef enum:
    MAX_DECODINGS = 8


cdef inline bint has_sign(Span text) noexcept nogil:
    """The text must be spelled as a key's path is."""
    if find(text, c'@') < text.size or find(text, c'=') < text.size or holds_jwt_start(text):
        return True
    if find_text(text, span(<const uint8_t*>b"%22", 3)) >= 0:
        return True
    return find_text(text, span(<const uint8_t*>b"%25", 3)) >= 0


cdef inline uint64_t end_of_name(Span name) noexcept nogil:
    """Its last five bytes, in any case: see clues.py."""
    name = after(name, max(name.size - 5, 0))
    return word_at(name.start, name.size, 0) | 0x2020202020202020ULL


cdef inline bint may_name_secret(Workspace* work, const Page* page, Span name) noexcept nogil:
    return may_hold(&work.rules.mask_ends, end_of_name(name)) | may_match(page, MASKS)


cdef inline Span last_name_in(Span text) noexcept nogil:
    cdef Py_ssize_t start = text.size
    while start and not is_in(STARTS_NAME, text.start[start - 1]):
        start -= 1
    return after(text, start)


cdef inline uint8_t* put_digest(uint8_t* out, Span text) noexcept nogil:
    cdef const char* digits = b"0123456789abcdef"
    cdef uint64_t hashed = xxh64(text)
    cdef int shift
    out = put_word(out, b"xxh-")
    for shift in range(60, -1, -4):
        out = put_byte(out, digits[hashed >> shift & 15])
    return out


cdef inline uint8_t* put_masked(
    Workspace* work, const Page* page, uint8_t* out, const Span* name, Span written, bint is_form
) noexcept nogil:
    """The text as it is written, or its digest. It is a parameter's value if there is a name."""
    cdef uint8_t* decoded = work.scratch.put_masked
    cdef Span text = between(decoded, put_decoded(decoded, written, is_form))
    if text.size and not is_digest(text):
        if (name and is_covered(work, page, name, text)) or holds_secret(work, page, text):
            return put_digest(out, text)
    return put(out, written)


cdef inline uint8_t* put_masked_path(
    Workspace* work, const Page* page, uint8_t* out, Span path
) noexcept nogil:
    cdef Py_ssize_t size
    while path.size >= 0:
        size = find(path, c'/')
        out = put_byte(put_masked(work, page, out, NULL, before(path, size), False), c'/')
        path = after(path, size + 1)
    return out - 1


cdef inline uint8_t* mask_pair(
    Workspace* work, const Page* page, uint8_t* out, Pair* pair
) noexcept nogil:
    """Move the pair's text to `out`."""
    cdef Span name = before(pair.text, find(pair.text, c'='))
    cdef Span value = after(pair.text, name.size + 1)
    cdef Span masked_name = between(out, put(out, name))
    if may_match(page, MASKS) or holds_jwt_start(name) or not holds_only(name, UNRESERVED):
        masked_name = between(out, put_masked(work, page, out, NULL, name, True))
    cdef uint8_t* end = put_byte(out + masked_name.size, c'=')
    name = last_name_in(pair.name)
    pair.text = between(out, put_masked(work, page, end, &name, value, True))
    if is_digest(masked_name):
        pair.name = masked_name
    return out + pair.text.size


cdef inline uint8_t* put_masked_fragment(
    Workspace* work, const Page* page, uint8_t* out, Span fragment
) noexcept nogil:
    cdef uint8_t* decoded = work.scratch.put_masked_fragment
    cdef Span piece, head, name
    while fragment.size >= 0:
        piece = before(fragment, find_any(fragment, FRAGMENT_DELIMITERS))
        head = before(piece, find(piece, c'='))
        out = put_masked_path(work, page, out, head)
        if head.size < piece.size:
            name = last_name_in(between(decoded, put_decoded(decoded, head, True)))
            out = put_byte(out, c'=')
            out = put_masked(work, page, out, &name, after(piece, head.size + 1), True)
        out = put_byte(out, piece.start[piece.size])
        fragment = after(fragment, piece.size + 1)
    return out - 1


cdef inline bint is_covered(
    Workspace* work, const Page* page, const Span* name, Span value
) noexcept nogil:
    """Whether a mask is for this parameter or, if there is no name, for this word."""
    cdef Walk walk = walk_over(work, page, MASKS)
    cdef const Rule* rule
    cdef const Mask* mask
    cdef Span lowered = span(work.scratch.is_covered, 0)
    cdef bint is_meant
    if name:
        if not may_name_secret(work, page, name[0]):
            return False
        lowered = between(lowered.start, put_lower(work.scratch.is_covered, name[0]))
    while rule := next_rule(&walk, ~0ULL):
        mask = <const Mask*>rule.action
        if name:
            is_meant = look_up(&mask.names, lowered) or holds_suffix_of(&mask.endings, lowered)
        else:
            is_meant = not (mask.names.count or mask.endings.count)
        if is_meant and fits_any(work, mask.shapes, value) and applies(work, page, rule):
            return True
    return False


cdef inline bint holds_secret(Workspace* work, const Page* page, Span text) noexcept nogil:
    cdef uint8_t* inner = work.scratch.holds_secret
    if find(text, c'%') < text.size:
        text = between(inner, put(inner, text))
        for _ in range(MAX_DECODINGS):
            text = between(inner, decode_in_place(inner, text))
    if holds_secret_pair(work, page, text) or holds_secret_member(work, page, text):
        return True
    if not (may_match(page, MASKS) or find(text, c'@') < text.size or holds_jwt_start(text)):
        return False
    if holds_secret_word(work, page, text):
        return True
    return holds_login(work, text, False) and has_masks(work, page)


cdef inline bint holds_secret_pair(Workspace* work, const Page* page, Span text) noexcept nogil:
    cdef Py_ssize_t equals = find(text, c'=')
    cdef Span name, value
    while equals < text.size:
        name, text = last_name_in(before(text, equals)), after(text, equals + 1)
        if may_name_secret(work, page, name):
            value = before(text, find_any(text, ENDS_VALUE))
            if is_covered(work, page, &name, value):
                return True
        equals = find(text, c'=')
    return False


cdef inline bint holds_secret_member(Workspace* work, const Page* page, Span text) noexcept nogil:
    """As in JSON: `"name": "value"`."""
    cdef Span name, rest
    text = after(text, find(text, c'"') + 1)
    while text.size > 0:
        name = before(text, find(text, c'"'))
        text = after(text, name.size + 1)
        rest = after_mark(after_mark(text, c':'), c'"')
        if rest.size > 0 and is_covered(work, page, &name, before(rest, find(rest, c'"'))):
            return True
    return False


cdef inline Span after_mark(Span text, uint8_t mark) noexcept nogil:
    """Empty unless only spaces come before the mark."""
    while text.size > 0 and text.start[0] in b" +":
        text = after(text, 1)
    return after(text, 1) if text.size > 0 and text.start[0] == mark else span(text.start, 0)


cdef inline bint holds_secret_word(Workspace* work, const Page* page, Span text) noexcept nogil:
    cdef Py_ssize_t i, start = 0
    for i in range(text.size + 1):
        if i == text.size or not (text.start[i] >= 0x80 or is_in(WORD, text.start[i])):
            if i > start and is_secret_word(work, page, span(text.start + start, i - start)):
                return True
            start = i + 1
    return False


cdef inline bint is_secret_word(Workspace* work, const Page* page, Span word) noexcept nogil:
    """A JWT may have a prefix, as in `v1.eyJ...`."""
    cdef Py_ssize_t i
    if is_covered(work, page, NULL, word):
        return True
    for i in range(1, word.size - 2):
        if word.start[i - 1] in b"-._" and starts_with(after(word, i), b"eyJ"):
            return is_covered(work, page, NULL, after(word, i))
    return False


cdef inline bint has_masks(Workspace* work, const Page* page) noexcept nogil:
    cdef Walk walk = walk_over(work, page, MASKS)
    cdef const Rule* rule
    while rule := next_rule(&walk, ~0ULL):
        if applies(work, page, rule):
            return True
    return False
