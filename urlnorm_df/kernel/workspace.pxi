# The memory that one thread keys rows in. Pages that no long row touches cost nothing.

cdef enum:
    # A URL with every byte escaped.
    ESCAPED_BYTES = 3 * MAX_URL_BYTES + 1
    # A wrapper's target or a rewritten URL, before it is measured: up to three times its filled
    # templates, the escaped parts of the URL that it came from, and a host.
    DRAFT_BYTES = 7 * MAX_URL_BYTES
    ONE_KEY_BYTES = 6 * MAX_URL_BYTES
    MAX_PAIRS = MAX_URL_BYTES // 2 + 1


@cython.final
cdef class Workspace:
    cdef Context ctx
    cdef Arena arena
    cdef uint8_t* one_key
    cdef object parse_host
    # What `parse_host` raised, such as KeyboardInterrupt, to be raised again with the GIL held.
    cdef object failure

    cdef int prepare(self, const Rules* rules, object parse_host) except -1:
        cdef Context* ctx = &self.ctx
        cdef Space* space
        cdef int i
        self.arena = Arena()
        self.parse_host = parse_host
        self.one_key = self.block(ONE_KEY_BYTES)
        ctx.rules = rules
        for i in range(2):
            space = &ctx.pages[i].space
            space.text = self.block(DRAFT_BYTES)
            space.host = self.block(MAX_WRITTEN_BYTES)
            space.desktop_host = self.block(MAX_NAME_BYTES)
            space.path = self.block(ESCAPED_BYTES)
            space.fragment = self.block(ESCAPED_BYTES)
        # A block of rows ends once its copies pass MAX_URL_BYTES.
        ctx.input = self.block(2 * MAX_URL_BYTES)
        ctx.via_text = self.block(MAX_NAME_BYTES)
        ctx.node = self.block(ONE_KEY_BYTES)
        ctx.query_marks = self.block(3 * MARK_BYTES)
        ctx.word = self.block(ESCAPED_BYTES)
        ctx.lowered = self.block(ESCAPED_BYTES)
        ctx.value = self.block(ESCAPED_BYTES)
        ctx.pair_names = self.block(MAX_URL_BYTES)
        ctx.pair_text = self.block(ESCAPED_BYTES + MAX_PAIRS)
        ctx.pairs = <Pair*>self.block(MAX_PAIRS * sizeof(Pair))
        ctx.sorted = <SortKey*>self.block(MAX_PAIRS * sizeof(SortKey))
        ctx.sort_spare = <SortKey*>self.block(MAX_PAIRS * sizeof(SortKey))

        ctx.host_cache.table.slot_mask = HOST_CACHE_SLOTS - 1
        ctx.host_cache.table.homes = self.block(HOST_CACHE_SLOTS)
        ctx.host_cache.table.tags = <uint16_t*>self.block(HOST_CACHE_SLOTS * sizeof(uint16_t))
        ctx.host_cache.table.entries = <Entry*>self.block(HOST_CACHE_SLOTS * sizeof(Entry))
        ctx.host_cache.text = self.block(HOST_CACHE_BYTES)
        ctx.host_cache.owner = <void*>self
        ctx.host_cache.parse = call_parse_host
        return 0

    cdef uint8_t* block(self, Py_ssize_t size) except NULL:
        return <uint8_t*>self.arena.take_block(size)

    cdef int raise_failure(self) except -1:
        failure, self.failure = self.failure, None
        if failure is not None:
            empty_cache(&self.ctx.host_cache)
            raise failure
        return 0


cdef Status call_parse_host(
    void* owner, Span written, uint8_t* out, Py_ssize_t* size
) noexcept with gil:
    cdef Workspace workspace = <Workspace>owner
    cdef bytes host
    if workspace.failure is not None:
        return DEFER
    try:
        name = workspace.parse_host(written.start[:written.size].decode())
        if name is None:
            return DEFER if workspace.ctx.rules.go else INVALID_HOST
        host = name.encode()
    except BaseException as failure:
        workspace.failure = failure
        return DEFER
    if len(host) > MAX_NAME_BYTES:
        return DEFER
    memcpy(out, <const char*>host, len(host))
    size[0] = len(host)
    return OK
