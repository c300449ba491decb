# The record of one row, which each step adds to, and the memory that one thread works in.

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memset

from urlnorm_df.kernel.base.memory cimport Arena, take_block
from urlnorm_df.kernel.base.table cimport Table, open_table
from urlnorm_df.kernel.base.text cimport Span
from urlnorm_df.kernel.steps.model cimport HostRules, Rule, Rules


cdef extern from "scan.h":
    enum: MARK_BYTES


# How a step ends. The errors are in the order of errors.REASONS.
cdef enum Status:
    OK
    TOO_LONG, INVALID_UTF8, EMPTY, NOT_A_URL, UNSUPPORTED_SCHEME, INVALID_HOST, INVALID_ESCAPE
    TOO_DEEP
    DEFER  # The kernel is not sure: the definition decides.
    NO_MATCH  # A rule did not apply.


cdef enum:
    MAX_URL_BYTES = 65536
    MAX_NAME_BYTES = 253
    MAX_WRITTEN_BYTES = 1024  # Of a host.
    MAX_PAIRS = MAX_URL_BYTES // 2 + 1
    # A URL with every byte escaped.
    ESCAPED_BYTES = 3 * MAX_URL_BYTES + 1
    # A wrapper's target or a rewritten URL, before it is measured: up to three times its filled
    # templates, the escaped parts of the URL that it came from, and a host.
    DRAFT_BYTES = 7 * MAX_URL_BYTES
    # A key: at worst `a&` gives a digest, `=` and `&`.
    KEY_GROWTH = 11
    KEY_BYTES = KEY_GROWTH * MAX_URL_BYTES + 2 * MAX_WRITTEN_BYTES
    MAX_ROUTE_BYTES = 1024  # Of the text that a rule gives.
    KNOWN_HOST_BITS = 11
    REMEMBERED_HOSTS = 16383
    REMEMBERED_HOST_BYTES = 1 << 20


# The parts of a URL without their delimiters. Host and port are normalized, the rest as it came.
cdef struct Url:
    Span text
    bint https
    Span credentials
    Span host
    bint host_may_end_with_dot  # As it was written: keys leave that dot out.
    Span port
    Span path
    bint path_is_plain  # It is one run of `Rules.plain_path`.
    bint path_is_quiet  # It is known to be one run of `Rules.quiet_path`.
    Span query
    bint bare_query
    Span fragment


# What depends on a host alone.
cdef struct KnownHost:
    uint64_t words[4]  # Its first 32 bytes. A longer one is worked out each time.
    const HostRules* rules
    const Table* suffixes  # Those by which its domain was found, if it was.
    int size
    int www_size  # What keys leave off its front.
    int domain_size
    bint is_renamed  # By an alias, or by the loss of a label.


# The bytes behind one Page.
cdef struct Room:
    uint8_t* text
    uint8_t* host
    uint8_t* desktop_host
    uint8_t* path
    uint8_t* unedited_path
    uint8_t* query
    uint8_t* fragment


# A URL as the rules see it; definition/page.py explains the parts.
cdef struct Page:
    Url url
    bint is_app_key  # Then `url.text` is the key, and nothing below is set.
    bint has_port
    Span host
    Span desktop_host
    KnownHost* known_host
    const HostRules* host_rules
    const HostRules* desktop_rules
    Span whole_path
    Span path
    Span unedited_path  # Empty unless it differs.
    Span query
    # These three are set last: what rules leave of the fragment, and two parts after masks.
    Span fragment
    Span key_fragment
    Span key_path
    uint8_t kinds  # A bit for each kind of rule that may match.
    uint64_t clues  # See path_clues.pxd.
    bint is_edited
    bint ignores_case
    bint home_keeps_label
    bint slash_added
    bint path_was_cleaned
    Room room


cdef struct Pair:
    Span name  # Decoded.
    Span text  # `name=value` as keys spell it.


cdef struct SortKey:
    uint64_t prefix
    const Pair* pair


# Hosts that the definition has parsed for us. It is emptied when full.
cdef struct ParsedHosts:
    Table table
    uint8_t* text
    Py_ssize_t text_used
    void* owner
    Status (*parse)(void* owner, Span written, uint8_t* out, Py_ssize_t* size) noexcept nogil


# Buffers of ESCAPED_BYTES. Each belongs to the one function whose name it starts with, and holds
# nothing once that has returned: so no call can spoil what its caller has in hand.
cdef struct Scratch:
    uint8_t* accepts
    uint8_t* decoded
    uint8_t* drop_path_params
    uint8_t* edit_path
    uint8_t* first_value_in_any_case
    uint8_t* follow_aliases
    uint8_t* has_rules_for_no_host
    uint8_t* holds_secret
    uint8_t* holds_value
    uint8_t* holds_word
    uint8_t* is_covered
    uint8_t* is_dropped_param
    uint8_t* is_host
    uint8_t* is_unsure
    uint8_t* is_written_as
    uint8_t* put_clean_fragment
    uint8_t* put_clean_query
    uint8_t* put_clean_query_names
    uint8_t* put_masked
    uint8_t* put_masked_fragment
    uint8_t* put_new_query
    uint8_t* put_query_without
    uint8_t* put_without_trackers
    uint8_t* put_worked
    uint8_t* read_rewritten
    uint8_t* read_target
    uint8_t* rewrite_captures
    uint8_t* rewrite_name
    uint8_t* rewrite_query
    uint8_t* rules_without_number
    uint8_t* take_text
    uint8_t* tracker_size
    uint8_t* verdict_on
    uint8_t* write_url_domain


