"""What runs once for a profile or a list: turn it into the structs of steps/model.pxd."""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from urlnorm_df.kernel.base.chars cimport PLAIN_PATH, PLAIN_PATH_WITHOUT_PARAMS
from urlnorm_df.kernel.base.memory cimport Arena, keep_text, release, take
from urlnorm_df.kernel.base.table cimport Table, add_word, fill_table, fill_words, open_filter
from urlnorm_df.kernel.base.text cimport Span, word_at
from urlnorm_df.kernel.steps.model cimport (
    APP_STORES, AS_IS, AS_IS_UNLESS_EMPTY, BASE64, DASHES, DROPPED, DROP_FRAGMENTS, FIRST_BYTES,
    IN_FRAGMENT, IN_QUERY, KEEP_FRAGMENTS, KEEP_IDS, KEEP_ROUTES, KEPT, LITERAL, LOWERED,
    MAYBE_EMPTY, NOT_EMPTY, NOT_ENCODED, ONLY_ALPHANUMERIC, ONLY_DIGITS, PATH_EDITS, PATH_HOLDS,
    PATH_IS, PATH_STARTS, PERCENT, REPAIRED, REWRITES, SITES, TRACKERS, UNREAD, WRAPPERS, Condition,
    HostRules, PathEdit, PathTest, Pattern, Piece, Rewrite, Rule, RuleList, Rules, Site, Take,
    Trackers, Unless, Wrapper,
)
from urlnorm_df.kernel.steps.path_edits cimport end_of_mark, in_any_case
from urlnorm_df.kernel.steps.trackers cimport NAME_START_BYTES, start_of_name

from itertools import groupby
from operator import itemgetter

from urlnorm_df.definition.browser import ANDROID_FIRST_LABELS
from urlnorm_df.rules.labels import frozen_suffixes
from urlnorm_df.rules.model import APP_PREFIXES, EVERYWHERE
from urlnorm_df.rules.paths import IMPLICIT_CAPTURES
from urlnorm_df.syntax import chars
from urlnorm_df.syntax.suffixes import WILDCARD

cdef dict KINDS = {
    "wrappers": WRAPPERS, "rewrites": REWRITES, "app_stores": APP_STORES,
    "path_edits": PATH_EDITS, "trackers": TRACKERS, "sites": SITES,
}
cdef dict ANCHORS = {"path": PATH_IS, "path_starts": PATH_STARTS, "path_holds": PATH_HOLDS}
cdef dict HOLES = {
    "": NOT_EMPTY, "?": MAYBE_EMPTY, ":digits": ONLY_DIGITS, ":alnum": ONLY_ALPHANUMERIC,
    ":lower": LOWERED,
}
cdef dict READS = {"repaired": REPAIRED, "as-is": AS_IS, "as-is-unless-empty": AS_IS_UNLESS_EMPTY}
cdef dict FRAGMENTS = {
    "drop": DROP_FRAGMENTS, "routes": KEEP_ROUTES, "ids": KEEP_IDS, "keep": KEEP_FRAGMENTS,
}
cdef dict DECODINGS = {None: NOT_ENCODED, "percent": PERCENT, "base64": BASE64, "dashes": DASHES}


cdef class CompiledIndex:
    def __cinit__(self, source):
        cdef Span* texts = <Span*>take(&self.arena, len(source.texts) * sizeof(Span))
        for i, text in enumerate(source.texts):
            texts[i] = keep_text(&self.arena, text)
            self.index.longest_text = max(self.index.longest_text, texts[i].size)
        self.index.texts = texts
        fill_table(&self.arena, &self.index.nodes, source.nodes)

    def __dealloc__(self):
        release(&self.arena)


