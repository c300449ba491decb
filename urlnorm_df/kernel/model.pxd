# What the parts of the kernel hand to one another: compiled rules, a URL, and room to work.

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from urlnorm_df.kernel.table cimport Table
from urlnorm_df.kernel.text cimport Span


# How a row ends. The errors are in the order of errors.REASONS.
cdef enum Status:
    OK
    TOO_LONG, INVALID_UTF8, EMPTY, NOT_A_URL, UNSUPPORTED_SCHEME, INVALID_HOST, INVALID_ESCAPE
    TOO_DEEP
    DEFER  # The kernel is not sure: the definition decides.
    NO_MATCH  # A rule did not apply.
    FULL  # The output needs a new buffer.


# What a batch makes of its rows, in the order of kernel.tasks.Mode.
cdef enum:
    MAKE_KEYS, MATCH_SITES, READ_PARTS, READ_PARAM


# In the order of definition.COLUMNS, and of definition.parts.Parts.
cdef enum:
    N1URL, N2URL, R1URL, R2URL, CURL, URL_HOST, URL_DOMAIN, URL_VIA, URL_ERROR, COLUMN_COUNT
cdef enum:
    SCHEME_PART, USERNAME, PASSWORD, HOST_PART, PORT, PATH_PART, QUERY, FRAGMENT


# The limits of the specification; the module checks them against the definition's as it loads.
cdef enum:
    MAX_URL_BYTES = 65536
    MAX_NAME_BYTES = 253
    MAX_WRITTEN_BYTES = 1024
    MAX_UNWRAPPINGS = 8


# In the order of rules.entries.KINDS, rules.paths.ANCHORS, and so on.
cdef enum:
    WRAPPERS, REWRITES, APP_STORES, TRACKERS, SITES, KIND_COUNT
cdef enum:
    PATH_IS, PATH_STARTS, PATH_HOLDS
cdef enum:
    NOT_EMPTY, MAYBE_EMPTY, ONLY_DIGITS, ONLY_ALPHANUMERIC
cdef enum:
    REPAIRED, AS_IS, AS_IS_UNLESS_EMPTY
cdef enum:
    DROP_FRAGMENTS, KEEP_ROUTES, KEEP_FRAGMENTS


# Slots for captures: the two implicit ones, eight with names, and one that nothing reads.
cdef enum:
    LITERAL = -1
    MATCH = 0
    REST = 1
    UNREAD = 10
    CAPTURE_COUNT = 11


cdef struct Part:
    int slot
    int kind
    Span literal


# A pattern or a template; `items` is NULL where a rule has none.
cdef struct Parts:
    const Part* items
    Py_ssize_t count


cdef struct Unless:
    int slot
    Table words
    Table endings


cdef struct Condition:
    Span name
    Span value


cdef struct Take:
    Span param
    Parts template
    Span app_prefix
    const Condition* when
    Py_ssize_t when_count
    int read


cdef struct Wrapper:
    const Take* takes
    Py_ssize_t take_count
    Table drop


cdef struct Rewrite:
    Parts to_host
    Parts to_path
    Parts to_query
    Py_ssize_t drop_segments


cdef struct Trackers:
    Table names  # To KEPT or DROPPED.
    Table prefixes
    # One bit for the `opening_hash` of each name that the rule may speak of.
    uint8_t* openings
    uint64_t opening_mask
    bint drop_others
    bint ignore_case


cdef enum:
    KEPT = 1
    DROPPED = 2


cdef struct Site:
    Py_ssize_t segments
    Span param
    bint lowercase


cdef union Action:
    Wrapper wrapper
    Rewrite rewrite
    Take app_store
    Trackers trackers
    Site site


cdef struct Rule:
    int anchor
    const Parts* patterns
    Py_ssize_t pattern_count
    const Unless* unless
    Py_ssize_t unless_count
    Action action


cdef struct RuleList:
    const Rule* rule
    const RuleList* next


# A host's own rules, followed by those of the wildcards above it.
cdef struct HostRules:
    const RuleList* lists[KIND_COUNT]
    # One bit, modulo 64, for each byte that may follow the first slash of a path that matches.
    uint64_t openings[KIND_COUNT]
    Span alias
    Py_ssize_t alias_replaces  # The size of the suffix that the alias replaces; 0 for all.
    const HostRules* desktop  # The rules after every alias; set if a Shortcut leads here.


cdef enum:
    CACHE_LINE_BYTES = 64
    NAME_WORDS = 4
    NAME_BYTES = 8 * NAME_WORDS
    BLOCK_ROWS = 64


