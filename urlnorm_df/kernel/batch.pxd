# The loop over one array's rows, which runs without the GIL.
#
# Text is written as string views into buffers that all the columns share. That lets deferred rows
# be filled in afterwards, and is the layout that Polars takes without a copy.

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from urlnorm_df.kernel.base.arrow cimport Strings, View, clear_bit, find_value, is_null, set_view
from urlnorm_df.kernel.base.text cimport PADDING, Span, put, span
from urlnorm_df.kernel.steps.columns cimport Given, Value, Writer, most_bytes, null, text
from urlnorm_df.kernel.steps.keys cimport make_row
from urlnorm_df.kernel.steps.parts cimport read_parts, read_query
from urlnorm_df.kernel.steps.resolving cimport BaseUrl, read_base, read_reference
from urlnorm_df.kernel.steps.workspace cimport (
    DEFER, MAX_NAME_BYTES, MAX_URL_BYTES, OK, TOO_LONG, Row, Status, Workspace, open_row,
)


cdef enum:
    # The GIL is taken back after this much input, to hear of Ctrl-C.
    BYTES_BETWEEN_CHECKS = 1 << 23
    ROW_BYTES = 16  # What a row counts for beyond its text.


cdef enum Pause:
    DONE, NEEDS_BUFFER, NEEDS_CHECK, OUT_OF_BOUNDS


# In the order of kernel.tasks.Reading.
cdef enum:
    KEYS, HOSTS, PARTS, QUERY, REFERENCE


cdef struct Column:
    Writer write
    Given given
    const Span* reasons  # For `url_error`, the code of each Status. Otherwise NULL.
    int width  # Of one cell: a View, or a number.
    uint8_t* cells
    uint8_t* validity
    bint has_nulls


# The buffer that takes text now.
cdef struct Output:
    int32_t buffer
    uint8_t* start
    uint8_t* next
    uint8_t* end
    Py_ssize_t needed  # After NEEDS_BUFFER: the room that the row needs.


cdef struct Batch:
    Strings urls
    Py_ssize_t length
    Py_ssize_t done
    int reading
    Strings bases  # For a REFERENCE: one for each row, or one for all.
    bint has_one_base
    Column* columns
    Py_ssize_t column_count
    Output output
    uint8_t* statuses
    Py_ssize_t deferred


cdef inline Pause write_rows(Batch* batch, Workspace* work) noexcept nogil:
    cdef Py_ssize_t following, budget = BYTES_BETWEEN_CHECKS
    cdef Status status
    cdef Span url, base_text = span(NULL, 0)
    cdef Row row
    cdef BaseUrl base = BaseUrl(base_text, DEFER, False)
    open_row(&row, work)
    while batch.done < batch.length:
        if budget < 0:
            return NEEDS_CHECK
        if is_null(&batch.urls, batch.done):
            write_refusal(batch, batch.done, OK)
            batch.done += 1
            continue
        following = find_value(&batch.urls, batch.done, &url)
        if following < 0:
            return OUT_OF_BOUNDS
        status = TOO_LONG
        if url.size <= MAX_URL_BYTES:
            budget -= url.size + ROW_BYTES
            if following < PADDING:
                url.start = <const uint8_t*>memcpy(work.input, url.start, url.size)
            if batch.reading <= HOSTS:
                row.text = url
                status = make_row(&row, url, batch.reading == HOSTS)
            elif batch.reading == REFERENCE:
                if not find_base(batch, batch.done, &base_text):
                    return OUT_OF_BOUNDS
                budget -= base_text.size
                read_base(work, base_text, &base)
                status = read_reference(&row, url, &base)
            else:
                status = read_parts(&row, url) if batch.reading == PARTS else read_query(&row, url)

        if not has_room(batch, most_bytes(&row) if status == OK else MAX_NAME_BYTES):
            return NEEDS_BUFFER
        if status == OK:
            status = write_columns(batch, &row)
        if status == DEFER:
            batch.statuses[batch.done] = DEFER
            batch.deferred += 1
        elif status != OK:
            write_refusal(batch, batch.done, status)
        batch.done += 1
    return DONE


cdef inline bint find_base(const Batch* batch, Py_ssize_t index, Span* base) noexcept nogil:
    """A null is empty. False if it lies outside its buffer."""
    index *= not batch.has_one_base
    base[0] = span(<const uint8_t*>b"", 0)
    return is_null(&batch.bases, index) or find_value(&batch.bases, index, base) >= 0


cdef inline bint has_room(Batch* batch, Py_ssize_t value_bytes) noexcept nogil:
    batch.output.needed = batch.column_count * value_bytes + PADDING
    return batch.output.end - batch.output.next >= batch.output.needed


cdef inline Status write_columns(Batch* batch, Row* row) noexcept nogil:
    cdef Py_ssize_t i
    cdef Column* column
    cdef Value value
    for i in range(batch.column_count):
        column = &batch.columns[i]
        value = column.write(row, &column.given, batch.output.next)
        if not value.start and value.size < 0:
            return DEFER
        store(column, batch.done, value, &batch.output)
    return OK


cdef inline void write_refusal(Batch* batch, Py_ssize_t index, Status status) noexcept nogil:
    """Nulls, and the reason in `url_error`. A null row has the status OK, and no reason."""
    cdef Py_ssize_t i
    cdef Column* column
    cdef uint8_t* out
    batch.statuses[index] = status
    for i in range(batch.column_count):
        column, out = &batch.columns[i], batch.output.next
        if column.reasons and status != OK:
            store(column, index, text(out, put(out, column.reasons[<int>status])), &batch.output)
        else:
            store(column, index, null(), &batch.output)


cdef inline void store(
    Column* column, Py_ssize_t index, Value value, Output* output
) noexcept nogil:
    if not value.start:
        clear_bit(column.validity, index)
        column.has_nulls = True
        value.start = output.next
    if column.width == sizeof(View):
        set_view(
            <View*>column.cells + index, span(value.start, value.size), output.buffer,
            value.start - output.start,
        )
        output.next += value.size * (value.start == output.next)
    elif column.width == sizeof(int64_t):
        (<int64_t*>column.cells)[index] = value.size
    else:
        (<int32_t*>column.cells)[index] = value.size
