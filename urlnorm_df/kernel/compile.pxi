# Turn a RuleSet into the structs of model.pxd.

cdef enum:
    BLOCK_BYTES = 1 << 16
    # Slots for each key. Hosts are looked up for every row, so their table is the sparser.
    SPREAD = 2
    HOST_SLOTS_AT_LEAST = 4096


@cython.final
@cython.no_gc
cdef class Arena:
    """Zeroed, padded memory that lives as long as this object."""

    cdef list blocks
    cdef uint8_t* next
    cdef Py_ssize_t left

    def __cinit__(self):
        self.blocks = []

    def __dealloc__(self):
        for address in self.blocks or ():
            free(<void*><size_t>address)

    cdef void* take_block(self, Py_ssize_t size) except NULL:
        """A block of its own, whose end the address sanitizer can see."""
        cdef void* block = calloc(size + PADDING, 1)
        if not block:
            raise MemoryError
        self.blocks.append(<size_t>block)
        return block

    cdef void* take(self, Py_ssize_t size) except NULL:
        size = (size + 7) & ~7
        if size >= BLOCK_BYTES:
            return self.take_block(size)
        if size >= self.left:
            self.next = <uint8_t*>self.take_block(BLOCK_BYTES)
            self.left = BLOCK_BYTES
        self.next += size
        self.left -= size
        return self.next - size

    cdef Span text(self, object value) except *:
        cdef bytes data = value.encode() if isinstance(value, str) else value
        cdef uint8_t* copy = <uint8_t*>self.take(len(data))
        memcpy(copy, <const char*>data, len(data))
        return span(copy, len(data))

    cdef int table(self, Table* table, dict values, Py_ssize_t least_slots=2) except -1:
        """`values` maps each key to an address or a number other than 0."""
        cdef Py_ssize_t i, slots = least_slots
        cdef Span text
        if not values:
            return 0
        while slots < SPREAD * len(values):
            slots *= 2
        table.slot_mask = slots - 1
        table.homes = <uint8_t*>self.take(slots)
        table.tags = <uint16_t*>self.take(slots * sizeof(uint16_t))
        table.entries = <Entry*>self.take(slots * sizeof(Entry))
        table.ending_size = 8
        for key in values:
            table.ending_size = min(table.ending_size, len(key))
        cdef set sizes = set()
        for key, value in values.items():
            text = self.text(key)
            insert(table, text, <const void*><size_t>value)
            sizes.add(text.size)
        # Where half of all look-ups pass the filters, mispredicting them costs more than a hash.
        if least_slots == HOST_SLOTS_AT_LEAST:
            table.size_bits = table.first_byte_bits = ~<uint64_t>0
        table.size_count = len(sizes)
        table.sizes = <Py_ssize_t*>self.take(len(sizes) * sizeof(Py_ssize_t))
        for i, size in enumerate(sorted(sizes, reverse=True)):
            table.sizes[i] = size
        return 0

    cdef int words(self, Table* table, object words) except -1:
        return self.table(table, dict.fromkeys(words, 1)) if words else 0