cdef class CompiledRules:
    def __cinit__(self, source):
        cdef Arena* arena = &self.arena
        cdef Rules* rules = &self.rules
        rules.go, rules.strip_www = source.parser == "go", source.strip_www
        rules.guess_scheme, rules.fragments = source.guess_scheme, FRAGMENTS[source.fragments]
        rules.guards_www = source.strip_www and "www" in source.host_labels
        rules.mend_queries = source.mend_queries
        rules.plain_path = PLAIN_PATH_WITHOUT_PARAMS if source.path_params else PLAIN_PATH
        fill_words(arena, &rules.tlds, source.tlds)
        fill_words(arena, &rules.android_labels, ANDROID_FIRST_LABELS)
        fill_words(arena, &rules.trimmed, chars.TRIMMED)
        fill_words(arena, &rules.index_pages, source.index_pages)
        fill_words(arena, &rules.path_params, source.path_params)
        fill_words(arena, &rules.anchors, source.anchors)
        fill_words(arena, &rules.host_labels, source.host_labels)
        if source.host_labels:
            nodes = frozen_suffixes()
            fill_table(arena, &rules.suffixes, nodes)
            fill_words(arena, &rules.above_suffixes, [n for n in nodes if nodes[n] & WILDCARD])
        fill_hosts(arena, rules, source)
        fill_edit_filters(arena, rules, source)
        fill_tracker_starts(arena, rules, source)

    def __dealloc__(self):
        release(&self.arena)


cdef int fill_hosts(Arena* arena, Rules* rules, object source) except -1:
    cdef HostRules* own
    cdef dict hosts = {}, wildcards = {}, compiled = {}
    add_rules(arena, &rules.everywhere, source, EVERYWHERE, compiled)
    memcpy(rules.nothing.kinds, rules.everywhere.kinds, FIRST_BYTES)
    patterns = set(source.aliases).union(*[getattr(source, kind) for kind in KINDS]) - {EVERYWHERE}
    # A host starts with the rules of the nearest wildcard above it, so those come first.
    for pattern in sorted(patterns, key=lambda pattern: (pattern[0] != "*", len(pattern))):
        own, name = <HostRules*>take(arena, sizeof(HostRules)), pattern.removeprefix("*.")
        own[0] = rules.nothing
        for above in source.host_patterns(name):
            if above.startswith("*.") and above[2:] in wildcards:
                own[0] = (<HostRules*><size_t>wildcards[above[2:]])[0]
                break
        add_rules(arena, own, source, pattern, compiled)
        (hosts if name == pattern else wildcards)[name] = <size_t>own

    fill_table(arena, &rules.hosts, hosts)
    fill_table(arena, &rules.wildcards, wildcards)
    return 0


cdef int add_rules(Arena* arena, HostRules* own, object source, str host, dict compiled) except -1:
    """Put a host's own rules before those it has. Hosts share the rules in `compiled`."""
    cdef RuleList* link
    cdef int kind
    if alias := source.aliases.get(host):
        own.alias = keep_text(arena, alias.to.removeprefix("*."))
        own.alias_replaces = len(host) - 2 if alias.to[0] == "*" else 0
    for name, kind in KINDS.items():
        for rule in reversed(getattr(source, name).get(host, ())):
            if id(rule) not in compiled:
                compiled[id(rule)] = <size_t>compile_rule(arena, rule, kind)
            link = <RuleList*>take(arena, sizeof(RuleList))
            link[0] = RuleList(<Rule*><size_t>compiled[id(rule)], own.lists[kind])
            own.lists[kind] = link
            if not is_told_by_filter(rule, kind, host):
                mark_kind(own, kind, &link.rule.where)
    return 0


cdef bint is_told_by_filter(object rule, int kind, str host) except -1:
    if kind == PATH_EDITS:
        return host == EVERYWHERE or not (rule.drop or rule.drop_last or rule.drop_marks)
    return kind == TRACKERS and not (
        rule.drop_others or any(len(prefix) < NAME_START_BYTES for prefix in rule.drop_prefixes)
    )


cdef void mark_kind(HostRules* own, int kind, const PathTest* where) noexcept:
    cdef Pattern pattern = where.patterns[0]
    cdef int place
    if where.anchor != PATH_HOLDS and pattern.count and pattern.pieces[0].literal.size > 1:
        own.kinds[pattern.pieces[0].literal.start[1] % FIRST_BYTES] |= 1 << kind
    else:
        for place in range(FIRST_BYTES):
            own.kinds[place] |= 1 << kind


