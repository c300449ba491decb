# Turn a RuleSet into the structs of model.pxd.

cdef enum:
    BLOCK_BYTES = 1 << 16
    # Slots for each key. Hosts are looked up most, and mostly missed, so their table is sparser.
    SPREAD = 2
    HOST_SLOTS_AT_LEAST = 4096

cdef tuple HOLE_SUFFIXES = tuple(HOLE_KINDS)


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
        for i, size in enumerate(sorted(sizes), 1):
            table.sizes[table.size_count - i] = size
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
    # The address of the HostRules of each host, and of each wildcard without its `*.`.
    cdef dict exact, wildcards

    def __cinit__(self, Arena arena):
        self.arena = arena
        self.compiled, self.path_tests, self.exact, self.wildcards = {}, {}, {}, {}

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

        cdef int kind
        for pattern, alias in source.aliases.items():
            self.fill_alias(self.host(rules, pattern), pattern, alias.to)
        for kind, name in enumerate(KINDS):
            for pattern, in_force in getattr(source, name).items():
                self.fill_list(self.host(rules, pattern), kind, in_force)
        self.arena.table(&rules.hosts, self.exact, HOST_SLOTS_AT_LEAST)
        self.arena.table(&rules.wildcards, self.wildcards)
        if self.wildcards:
            self.link_to_wildcards(rules)
        ShortcutBuilder().build(self.arena, rules)
        return rules

    cdef int link_to_wildcards(self, Rules* rules) except -1:
        cdef Span host
        # Shortest first, so that the wildcards above one are complete before it.
        for name in sorted(self.wildcards, key=len):
            host = parent_of(self.arena.text(name))
            inherit(<HostRules*><size_t>self.wildcards[name], &rules.wildcards, host)
        for name, address in self.exact.items():
            host = self.arena.text(name)
            if not rules.strip_www:  # Else it stands for its `www.` twin, which `*.host` matches.
                host = parent_of(host)
            inherit(<HostRules*><size_t>address, &rules.wildcards, host)
        return 0

    cdef HostRules* host(self, Rules* rules, str pattern) except NULL:
        if pattern == EVERYWHERE:
            return &rules.everywhere
        cdef dict known = self.exact
        if pattern[0] == "*":
            known, pattern = self.wildcards, pattern[2:]
        address = known.get(pattern)
        if address is None:
            address = known[pattern] = <size_t>self.arena.take(sizeof(HostRules))
        return <HostRules*><size_t>address

    cdef int fill_alias(self, HostRules* own, str pattern, str to) except -1:
        own.alias = self.arena.text(to)
        if to[0] == "*":
            own.alias = after(own.alias, 2)
            own.alias_replaces = len(pattern) - 2
        return 0

    cdef int fill_list(self, HostRules* own, int kind, tuple in_force) except -1:
        cdef RuleList* link
        for rule in reversed(in_force):
            link = <RuleList*>self.arena.take(sizeof(RuleList))
            link.rule = self.rule(rule, kind)
            link.next = own.lists[kind]
            own.lists[kind] = link
            own.openings[kind] |= openings_of(link.rule)
        return 0

    cdef const Rule* rule(self, object source, int kind) except NULL:
        identity = <size_t><void*>source
        known = self.compiled.get(identity)
        if known is not None:
            return <const Rule*><size_t>known
        cdef Rule* rule = <Rule*>self.arena.take(sizeof(Rule))
        self.compiled[identity] = <size_t>rule
        where = source.where
        identity = <size_t><void*>where
        if identity not in self.path_tests:
            slots = [*IMPLICIT_CAPTURES, *where.shared_names]
            self.fill_path_test(rule, where, slots)
            self.path_tests[identity] = <size_t>rule, slots
        first, slots = self.path_tests[identity]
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
        cdef tuple sources = where.patterns, exceptions = where.unless
        cdef Parts* patterns = <Parts*>self.arena.take(len(sources) * sizeof(Parts))
        cdef Unless* unless = <Unless*>self.arena.take(len(exceptions) * sizeof(Unless))
        cdef Py_ssize_t i
        for i, pattern in enumerate(sources):
            patterns[i] = self.parts(pattern, slots)
        for i, (name, words) in enumerate(exceptions):
            unless[i].slot = slots.index(name)
            self.arena.words(&unless[i].words, words)
            self.arena.words(&unless[i].endings, [word[1:] for word in words if word[0] == "*"])
        rule.anchor = ANCHORS.index(where.anchor)
        rule.patterns, rule.pattern_count = patterns, len(sources)
        rule.unless, rule.unless_count = unless, len(exceptions)
        return 0

    cdef Parts parts(self, tuple source, list slots) except *:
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
                items[i].kind = HOLE_SUFFIXES.index(part.kind)
        parts.items, parts.count = items, len(source)
        return parts

    cdef int fill_trackers(self, Trackers* trackers, object source) except -1:
        cdef frozenset prefixes = source.drop_prefixes
        cdef dict names = {name: <int>DROPPED for name in <frozenset?>source.drop}
        for name in <frozenset?>source.keep:
            names[name] = <int>KEPT
        self.arena.table(&trackers.names, names)
        self.arena.words(&trackers.prefixes, prefixes)
        trackers.drop_others, trackers.ignore_case = source.drop_others, source.ignore_case

        cdef Py_ssize_t size = 8
        while size < 8 * (len(names) + len(prefixes)):
            size *= 2
        trackers.openings = <uint8_t*>self.arena.take(size)
        trackers.opening_mask = 8 * size - 1
        cdef bytes known
        cdef bint speaks_of_any = trackers.drop_others
        for known in prefixes:
            speaks_of_any |= len(known) < OPENING_BYTES
            mark_opening(trackers, known)
        for known in names:
            mark_opening(trackers, known)
        if speaks_of_any:
            memset(trackers.openings, 0xFF, size)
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


cdef void mark_opening(Trackers* trackers, bytes name) noexcept:
    cdef uint8_t padded[PADDING]
    cdef Py_ssize_t size = min(len(name), OPENING_BYTES)
    memcpy(padded, <const char*>name, size)
    set_bit(trackers.openings, opening_hash(sort_prefix(padded, size)) & trackers.opening_mask)


cdef void inherit(HostRules* own, const Table* wildcards, Span name) noexcept:
    """Follow a host's own rules with those of the nearest wildcard at `name` or above it."""
    cdef const HostRules* above = NULL
    while name.size and not above:
        above = <const HostRules*>look_up(wildcards, name)
        name = parent_of(name)
    if not above:
        return
    cdef const RuleList** end
    cdef int kind
    for kind in range(KIND_COUNT):
        end = &own.lists[kind]
        while end[0]:
            end = &(<RuleList*>end[0]).next
        end[0] = above.lists[kind]
        own.openings[kind] |= above.openings[kind]
    if not own.alias.size:
        own.alias, own.alias_replaces = above.alias, above.alias_replaces
