"""What runs once for a profile or a list: turn it into the structs of steps/model.pxd."""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from urlnorm_df.kernel.base.chars cimport (
    ALPHANUMERIC, CODE, DIGITS, HEX, LETTERS, PATH_WITHOUT_SIGNS, PLAIN_PATH,
    PLAIN_PATH_WITHOUT_PARAMS, UUID,
)
from urlnorm_df.kernel.base.memory cimport Arena, keep_text, release, take
from urlnorm_df.kernel.base.table cimport Filter, add_word, fill_table, fill_words, open_filter
from urlnorm_df.kernel.base.text cimport Span, word_at
from urlnorm_df.kernel.steps.masks cimport end_of_name
from urlnorm_df.kernel.steps.model cimport (
    ANY_TEXT, AN_ARTICLE, AN_EMAIL, APP_STORES, AS_IS, AS_IS_UNLESS_EMPTY, AT_TEXT, A_HOST, A_JWT,
    A_NAME, A_RUN, A_SLUG, A_UUID, BASE64, BEFORE_NEXT_RUN, CLUE_PLACES, DASHES, DROPPED,
    DROP_FRAGMENTS, FIRST_BYTES, IN_FRAGMENT, IN_LINK, KEEP_FRAGMENTS, KEEP_IDS, KEEP_ROUTES, KEPT,
    LINK_DROPS, LINK_KEEPS, LINK_STAYS_WHOLE, LITERAL, MASKS, NEEDS_NO_CLUE, NOT_ENCODED,
    PATH_EDITS, PATH_ENDS, PATH_HOLDS, PATH_IS, PATH_STARTS, PERCENT, REPAIRED, REWRITES, ROUTES,
    SITES, TRACKERS, UNREAD, WITH_RUN, WITH_SEGMENT, WRAPPERS, Condition, HostRules, Mask,
    ParamTest, PathEdit, PathTest, Pattern, Piece, Rewrite, Route, Rule, RuleList, Rules, Shape,
    Shapes, Site, Take, Trackers, Unless, Values, Wildcard, Wrapper,
)
from urlnorm_df.kernel.steps.path_clues cimport clue_place, word_of_ending, word_of_segment
from urlnorm_df.kernel.steps.trackers cimport BARE_NAME, bit_of_name, start_of_name

from urlnorm_df.definition.browser import ANDROID_FIRST_LABELS
from urlnorm_df.definition.page import MAX_ROUNDS
from urlnorm_df.kernel import clues
from urlnorm_df.rules.labels import frozen_suffixes
from urlnorm_df.rules.model import (
    ANY_NAME,
    APP_PREFIXES,
    EVERYWHERE,
    wildcards,
    with_names_lowered,
)
from urlnorm_df.rules.paths import FILTERS, IMPLICIT_CAPTURES, filters_of, shape_of, slash_count
from urlnorm_df.syntax import chars
from urlnorm_df.syntax.shapes import FILE_ENDINGS
from urlnorm_df.syntax.suffixes import WILDCARD

cdef dict KINDS = {
    "wrappers": WRAPPERS, "rewrites": REWRITES, "app_stores": APP_STORES,
    "path_edits": PATH_EDITS, "trackers": TRACKERS, "masks": MASKS, "sites": SITES,
    "routes": ROUTES,
}
cdef dict NAME_CLUES = {TRACKERS: clues.of_trackers, MASKS: clues.of_mask}
cdef dict PATH_CLUES = {
    WRAPPERS: clues.of_rewrite, REWRITES: clues.of_rewrite, PATH_EDITS: clues.of_path_edit,
}
cdef dict ANCHORS = {
    "path": PATH_IS, "path_starts": PATH_STARTS, "path_ends": PATH_ENDS, "path_holds": PATH_HOLDS,
}
# Each shape's form, and its characters.
cdef dict SHAPES = {
    "uuid": (A_UUID, UUID), "jwt": (A_JWT, 0), "email": (AN_EMAIL, 0), "host": (A_HOST, 0),
    "digits": (A_RUN, DIGITS), "hex": (A_RUN, HEX), "letters": (A_RUN, LETTERS),
    "alnum": (A_RUN, ALPHANUMERIC), "slug": (A_SLUG, 0), "code": (A_RUN, CODE),
    "article": (AN_ARTICLE, 0), "name": (A_NAME, 0), "any": (ANY_TEXT, 0),
}
cdef dict ENDS = {
    "segment": WITH_SEGMENT, "run": WITH_RUN, "text": AT_TEXT, "next run": BEFORE_NEXT_RUN,
}
cdef dict READS = {"repaired": REPAIRED, "as-is": AS_IS, "as-is-unless-empty": AS_IS_UNLESS_EMPTY}
cdef dict FRAGMENTS = {
    "drop": DROP_FRAGMENTS, "routes": KEEP_ROUTES, "ids": KEEP_IDS, "keep": KEEP_FRAGMENTS,
}
cdef dict DECODINGS = {None: NOT_ENCODED, "percent": PERCENT, "base64": BASE64, "dashes": DASHES}
cdef dict LINKS = {"drop": LINK_DROPS, "keep": LINK_KEEPS, "whole": LINK_STAYS_WHOLE}


