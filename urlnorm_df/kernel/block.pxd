# Rows are split and looked up a block at a time, so that their waits for memory overlap.

from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from urlnorm_df.kernel.arrow cimport Strings, find_value, is_null
from urlnorm_df.kernel.model cimport BLOCK_ROWS, MAX_URL_BYTES, Context, Row
from urlnorm_df.kernel.output cimport null
from urlnorm_df.kernel.plain cimport split_row
from urlnorm_df.kernel.shortcut cimport find_shortcuts
from urlnorm_df.kernel.text cimport PADDING, Span


cdef enum:
    # Skipping from one long row to the next upsets the processor's own reading ahead. So a long row
    # ends its block, where the rules are few enough to stay in the cache.
    LONG_ROW_BYTES = 128
    FEW_HOSTS = 2048


cdef struct Block:
    # A null has a null text. Neither it nor text past MAX_URL_BYTES is plain.
    Row rows[BLOCK_ROWS]
    Py_ssize_t count
    Py_ssize_t text_bytes


cdef inline void read_block(
    Context* ctx, const Strings* strings, Py_ssize_t first, Py_ssize_t end, bint needs_rules,
    Block* block,
) noexcept nogil:
    """Stops before a row that lies outside the array. Without `needs_rules`, sets only texts."""
    cdef Row* asked[BLOCK_ROWS]
    cdef Py_ssize_t following, count = 0, asked_count = 0, copied = 0, text_bytes = 0
    cdef Py_ssize_t most = min(<Py_ssize_t>BLOCK_ROWS, end - first)
    cdef bint rules_are_few = ctx.rules.hosts.count + ctx.rules.wildcards.count <= FEW_HOSTS
    cdef Py_ssize_t longest = LONG_ROW_BYTES if rules_are_few else MAX_URL_BYTES
    cdef Span text
    while count < most and copied <= MAX_URL_BYTES:
        text, block.rows[count].plain.host = null(), NULL
        if not is_null(strings, first + count):
            following = find_value(strings, first + count, &text)
            if following < 0:
                break
            if text.size <= MAX_URL_BYTES:
                text_bytes += text.size
                if following < PADDING:
                    text.start = <const uint8_t*>memcpy(ctx.input + copied, text.start, text.size)
                    copied += text.size
                if needs_rules:
                    asked[asked_count] = &block.rows[count]
                    asked_count += split_row(ctx, text, &block.rows[count])
        block.rows[count].text = text
        count += 1
        if text.size > longest:
            break
    find_shortcuts(ctx.rules, asked, asked_count)
    block.count, block.text_bytes = count, text_bytes
