# What one name's rules come to, as a Shortcut.
#
# A wildcard is followed through its aliases as the host `*.name`, which no rule names. A real host
# fares alike unless an alias such as `*.a = *.b` moves it onto a name under `b`, or makes it too
# long. The shortcut's `unsafe_labels` send such hosts the long way.

cdef enum:
    MAX_MOVED_BYTES = MAX_NAME_BYTES - MAX_KEPT_BYTES
    # Sparse, so that few parents share a slot.
    LABEL_SLOTS_PER_NAME = 4


@cython.final
cdef class Summarizer:
    cdef Arena arena, scratch
    cdef const Rules* rules
    # Room to follow aliases in.
    cdef Page page
    cdef uint8_t* spare
    # By the hash of a name, the `label_bit` of each label that a rule names right under it.
    cdef uint32_t* labels
    cdef uint64_t label_slot_mask

    cdef int prepare(self, Arena arena, const Rules* rules) except -1:
        self.arena, self.scratch, self.rules = arena, Arena(), rules
        self.page.space.desktop_host = <uint8_t*>self.scratch.take_block(2 + MAX_NAME_BYTES)
        self.spare = <uint8_t*>self.scratch.take_block(2 * MAX_NAME_BYTES)
        return 0

    cdef int sum_up(self, Shortcut* shortcut, Span name, HostRules* own, bint wild) except -1:
        """Fill in a shortcut, if one would hold for the hosts that find it."""
        cdef Page* page = &self.page
        cdef uint8_t* start = page.space.desktop_host
        page.desktop_host = between(start, put(put_word(start, b"*.") if wild else start, name))
        page.desktop_rules = own
        cdef Span alias = before(name, 0)
        cdef uint32_t unsafe_labels = 0
        for _ in range(MAX_ALIAS_STEPS):
            if not follow_alias(self.rules, page, self.spare):
                break
            alias = page.desktop_host
            if starts_with(alias, b"*."):
                alias = after(alias, 2)
                unsafe_labels |= KEEPS_LABELS | self.labels_under(alias)
                if alias.size > MAX_MOVED_BYTES:
                    return 0
            elif unsafe_labels or is_numbered_www(alias):
                return 0
        else:
            return 0
        # `www.com` keeps its `www.`, and would lose it under a longer name.
        if unsafe_labels and self.rules.strip_www and not parent_of(name).size:
            unsafe_labels |= label_bit(c'w') | EVEN_ALONE
        shortcut.unsafe_labels = unsafe_labels
        self.write_names(shortcut, name, alias)
        return self.write_rules(shortcut, own)

    cdef int write_names(self, Shortcut* shortcut, Span name, Span alias) except -1:
        cdef Py_ssize_t dropped = name.size - alias.size, long_name_size = 0
        shortcut.alias_size = alias.size
        if name.size >= NAME_BYTES:
            shortcut.name[1] = long_name_size = name.size
        else:
            memcpy(shortcut.name, name.start, name.size)
            # Most aliases only drop labels, and then need no line of their own.
            if dropped >= 0 and equal(after(name, dropped), alias):
                shortcut.alias = <const uint8_t*>shortcut.name + dropped
                return 0
        cdef uint8_t* text = <uint8_t*>self.arena.take(alias.size + long_name_size)
        memcpy(text, alias.start, alias.size)
        memcpy(text + alias.size, name.start, long_name_size)
        shortcut.alias = text
        return 0

    cdef int write_rules(self, Shortcut* shortcut, HostRules* own) except -1:
        cdef const HostRules* desktop = self.page.desktop_rules
        cdef const HostRules* everywhere = &self.rules.everywhere
        # A wildcard shares its rules with its `www.` twin, but may lead elsewhere.
        if own.desktop and own.desktop != desktop:
            own = <HostRules*>memcpy(self.arena.take(sizeof(HostRules)), own, sizeof(HostRules))
        own.desktop = desktop
        # Where there is nothing to read, the long way reads it from a line that is in the cache.
        shortcut.rules = own if has_lists(own) or has_lists(desktop) else &self.rules.nothing
        shortcut.openings = page_openings(own) | page_openings(desktop) | page_openings(everywhere)
        if not sum_up_sites(shortcut, desktop.lists[SITES]):
            sum_up_sites(shortcut, everywhere.lists[SITES])
        return 0

    cdef uint32_t labels_under(self, Span name) except? 0:
        cdef Py_ssize_t slots
        if not self.labels:
            slots = LABEL_SLOTS_PER_NAME * (self.rules.hosts.count + self.rules.wildcards.count)
            slots = <Py_ssize_t>1 << bits_for(slots)
            self.labels = <uint32_t*>self.scratch.take(slots * sizeof(uint32_t))
            self.label_slot_mask = slots - 1
            self.note_labels(&self.rules.hosts, True)
            self.note_labels(&self.rules.wildcards, self.rules.strip_www)
        return self.label_slot(name)[0]

    cdef void note_labels(self, const Table* table, bint names_are_hosts) noexcept:
        cdef Py_ssize_t slot
        cdef Span parent
        for slot in range(<Py_ssize_t>table.slot_mask + 1 if table.count else 0):
            if table.tags[slot]:
                parent = parent_of(table.entries[slot].key)
                if names_are_hosts:
                    self.label_slot(parent)[0] |= EVEN_ALONE
                while parent.size:
                    self.label_slot(parent)[0] |= label_bit(parent.start[-2])
                    parent = parent_of(parent)

    cdef uint32_t* label_slot(self, Span name) noexcept:
        return &self.labels[hash_text(name.start, name.size) & self.label_slot_mask]


cdef bint has_lists(const HostRules* own) noexcept:
    cdef int kind
    for kind in range(KIND_COUNT):
        if own.lists[kind]:
            return True
    return False


cdef uint64_t page_openings(const HostRules* own) noexcept:
    return own.openings[WRAPPERS] | own.openings[REWRITES] | own.openings[APP_STORES]


cdef bint sum_up_sites(Shortcut* shortcut, const RuleList* link) noexcept:
    """True if the list has a plain depth for every path, which hides the rules after it."""
    cdef const Site* site
    while link:
        site = &link.rule.action.site
        if takes_every_path(link.rule) and not site.lowercase:
            shortcut.segments = site.segments
            return True
        shortcut.openings |= openings_of(link.rule)
        link = link.next
    return False


cdef bint takes_every_path(const Rule* rule) noexcept:
    return rule.anchor == PATH_STARTS and rule.patterns[0].count == 0 and rule.unless_count == 0
