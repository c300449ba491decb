# Character classes, filled in from syntax/chars.py when the module loads.

from libc.stdint cimport uint8_t, uint64_t

from urlnorm_df.kernel.base.text cimport Span


cdef extern from "scan.h" nogil:
    void define_class(int index, const uint8_t* members, size_t count, uint8_t no_dot_after)
    bint is_in(int chars, uint8_t byte)
    Py_ssize_t run_of(int chars, const uint8_t* text, Py_ssize_t size)
    ctypedef struct Members:
        uint64_t of[4]
    Members members_of(int first_class, const uint8_t* text, Py_ssize_t size)
    int lowest_bit(uint64_t bits)


cdef enum:
    VISIBLE, LETTERS, ALPHANUMERIC, UNRESERVED, SCHEME, HOST_NAME, APP_ID
    PATH, PLAIN_PATH, PLAIN_PATH_WITHOUT_PARAMS, PATH_WITHOUT_SIGNS, PLAIN_QUERY, DECODED
    PATH_WITHOUT_CAPITALS, SIGNS, UNRESERVED_OR_SIGN
    HIDES_NAME, REMOVED, ENDS_AUTHORITY, ENDS_LIKELY_HOST, FRAGMENT_DELIMITERS
    BROWSER_CREDENTIALS, BROWSER_PATH, BROWSER_QUERY, BROWSER_FRAGMENT
    GO_FRAGMENT, GO_PATH_AS_CAME, GO_FRAGMENT_AS_CAME
    UUID, CODE, SLUG, MAILBOX, WORD, STARTS_NAME, ENDS_VALUE
    # `members_of` takes four at once: from SLASH for a path's clues, from JOINTS for an article.
    SLASH, CAPITALS, HEX, JOINTS, STARTS_WORD, DIGITS, PERCENT_SIGN


cdef inline int define_classes(object chars) except -1:
    # A run of these also stops at `..` in a host, and at `/.` in a path.
    no_dot_after = dict.fromkeys([PLAIN_PATH, PLAIN_PATH_WITHOUT_PARAMS, PATH_WITHOUT_SIGNS], b"/")
    no_dot_after[HOST_NAME] = b"."
    for index, members in {
        VISIBLE: chars.VISIBLE,
        DIGITS: chars.DIGITS,
        LETTERS: chars.LETTERS,
        ALPHANUMERIC: chars.ALPHANUMERIC,
        UNRESERVED: chars.UNRESERVED,
        SCHEME: chars.SCHEME,
        HOST_NAME: chars.HOST_NAME,
        APP_ID: chars.APP_ID,
        PATH: chars.PATH,
        PLAIN_PATH: chars.PATH,
        PLAIN_PATH_WITHOUT_PARAMS: chars.PATH.replace(";", ""),
        # See masks.pxd. A query's marks stop at a JWT's `y`, and an escape may hide its `e`.
        PATH_WITHOUT_SIGNS: "".join(set(chars.PATH) - set(";@=J")),
        PATH_WITHOUT_CAPITALS: chars.PATH.lower() + "%",
        SIGNS: '@=%"eyJ',
        UNRESERVED_OR_SIGN: chars.UNRESERVED + '@=%"',
        PLAIN_QUERY: chars.VISIBLE.replace("#", ""),
        DECODED: chars.VISIBLE.replace("%", "").replace("+", ""),
        # What a name may start with as written: `amp;`, an escape, a space, nothing.
        HIDES_NAME: "a%+=",
        REMOVED: chars.REMOVED,
        ENDS_AUTHORITY: chars.ENDS_AUTHORITY,
        ENDS_LIKELY_HOST: chars.ENDS_LIKELY_HOST,
        FRAGMENT_DELIMITERS: "?&",
        BROWSER_CREDENTIALS: chars.BROWSER_CREDENTIALS,
        BROWSER_PATH: chars.BROWSER_PATH,
        BROWSER_QUERY: chars.BROWSER_QUERY,
        BROWSER_FRAGMENT: chars.BROWSER_FRAGMENT,
        GO_FRAGMENT: chars.GO_FRAGMENT,
        GO_PATH_AS_CAME: chars.GO_PATH_AS_CAME,
        GO_FRAGMENT_AS_CAME: chars.GO_FRAGMENT_AS_CAME,
        HEX: chars.HEX,
        UUID: chars.UUID,
        CODE: chars.CODE,
        SLUG: chars.SLUG,
        MAILBOX: chars.MAILBOX,
        WORD: chars.WORD,
        STARTS_NAME: chars.STARTS_NAME,
        ENDS_VALUE: chars.ENDS_VALUE,
        SLASH: "/",
        CAPITALS: chars.LETTERS.upper(),
        JOINTS: chars.JOINTS,
        STARTS_WORD: chars.STARTS_WORD,
        PERCENT_SIGN: "%",
    }.items():
        define_class(index, members.encode(), len(members), no_dot_after.get(index, b"\0")[0])
    return 0


cdef inline Py_ssize_t run(Span text, int chars) noexcept nogil:
    """How many bytes at the start of the text belong to the class."""
    return run_of(chars, text.start, text.size)


cdef inline bint holds_only(Span text, int chars) noexcept nogil:
    return run(text, chars) == text.size


cdef inline Py_ssize_t find_any(Span text, int chars) noexcept nogil:
    cdef Py_ssize_t i = 0
    while i < text.size and not is_in(chars, text.start[i]):
        i += 1
    return i