cdef class CompiledIndex:
    def __cinit__(self, source):
        fill_table(&self.arena, &self.nodes, source.nodes)

    def __dealloc__(self):
        release(&self.arena)


cdef class CompiledRules:
    def __cinit__(self, source):
        cdef Arena* arena = &self.arena
        cdef Rules* rules = &self.rules
        rules.go, rules.strip_www = source.parser == "go", source.strip_www
        rules.guess_scheme, rules.fragments = source.guess_scheme, FRAGMENTS[source.fragments]
        rules.guards_www = source.strip_www and "www" in source.host_labels
        rules.mend_queries, rules.mend_urls = source.mend_queries, source.mend_urls
        rules.home_keeps_label = source.home_keeps_label
        rules.rounds = MAX_ROUNDS if source.repeat_rules else 1
        rules.has_masks = bool(source.masks)
        rules.plain_path = PLAIN_PATH_WITHOUT_PARAMS if source.path_params else PLAIN_PATH
        rules.seeks_secrets = rules.has_masks or rules.mend_urls
        rules.quiet_path = PATH_WITHOUT_SIGNS if rules.seeks_secrets else rules.plain_path
        fill_words(arena, &rules.tlds, source.tlds)
        fill_words(arena, &rules.android_labels, ANDROID_FIRST_LABELS)
        fill_words(arena, &rules.trimmed, chars.TRIMMED)
        fill_words(arena, &rules.file_endings, FILE_ENDINGS)
        fill_words(arena, &rules.index_pages, source.index_pages)
        fill_words(arena, &rules.path_params, source.path_params)
        fill_words(arena, &rules.anchors, source.anchors)
        fill_words(arena, &rules.host_labels, source.host_labels)
        if source.host_labels:
            nodes = frozen_suffixes()
            fill_table(arena, &rules.suffixes, nodes)
            fill_words(arena, &rules.above_suffixes, [n for n in nodes if nodes[n] & WILDCARD])
        cdef dict compiled = {}
        fill_hosts(arena, rules, source, compiled)
        rules.rule_count = len(compiled)
        rules.edit_count = sum(map(len, source.path_edits.values()))
        fill_name_filters(arena, rules, compiled.values())
        everywhere = source.trackers.get(EVERYWHERE, ())
        rules.has_unknown_trackers = None in map(clues.of_trackers, everywhere)

    def __dealloc__(self):
        release(&self.arena)


cdef int fill_hosts(Arena* arena, Rules* rules, object source, dict compiled) except -1:
    cdef HostRules* own
    cdef dict hosts = {}, parents = {}
    fill_path_clues(arena, rules, source, compiled)
    add_rules(arena, &rules.everywhere, source, EVERYWHERE, compiled)
    memcpy(rules.nothing.kinds, rules.everywhere.kinds, FIRST_BYTES)
    rules.nothing.may_leave = rules.everywhere.may_leave
    patterns = set(source.aliases).union(*[getattr(source, kind) for kind in KINDS]) - {EVERYWHERE}
    # A host starts with the rules of the nearest wildcard above it, so those come first.
    for pattern in sorted(patterns, key=lambda pattern: (pattern[0] != "*", len(pattern))):
        own, name = <HostRules*>take(arena, sizeof(HostRules)), pattern.removeprefix("*.")
        own[0] = rules.nothing
        for above in source.host_patterns(name):
            if above.startswith("*.") and above[2:] in parents:
                own[0] = (<HostRules*><size_t>parents[above[2:]])[0]
                break
        add_rules(arena, own, source, pattern, compiled)
        (hosts if name == pattern else parents)[name] = <size_t>own

    fill_table(arena, &rules.hosts, hosts)
    fill_table(arena, &rules.wildcards, parents)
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
                found = NAME_CLUES[kind](rule) if kind in NAME_CLUES else None
                address = <size_t>compile_rule(arena, rule, kind, found, len(compiled))
                compiled[id(rule)] = address, kind, found
            address, _, found = compiled[id(rule)]
            link = <RuleList*>take(arena, sizeof(RuleList))
            link[0] = link_to(<Rule*><size_t>address, own.lists[kind])
            own.lists[kind] = link
            if kind in (WRAPPERS, APP_STORES) or (kind == REWRITES and rule.to_host):
                own.may_leave = True
            if found is None and (kind != PATH_EDITS or rule.acts):
                mark_kind(own, kind, &link.rule.where)
    return 0


