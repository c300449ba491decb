# A profile's rules as the steps read them: the twin of rules/model.py. _rules.pyx fills them in.

from libc.stdint cimport uint8_t, uint64_t

from urlnorm_df.kernel.base.table cimport Filter, Table
from urlnorm_df.kernel.base.text cimport Span


cdef enum:
    WRAPPERS, REWRITES, PATH_EDITS, APP_STORES, TRACKERS, MASKS, SITES, ROUTES, KIND_COUNT
cdef enum:
    PATH_IS, PATH_ENDS, PATH_STARTS, PATH_HOLDS
cdef enum:
    ANY_TEXT, A_RUN, A_UUID, A_SLUG, A_JWT, A_HOST, AN_EMAIL, AN_ARTICLE, A_NAME
cdef enum:
    WITH_SEGMENT, WITH_RUN, AT_TEXT, BEFORE_NEXT_RUN
cdef enum:
    REPAIRED, AS_IS, AS_IS_UNLESS_EMPTY
cdef enum:
    DROP_FRAGMENTS, KEEP_ROUTES, KEEP_IDS, KEEP_FRAGMENTS
cdef enum:
    NOT_ENCODED, PERCENT, BASE64, DASHES
cdef enum:
    KEPT = 1, DROPPED = 2
cdef enum:
    IN_QUERY = 0, IN_FRAGMENT = 1, IN_LINK = 2  # The last is a bit that adds to the others.
cdef enum:
    LINK_DROPS, LINK_KEEPS, LINK_STAYS_WHOLE
cdef enum:
    FIRST_BYTES = 64  # Bytes that are equal modulo this count as one.


# A template's filters, as bits in the order of `FILTERS` in rules/paths.py.
cdef enum:
    DOTTED = 1, UNDERSCORES = 2, LOWER = 4, CAPITAL = 8


# In the order of `Sign` in clues.py.
cdef enum:
    A_CAPITAL, A_CAPITAL_IN_A_SLUG, A_LONG_HEX, SIGN_COUNT
cdef enum:
    CLUE_PLACES = 1024
    NEEDS_NO_CLUE = 1  # The bit that every page has.


# Slots for captures: the four implicit ones, eight with names, and one that nothing reads.
cdef enum:
    LITERAL = -1, MATCH = 0, REST = 1, BEFORE = 2, LABEL = 3, UNREAD = 12, CAPTURE_COUNT = 13


cdef struct Shape:
    int form
    int chars  # Of a run or a UUID.
    Py_ssize_t least
    Py_ssize_t most


cdef struct Shapes:
    const Shape* each
    Py_ssize_t count


# The values that a parameter may have.
cdef struct Values:
    Table words
    Shapes shapes


# Literal text, or a placeholder; `Hole` in rules/paths.py explains its fields.
cdef struct Piece:
    int slot
    Span literal
    Shape shape
    int ends
    Py_ssize_t spare
    bint is_open
    int filters


# A path pattern, or a template that its captures fill. `pieces` is NULL where a rule has none.
cdef struct Pattern:
    const Piece* pieces
    Py_ssize_t count
    # The first eight bytes of its opening text, and the bits that they take up.
    uint64_t start
    uint64_t start_bits
    Py_ssize_t slash_count


cdef struct Unless:
    int slot
    Table words
    Table endings


cdef struct PathTest:
    int anchor
    const Pattern* patterns
    Py_ssize_t pattern_count
    const Unless* unless
    Py_ssize_t unless_count


cdef struct Condition:
    Span name
    Values values


cdef struct Take:
    Span param
    Pattern template
    Span app_prefix
    const Condition* when
    Py_ssize_t when_count
    int read
    Span after
    const Span* until
    Py_ssize_t until_count
    int decode
    Span prepend
    bint is_copy
    bint keep_link


cdef struct Wrapper:
    const Take* takes
    Py_ssize_t take_count
    Table drop


