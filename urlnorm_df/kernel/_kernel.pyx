"""The compiled kernel. It keys what real columns are full of, and defers what it is not sure of.

The .pxd files key one row, starting from keys.pxd. The .pxi files below connect that to Python.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memmove, memset

from urlnorm_df.kernel cimport text as classes
from urlnorm_df.kernel.arrow cimport (
    INLINE_BYTES, VIEWS, Strings, View, clear_bit, find_value, is_null, set_bit, set_view,
)
from urlnorm_df.kernel.block cimport Block, read_block
from urlnorm_df.kernel.host cimport (
    HOST_CACHE_BYTES, HOST_CACHE_SLOTS, MAX_ALIAS_STEPS, empty_cache, follow_alias, is_numbered_www,
)
from urlnorm_df.kernel.keys cimport key_row
from urlnorm_df.kernel.match cimport match_row
from urlnorm_df.kernel.model cimport (
    APP_STORES, CACHE_LINE_BYTES, COLUMN_COUNT, CURL, DEFER, DROPPED, FULL, INVALID_HOST, KEPT,
    KIND_COUNT, LITERAL, MAKE_KEYS, MATCH_SITES, MAX_NAME_BYTES, MAX_UNWRAPPINGS, MAX_URL_BYTES,
    MAX_WRITTEN_BYTES, N1URL, N2URL, NAME_BYTES, NAME_WORDS, OK, PATH_HOLDS, PATH_STARTS, R1URL,
    R2URL, READ_PARTS, REWRITES, SITES, TOO_DEEP, TOO_LONG, TRACKERS, UNREAD, URL_DOMAIN, URL_ERROR,
    URL_HOST, WRAPPERS, Condition, Context, HostRules, Index, Output, Page, Pair, Part, Parts, Row,
    Rule, RuleList, Rules, Shortcut, Shortcuts, Site, SortKey, Space, Status, Take, Trackers,
    Unless, Wrapper,
)
from urlnorm_df.kernel.output cimport clear, finish, has_room, null, want
from urlnorm_df.kernel.parts cimport write_param, write_parts
from urlnorm_df.kernel.plain cimport PlainKeys, prepare_row, write_plain_keys
from urlnorm_df.kernel.query cimport OPENING_BYTES, opening_hash
from urlnorm_df.kernel.shortcut cimport (
    EVEN_ALONE, HOST_MARK_BITS, KEEPS_LABELS, MAX_KEPT_BYTES, check_of, hash_name, host_mark,
    label_bit, slot_of,
)
from urlnorm_df.kernel.table cimport Entry, Table, bit, insert, look_up
from urlnorm_df.kernel.text cimport (
    MARK_BYTES, PADDING, Span, after, before, between, copy_padded, define_class, equal, hash_text,
    parent_of, put, put_word, sort_prefix, span, starts_with,
)

from urlnorm_df import definition, errors
from urlnorm_df.definition.browser import ANDROID_FIRST_LABELS
from urlnorm_df.rules.entries import KINDS, READ_MODES
from urlnorm_df.rules.model import APP_PREFIXES, EVERYWHERE
from urlnorm_df.rules.paths import ANCHORS, HOLE_KINDS, IMPLICIT_CAPTURES
from urlnorm_df.rules.settings import CHOICES
from urlnorm_df.syntax import chars, hosts


cdef tuple REASON_CODES = tuple(errors.REASONS)
cdef Span reason_texts[<int>TOO_DEEP + 1]

include "compile.pxi"
include "summary.pxi"
include "shortcuts.pxi"
include "workspace.pxi"
include "batch.pxi"


@cython.final
cdef class CompiledIndex:
    cdef Arena arena
    cdef Index index

    def __cinit__(self, source):
        self.arena = Arena()
        self.arena.table(&self.index.nodes, source.nodes, HOST_SLOTS_AT_LEAST)
        cdef Span* texts = <Span*>self.arena.take(len(source.texts) * sizeof(Span))
        cdef Py_ssize_t i
        for i, text in enumerate(source.texts):
            texts[i] = self.arena.text(text)
        self.index.texts = texts


@cython.final
cdef class Kernel:
    """A profile's compiled rules. Any number of threads may use one at a time."""

    cdef Arena arena
    cdef const Rules* rules
    cdef object parse_host
    cdef list idle_workspaces

    def __cinit__(self, rules, parse_host):
        self.arena = Arena()
        self.rules = Compiler(self.arena).compile(rules)
        self.parse_host = parse_host
        self.idle_workspaces = []

    cdef Workspace borrow_workspace(self):
        if self.idle_workspaces:
            return self.idle_workspaces.pop()
        cdef Workspace workspace = Workspace()
        workspace.prepare(self.rules, self.parse_host)
        return workspace

    def run(self, task, CompiledIndex index, int layout, array, allocate, check):
        cdef Batch batch = Batch()
        batch.read_from(layout, array.buffers(), array.offset, len(array))
        batch.prepare_output(task, allocate)
        cdef Workspace workspace = self.borrow_workspace()
        workspace.ctx.index = NULL
        if index is not None:
            workspace.ctx.index = &index.index
        try:
            batch.run(workspace, check)
        finally:
            self.idle_workspaces.append(workspace)
        batch.resolve_deferred(task.define, check)
        return batch

    def key_one(self, bytes value, int column):
        cdef Output output
        cdef Row row
        cdef Status status = TOO_LONG
        cdef Workspace workspace = self.borrow_workspace()
        memset(&output, 0, sizeof(Output))
        want(&output, column)
        output.next = workspace.one_key
        output.end = output.next + ONE_KEY_BYTES
        try:
            if len(value) <= MAX_URL_BYTES:
                memcpy(workspace.ctx.input, <const char*>value, len(value))
                prepare_row(&workspace.ctx, span(workspace.ctx.input, len(value)), &row)
                status = key_row(&workspace.ctx, &row, &output)
                workspace.raise_failure()
            if status == OK:
                return output.values[column].start[:output.values[column].size].decode(), None
            return None, None if status >= DEFER else REASON_CODES[<int>status - 1]
        finally:
            self.idle_workspaces.append(workspace)