cdef RuleList link_to(const Rule* rule, const RuleList* following) noexcept:
    cdef const Pattern* first = rule.where.patterns
    if rule.where.anchor in (PATH_IS, PATH_STARTS):
        return RuleList(following, rule.clues, first.start, first.start_bits, rule)
    return RuleList(following, rule.clues, 0, 0, rule)


cdef void mark_kind(HostRules* own, int kind, const PathTest* where) noexcept:
    cdef Pattern pattern = where.patterns[0]
    cdef int place
    if where.anchor in (PATH_IS, PATH_STARTS) and pattern.count and pattern.pieces.literal.size > 1:
        own.kinds[pattern.pieces[0].literal.start[1] % FIRST_BYTES] |= 1 << kind
    else:
        for place in range(FIRST_BYTES):
            own.kinds[place] |= 1 << kind


cdef Rule* compile_rule(
    Arena* arena, object source, int kind, object found, Py_ssize_t number
) except NULL:
    cdef Rule* rule = <Rule*>take(arena, sizeof(Rule))
    rule.number, rule.clues, rule.with_names_lowered = number, NEEDS_NO_CLUE, rule
    slots = [name if name in source.where.implicit_names else None for name in IMPLICIT_CAPTURES]
    slots += source.where.shared_names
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
        rule.needs, rule.needs_count = keep_texts(arena, source.needs), len(source.needs)
        rule.exceptions = keep_texts(arena, source.exceptions)
        rule.exception_count = len(source.exceptions)
        rule.clues = ~0ULL if found is None else BARE_NAME * found.has_bare_names
        for start in found.starts if found else ():
            rule.clues |= bit_of_name(keep_text(arena, start))
        if (lowered := with_names_lowered(source)) != source:
            rule.with_names_lowered = compile_rule(arena, lowered, kind, found, number)
    elif kind == MASKS:
        rule.action = compile_mask(arena, source)
    elif kind == ROUTES:
        rule.action = compile_route(arena, source)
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
        return Pattern(NULL, 0, 0, 0, 0)
    cdef Piece* pieces = <Piece*>take(arena, len(source) * sizeof(Piece))
    for i, piece in enumerate(source):
        if isinstance(piece, str):
            pieces[i].slot, pieces[i].literal = LITERAL, keep_text(arena, piece)
        else:
            pieces[i].slot = slots.index(piece.name) if piece.name in slots else UNREAD
            pieces[i].shape = compile_shape(shape_of(piece.kind))
            pieces[i].ends, pieces[i].spare = ENDS[piece.ends], piece.spare
            pieces[i].is_open = piece.is_open
            pieces[i].filters = sum([(f in filters_of(piece)) << k for k, f in enumerate(FILTERS)])
    cdef Span start = keep_text(arena, source[0] if source and pieces[0].slot == LITERAL else "")
    cdef uint64_t start_bits = word_at(b"\xff" * 8, start.size, 0)
    cdef uint64_t start_word = word_at(start.start, start.size, 0)
    return Pattern(pieces, len(source), start_word, start_bits, slash_count(source))


cdef Shape compile_shape(object source) except *:
    form, characters = SHAPES[source.name]
    return Shape(form, characters, source.least, source.most)


cdef Shapes compile_shapes(Arena* arena, object sources) except *:
    cdef Shape* each = <Shape*>take(arena, len(sources) * sizeof(Shape))
    for i, source in enumerate(sources):
        each[i] = compile_shape(source)
    return Shapes(each, len(sources))


