# One Arrow array in, its new columns out.
#
# Rows are keyed without the GIL, as string views into buffers that all the columns share. That
# lets deferred rows be filled in afterwards, and is the layout that Polars takes without a copy.

cdef enum:
    MAX_BUFFER_BYTES = 1 << 28
    # The GIL is taken back after this much input, to hear of Ctrl-C.
    BYTES_BETWEEN_CHECKS = 1 << 23
    ROW_BYTES = 16  # What a row counts for beyond its text.
    SIZE_SAMPLES = 64

cdef enum Pause:
    DONE, NEEDS_BUFFER, NEEDS_CHECK, OUT_OF_BOUNDS


cdef inline uint8_t* address_of(object buffer) except? NULL:
    return <uint8_t*><size_t>buffer.address


cdef struct Column:
    int number
    View* views
    uint8_t* validity
    Py_ssize_t null_count


cdef inline void store_null(Column* column, Py_ssize_t row) noexcept nogil:
    memset(&column.views[row], 0, sizeof(View))
    clear_bit(column.validity, row)
    column.null_count += 1


@cython.final
cdef class Batch:
    cdef Arena arena
    cdef object allocate
    cdef list input_buffers
    cdef Strings strings
    cdef Py_ssize_t length, row
    cdef int mode
    cdef Span param
    cdef Output output
    cdef Column columns[COLUMN_COUNT]
    cdef Py_ssize_t column_count
    cdef Column* by_number[COLUMN_COUNT]  # NULL where it is not wanted.
    cdef uint8_t* statuses
    cdef uint8_t* base
    cdef int32_t buffer_index
    cdef list view_buffers, validity_buffers, data_buffers, data_sizes
    cdef object status_buffer
    cdef Py_ssize_t refused
    cdef readonly Py_ssize_t deferred

    cdef int read_from(
        self, int layout, list buffers, Py_ssize_t offset, Py_ssize_t length
    ) except -1:
        validity, index, *data = buffers
        cdef Py_ssize_t i, rows = offset + length
        cdef Py_ssize_t index_size = rows * 16 if layout == VIEWS else (rows + 1) << (2 + layout)
        if index.size < index_size or (validity is not None and validity.size * 8 < rows):
            raise ValueError("the Arrow array is corrupt: a buffer is too short for its rows")
        self.arena = Arena()
        cdef Span* spans = <Span*>self.arena.take_block((len(data) + 1) * sizeof(Span))
        spans[0] = span(address_of(index), 0)
        for i, buffer in enumerate(data):
            spans[i] = span(address_of(buffer), buffer.size) if buffer else span(spans[0].start, 0)
        self.input_buffers, self.length = buffers, length
        self.strings = Strings(layout, offset, NULL, address_of(index), spans, len(data))
        if validity is not None:
            self.strings.validity = address_of(validity)
        return 0

    cdef int prepare_output(self, object task, object allocate) except -1:
        self.allocate, self.mode, self.param = allocate, task.mode, self.arena.text(task.param)
        self.view_buffers, self.validity_buffers = [], []
        self.data_buffers, self.data_sizes = [], []
        for number in task.columns:
            views = allocate(self.length * sizeof(View))
            validity = self.filled((self.length + 7) // 8, 0xFF)
            self.view_buffers.append(views)
            self.validity_buffers.append(validity)
            self.columns[self.column_count] = Column(
                number, <View*>address_of(views), address_of(validity), 0
            )
            self.by_number[number] = &self.columns[self.column_count]
            self.column_count += 1
            want(&self.output, number)
        self.status_buffer = self.filled(self.length, OK)
        self.statuses = address_of(self.status_buffer)
        return self.add_buffer(0)

    cdef object filled(self, Py_ssize_t size, uint8_t byte):
        buffer = self.allocate(size)
        memset(address_of(buffer), byte, size)
        return buffer

    cdef Py_ssize_t expected_bytes(self) noexcept:
        """A guess at what the remaining rows will write, from a sample of their sizes."""
        cdef Py_ssize_t rows = self.length - self.row, step = rows // SIZE_SAMPLES + 1
        cdef Py_ssize_t row = self.row, text_bytes = 0
        cdef Span text
        cdef bint* wanted = self.output.wanted
        while row < self.length:
            if not is_null(&self.strings, row) and find_value(&self.strings, row, &text) >= 0:
                text_bytes += step * text.size if text.size <= MAX_URL_BYTES else 0
            row += step
        cdef Py_ssize_t whole = self.mode == READ_PARTS, short = self.mode != READ_PARTS
        if self.mode == MAKE_KEYS:
            whole = wanted[N1URL] + wanted[R1URL] + wanted[CURL]
            short = (wanted[N2URL] > wanted[N1URL]) + (wanted[R2URL] > wanted[R1URL])
            short += wanted[URL_HOST] | wanted[URL_DOMAIN]
        return whole * (text_bytes + text_bytes // 8) + rows * (4 + 24 * short) + 4096

    cdef int add_buffer(self, Py_ssize_t needed) except -1:
        if self.data_buffers:
            self.data_sizes.append(self.output.next - self.base)
        cdef Py_ssize_t size = min(self.expected_bytes(), MAX_BUFFER_BYTES) + needed + PADDING
        buffer = self.allocate(size)
        self.buffer_index = len(self.data_buffers)
        self.data_buffers.append(buffer)
        self.base = self.output.next = address_of(buffer)
        self.output.end = self.base + size
        return 0

    cdef int run(self, Workspace workspace, object check) except -1:
        cdef Pause pause = NEEDS_CHECK
        while pause != DONE:
            with nogil:
                pause = self.key_rows(&workspace.ctx)
            workspace.raise_failure()
            PyErr_CheckSignals()
            check()
            if pause == NEEDS_BUFFER:
                self.add_buffer(self.output.needed)
            elif pause == OUT_OF_BOUNDS:
                raise ValueError(f"the Arrow array is corrupt: row {self.row} lies outside it")
        return 0

    cdef Pause key_rows(self, Context* ctx) noexcept nogil:
        cdef Block block
        cdef Py_ssize_t i, budget = BYTES_BETWEEN_CHECKS
        cdef bint needs_rules = self.mode == MAKE_KEYS or self.mode == MATCH_SITES
        cdef bint has_short_way = self.mode == MAKE_KEYS and self.output.only_default_keys
        cdef PlainKeys keys
        while self.row < self.length:
            if budget < 0:
                return NEEDS_CHECK
            read_block(ctx, &self.strings, self.row, self.length, needs_rules, &block)
            if block.count == 0:
                return OUT_OF_BOUNDS
            budget -= block.text_bytes + block.count * ROW_BYTES
            for i in range(block.count):
                if has_short_way and write_plain_keys(ctx, &block.rows[i], &self.output, &keys):
                    self.store_plain_keys(self.row, keys)
                elif not self.store(self.row, self.process(ctx, &block.rows[i])):
                    return NEEDS_BUFFER
                self.row += 1
        return DONE

    cdef inline Status process(self, Context* ctx, const Row* row) noexcept nogil:
        if not row.text.start:
            clear(&self.output)
            return OK
        if row.text.size > MAX_URL_BYTES:
            return TOO_LONG
        if self.mode == MAKE_KEYS:
            return key_row(ctx, row, &self.output)
        if self.mode == MATCH_SITES:
            return match_row(ctx, row, &self.output)
        if self.mode == READ_PARTS:
            return write_parts(ctx, row.text, &self.output)
        return write_param(ctx, row.text, self.param, &self.output)

    cdef inline bint store(self, Py_ssize_t row, Status status) noexcept nogil:
        """False if the row needs a new buffer first."""
        if status == OK:
            self.store_values(row)
        elif status == DEFER:
            self.statuses[row] = DEFER
            self.deferred += 1
        else:
            return status != FULL and self.store_refusal(row, status)
        return True

    cdef inline void store_values(self, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t i
        cdef Column* column
        cdef Span* value
        for i in range(self.column_count):
            column = &self.columns[i]
            value = &self.output.values[column.number]
            if value.start:
                set_view(&column.views[row], value[0], self.buffer_index, self.base)
            else:
                store_null(column, row)

    cdef inline void store_plain_keys(self, Py_ssize_t row, PlainKeys keys) noexcept nogil:
        if self.by_number[N1URL]:
            set_view(&self.by_number[N1URL].views[row], keys.page, self.buffer_index, self.base)
        if self.by_number[N2URL]:
            set_view(&self.by_number[N2URL].views[row], keys.site, self.buffer_index, self.base)
        if self.by_number[URL_ERROR]:
            store_null(self.by_number[URL_ERROR], row)

    cdef bint store_refusal(self, Py_ssize_t row, Status status) noexcept nogil:
        """False if the reason needs a new buffer first."""
        cdef Output* output = &self.output
        clear(output)
        if output.wanted[URL_ERROR]:
            if not has_room(output, reason_texts[<int>status].size):
                return False
            output.values[URL_ERROR] = finish(output, put(output.next, reason_texts[<int>status]))
        self.store_values(row)
        output.values[URL_ERROR] = null()
        self.statuses[row] = status
        self.refused += 1
        return True

    cdef bytes value_at(self, Py_ssize_t row):
        cdef Span text = span(NULL, 0)
        find_value(&self.strings, row, &text)
        return text.start[:text.size]

    cdef int resolve_deferred(self, object define, object check) except -1:
        """Ask the definition about each distinct value that the kernel left."""
        cdef Py_ssize_t row, left = self.deferred
        cdef dict known = {}
        for row in range(self.length):
            if left == 0:
                break
            if self.statuses[row] == DEFER:
                left -= 1
                value = self.value_at(row)
                results = known.get(value)
                if results is None:
                    check()
                    results = known[value] = define(value)
                self.store_defined(row, results)
        return 0

    cdef int store_defined(self, Py_ssize_t row, object results) except -1:
        cdef Output* output = &self.output
        cdef bytes data
        cdef int number
        if self.mode == MAKE_KEYS and results[URL_ERROR] is not None:
            number = 1 + REASON_CODES.index(results[URL_ERROR])
            while not self.store_refusal(row, <Status>number):
                self.add_buffer(output.needed)
            return 0
        cdef dict texts = {}
        for number, text in enumerate(results):
            if output.wanted[number] and text is not None:
                texts[number] = text.encode()
        if not has_room(output, max(map(len, texts.values()), default=0)):
            self.add_buffer(output.needed)
        clear(output)
        for number, data in texts.items():
            memcpy(output.next, <const char*>data, len(data))
            output.values[number] = finish(output, output.next + len(data))
        self.store_values(row)
        self.statuses[row] = OK
        return 0

    def first_refusal(self):
        """The first row that has no keys, with its reason; None if all have keys."""
        cdef Py_ssize_t row
        for row in range(self.length if self.refused else 0):
            if self.statuses[row] != OK:
                return row, REASON_CODES[self.statuses[row] - 1]
        return None

    def validity(self, int position):
        """A column's validity bitmap and its null count."""
        return self.validity_buffers[position], self.columns[position].null_count

    def view_layout(self, int position):
        """The buffers of a column as string views, after its validity."""
        sizes = [*self.data_sizes, self.output.next - self.base]
        data = [buffer.slice(0, size) for buffer, size in zip(self.data_buffers, sizes)]
        return [self.view_buffers[position], *data]

    def large_layout(self, int position):
        """The buffers of a column as large strings, after its validity."""
        cdef const View* views = self.columns[position].views
        cdef Py_ssize_t i, row
        cdef int64_t total = 0
        offset_buffer = self.allocate((self.length + 1) * sizeof(int64_t))
        cdef int64_t* offsets = <int64_t*>address_of(offset_buffer)
        offsets[0] = 0
        for row in range(self.length):
            total += views[row].size
            offsets[row + 1] = total

        data = self.allocate(total + PADDING)
        cdef uint8_t* out = address_of(data)
        cdef Py_ssize_t count = len(self.data_buffers)
        cdef uint8_t** bases = <uint8_t**>self.arena.take_block(count * sizeof(uint8_t*))
        for i, buffer in enumerate(self.data_buffers):
            bases[i] = address_of(buffer)
        with nogil:
            for row in range(self.length):
                if views[row].size <= INLINE_BYTES:
                    memcpy(out, <const uint8_t*>&views[row] + 4, INLINE_BYTES)
                else:
                    copy_padded(out, bases[views[row].buffer] + views[row].offset, views[row].size)
                out += views[row].size
        return [offset_buffer, data.slice(0, total)]