cdef struct Workspace:
    Rules rules
    Page pages[2]  # Two, so that one page can be read out of another.
    ParsedHosts parsed_hosts
    KnownHost* known_hosts
    Scratch scratch
    uint8_t* query_marks  # For a query, while it is read.
    const Rule** edits  # For one call of `edit_path`.
    uint8_t* address  # For one call of `is_excepted`.
    bint spares_link  # For one call of `put_clean_link`.
    # These last through the search of a site list.
    uint8_t* node_name
    uint8_t* site_key
    uint8_t* desktop_host
    # The rest lasts until the next row.
    uint8_t* input  # A copy of a row that lacks padding.
    uint8_t* via
    uint8_t* link
    uint8_t* fetched
    uint8_t* masked_path
    uint8_t* masked_pairs
    uint8_t* masked_fragment
    uint8_t* pair_names
    uint8_t* pair_text
    Pair* pairs
    SortKey* sorted
    SortKey* sort_spare
    # By each rule's number: that of the last page that it was tried on, and a bit for the answer.
    uint64_t* applying
    uint64_t page_number


# The URL that `clean_url` is made of, where that is not the page's own.
cdef struct Link:
    bint is_set
    bint is_fixed  # It keeps its trackers.
    bint is_unsure  # Go has read it, and a browser might read it otherwise.
    Url url


# What the steps make of a row, and all that the writers of columns see.
cdef struct Row:
    Workspace* work
    Span text  # As it came.
    Page* page
    Span app_key  # Empty unless the page is an app, or an app's page in a store.
    Span via  # Empty unless it came in a wrapper.
    Link link
    Url fetched  # Before the rewrites that leave `curl` as it is. Its text is empty if none did.
    const uint8_t* n1url  # Where it was written, if it was: the site key may share its start.
    Py_ssize_t pair_count  # In `work.sorted`; -1 until a writer asks for the pairs.


cdef inline int open_workspace(Arena* arena, Workspace* work, const Rules* rules) except -1:
    """Memory that no long row touches costs nothing."""
    work.rules = rules[0]
    for i in range(2):
        work.pages[i].room = Room(
            text=take_block(arena, DRAFT_BYTES),
            host=take_block(arena, MAX_WRITTEN_BYTES),
            desktop_host=take_block(arena, MAX_NAME_BYTES),
            path=take_block(arena, ESCAPED_BYTES),
            unedited_path=take_block(arena, ESCAPED_BYTES),
            query=take_block(arena, MAX_URL_BYTES),
            fragment=take_block(arena, ESCAPED_BYTES),
        )
    work.input = take_block(arena, MAX_URL_BYTES)
    work.via = take_block(arena, MAX_NAME_BYTES)
    work.address = take_block(arena, KEY_BYTES)
    work.node_name = take_block(arena, KEY_BYTES)
    work.site_key = take_block(arena, KEY_BYTES)
    work.desktop_host = take_block(arena, MAX_WRITTEN_BYTES)
    work.link = take_block(arena, ESCAPED_BYTES + MAX_WRITTEN_BYTES + MAX_URL_BYTES)
    work.fetched = take_block(arena, ESCAPED_BYTES + MAX_WRITTEN_BYTES + MAX_URL_BYTES)
    work.masked_path = take_block(arena, KEY_BYTES)
    work.masked_pairs = take_block(arena, KEY_BYTES)
    work.masked_fragment = take_block(arena, KEY_BYTES)
    for i in range(sizeof(Scratch) // sizeof(uint8_t*)):
        (<uint8_t**>&work.scratch)[i] = take_block(arena, ESCAPED_BYTES)
    work.query_marks = take_block(arena, 2 * MARK_BYTES)
    work.pair_names = take_block(arena, MAX_URL_BYTES)
    work.pair_text = take_block(arena, ESCAPED_BYTES + MAX_PAIRS)
    work.pairs = <Pair*>take_block(arena, MAX_PAIRS * sizeof(Pair))
    work.sorted = <SortKey*>take_block(arena, MAX_PAIRS * sizeof(SortKey))
    work.sort_spare = <SortKey*>take_block(arena, MAX_PAIRS * sizeof(SortKey))
    work.edits = <const Rule**>take_block(arena, rules.edit_count * sizeof(void*))
    work.applying = <uint64_t*>take_block(arena, rules.rule_count * sizeof(uint64_t))
    work.known_hosts = <KnownHost*>take_block(arena, sizeof(KnownHost) << KNOWN_HOST_BITS)
    work.parsed_hosts.text = take_block(arena, REMEMBERED_HOST_BYTES)
    return open_table(arena, &work.parsed_hosts.table, REMEMBERED_HOSTS)


cdef inline void open_row(Row* row, Workspace* work) noexcept nogil:
    """A way of reading sets only the fields that it has, and the others must read as absent."""
    memset(row, 0, sizeof(Row))
    row.work = work


cdef inline Page* other_page(Workspace* work, const Page* page) noexcept nogil:
    return &work.pages[page == &work.pages[0]]