def use_vectors(bint wanted):
    return classes.use_vectors(wanted).decode()


cdef int define(int index, str members, uint8_t no_dot_after=0) except -1:
    define_class(index, members.encode(), len(members), no_dot_after)
    return 0


define(classes.VISIBLE, chars.VISIBLE)
define(classes.DIGITS, chars.DIGITS)
define(classes.LETTERS, chars.LETTERS)
define(classes.ALPHANUMERIC, chars.ALPHANUMERIC)
define(classes.UNRESERVED, chars.UNRESERVED)
define(classes.SCHEME, chars.SCHEME)
define(classes.HOST_NAME, chars.HOST_NAME, c'.')
define(classes.APP_ID, chars.APP_ID)
define(classes.PATH, chars.PATH)
define(classes.PLAIN_PATH, chars.PATH, c'/')
define(classes.PLAIN_PATH_WITHOUT_PARAMS, chars.PATH.replace(";", ""), c'/')
define(classes.PLAIN_QUERY, chars.VISIBLE.replace("#", ""))
define(classes.REMOVED, chars.REMOVED)
define(classes.ENDS_AUTHORITY, chars.ENDS_AUTHORITY)
define(classes.ENDS_LIKELY_HOST, chars.ENDS_LIKELY_HOST)
define(classes.BROWSER_PATH, chars.BROWSER_PATH)
define(classes.BROWSER_QUERY, chars.BROWSER_QUERY)
define(classes.BROWSER_FRAGMENT, chars.BROWSER_FRAGMENT)
define(classes.GO_FRAGMENT, chars.GO_FRAGMENT)
define(classes.GO_PATH_AS_CAME, chars.GO_PATH_AS_CAME)
define(classes.GO_FRAGMENT_AS_CAME, chars.GO_FRAGMENT_AS_CAME)
classes.use_vectors(True)

cdef Arena constants = Arena()
for status, code in enumerate(REASON_CODES, 1):
    reason_texts[status] = constants.text(code)

# C needs these as constants. A build that is older than the Python around it must not run.
if (MAX_URL_BYTES, MAX_NAME_BYTES, MAX_WRITTEN_BYTES, MAX_UNWRAPPINGS, COLUMN_COUNT, TOO_DEEP) != (
    definition.browser.MAX_URL_BYTES, hosts.MAX_NAME_BYTES, hosts.MAX_WRITTEN_BYTES,
    definition.standard.MAX_UNWRAPPINGS, len(definition.COLUMNS), len(REASON_CODES),
):
    raise ImportError("the kernel's limits are not the definition's; build it again")
