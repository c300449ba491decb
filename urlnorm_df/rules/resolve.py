"""Lay the files of an `extends` chain over one another, oldest first, into one RuleSet."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NamedTuple

from urlnorm_df.errors import RuleError, suggest
from urlnorm_df.rules import entries
from urlnorm_df.rules.fields import Fields
from urlnorm_df.rules.model import EVERYWHERE, MAX_ALIAS_STEPS, Alias, RuleSet, Trackers
from urlnorm_df.rules.paths import ANY_PATH
from urlnorm_df.syntax import escapes, hosts

# The first value of each is its default.
CHOICES = {"parser": ("browser", "go"), "fragments": ("drop", "routes", "keep")}
SWITCHES = ("strip_www", "guess_scheme")
# Each list of words, and how its words are spelled.
WORD_LISTS: dict[str, Callable[[str], str | None]] = {
    "index_pages": lambda word: None if "/" in word else escapes.canonical_path(word),
    "path_params": lambda word: (
        None if {*"/;="} & {*word} else escapes.canonical_path(word).lower()
    ),
    "tlds": lambda word: None if "." in word else hosts.parse(word),
}
_TABLES = (*WORD_LISTS, "aliases", *entries.KINDS)
_TOP_KEYS = ("name", "extends", *CHOICES, *SWITCHES, *_TABLES, "remove")
_TRACKER_LISTS = ("drop", "drop_prefixes", "keep")


class Layer(NamedTuple):
    """One file of a chain: what errors and traces call it, and what it holds."""

    origin: str
    document: Mapping[str, Any]


def resolve(layers: Sequence[Layer]) -> RuleSet:
    files = [Fields(layer.document, layer.origin, _TOP_KEYS) for layer in layers]
    settings: dict[str, Any] = {key: choices[0] for key, choices in CHOICES.items()}
    settings |= dict.fromkeys(SWITCHES, False)
    for file in files:
        settings |= {key: file.choice(key, CHOICES[key], settings[key]) for key in CHOICES}
        settings |= {key: file.get(key, bool, settings[key]) for key in SWITCHES}

    # The last word on `strip_www` decides how the hosts of every file are spelled.
    tables = _Tables(strip_www=settings["strip_www"])
    for file in files:
        tables.remove(file.table("remove", _TABLES))
        tables.add(file)
    origins = {key: tuple(f.place for f in files if key in f) for key in (*settings, *WORD_LISTS)}
    rules = RuleSet(**settings, **tables.finish(), origins=MappingProxyType(origins))
    _refuse_alias_cycles(rules)
    _refuse_trackers_of_aliases(rules, files[-1])
    return rules if rules.guess_scheme else replace(rules, tlds=frozenset())


class _Tables:
    def __init__(self, *, strip_www: bool) -> None:
        self.strip_www = strip_www
        self.words: dict[str, set[str]] = {key: set() for key in WORD_LISTS}
        self.aliases: dict[str, Alias] = {}
        # For each kind and host pattern: a file's rules in its order, then those that it extends.
        self.rules: dict[str, dict[str, list[Any]]] = {kind: {} for kind in entries.KINDS}

    def add(self, file: Fields) -> None:
        for key, words in self.words.items():
            words.update(_read_words(file, key))
        self._add_aliases(file.table("aliases"), file.place)
        for name, kind in entries.KINDS.items():
            added: dict[str, list[Any]] = {}
            for entry in file.tables(name, kind.keys):
                tests = entries.read_path_tests(entry)
                rules = [kind.read(entry, where, file.place) for where in tests]
                for host in self._hosts(entry, name):
                    added.setdefault(host, []).extend(rules)
            if name != "trackers":
                _refuse_conflicts(file, name, added)
            for host, inherited in self.rules[name].items():
                added.setdefault(host, []).extend(inherited)
            self.rules[name] = added

    def _add_aliases(self, table: Fields, origin: str) -> None:
        added: dict[str, Alias] = {}
        for written, target in table.values.items():
            if isinstance(target, dict):
                table.fail(f"put each host in quotes: the dots after {written!r} made a table")
            host = self._spell(entries.read_host(table, written))
            to = self._spell(entries.read_host(table, table.get(written, str, "")))
            if to[0] == "*" and host[0] != "*":
                table.fail(f"{written!r} has no '*' to fill the one in {target!r}")
            if host == to and not self.strip_www:
                table.fail(f"alias cycle: {host} -> {to}")
            if host in added and added[host].to != to:
                table.fail(f"{host!r} is given two targets, {added[host].to!r} and {to!r}")
            added[host] = Alias(to, origin)
        self.aliases |= added

    def remove(self, table: Fields) -> None:
        for key, words in self.words.items():
            for word in _read_words(table, key):
                if word not in words:
                    table.fail(f"{key!r} has no {word!r}; {suggest(word, sorted(words))}")
                words.remove(word)
        for written in table.strings("aliases"):
            host = self._spell(entries.read_host(table, written))
            if self.aliases.pop(host, None) is None:
                table.fail(f"there is no alias for {host!r}; {suggest(host, self.aliases)}")
        for name, by_host in self.rules.items():
            lists = _TRACKER_LISTS if name == "trackers" else ()
            for entry in table.tables(name, (*entries.PLACE_KEYS, *lists)):
                for host in self._hosts(entry, name):
                    if host not in by_host:
                        entry.fail(f"there are no {name} for {host!r}; {suggest(host, by_host)}")
                    by_host[host] = _without(entry, by_host[host])

    def finish(self) -> dict[str, Any]:
        tables: dict[str, Any] = {key: frozenset(words) for key, words in self.words.items()}
        aliases = {host: alias for host, alias in self.aliases.items() if alias.to != host}
        tables["aliases"] = MappingProxyType(aliases)
        for name, by_host in self.rules.items():
            combine = _merge_trackers if name == "trackers" else _newest_of_each_shape
            tables[name] = MappingProxyType(
                {
                    host: tuple(rules) if len(rules) == 1 else _by_precedence(combine(rules))
                    for host, rules in by_host.items()
                    if rules
                }
            )
        return tables

    def _hosts(self, entry: Fields, kind: str) -> list[str]:
        if kind == "trackers" and "hosts" not in entry.values:
            return [EVERYWHERE]
        return list(dict.fromkeys(map(self._spell, entries.read_hosts(entry))))

    def _spell(self, host: str) -> str:
        return hosts.without_www(host) if self.strip_www else host


def _read_words(file: Fields, key: str) -> set[str]:
    words = set()
    for written in file.strings(key):
        word = WORD_LISTS[key](written)
        if not word or "*" in written:
            file.fail(f"{key!r} cannot hold {written!r}; write one plain name")
        words.add(word)
    return words


def _without(entry: Fields, rules: list[Any]) -> list[Any]:
    """What a `remove` entry leaves of one host's rules."""
    shapes = {test.shape for test in entries.read_path_tests(entry) if test is not ANY_PATH}
    chosen = [i for i, rule in enumerate(rules) if not shapes or rule.where.shape in shapes]
    if missing := shapes - {rules[index].where.shape for index in chosen}:
        known = sorted({" ".join(rule.where.shape) for rule in rules if rule.where is not ANY_PATH})
        wanted = " ".join(min(missing))
        entry.fail(f"no rule has {wanted}; {suggest(wanted, known)}")
    if not any(key in entry for key in _TRACKER_LISTS):
        return [rule for index, rule in enumerate(rules) if index not in chosen]

    left = list(rules)
    for key in _TRACKER_LISTS:
        names = entries.read_names(entry, key)
        present = {name for index in chosen for name in getattr(rules[index], key)}
        if names - present:
            name = min(names - present).decode()
            hint = suggest(name, sorted(known.decode() for known in present))
            entry.fail(f"{key!r} has no {name!r}; {hint}")
        for index in chosen:
            left[index] = left[index]._replace(**{key: getattr(left[index], key) - names})
    return [r for r in left if r.drop or r.drop_prefixes or r.keep or r.drop_others]