cdef struct ParamTest:
    Span name  # NULL for `*`.
    Pattern pattern


cdef struct Rewrite:
    const ParamTest* params
    Py_ssize_t param_count
    Table param_names
    Pattern fragment
    Pattern to_host
    Pattern to_path
    Pattern to_query
    Pattern to_fragment
    Py_ssize_t drop_segments
    bint keep_curl


cdef struct PathEdit:
    Table drop
    Table drop_last
    Table drop_marks
    Table unless_after
    Table keep
    bint keeps_all
    Shapes lower_words
    bint ignore_case


# The values with which any name of a shape goes.
cdef struct Wildcard:
    Shape shape
    const Values* values


cdef struct Trackers:
    Table names  # To KEPT or DROPPED.
    Table prefixes
    Table values  # From a name to the Values with which it goes.
    const Wildcard* wildcards
    Py_ssize_t wildcard_count
    int drops_others_below  # The first place where `keep_only` does not hold.
    bint ignore_case
    bint fragment_only
    int clean_url


cdef struct Mask:
    Table names
    Table endings
    Shapes shapes


cdef struct Route:
    Span text
    bint is_whole


cdef struct Site:
    Py_ssize_t segments
    Span param
    bint lowercase
    Py_ssize_t skip


cdef struct Rule:
    # It cannot concern a page whose `clues` have none of these bits; or for trackers, a name whose
    # `bit_of_name` is none of them.
    uint64_t clues
    PathTest where
    const void* action  # The struct of its kind; for an app store, a Take.
    # The rest is for applying.pxd.
    const Rule* with_names_lowered
    Py_ssize_t number
    const Span* needs
    Py_ssize_t needs_count
    const Span* exceptions
    Py_ssize_t exception_count


# A link repeats what turns most rows away, so that the walk need not follow it to the rule.
cdef struct RuleList:
    const RuleList* next
    uint64_t clues
    uint64_t start
    uint64_t start_bits
    const Rule* rule


# A host's own rules, followed by those of the wildcards above it.
cdef struct HostRules:
    const RuleList* lists[KIND_COUNT]
    # By the byte after a path's first slash, a bit for each kind of rule that may match the path.
    # The rules for every host count too. Rules that are found by their clues do not.
    uint8_t kinds[FIRST_BYTES]
    bint may_leave  # A rule may lead from this host to another, or to an app.
    Span alias
    Py_ssize_t alias_replaces  # The size of the suffix that the alias replaces; 0 for all.


cdef struct Rules:
    bint go
    bint strip_www
    bint guess_scheme
    bint guards_www  # `www` is one of the `host_labels`.
    bint mend_queries
    bint mend_urls
    bint home_keeps_label
    int rounds  # How often a path is edited, and a URL rewritten.
    bint has_masks
    bint seeks_secrets  # In paths, for either of those two.
    int fragments
    int plain_path  # The class of the bytes that a path can hold and need no work.
    int quiet_path  # The same, less those that may hint at a secret, if it seeks secrets.
    Table tlds
    Table android_labels
    Table trimmed
    Table file_endings
    Table index_pages
    Table path_params
    Table anchors
    Table host_labels
    Table suffixes
    Table above_suffixes  # The names whose every child is a suffix.
    Table hosts  # To HostRules.
    Table wildcards  # The same, without their `*.`.
    HostRules everywhere
    HostRules nothing
    Py_ssize_t rule_count
    # The clues of all the rules that have some: see clues.py.
    Filter tracker_starts
    bint drops_bare_names  # A tracker that has no value may have any name.
    Filter mask_ends
    uint64_t* path_clues  # CLUE_PLACES sets of bits, which path_clues.pxd reads; or NULL.
    uint64_t clues_of_sign[SIGN_COUNT]
    uint64_t clues_of_kind[KIND_COUNT]  # Less those of the path edits that only hold others back.
    bint has_unknown_trackers  # Some for every host have no clues.
    Py_ssize_t edit_count