cdef Rule* compile_rule(Arena* arena, object source, int kind) except NULL:
    cdef Rule* rule = <Rule*>take(arena, sizeof(Rule))
    slots = [*IMPLICIT_CAPTURES, *source.where.shared_names]
    rule.where = compile_path_test(arena, source.where, slots)
    if kind == WRAPPERS:
        rule.action = compile_wrapper(arena, source, slots)
    elif kind == REWRITES:
        rule.action = compile_rewrite(arena, source, slots)
    elif kind == APP_STORES:
        rule.action = compile_takes(arena, [source.take], slots)
    elif kind == PATH_EDITS:
        rule.action = compile_path_edit(arena, source)
    elif kind == TRACKERS:
        rule.action = compile_trackers(arena, source)
    else:
        rule.action = compile_site(arena, source)
    return rule


cdef PathTest compile_path_test(Arena* arena, object where, list slots) except *:
    cdef Pattern* patterns = <Pattern*>take(arena, len(where.patterns) * sizeof(Pattern))
    cdef Unless* unless = <Unless*>take(arena, len(where.unless) * sizeof(Unless))
    for i, pattern in enumerate(where.patterns):
        patterns[i] = compile_pattern(arena, pattern, slots)
    for i, (name, words) in enumerate(where.unless):
        unless[i].slot = slots.index(name)
        fill_words(arena, &unless[i].words, words)
        fill_words(arena, &unless[i].endings, [word[1:] for word in words if word[0] == "*"])
    return PathTest(ANCHORS[where.anchor], patterns, len(where.patterns), unless, len(where.unless))


cdef Pattern compile_pattern(Arena* arena, object source, list slots) except *:
    if source is None:
        return Pattern(NULL, 0, 0, 0)
    cdef Piece* pieces = <Piece*>take(arena, len(source) * sizeof(Piece))
    for i, piece in enumerate(source):
        if isinstance(piece, str):
            pieces[i].slot, pieces[i].literal = LITERAL, keep_text(arena, piece)
        else:
            pieces[i].slot = slots.index(piece.name) if piece.name in slots else UNREAD
            pieces[i].kind = HOLES[piece.kind]
    cdef Span start = keep_text(arena, source[0] if source and pieces[0].slot == LITERAL else "")
    cdef uint64_t start_bits = word_at(b"\xff" * 8, start.size, 0)
    return Pattern(pieces, len(source), word_at(start.start, start.size, 0), start_bits)


cdef Wrapper* compile_wrapper(Arena* arena, object source, list slots) except NULL:
    cdef Wrapper* wrapper = <Wrapper*>take(arena, sizeof(Wrapper))
    wrapper.takes, wrapper.take_count = compile_takes(arena, source.take, slots), len(source.take)
    fill_words(arena, &wrapper.drop, source.drop)
    return wrapper


cdef Take* compile_takes(Arena* arena, object sources, list slots) except NULL:
    cdef Take* takes = <Take*>take(arena, len(sources) * sizeof(Take))
    cdef Condition* when
    cdef Span* until
    for i, source in enumerate(sources):
        when = <Condition*>take(arena, len(source.when) * sizeof(Condition))
        for k, (name, value) in enumerate(source.when):
            when[k].name = keep_text(arena, name)
            when[k].value = keep_text(arena, value)
        takes[i].when, takes[i].when_count = when, len(source.when)
        if isinstance(source.source, bytes):
            takes[i].param = keep_text(arena, source.source)
        else:
            takes[i].template = compile_pattern(arena, source.source, slots)
        takes[i].app_prefix = keep_text(arena, APP_PREFIXES.get(source.app, ""))
        takes[i].read = READS[source.read]
        until = <Span*>take(arena, len(source.until) * sizeof(Span))
        for k, text in enumerate(source.until):
            until[k] = keep_text(arena, text)
        takes[i].until, takes[i].until_count = until, len(source.until)
        takes[i].after = keep_text(arena, source.after)
        takes[i].prepend = keep_text(arena, source.prepend)
        takes[i].decode, takes[i].is_copy = DECODINGS[source.decode], source.is_copy
        takes[i].keep_link = source.keep_link
    return takes