cdef int fill_values(Arena* arena, Values* values, object sources) except -1:
    values.shapes = compile_shapes(arena, [s for s in sources if not isinstance(s, bytes)])
    return fill_words(arena, &values.words, [s for s in sources if isinstance(s, bytes)])


cdef Span* keep_texts(Arena* arena, object texts) except NULL:
    cdef Span* spans = <Span*>take(arena, len(texts) * sizeof(Span))
    for i, text in enumerate(texts):
        spans[i] = keep_text(arena, text)
    return spans


cdef Wrapper* compile_wrapper(Arena* arena, object source, list slots) except NULL:
    cdef Wrapper* wrapper = <Wrapper*>take(arena, sizeof(Wrapper))
    wrapper.takes, wrapper.take_count = compile_takes(arena, source.take, slots), len(source.take)
    fill_words(arena, &wrapper.drop, source.drop)
    return wrapper


cdef Take* compile_takes(Arena* arena, object sources, list slots) except NULL:
    cdef Take* takes = <Take*>take(arena, len(sources) * sizeof(Take))
    cdef Condition* when
    for i, source in enumerate(sources):
        when = <Condition*>take(arena, len(source.when) * sizeof(Condition))
        for k, (name, value) in enumerate(source.when):
            when[k].name = keep_text(arena, name)
            fill_values(arena, &when[k].values, [value])
        takes[i].when, takes[i].when_count = when, len(source.when)
        if isinstance(source.source, bytes):
            takes[i].param = keep_text(arena, source.source)
        else:
            takes[i].template = compile_pattern(arena, source.source, slots)
        takes[i].app_prefix = keep_text(arena, APP_PREFIXES.get(source.app, ""))
        takes[i].read = READS[source.read]
        takes[i].until, takes[i].until_count = keep_texts(arena, source.until), len(source.until)
        takes[i].after = keep_text(arena, source.after)
        takes[i].prepend = keep_text(arena, source.prepend)
        takes[i].decode, takes[i].is_copy = DECODINGS[source.decode], source.is_copy
        takes[i].keep_link = source.keep_link
    return takes


cdef Rewrite* compile_rewrite(Arena* arena, object source, list slots) except NULL:
    cdef Rewrite* rewrite = <Rewrite*>take(arena, sizeof(Rewrite))
    cdef ParamTest* params = <ParamTest*>take(arena, len(source.where.params) * sizeof(ParamTest))
    for i, (name, pattern) in enumerate(source.where.params):
        params[i].pattern = compile_pattern(arena, pattern, slots)
        if name != ANY_NAME:
            params[i].name = keep_text(arena, name)
    rewrite.params, rewrite.param_count = params, len(source.where.params)
    fill_words(arena, &rewrite.param_names, dict(source.where.params))
    rewrite.fragment = compile_pattern(arena, source.where.fragment, slots)
    rewrite.to_host = compile_pattern(arena, source.to_host, slots)
    rewrite.to_path = compile_pattern(arena, source.to_path, slots)
    rewrite.to_query = compile_pattern(arena, source.to_query, slots)
    rewrite.to_fragment = compile_pattern(arena, source.to_fragment, slots)
    rewrite.drop_segments, rewrite.keep_curl = source.drop_segments, source.keep_curl
    return rewrite


cdef PathEdit* compile_path_edit(Arena* arena, object source) except NULL:
    cdef PathEdit* edit = <PathEdit*>take(arena, sizeof(PathEdit))
    fill_words(arena, &edit.drop, source.drop)
    fill_words(arena, &edit.drop_last, source.drop_last)
    fill_words(arena, &edit.drop_marks, source.drop_marks)
    fill_words(arena, &edit.unless_after, source.unless_after)
    fill_words(arena, &edit.keep, source.keep)
    edit.keeps_all, edit.ignore_case = "*" in source.keep, source.ignore_case
    edit.lower_words = compile_shapes(arena, source.lower_words)
    return edit