def _refuse_conflicts(file: Fields, kind: str, added: dict[str, list[Any]]) -> None:
    for host, rules in added.items():
        if len(rules) > 1 and len(set(rules)) > len({rule.where.shape for rule in rules}):
            file.fail(f"two {kind} entries for {host!r} have the same path, and differ")


def _newest_of_each_shape(rules: list[Any]) -> list[Any]:
    newest: dict[tuple[str, ...], Any] = {}
    for rule in rules:
        newest.setdefault(rule.where.shape, rule)
    return list(newest.values())


def _by_precedence(rules: list[Any]) -> tuple[Any, ...]:
    return tuple(sorted(rules, key=lambda rule: rule.where.precedence))


def _merge_trackers(rules: list[Trackers]) -> list[Trackers]:
    """Entries for one host and path add up. On each name the newest file has its way."""
    groups: dict[object, list[Trackers]] = {}
    for rule in rules:
        groups.setdefault((rule.where, rule.ignore_case), []).append(rule)

    merged = []
    for group in groups.values():
        drop: set[bytes] = set()
        keep: set[bytes] = set()
        prefixes: set[bytes] = set()
        used = []
        for rule in group:
            used.append(rule)
            keep |= rule.keep - drop
            drop |= rule.drop - keep
            prefixes |= rule.drop_prefixes
            if rule.drop_others:
                drop, prefixes = set(), set()
                break
        merged.append(
            used[-1]._replace(
                drop=frozenset(drop),
                drop_prefixes=frozenset(prefixes),
                keep=frozenset(keep),
                merged_from=tuple(used),
            )
        )
    return sorted(merged, key=lambda rule: rule.ignore_case)


def _refuse_alias_cycles(rules: RuleSet) -> None:
    has_wildcards = any(host[0] == "*" for host in rules.aliases)
    for pattern, alias in rules.aliases.items():
        if not has_wildcards and alias.to not in rules.aliases:
            continue
        start = pattern.replace("*", "any")
        names = [start, *(name for _, name in rules.alias_steps(start))]
        keeps_growing = len(names) > 8 and len(names[-1]) > hosts.MAX_NAME_BYTES // 2
        if len(names) > MAX_ALIAS_STEPS or keeps_growing:
            shown = " -> ".join(names[: min(len(set(names)) + 1, 6)])
            raise RuleError(f"{alias.origin}: aliases: alias cycle: {shown}")


def _refuse_trackers_of_aliases(rules: RuleSet, file: Fields) -> None:
    """Tracking parameters are the desktop host's, so such a rule would silently do nothing."""
    for host in rules.aliases.keys() & rules.trackers.keys():
        if host[0] != "*" and any(rule.origin == file.place for rule in rules.trackers[host]):
            *_, (_, desktop) = rules.alias_steps(host)
            file.fail(f"trackers: {host!r} is an alias; did you mean {desktop!r}?")
