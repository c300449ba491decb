# Build the tables of shortcut.pxd from a profile's compiled rules.

cdef enum:
    # With more hosts than this, too many marks would be set to be worth reading.
    MAX_MARKED_HOSTS = 2048
    NAMES_PER_BUCKET = 4
    MAX_BUCKET_NAMES = 32
    MAX_PILOT = 0xFFFF


# A name that awaits its slot, in the list of its bucket.
cdef struct Name:
    Entry entry
    uint64_t hashed
    Name* next


cdef struct Bucket:
    Name* first
    Py_ssize_t size


@cython.final
cdef class ShortcutBuilder:
    cdef Arena arena, scratch
    cdef Rules* rules
    cdef Summarizer summarizer

    cdef int build(self, Arena arena, Rules* rules) except -1:
        self.arena, self.scratch, self.rules = arena, Arena(), rules
        self.summarizer = Summarizer()
        self.summarizer.prepare(arena, rules)
        rules.no_shortcut.openings = ~<uint64_t>0
        self.summarizer.sum_up(&rules.no_rules, arena.text(""), &rules.nothing, False)

        cdef Py_ssize_t exact = rules.hosts.count, wild = rules.wildcards.count
        cdef Name* names = <Name*>self.scratch.take((exact + wild) * sizeof(Name))
        list_names(&rules.hosts, names)
        list_names(&rules.wildcards, names + exact)
        # A host may stand for its `www.` twin too, which `*.host` matches.
        cdef Py_ssize_t host_count = exact + wild * rules.strip_www
        if host_count <= MAX_MARKED_HOSTS:
            self.mark_hosts(names, host_count)
        if not (
            self.fill(&rules.host_shortcuts, names, host_count)
            and self.fill(&rules.wildcard_shortcuts, names + exact, wild)
        ):
            # Only names made to collide come to this. Every row then takes the long way.
            rules.no_rules = rules.no_shortcut
            self.fill(&rules.host_shortcuts, names, 0)
            self.fill(&rules.wildcard_shortcuts, names, 0)
        return 0

    cdef int mark_hosts(self, const Name* names, Py_ssize_t count) except -1:
        cdef uint8_t* marks = <uint8_t*>self.arena.take((1 << HOST_MARK_BITS) // 8)
        cdef Py_ssize_t i
        for i in range(count):
            set_bit(marks, host_mark(names[i].entry.key))
        self.rules.host_marks = marks
        return 0

    cdef bint fill(self, Shortcuts* table, Name* names, Py_ssize_t count) except -1:
        """False if some name found no slot."""
        cdef int bucket_bits = bits_for(count // NAMES_PER_BUCKET)
        cdef int slot_bits = bits_for(count + count // 4)
        cdef Py_ssize_t bucket_count = <Py_ssize_t>1 << bucket_bits
        cdef Py_ssize_t i, size, slot_count = <Py_ssize_t>1 << slot_bits
        table.bucket_shift, table.slot_shift = 64 - bucket_bits, 64 - slot_bits
        table.pilots = <uint16_t*>self.arena.take(bucket_count * sizeof(uint16_t))
        cdef size_t address = <size_t>self.arena.take((slot_count + 1) * sizeof(Shortcut))
        table.slots = <Shortcut*>(address + (-address & (CACHE_LINE_BYTES - 1)))

        cdef Bucket* buckets = <Bucket*>self.scratch.take(bucket_count * sizeof(Bucket))
        cdef uint8_t* taken = <uint8_t*>self.scratch.take(slot_count)
        for i in range(count):
            if not add_name(&buckets[names[i].hashed >> table.bucket_shift], &names[i]):
                return False
        # The largest first, while most slots are free.
        for size in range(MAX_BUCKET_NAMES, 0, -1):
            for i in range(bucket_count):
                if buckets[i].size == size and not self.place(table, buckets[i].first, taken):
                    return False
        return True

    cdef bint place(self, Shortcuts* table, const Name* name, uint8_t* taken) except -1:
        """Find a bucket's pilot, and fill the slots of its names."""
        cdef uint64_t pilot = 0
        cdef Shortcut* shortcut
        cdef bint wild = table == &self.rules.wildcard_shortcuts
        while not take_slots(table, name, pilot, taken):
            pilot += 1
            if pilot > MAX_PILOT:
                return False
        table.pilots[name.hashed >> table.bucket_shift] = pilot
        while name:
            shortcut = &table.slots[slot_of(table, name.hashed, pilot)]
            shortcut[0] = self.rules.no_shortcut
            shortcut.check = check_of(name.hashed)
            self.summarizer.sum_up(shortcut, name.entry.key, <HostRules*>name.entry.value, wild)
            name = name.next
        return True


cdef int bits_for(Py_ssize_t count) noexcept:
    cdef int bits = 1
    while <Py_ssize_t>1 << bits < count:
        bits += 1
    return bits


cdef void list_names(const Table* table, Name* names) noexcept:
    cdef uint64_t words[NAME_WORDS]
    cdef Py_ssize_t slot
    for slot in range(<Py_ssize_t>table.slot_mask + 1 if table.count else 0):
        if table.tags[slot]:
            names.entry = table.entries[slot]
            names.hashed = hash_name(names.entry.key, words)
            names += 1


cdef bint add_name(Bucket* bucket, Name* name) noexcept:
    """Of names with one hash the first is kept. The others find its slot, and so no shortcut."""
    cdef const Name* other = bucket.first
    while other:
        if other.hashed == name.hashed:
            return True
        other = other.next
    name.next, bucket.first = bucket.first, name
    bucket.size += 1
    return bucket.size <= MAX_BUCKET_NAMES


cdef bint take_slots(
    const Shortcuts* table, const Name* name, uint64_t pilot, uint8_t* taken
) noexcept:
    """Take a slot for every name in the list, or for none."""
    if not name:
        return True
    cdef uint8_t* slot = &taken[slot_of(table, name.hashed, pilot)]
    if slot[0]:
        return False
    slot[0] = True
    slot[0] = take_slots(table, name.next, pilot, taken)
    return slot[0]
