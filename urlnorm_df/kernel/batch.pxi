# One Arrow array in, its key columns out.
#
# Rows are keyed without the GIL, as string views into buffers that all the columns share. That
# lets deferred rows be filled in afterwards, and is the layout that Polars takes without a copy.

cdef enum:
    MAX_BUFFER_BYTES = 1 << 28
    # The GIL is taken back after this much input, to hear of Ctrl-C.
    BYTES_BETWEEN_CHECKS = 1 << 23
    SIZE_SAMPLES = 256

cdef enum Pause:
    DONE, NEEDS_BUFFER, NEEDS_CHECK, OUT_OF_BOUNDS


cdef inline uint8_t* address_of(object buffer) except? NULL:
    return <uint8_t*><size_t>buffer.address


@cython.final
cdef class Batch:
    cdef Arena arena
    cdef object allocate
    cdef list input_buffers
    cdef Strings strings
    cdef Py_ssize_t length, row
    cdef Output output
    cdef int columns[COLUMN_COUNT]
    cdef Py_ssize_t column_count
    cdef View* views[COLUMN_COUNT]
    cdef bint wants_errors
    cdef uint8_t* statuses
    cdef uint8_t* has_keys
    cdef uint8_t* has_error
    cdef uint8_t* base
    cdef int32_t buffer_index
    cdef Py_ssize_t keyed, refused
    cdef dict view_buffers
    # Rows that have keys but are null in one column, as an empty `curl` of `momentum` is.
    cdef dict lone_nulls
    cdef list data_buffers, data_sizes
    cdef object status_buffer, keys_validity, error_validity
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

    cdef int prepare_output(self, tuple columns, object allocate) except -1:
        cdef int column
        self.allocate = allocate
        self.view_buffers, self.lone_nulls, self.data_buffers, self.data_sizes = {}, {}, [], []
        for column in columns:
            self.view_buffers[column] = allocate(self.length * sizeof(View))
            self.views[column] = <View*>address_of(self.view_buffers[column])
            if column == URL_ERROR:
                self.wants_errors = True
            else:
                self.columns[self.column_count] = column
                self.column_count += 1
                self.output.wanted[column] = True
        self.output.wanted_count = max(self.column_count, 1)
        self.status_buffer = self.zeros(self.length)
        self.keys_validity = self.zeros((self.length + 7) // 8)
        self.error_validity = self.zeros((self.length + 7) // 8)
        self.statuses = address_of(self.status_buffer)
        self.has_keys = address_of(self.keys_validity)
        self.has_error = address_of(self.error_validity)
        return self.add_buffer(0)

    cdef object zeros(self, Py_ssize_t size):
        buffer = self.allocate(size)
        memset(address_of(buffer), 0, size)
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
        cdef Py_ssize_t pages = wanted[N1URL] + wanted[R1URL] + wanted[CURL]
        cdef Py_ssize_t sites = (wanted[N2URL] > wanted[N1URL]) + (wanted[R2URL] > wanted[R1URL])
        return pages * (text_bytes + text_bytes // 8) + rows * (4 + 28 * sites) + 4096

    cdef int add_buffer(self, Py_ssize_t needed) except -1:
        if self.data_buffers:
            self.data_sizes.append(self.output.next - self.base)
        cdef Py_ssize_t size = min(self.expected_bytes(), MAX_BUFFER_BYTES) + 2 * needed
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
        cdef Py_ssize_t following, budget = BYTES_BETWEEN_CHECKS
        cdef Span text
        cdef Status status
        while self.row < self.length:
            if budget < 0:
                return NEEDS_CHECK
            if is_null(&self.strings, self.row):
                self.clear_views(self.row)
                self.row += 1
                continue
            following = find_value(&self.strings, self.row, &text)
            if following < 0:
                return OUT_OF_BOUNDS
            if text.size > MAX_URL_BYTES:
                status = TOO_LONG
            else:
                budget -= text.size
                if following < PADDING:
                    text.start = <const uint8_t*>memcpy(ctx.input, text.start, text.size)
                status = key_row(ctx, text, &self.output)
            if status == FULL or not self.store(self.row, status):
                return NEEDS_BUFFER
            self.deferred += status == DEFER
            self.row += 1
        return DONE

    cdef inline void clear_views(self, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.column_count):
            memset(&self.views[self.columns[i]][row], 0, sizeof(View))
        if self.wants_errors:
            memset(&self.views[URL_ERROR][row], 0, sizeof(View))

    cdef inline bint store(self, Py_ssize_t row, Status status) noexcept nogil:
        """Record a row's outcome. False if its reason needs a new buffer first."""
        cdef Py_ssize_t i
        cdef int column
        cdef Span reason
        self.statuses[row] = status
        if status == OK:
            for i in range(self.column_count):
                column = self.columns[i]
                set_view(
                    &self.views[column][row], self.output.keys[column], self.buffer_index, self.base
                )
            if self.wants_errors:
                memset(&self.views[URL_ERROR][row], 0, sizeof(View))
            set_bit(self.has_keys, row)
            self.keyed += 1
        elif status != DEFER:
            self.clear_views(row)
            if self.wants_errors:
                if not has_room(&self.output, reason_texts[<int>status].size):
                    return False
                reason = finish(&self.output, put(self.output.next, reason_texts[<int>status]))
                set_view(&self.views[URL_ERROR][row], reason, self.buffer_index, self.base)
            set_bit(self.has_error, row)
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
                keys = known.get(value)
                if keys is None:
                    check()
                    keys = known[value] = define(value)
                self.store_defined(row, keys)
        return 0

    cdef int store_defined(self, Py_ssize_t row, object keys) except -1:
        cdef Py_ssize_t i
        cdef bytes key
        cdef Status status = OK
        if keys[URL_ERROR] is not None:
            status = <Status><int>(1 + REASON_CODES.index(keys[URL_ERROR]))
            while not self.store(row, status):
                self.add_buffer(self.output.needed)
            return 0
        texts = [(keys[self.columns[i]] or "").encode() for i in range(self.column_count)]
        if not has_room(&self.output, max(map(len, texts), default=0)):
            self.add_buffer(self.output.needed)
        for i, key in enumerate(texts):
            memcpy(self.output.next, <const char*>key, len(key))
            self.output.keys[self.columns[i]] = finish(&self.output, self.output.next + len(key))
        self.store(row, OK)
        for i in range(self.column_count):
            if keys[self.columns[i]] is None:
                self.lone_nulls.setdefault(self.columns[i], []).append(row)
        return 0

    def first_refusal(self):
        """The first row that has no keys, with its value and its reason; None if all have keys."""
        cdef Py_ssize_t row
        for row in range(self.length if self.refused else 0):
            if self.statuses[row] != OK:
                return row, self.value_at(row), REASON_CODES[self.statuses[row] - 1]
        return None

    def validity(self, int column):
        """A column's validity bitmap and its null count."""
        if column == URL_ERROR:
            return self.error_validity, self.length - self.refused
        rows = self.lone_nulls.get(column)
        if not rows:
            return self.keys_validity, self.length - self.keyed
        bitmap = self.allocate(self.keys_validity.size)
        cdef uint8_t* bits = <uint8_t*>memcpy(address_of(bitmap), self.has_keys, bitmap.size)
        cdef Py_ssize_t row
        for row in rows:
            bits[row >> 3] ^= 1 << (row & 7)
        return bitmap, self.length - self.keyed + len(rows)

    def view_layout(self, int column):
        """The buffers of a column as string views, after its validity."""
        sizes = [*self.data_sizes, self.output.next - self.base]
        data = [buffer.slice(0, size) for buffer, size in zip(self.data_buffers, sizes)]
        return [self.view_buffers[column], *data]

    def large_layout(self, int column):
        """The buffers of a column as large strings, after its validity."""
        cdef const View* views = self.views[column]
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
