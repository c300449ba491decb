"""The compiled kernel: it gives the loop in batch.pxd its memory, and hands back Arrow arrays."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, memset

from urlnorm_df.kernel._rules cimport CompiledIndex, CompiledRules
from urlnorm_df.kernel.base.arrow cimport INLINE_BYTES, VIEWS, Strings, View, find_value, set_bit
from urlnorm_df.kernel.base.chars cimport define_classes
from urlnorm_df.kernel.base.memory cimport Arena, keep_text, release, take_block
from urlnorm_df.kernel.base.text cimport PADDING, Span, put, span
from urlnorm_df.kernel.batch cimport (
    DONE, NEEDS_BUFFER, OUT_OF_BOUNDS, Batch, Column, Output, Pause, find_base, store, write_rows,
)
from urlnorm_df.kernel.steps.columns cimport (
    Value, null, number, write_n1url, write_n2url, writer_for,
)
from urlnorm_df.kernel.steps.hosts cimport forget_hosts
from urlnorm_df.kernel.steps.keys cimport make_row
from urlnorm_df.kernel.steps.workspace cimport (
    DEFER, INVALID_HOST, KEY_BYTES, MAX_NAME_BYTES, MAX_URL_BYTES, OK, TOO_LONG, Row, Status,
    Workspace, open_row, open_workspace,
)

import pyarrow as pa

from urlnorm_df.definition.columns import TEXT
from urlnorm_df.errors import REASONS
from urlnorm_df.syntax import chars


cdef extern from "scan.h":
    const char* choose_vectors "use_vectors"(bint wanted)

cdef extern from *:
    unsigned SOURCE_DIGEST  # setup.py defines it.


cdef enum:
    LIKELY_VALUE_BYTES = 64
    # Arrow's allocator uses buffers of this size again, where larger ones cost fresh pages.
    BUFFER_BYTES = 1 << 22

cdef tuple REASON_CODES = (None, *REASONS)
cdef Arena constants
cdef Span reason_texts[<int>DEFER]
for status, code in enumerate(REASONS, 1):
    reason_texts[status] = keep_text(&constants, code)

BUILT_FROM = SOURCE_DIGEST
define_classes(chars)
choose_vectors(True)


def use_vectors(bint wanted):
    return choose_vectors(wanted).decode()


cdef inline uint8_t* address_of(object buffer) except? NULL:
    return <uint8_t*><size_t>buffer.address


cdef object filled_buffer(Py_ssize_t size, uint8_t byte):
    buffer = pa.allocate_buffer(size)
    memset(address_of(buffer), byte, size)
    return buffer


@cython.final
cdef class Worker:
    """A Workspace for one profile. Only one thread may use it at a time."""

    cdef Arena arena
    cdef Workspace work
    cdef uint8_t* one_value
    cdef CompiledRules rules
    cdef object parse_host
    # What `parse_host` raised, such as KeyboardInterrupt, to be raised again with the GIL held.
    cdef object failure

    def __cinit__(self, CompiledRules rules, parse_host):
        self.rules, self.parse_host = rules, parse_host
        self.one_value = take_block(&self.arena, KEY_BYTES)
        open_workspace(&self.arena, &self.work, &rules.rules)
        self.work.parsed_hosts.owner = <void*>self
        self.work.parsed_hosts.parse = call_parse_host

    def __dealloc__(self):
        release(&self.arena)

    cdef int raise_failure(self) except -1:
        failure, self.failure = self.failure, None
        if failure is not None:
            forget_hosts(&self.work.parsed_hosts)
            raise failure
        return 0

    def key_one(self, bytes url, bint site):
        cdef Row row
        cdef Value key
        cdef Status status = TOO_LONG
        open_row(&row, &self.work)
        if len(url) <= MAX_URL_BYTES:
            memcpy(self.work.input, <const char*>url, len(url))
            status = make_row(&row, span(self.work.input, len(url)), False)
            self.raise_failure()
        if status != OK:
            return None, None if status == DEFER else REASON_CODES[status]
        key = (write_n2url if site else write_n1url)(&row, NULL, self.one_value)
        return key.start[:key.size].decode(), None


cdef Status call_parse_host(
    void* owner, Span written, uint8_t* out, Py_ssize_t* size
) noexcept with gil:
    cdef Worker worker = <Worker>owner
    cdef bytes host
    if worker.failure is not None:
        return DEFER
    try:
        name = worker.parse_host(written.start[:written.size].decode())
        if name is None:
            return DEFER if worker.work.rules.go else INVALID_HOST
        host = name.encode()
    except BaseException as failure:
        worker.failure = failure
        return DEFER
    if len(host) > MAX_NAME_BYTES:
        return DEFER
    memcpy(out, <const char*>host, len(host))
    size[0] = len(host)
    return OK


cdef int open_strings(Arena* arena, Strings* strings, array, int layout) except -1:
    validity, index, *data = array.buffers()
    cdef Py_ssize_t rows = array.offset + len(array)
    cdef Py_ssize_t index_size = rows * 16 if layout == VIEWS else (rows + 1) << (2 + layout)
    if index.size < index_size or (validity is not None and validity.size * 8 < rows):
        raise ValueError("the Arrow array is corrupt: a buffer is too short for its rows")
    cdef Span* spans = <Span*>take_block(arena, len(data) * sizeof(Span))
    for i, buffer in enumerate(data):
        spans[i] = span(address_of(buffer or index), buffer.size if buffer else 0)
    strings[0] = Strings(layout, array.offset, NULL, address_of(index), spans, len(data))
    if validity is not None:
        strings.validity = address_of(validity)
    return 0


@cython.final
cdef class Run:
    """One array, and the columns that are being made of it."""

    cdef Arena arena
    cdef Batch batch
    cdef object array, bases, statuses
    cdef list columns, full_buffers
    cdef object buffer

    def __cinit__(self, array, int layout, int reading, Py_ssize_t column_count):
        open_strings(&self.arena, &self.batch.urls, array, layout)
        self.batch.length, self.batch.reading = len(array), reading
        self.batch.columns = <Column*>take_block(&self.arena, column_count * sizeof(Column))
        self.statuses = filled_buffer(len(array), OK)
        self.batch.statuses = address_of(self.statuses)
        self.array, self.columns, self.full_buffers = array, [], []

    def __dealloc__(self):
        release(&self.arena)

    def add_bases(self, bases, int layout):
        open_strings(&self.arena, &self.batch.bases, bases, layout)
        self.bases, self.batch.has_one_base = bases, len(bases) == 1

    def add_column(self, source, given):
        cdef Column* column = &self.batch.columns[self.batch.column_count]
        self.batch.column_count += 1
        column.write = writer_for(source.name)
        column.width = sizeof(View) if source.type == TEXT else source.type.byte_width
        if source.name == "url_error":
            column.reasons = reason_texts
        if isinstance(given, CompiledIndex):
            column.given.index = &(<CompiledIndex>given).nodes
        elif given is not None:
            column.given.text = keep_text(&self.arena, given)
        cells = pa.allocate_buffer(self.batch.length * column.width)
        validity = filled_buffer((self.batch.length + 7) // 8, 0xFF)
        column.cells, column.validity = address_of(cells), address_of(validity)
        self.columns.append((source.type, validity, cells, given))

    cdef int add_buffer(self) except -1:
        cdef Output* output = &self.batch.output
        cdef Py_ssize_t values = (self.batch.length - self.batch.done) * self.batch.column_count
        cdef Py_ssize_t used = output.next - output.start
        cdef Py_ssize_t size = min(max(values * LIKELY_VALUE_BYTES, 2 * used), BUFFER_BYTES)
        if self.buffer is not None:
            self.full_buffers.append(self.buffer.slice(0, used))
        size += output.needed + PADDING
        self.buffer = pa.allocate_buffer(size)
        output.buffer = len(self.full_buffers)
        output.start = output.next = address_of(self.buffer)
        output.end = output.start + size
        return 0

    def write_rows(self, Worker worker, check):
        cdef Pause pause = NEEDS_BUFFER
        while pause != DONE:
            if pause == OUT_OF_BOUNDS:
                row = self.batch.done
                raise ValueError(f"the Arrow array is corrupt: row {row} lies outside it")
            if pause == NEEDS_BUFFER:
                self.add_buffer()
            with nogil:
                pause = write_rows(&self.batch, &worker.work)
            worker.raise_failure()
            PyErr_CheckSignals()
            check()

    def deferred_rows(self):
        cdef Py_ssize_t index
        cdef Span url = span(NULL, 0), base = span(<const uint8_t*>b"", 0)
        for index in range(self.batch.length if self.batch.deferred else 0):
            if self.batch.statuses[index] == DEFER:
                find_value(&self.batch.urls, index, &url)
                if self.bases is not None:
                    find_base(&self.batch, index, &base)
                yield index, (url.start[:url.size], base.start[:base.size])

    def fill_row(self, Py_ssize_t index, values, reason):
        cdef Output* output = &self.batch.output
        cdef Column* column = self.batch.columns
        cdef Value cell
        cdef bytes data
        self.batch.statuses[index] = REASON_CODES.index(reason)
        for value in values:
            if isinstance(value, str):
                data = value.encode()
                if output.end - output.next < len(data) + PADDING:
                    output.needed = len(data)
                    self.add_buffer()
                cell = Value(<uint8_t*>memcpy(output.next, <const char*>data, len(data)), len(data))
            else:
                cell = null() if value is None else number(value)
            set_bit(column.validity, index)
            store(column, index, cell, output)
            column += 1

    def first_refusal(self):
        cdef Py_ssize_t index
        for index in range(self.batch.length):
            if self.batch.statuses[index] != OK:
                return index, REASON_CODES[self.batch.statuses[index]]
        return None

    def column(self, Py_ssize_t position, bint views):
        cdef const Column* column = &self.batch.columns[position]
        kind, validity, cells, _ = self.columns[position]
        buffers = [cells]
        if column.width == sizeof(View):
            used = self.batch.output.next - self.batch.output.start
            text_buffers = [*self.full_buffers, self.buffer.slice(0, used)]
            if views:
                kind, buffers = pa.string_view(), [cells, *text_buffers]
            else:
                buffers = self.as_large_strings(<const View*>column.cells, text_buffers)
        validity = validity if column.has_nulls else None
        return pa.Array.from_buffers(kind, self.batch.length, [validity, *buffers])

    cdef list as_large_strings(self, const View* views, list text_buffers):
        cdef Py_ssize_t i, length = self.batch.length
        offset_buffer = pa.allocate_buffer((length + 1) * sizeof(int64_t))
        cdef int64_t* offsets = <int64_t*>address_of(offset_buffer)
        offsets[0] = 0
        for i in range(length):
            offsets[i + 1] = offsets[i] + views[i].size

        data = pa.allocate_buffer(offsets[length] + PADDING)
        cdef uint8_t* out = address_of(data)
        cdef const uint8_t* start
        cdef uint8_t** starts = <uint8_t**>take_block(&self.arena, len(text_buffers) * sizeof(out))
        for i, buffer in enumerate(text_buffers):
            starts[i] = address_of(buffer)
        with nogil:
            for i in range(length):
                if views[i].size <= INLINE_BYTES:
                    memcpy(out + offsets[i], <const uint8_t*>&views[i] + 4, INLINE_BYTES)
                else:
                    start = starts[views[i].buffer] + views[i].offset
                    put(out + offsets[i], span(start, views[i].size))
        return [offset_buffer, data.slice(0, offsets[length])]