cdef Rewrite* compile_rewrite(Arena* arena, object source, list slots) except NULL:
    cdef Rewrite* rewrite = <Rewrite*>take(arena, sizeof(Rewrite))
    rewrite.to_host = compile_pattern(arena, source.to_host, slots)
    rewrite.to_path = compile_pattern(arena, source.to_path, slots)
    rewrite.to_query = compile_pattern(arena, source.to_query, slots)
    rewrite.drop_segments = source.drop_segments
    return rewrite


cdef PathEdit* compile_path_edit(Arena* arena, object source) except NULL:
    cdef PathEdit* edit = <PathEdit*>take(arena, sizeof(PathEdit))
    fill_words(arena, &edit.drop, source.drop)
    fill_words(arena, &edit.drop_last, source.drop_last)
    fill_words(arena, &edit.drop_marks, source.drop_marks)
    fill_words(arena, &edit.unless_after, source.unless_after)
    fill_words(arena, &edit.keep, source.keep)
    return edit


cdef int fill_edit_filters(Arena* arena, Rules* rules, object source) except -1:
    everywhere = source.path_edits.get(EVERYWHERE, ())
    segments = [word for rule in everywhere for word in rule.drop | rule.drop_last]
    marks = [mark for rule in everywhere for mark in rule.drop_marks]
    rules.edit_count = sum(map(len, source.path_edits.values()))
    rules.shortest_mark = min(min(map(len, marks), default=8), 8)
    open_filter(arena, &rules.edit_segments, len(segments))
    open_filter(arena, &rules.edit_marks, len(marks))
    for word in segments:
        add_word(&rules.edit_segments, in_any_case(keep_text(arena, word)))
    for mark in marks:
        add_word(&rules.edit_marks, end_of_mark(rules, keep_text(arena, mark)))
    return 0


cdef Trackers* compile_trackers(Arena* arena, object source) except NULL:
    cdef Trackers* trackers = <Trackers*>take(arena, sizeof(Trackers))
    names = dict.fromkeys(source.drop, DROPPED) | dict.fromkeys(source.keep, KEPT)
    prefixes = source.drop_prefixes
    fill_table(arena, &trackers.names, names)
    fill_words(arena, &trackers.prefixes, prefixes)
    if source.drop_others:
        trackers.drops_others_up_to = IN_FRAGMENT if source.fragment_too else IN_QUERY
    trackers.ignore_case = source.ignore_case
    trackers.needs = keep_text(arena, source.needs)
    tables = {}
    for name, pairs in groupby(sorted(source.drop_values), itemgetter(0)):
        tables[name] = <size_t>take(arena, sizeof(Table))
        fill_words(arena, <Table*><size_t>tables[name], map(itemgetter(1), pairs))
    fill_table(arena, &trackers.values, tables)
    return trackers


cdef int fill_tracker_starts(Arena* arena, Rules* rules, object source) except -1:
    listed = [rule for in_force in source.trackers.values() for rule in in_force]
    distinct = {id(rule): rule for rule in listed}.values()
    names = [name for rule in distinct for name in rule.drop | rule.drop_prefixes]
    names += [name for rule in distinct for name, _ in rule.drop_values]
    starts = {name[:NAME_START_BYTES] for name in names}
    rules.tracker_count = len(listed)
    open_filter(arena, &rules.tracker_starts, len(starts))
    for start in starts:
        add_word(&rules.tracker_starts, start_of_name(keep_text(arena, start)))
    return 0


cdef Site* compile_site(Arena* arena, object source) except NULL:
    cdef Site* site = <Site*>take(arena, sizeof(Site))
    site.segments, site.skip, site.lowercase = source.segments, source.skip, source.lowercase
    site.param = keep_text(arena, source.param or b"")
    return site