cdef Trackers* compile_trackers(Arena* arena, object source) except NULL:
    cdef Trackers* trackers = <Trackers*>take(arena, sizeof(Trackers))
    names = dict.fromkeys(source.drop, DROPPED) | dict.fromkeys(source.keep, KEPT)
    prefixes = source.drop_prefixes
    fill_table(arena, &trackers.names, names)
    fill_words(arena, &trackers.prefixes, prefixes)
    if source.drop_others:
        trackers.drops_others_below = IN_LINK if source.fragment_too else IN_FRAGMENT
    trackers.ignore_case, trackers.fragment_only = source.ignore_case, source.fragment_only
    trackers.clean_url = LINKS[source.clean_url]
    by_name, tables = {}, {}
    for name, value in source.drop_values:
        by_name.setdefault(name, []).append(value)
    for name, values in by_name.items():
        tables[name] = <size_t>take(arena, sizeof(Values))
        fill_values(arena, <Values*><size_t>tables[name], values)
    fill_table(arena, &trackers.values, tables)
    shapes = wildcards(source.drop_values)
    cdef Wildcard* each = <Wildcard*>take(arena, len(shapes) * sizeof(Wildcard))
    for i, name in enumerate(shapes):
        each[i] = Wildcard(compile_shape(shapes[name]), <Values*><size_t>tables[name])
    trackers.wildcards, trackers.wildcard_count = each, len(shapes)
    return trackers


cdef Mask* compile_mask(Arena* arena, object source) except NULL:
    cdef Mask* mask = <Mask*>take(arena, sizeof(Mask))
    fill_words(arena, &mask.names, source.names)
    fill_words(arena, &mask.endings, source.endings)
    mask.shapes = compile_shapes(arena, source.shapes)
    return mask


cdef Route* compile_route(Arena* arena, object source) except NULL:
    cdef Route* route = <Route*>take(arena, sizeof(Route))
    route[0] = Route(keep_text(arena, source.text), source.is_whole)
    return route


cdef Site* compile_site(Arena* arena, object source) except NULL:
    cdef Site* site = <Site*>take(arena, sizeof(Site))
    site.segments, site.skip, site.lowercase = source.segments, source.skip, source.lowercase
    site.param = keep_text(arena, source.param or b"")
    return site


cdef int fill_path_clues(Arena* arena, Rules* rules, object source, dict compiled) except -1:
    """Compile the rules for every host that the path decides, each with a bit for its clues."""
    cdef uint64_t bit
    cdef Rule* own
    cdef dict bits = {}
    rules.clues_of_kind[<int>APP_STORES] = NEEDS_NO_CLUE
    for name, kind in KINDS.items():
        for rule in getattr(source, name).get(EVERYWHERE, ()) if kind in PATH_CLUES else ():
            found = PATH_CLUES[kind](rule)
            bit = bits.setdefault(found, 2ULL << len(bits) % 63) if found else NEEDS_NO_CLUE
            own = compile_rule(arena, rule, kind, None, len(compiled))
            own.clues, compiled[id(rule)] = bit, (<size_t>own, kind, found)
            if kind != PATH_EDITS or rule.acts:
                rules.clues_of_kind[kind] |= bit
    if bits:
        rules.path_clues = <uint64_t*>take(arena, CLUE_PLACES * sizeof(uint64_t))
    for found, bit in bits.items():
        for clue in found:
            add_clue(arena, rules, clue, bit)
    return 0


cdef int add_clue(Arena* arena, Rules* rules, object clue, uint64_t bit) except -1:
    if isinstance(clue, clues.Sign):
        rules.clues_of_sign[<int>clue] |= bit
        return 0
    cdef Span text = keep_text(arena, clue.text)
    cdef uint64_t word = word_of_segment(text) if clue.is_whole else word_of_ending(text)
    for which in range(2):
        clue_place(rules, word, which)[0] |= bit
    return 0


cdef int fill_name_filters(Arena* arena, Rules* rules, object compiled) except -1:
    """A fragment is judged without the filter, so the clues of rules for fragments stay out."""
    starts, ends = set(), set()
    for address, kind, found in compiled:
        if kind == MASKS:
            ends.update(found or ())
        elif kind == TRACKERS and not (<Trackers*>(<Rule*><size_t>address).action).fragment_only:
            starts.update(found.starts if found else ())
            rules.drops_bare_names |= bool(found and found.has_bare_names)
    fill_filter(arena, &rules.tracker_starts, [start_of_name(keep_text(arena, s)) for s in starts])
    return fill_filter(arena, &rules.mask_ends, [end_of_name(keep_text(arena, e)) for e in ends])


cdef int fill_filter(Arena* arena, Filter* filter, list words) except -1:
    open_filter(arena, filter, len(words))
    for word in words:
        add_word(filter, word)
    return 0
