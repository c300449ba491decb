"""Lay the files of an `extends` chain over one another, oldest first, into one RuleSet."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from types import MappingProxyType
from typing import Any, NamedTuple

from urlnorm_df.errors import RuleError, printable, suggest
from urlnorm_df.rules import entries, overlay
from urlnorm_df.rules.fields import Fields
from urlnorm_df.rules.model import MAX_ALIAS_STEPS, Alias, RuleSet
from urlnorm_df.rules.settings import CHOICES, SETTINGS, SWITCHES, WORD_LISTS
from urlnorm_df.rules.sharing import once_per_list
from urlnorm_df.rules.where import WHERE_KEYS, read_host, read_hosts, read_path_tests
from urlnorm_df.syntax import hosts

_TABLES = ("aliases", *entries.KINDS)
_TOP_KEYS = (*SETTINGS, *_TABLES, "remove")
_ANY_LABEL = "ANY"  # In upper case, it is in no rule's own host.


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
        tables.remove(file.table("remove", (*WORD_LISTS, *_TABLES)))
        tables.add(file)
    origins = {key: tuple(f.place for f in files if key in f) for key in (*settings, *WORD_LISTS)}
    rules = RuleSet(**settings, **tables.finish(), origins=MappingProxyType(origins))
    _refuse_alias_cycles(rules)
    for host in tables.newest_tracker_hosts & rules.aliases.keys():
        # Tracking parameters are the desktop host's, so the entry would silently do nothing.
        if host[0] != "*":
            *_, (_, desktop) = rules.alias_steps(host)
            files[-1].fail(f"trackers: {host!r} is an alias; did you mean {desktop!r}?")
    return rules if rules.guess_scheme else replace(rules, tlds=frozenset())


class _Tables:
    def __init__(self, *, strip_www: bool) -> None:
        self.strip_www = strip_www
        self.words: dict[str, set[str]] = {key: set() for key in WORD_LISTS}
        self.aliases: dict[str, Alias] = {}
        # For each kind and host pattern: a file's rules in its order, then those that it extends.
        self.rules: dict[str, dict[str, list[Any]]] = {kind: {} for kind in entries.KINDS}
        self.newest_tracker_hosts: set[str] = set()

    def add(self, file: Fields) -> None:
        for key, words in self.words.items():
            words.update(_read_words(file, key))
        self._add_aliases(file.table("aliases"), file.place)
        for name, kind in entries.KINDS.items():
            added: dict[str, list[Any]] = {}
            for entry in file.tables(name, kind.keys):
                tests = read_path_tests(entry)
                rules = [kind.read(entry, where, file.place) for where in tests]
                for host in read_hosts(entry, name, self.strip_www):
                    added.setdefault(host, []).extend(rules)
            have_conflict = once_per_list(overlay.have_conflict)
            for host, rules in added.items():
                if len(rules) > 1 and have_conflict(rules):
                    file.fail(f"two {name} entries for {host!r} have the same path, and differ")
            if name == "trackers":
                self.newest_tracker_hosts = set(added)
            for host, inherited in self.rules[name].items():
                added.setdefault(host, []).extend(inherited)
            self.rules[name] = added

    def _add_aliases(self, table: Fields, origin: str) -> None:
        added: dict[str, Alias] = {}
        for written, target in table.values.items():
            table.refuse_top_key(written)
            if isinstance(target, dict):
                table.fail(f"put each host in quotes: the dots after {written!r} made a table")
            host = read_host(table, written, self.strip_www)
            to = read_host(table, table.get(written, str, ""), self.strip_www)
            if to[0] == "*" and host[0] != "*":
                table.fail(f"{written!r} has no '*' to fill the one in {target!r}")
            if host == to and not self.strip_www:
                table.fail(f"alias cycle: {host} -> {to}")
            if host in added and added[host].to != to:
                table.fail(f"{host!r} is given two targets, {added[host].to!r} and {to!r}")
            added[host] = Alias(to, origin)
        # Newest first, so that a cycle is blamed on the file that closed it.
        self.aliases = added | {
            host: old for host, old in self.aliases.items() if host not in added
        }

    def remove(self, table: Fields) -> None:
        for key, words in self.words.items():
            for word in _read_words(table, key):
                if word not in words:
                    table.fail(f"{key!r} has no {word!r}; {suggest(word, sorted(words))}")
                words.remove(word)
        for written in table.strings("aliases"):
            host = read_host(table, written, self.strip_www)
            if self.aliases.pop(host, None) is None:
                table.fail(f"there is no alias for {host!r}; {suggest(host, self.aliases)}")
        for name, by_host in self.rules.items():
            lists = overlay.TRACKER_LISTS if name == "trackers" else ()
            for entry in table.tables(name, (*WHERE_KEYS, *lists)):
                without = once_per_list(partial(overlay.without, entry))
                for host in read_hosts(entry, name, self.strip_www):
                    if host not in by_host:
                        entry.fail(f"there are no {name} for {host!r}; {suggest(host, by_host)}")
                    by_host[host] = without(by_host[host])

    def finish(self) -> dict[str, Any]:
        tables: dict[str, Any] = {key: frozenset(words) for key, words in self.words.items()}
        aliases = {host: alias for host, alias in self.aliases.items() if alias.to != host}
        tables["aliases"] = MappingProxyType(aliases)
        for host in aliases.keys() & self.rules["trackers"].keys():
            if host[0] != "*":  # No URL can reach these.
                del self.rules["trackers"][host]
        in_force = once_per_list(overlay.in_force)
        for name, by_host in self.rules.items():
            table = {
                host: in_force(rules) if len(rules) > 1 else tuple(rules)
                for host, rules in by_host.items()
                if rules
            }
            tables[name] = MappingProxyType(table)
        return tables


def _read_words(file: Fields, key: str) -> set[str]:
    words = set()
    for written in file.strings(key):
        word = WORD_LISTS[key](written)
        if not word or "*" in written:
            file.fail(f"{key!r} cannot hold {written!r}; write one plain name")
        words.add(word)
    return words


def _refuse_alias_cycles(rules: RuleSet) -> None:
    for pattern, alias in rules.aliases.items():
        start = pattern.replace("*", _ANY_LABEL)
        names = [start, *(name for _, name in rules.alias_steps(start))]
        keeps_growing = len(names) > 8 and len(names[-1]) > hosts.MAX_NAME_BYTES // 2
        if len(names) > MAX_ALIAS_STEPS or keeps_growing:
            shown = " -> ".join(names[: min(len(set(names)) + 1, 6)])
            is_cycle = len(set(names)) < len(names)
            problem = "alias cycle" if is_cycle else "alias cycle, or too long a chain"
            raise RuleError(printable(f"{alias.origin}: aliases: {problem}: {shown}"))
