"""Lay the files of an `extends` chain over one another, oldest first, into one RuleSet."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from types import MappingProxyType
from typing import Any, NamedTuple

from urlnorm_df.errors import RuleError, printable, suggest
from urlnorm_df.rules import entries, labels, overlay
from urlnorm_df.rules.fields import Fields
from urlnorm_df.rules.model import MAX_ALIAS_STEPS, Alias, RuleSet
from urlnorm_df.rules.settings import BROWSER_SWITCHES, CHOICES, SETTINGS, SWITCHES, WORD_LISTS
from urlnorm_df.rules.sharing import once_per_list
from urlnorm_df.rules.where import (
    BEYOND_PATH_KEYS,
    DESKTOP_KINDS,
    WHERE_KEYS,
    read_host,
    read_hosts,
    read_path_tests,
)
from urlnorm_df.syntax import hosts

_TABLES = ("aliases", *entries.KINDS)
_TOP_KEYS = (*SETTINGS, *_TABLES, "lists", "remove")
_ANY_LABEL = "ANY"  # In upper case, it is in no rule's own host.


class Layer(NamedTuple):
    """One file of a chain: what errors and traces call it, and what it holds."""

    origin: str
    document: Mapping[str, Any]
    # It names no `extends`, and so lies on whatever is the default.
    is_on_default: bool = False


def resolve(layers: Sequence[Layer], *, is_forgiving: bool = False) -> RuleSet:
    """With `is_forgiving`, it is no mistake to remove what is not there."""
    files = [Fields(layer.document, layer.origin, _TOP_KEYS) for layer in layers]
    lists: Mapping[str, list[Any]] = {}
    for file in files:
        file.lists = lists = _with_lists_of(file, lists)
        file.is_forgiving = is_forgiving
    settings: dict[str, Any] = {key: choices[0] for key, choices in CHOICES.items()}
    settings |= dict.fromkeys(SWITCHES, False)
    for file in files:
        settings |= {key: file.choice(key, CHOICES[key], settings[key]) for key in CHOICES}
        settings |= {key: file.get(key, bool, settings[key]) for key in SWITCHES}
    if settings["parser"] != "browser":
        settings |= dict.fromkeys(BROWSER_SWITCHES, False)

    removals = [file.table("remove", (*WORD_LISTS, *_TABLES)) for file in files]
    settings |= {key: _word_list(key, files, removals) for key in WORD_LISTS}

    # The last word on these two decides how the hosts of every file are spelled.
    tables = _Tables(settings["strip_www"], settings["host_labels"])
    for file, removal in zip(files, removals, strict=True):
        tables.remove(removal)
        tables.add(file)
    origins = {key: tuple(file.place for file in files if key in file) for key in settings}
    rules = RuleSet(**settings, **tables.finish(), origins=MappingProxyType(origins))
    _refuse_alias_cycles(rules)
    for kind, newest_hosts in tables.newest_hosts.items():
        by_host = dict(getattr(rules, kind))
        for host in list(by_host):
            if desktop := _renamed(rules, host):
                if host in newest_hosts:  # The entry would silently do nothing.
                    files[-1].fail(f"{kind}: {host!r} is an alias; did you mean {desktop!r}?")
                del by_host[host]
        reachable: dict[str, Any] = {kind: MappingProxyType(by_host)}
        rules = replace(rules, **reachable)
    return rules if rules.guess_scheme else replace(rules, tlds=frozenset())


def _with_lists_of(file: Fields, inherited: Mapping[str, list[Any]]) -> dict[str, list[Any]]:
    """A list may hold the lists before it, and takes the place of an inherited one of its name."""
    table = file.table("lists")
    table.lists = lists = dict(inherited)
    for name in table.values:
        table.refuse_top_key(name)
        # Each item once, or else lists of lists could double in size at every step.
        lists[name] = list({repr(item): item for item in table.items(name)}.values())
    return lists


class _Tables:
    def __init__(self, strip_www: bool, host_labels: frozenset[str]) -> None:
        self.strip_www, self.host_labels = strip_www, host_labels
        self.key_host = partial(labels.key_host, strip_www=strip_www, labels=host_labels)
        self.aliases: dict[str, Alias] = {}
        # For each kind and host pattern: a file's rules in its order, then those that it extends.
        self.rules: dict[str, dict[str, list[Any]]] = {kind: {} for kind in entries.KINDS}
        self.newest_hosts: dict[str, set[str]] = {}

    def add(self, file: Fields) -> None:
        self._add_aliases(file.table("aliases"), file.place)
        for name, kind in entries.KINDS.items():
            added: dict[str, list[Any]] = {}
            for entry in file.tables(name, kind.keys):
                tests = read_path_tests(entry)
                rules = [kind.read(entry, where, file.place) for where in tests]
                for host in read_hosts(entry, name, self.key_host):
                    added.setdefault(host, []).extend(rules)
            have_conflict = once_per_list(overlay.have_conflict)
            for host, rules in added.items():
                if len(rules) > 1 and have_conflict(rules):
                    file.fail(f"two {name} entries for {host!r} have the same path, and differ")
            if name in DESKTOP_KINDS:
                self.newest_hosts[name] = set(added)
            for host, inherited in self.rules[name].items():
                added.setdefault(host, []).extend(inherited)
            self.rules[name] = added

    def _add_aliases(self, table: Fields, origin: str) -> None:
        added: dict[str, Alias] = {}
        for written, target in table.values.items():
            table.refuse_top_key(written)
            if isinstance(target, dict):
                table.fail(f"put each host in quotes: the dots after {written!r} made a table")
            host = read_host(table, written, self.key_host)
            to = read_host(table, table.get(written, str, ""), self.key_host)
            if to[0] == "*" and host[0] != "*":
                table.fail(f"{written!r} has no '*' to fill the one in {target!r}")
            if host == to and not (self.strip_www or self._spares_label(host)):
                table.fail(f"alias cycle: {host} -> {to}")
            if host in added and added[host].to != to:
                table.fail(f"{host!r} is given two targets, {added[host].to!r} and {to!r}")
            added[host] = Alias(to, origin)
        # Newest first, so that a cycle is blamed on the file that closed it.
        self.aliases = added | {
            host: old for host, old in self.aliases.items() if host not in added
        }

    def _spares_label(self, host: str) -> bool:
        """Whether an alias to itself does something: it comes before the loss of a label."""
        return bool(self.host_labels) and host.partition(".")[0] in ("*", *self.host_labels)

    def remove(self, table: Fields) -> None:
        for written in table.strings("aliases"):
            host = read_host(table, written, self.key_host)
            if self.aliases.pop(host, None) is None:
                table.lacks(f"there is no alias for {host!r}; {suggest(host, self.aliases)}")
        for name, by_host in self.rules.items():
            more_keys = {"trackers": overlay.TRACKER_KEYS, "rewrites": BEYOND_PATH_KEYS}
            for entry in table.tables(name, (*WHERE_KEYS, *more_keys.get(name, ()))):
                without = once_per_list(partial(overlay.without, entry))
                for host in read_hosts(entry, name, self.key_host):
                    if host in by_host:
                        by_host[host] = without(by_host[host])
                    else:
                        entry.lacks(f"there are no {name} for {host!r}; {suggest(host, by_host)}")

    def finish(self) -> dict[str, Any]:
        aliases = {
            host: alias
            for host, alias in self.aliases.items()
            if alias.to != host or self._spares_label(host)
        }
        tables: dict[str, Any] = {"aliases": MappingProxyType(aliases)}
        in_force = once_per_list(overlay.in_force)
        for name, by_host in self.rules.items():
            table = {
                host: in_force(rules) if len(rules) > 1 else tuple(rules)
                for host, rules in by_host.items()
                if rules
            }
            tables[name] = MappingProxyType(table)
        return tables


def _renamed(rules: RuleSet, host: str) -> str | None:
    """The desktop host, if an alias for this very host, or the loss of a label, leads away."""
    steps = [] if host[0] == "*" else list(rules.alias_steps(host))
    return steps[-1][1] if steps and steps[0][0] in (host, None) else None


def _word_list(key: str, files: list[Fields], removals: list[Fields]) -> frozenset[str]:
    words: set[str] = set()
    for file, removal in zip(files, removals, strict=True):
        for word in _read_words(removal, key):
            if word not in words:
                removal.lacks(f"{key!r} has no {word!r}; {suggest(word, sorted(words))}")
            words.discard(word)
        words |= _read_words(file, key)
    return frozenset(words)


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