@cython.final
cdef class Compiler:
    cdef Arena arena
    # The address of each compiled rule: many hosts often share one.
    cdef dict compiled
    # For each path test, the first rule that had it and the names of its captures.
    cdef dict path_tests

    def __cinit__(self, Arena arena):
        self.arena = arena
        self.compiled, self.path_tests = {}, {}

    cdef Rules* compile(self, object source) except NULL:
        cdef Rules* rules = <Rules*>self.arena.take(sizeof(Rules))
        rules.go = source.parser == "go"
        rules.strip_www = source.strip_www
        rules.guess_scheme = source.guess_scheme
        rules.fragments = CHOICES["fragments"].index(source.fragments)
        rules.plain_path = classes.PLAIN_PATH
        if source.path_params:
            rules.plain_path = classes.PLAIN_PATH_WITHOUT_PARAMS
        self.arena.words(&rules.tlds, source.tlds)
        self.arena.words(&rules.android_labels, ANDROID_FIRST_LABELS)
        self.arena.words(&rules.trimmed, chars.TRIMMED)
        self.arena.words(&rules.index_pages, source.index_pages)
        self.arena.words(&rules.path_params, source.path_params)

        tables = [getattr(source, name) for name in KINDS]
        # In the files' order, which is also their order in memory.
        patterns = dict.fromkeys(chain(source.aliases, *tables))
        patterns.pop(EVERYWHERE, None)
        self.fill_host(&rules.everywhere, EVERYWHERE, tables, None)
        # Shortest first, so that the wildcards above a pattern are there before it.
        cdef dict wildcards = {}, exact = {}
        cdef HostRules* own
        for pattern in _wildcards_first(patterns):
            own = <HostRules*>self.arena.take(sizeof(HostRules))
            if wildcards:
                self.inherit(own, pattern, wildcards, source.strip_www)
            self.fill_host(own, pattern, tables, source.aliases.get(pattern))
            if pattern.startswith("*."):
                wildcards[pattern[2:]] = <size_t>own
            else:
                exact[pattern] = <size_t>own
        cdef int kind
        for kind in range(KIND_COUNT):
            rules.path_openings |= 0 if kind == TRACKERS else rules.everywhere.openings[kind]
        self.arena.table(&rules.hosts, exact, HOST_SLOTS_AT_LEAST)
        self.arena.table(&rules.wildcards, wildcards)
        return rules

    cdef int inherit(self, HostRules* own, str pattern, dict wildcards, bint strip_www) except -1:
        name = pattern.removeprefix("*.")
        if not (strip_www and name == pattern):
            name = name.partition(".")[2]
        while name and name not in wildcards:
            name = name.partition(".")[2]
        if name:
            own[0] = (<HostRules*><size_t>wildcards[name])[0]
        return 0

    cdef int fill_host(self, HostRules* own, str pattern, list tables, object alias) except -1:
        cdef RuleList* link
        cdef int kind
        for kind in range(KIND_COUNT):
            for rule in reversed(tables[kind].get(pattern, ())):
                link = <RuleList*>self.arena.take(sizeof(RuleList))
                link.rule = self.rule(rule, kind)
                link.next = own.lists[kind]
                own.lists[kind] = link
                own.openings[kind] |= openings_of(link.rule)
        if alias is not None:
            own.alias = self.arena.text(alias.to.removeprefix("*."))
            own.alias_replaces = len(pattern) - 2 if alias.to.startswith("*.") else 0
        return 0

    cdef const Rule* rule(self, object source, int kind) except NULL:
        known = self.compiled.get(id(source))
        if known is not None:
            return <const Rule*><size_t>known
        cdef Rule* rule = <Rule*>self.arena.take(sizeof(Rule))
        self.compiled[id(source)] = <size_t>rule
        where = source.where
        if id(where) not in self.path_tests:
            slots = [*IMPLICIT_CAPTURES, *where.shared_names]
            self.fill_path_test(rule, where, slots)
            self.path_tests[id(where)] = <size_t>rule, slots
        first, slots = self.path_tests[id(where)]
        memmove(rule, <const Rule*><size_t>first, <char*>&rule.action - <char*>rule)

        if kind == WRAPPERS:
            self.fill_wrapper(&rule.action.wrapper, source, slots)
        elif kind == REWRITES:
            rule.action.rewrite.to_host = self.parts(source.to_host, slots)
            rule.action.rewrite.to_path = self.parts(source.to_path, slots)
            rule.action.rewrite.to_query = self.parts(source.to_query, slots)
            rule.action.rewrite.drop_segments = source.drop_segments
        elif kind == APP_STORES:
            self.fill_take(&rule.action.app_store, source.take, slots)
        elif kind == TRACKERS:
            self.fill_trackers(&rule.action.trackers, source)
        else:
            rule.action.site.segments = source.segments
            rule.action.site.param = self.arena.text(source.param or b"")
            rule.action.site.lowercase = source.lowercase
        return rule

    cdef int fill_path_test(self, Rule* rule, object where, list slots) except -1:
        cdef Parts* patterns = <Parts*>self.arena.take(len(where.patterns) * sizeof(Parts))
        cdef Unless* unless = <Unless*>self.arena.take(len(where.unless) * sizeof(Unless))
        cdef Py_ssize_t i
        for i, pattern in enumerate(where.patterns):
            patterns[i] = self.parts(pattern, slots)
        for i, (name, words) in enumerate(where.unless):
            unless[i].slot = slots.index(name)
            self.arena.words(&unless[i].words, words)
            self.arena.words(&unless[i].endings, [word[1:] for word in words if word[0] == "*"])
        rule.anchor = ANCHORS.index(where.anchor)
        rule.patterns, rule.pattern_count = patterns, len(where.patterns)
        rule.unless, rule.unless_count = unless, len(where.unless)
        return 0

    cdef Parts parts(self, object source, list slots) except *:
        cdef Parts parts = Parts(NULL, 0)
        if source is None:
            return parts
        cdef Part* items = <Part*>self.arena.take(len(source) * sizeof(Part))
        cdef Py_ssize_t i
        for i, part in enumerate(source):
            if isinstance(part, str):
                items[i].slot = LITERAL
                items[i].literal = self.arena.text(part)
            else:
                items[i].slot = slots.index(part.name) if part.name in slots else UNREAD
                items[i].kind = list(HOLE_KINDS).index(part.kind)
        parts.items, parts.count = items, len(source)
        return parts

    cdef int fill_trackers(self, Trackers* trackers, object source) except -1:
        cdef dict names = {name: <int>DROPPED for name in source.drop}
        for name in source.keep:
            names[name] = <int>KEPT
        self.arena.table(&trackers.names, names)
        self.arena.words(&trackers.prefixes, source.drop_prefixes)
        trackers.drop_others, trackers.ignore_case = source.drop_others, source.ignore_case

        cdef Py_ssize_t size = 8
        while size < 8 * (len(names) + len(source.drop_prefixes)):
            size *= 2
        trackers.openings = <uint8_t*>self.arena.take(size)
        trackers.opening_mask = 8 * size - 1
        cdef uint8_t padded[PADDING]
        cdef uint64_t index
        cdef bytes known
        cdef bint speaks_of_any = source.drop_others
        for known in source.drop_prefixes:
            speaks_of_any |= len(known) < OPENING_BYTES
        memset(trackers.openings, 0xFF * speaks_of_any, size)
        for known in (*names, *source.drop_prefixes):
            memcpy(padded, <const char*>known, min(len(known), OPENING_BYTES))
            index = opening_hash(sort_prefix(padded, min(len(known), OPENING_BYTES)))
            index &= trackers.opening_mask
            trackers.openings[index >> 3] |= 1 << (index & 7)
        return 0

    cdef int fill_wrapper(self, Wrapper* wrapper, object source, list slots) except -1:
        cdef Take* takes = <Take*>self.arena.take(len(source.take) * sizeof(Take))
        cdef Py_ssize_t i
        for i, take in enumerate(source.take):
            self.fill_take(&takes[i], take, slots)
        wrapper.takes, wrapper.take_count = takes, len(source.take)
        return self.arena.words(&wrapper.drop, source.drop)

    cdef int fill_take(self, Take* take, object source, list slots) except -1:
        cdef Condition* when = <Condition*>self.arena.take(len(source.when) * sizeof(Condition))
        cdef Py_ssize_t i
        for i, (name, value) in enumerate(source.when):
            when[i].name = self.arena.text(name)
            when[i].value = self.arena.text(value)
        take.when, take.when_count = when, len(source.when)
        if isinstance(source.source, bytes):
            take.param = self.arena.text(source.source)
        else:
            take.template = self.parts(source.source, slots)
        take.app_prefix = self.arena.text(APP_PREFIXES.get(source.app, ""))
        take.read = READ_MODES.index(source.read)
        return 0


cdef uint64_t openings_of(const Rule* rule) noexcept:
    cdef Parts pattern = rule.patterns[0]
    if rule.anchor == PATH_HOLDS or pattern.count == 0 or pattern.items[0].literal.size < 2:
        return ~<uint64_t>0
    return bit(pattern.items[0].literal.start[1])


cdef list _wildcards_first(dict patterns):
    cdef str pattern
    wildcards = sorted([pattern for pattern in patterns if pattern[0] == "*"], key=len)
    return wildcards + [pattern for pattern in patterns if pattern[0] != "*"]