# One cache line; see shortcut.pxd.
cdef struct Shortcut:
    uint64_t name[NAME_WORDS]  # Padded with zeros. For a long name: 0, and then its size.
    uint64_t openings  # Of the paths that need the long way.
    const HostRules* rules  # NULL if the long way must look them up.
    # The desktop host, after the bytes that a Row keeps. The whole of a long name follows it.
    const uint8_t* alias
    # 0 unless the alias keeps the labels that a `*` matched. Then flags, and the `label_bit` of
    # each label that may spoil this shortcut when it is the last of those.
    uint32_t unsafe_labels
    uint16_t check  # Part of the name's hash.
    uint8_t alias_size
    uint8_t segments  # How many the site key takes.


# Each bucket of names has a pilot, chosen to send them all to free slots.
cdef struct Shortcuts:
    uint16_t* pilots
    Shortcut* slots
    int bucket_shift
    int slot_shift


cdef struct Rules:
    bint go
    bint strip_www
    bint guess_scheme
    int fragments
    int plain_path  # The class of the bytes that a path can hold and need no work.
    Table tlds
    Table android_labels
    Table trimmed
    Table index_pages
    Table path_params
    Table hosts
    Table wildcards
    HostRules everywhere
    HostRules nothing
    Shortcuts host_shortcuts
    Shortcuts wildcard_shortcuts
    const uint8_t* host_marks  # A bit for each name in `host_shortcuts`; NULL if they are many.
    Shortcut no_rules
    Shortcut no_shortcut


# Three runs that follow one another. `host` is NULL if the URL is not plain.
cdef struct PlainUrl:
    const uint8_t* host
    const uint8_t* last_label
    const uint8_t* path
    const uint8_t* tail
    const uint8_t* end


# A look-up in Shortcuts that is under way.
cdef struct Probe:
    Span name
    uint64_t words[NAME_WORDS]
    uint16_t check
    const Shortcut* slot


# A value, split and looked up ahead of its turn.
cdef struct Row:
    Span text
    PlainUrl plain
    Span host  # Of a plain URL: as keys spell it, before any alias.
    Py_ssize_t kept  # How much of the host starts the desktop host.
    const Shortcut* shortcut
    Probe probe


# The parts of a URL without their delimiters. Host and port are normalized, the rest as it came.
cdef struct Url:
    Span text
    bint is_app_key  # Then `text` is the key, and no other part is set.
    bint https
    Span written_host
    Span host
    Span port
    Span path
    bint path_is_plain  # It is one run of `Rules.plain_path`.
    Span query
    bint bare_query
    Span fragment


# The bytes behind one Page. There are two, so that one page can be read out of another.
cdef struct Space:
    uint8_t* text
    uint8_t* host
    uint8_t* desktop_host
    uint8_t* path
    uint8_t* fragment


# A URL as the rules see it; definition/page.py explains the parts.
cdef struct Page:
    Url url
    Space space
    bint has_port
    Span host
    Span desktop_host
    const HostRules* host_rules
    const HostRules* desktop_rules
    Span whole_path
    Span path
    uint8_t opening  # The byte after the first slash, or 0.
    bint slash_added
    bint path_was_cleaned


cdef struct Pair:
    Span name  # Decoded.
    Span text  # `name=value` as keys spell it.


cdef struct SortKey:
    uint64_t prefix
    const Pair* pair


# Hosts that the definition has parsed for us. It is emptied when full.
cdef struct HostCache:
    Table table
    uint8_t* text
    Py_ssize_t text_used
    void* owner
    Status (*parse)(void* owner, Span written, uint8_t* out, Py_ssize_t* size) noexcept nogil


# As definition/index.py has it.
cdef struct Index:
    Table nodes
    const Span* texts


# Where a row's results go. They may share bytes: a site key is often the start of a page key.
cdef struct Output:
    bint wanted[COLUMN_COUNT]
    Py_ssize_t wanted_count
    bint only_default_keys
    Span values[COLUMN_COUNT]  # A null starts at NULL.
    uint8_t* next
    uint8_t* end
    Py_ssize_t needed  # After FULL: the room that the row needs.


# All that one thread needs to key a row. workspace.pxi gives each buffer its size.
cdef struct Context:
    const Rules* rules
    const Index* index  # The public suffixes, or a site list.
    Page pages[2]
    Span via
    uint8_t* via_text
    uint8_t* node
    uint8_t* query_marks
    HostCache host_cache
    uint8_t* input  # Copies of the rows that lack padding.
    uint8_t* word  # A name or a label, for the length of one look-up.
    uint8_t* lowered
    uint8_t* value
    uint8_t* pair_names
    uint8_t* pair_text
    Pair* pairs
    SortKey* sorted
    SortKey* sort_spare
    Py_ssize_t pair_count
