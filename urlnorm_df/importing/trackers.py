"""Removals and their exceptions, as `[[trackers]]` entries.

In a list an exception always wins; in a rule file the most specific entry does. So a rule gets the
exceptions that it can meet as its `except`, and is left out where one covers all of it.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from urlnorm_df.importing.exemptions import Exemptions, is_a_keep, plain_start
from urlnorm_df.importing.model import Findings, InexactError, Param, Removal, Scope
from urlnorm_df.importing.scopes import View, grouped, path_keys
from urlnorm_df.rules.model import EVERYWHERE

_LIMITED = "limited by an exception"
# More patterns than this are written once, as a named list.
_MOST_REPEATED = 4


@dataclass
class _Entry:
    """All that is said of one scope, since two entries for it may not disagree."""

    drop: set[Param] = field(default_factory=set)
    keep: set[str] = field(default_factory=set)

    def as_table(self) -> dict[str, Any]:
        texts: dict[str, set[str]] = defaultdict(set)
        values: dict[str, list[str]] = defaultdict(list)
        for param in sorted(self.drop):
            texts[param.kind].add(param.text)
            if param.kind == "value" and param.text not in self.keep:
                values[param.text].append(param.value)
        if "" in texts["prefix"]:
            spared = frozenset.intersection(*(param.but for param in self.drop if not param.text))
            return {"keep_only": sorted(spared - texts["name"] | self.keep)}
        table = {
            "drop": sorted(texts["name"] - self.keep),
            "drop_prefixes": sorted(texts["prefix"]),
            "drop_values": dict(values),
            "keep": sorted(self.keep),
        }
        return {key: value for key, value in table.items() if value}


class _Where(NamedTuple):
    scope: Scope
    ignore_case: bool
    # In groups, since many entries have the same.
    exceptions: frozenset[frozenset[str]] = frozenset()


class _TrackerTable:
    def __init__(self, view: View, findings: Findings) -> None:
        self._view, self._findings = view, findings
        self._shared = Exemptions(view, findings.exemptions, have_keeps=True)
        self._cancelled: dict[int, Exemptions] = {}
        self.entries: dict[_Where, _Entry] = defaultdict(_Entry)

    def add(self, removal: Removal) -> None:
        limits = [Exemptions(self._view, removal.exemptions), *[self._shared] * removal.is_filter]
        if id(removal.cancelled) not in self._cancelled:
            self._cancelled[id(removal.cancelled)] = Exemptions(self._view, removal.cancelled)
        limits.append(self._cancelled[id(removal.cancelled)])
        hosts = {scope.host for scope in removal.scopes}
        for written in removal.scopes:
            try:
                scope = self._view.for_rule(written)
                if (target := self._view.target(scope.host)) != scope.host:
                    if hosts.intersection(self._view.covering(target)):
                        continue
                    raise InexactError("a host that the profile renames")
            except InexactError as reason:
                self._findings.leave_out(removal.line, reason)
                continue
            for param in removal.params:
                if self._drop(scope, param, limits):
                    self._findings.used.add(removal.line)
                else:
                    self._findings.leave_out(removal.line, _LIMITED)

    def keep(self, scope: Scope, param: Param) -> None:
        # No URL reaches the trackers of an alias, and the exception has its target too.
        if self._view.target(scope.host) == scope.host:
            self.entries[_Where(scope, param.ignore_case)].keep.add(param.text)

    def _drop(self, scope: Scope, param: Param, limits: list[Exemptions]) -> bool:
        keep, exceptions = set(), set()
        for spared, patterns in chain.from_iterable(each.meeting(scope, param) for each in limits):
            if patterns is not None:
                exceptions.add(patterns)
            elif param.kind == "prefix" and is_a_keep(spared):
                keep.add(spared.text)
            else:
                return False
        entry = self.entries[_Where(scope, param.ignore_case, frozenset(exceptions))]
        entry.drop.add(param)
        entry.keep |= keep
        return True


def lists_and_entries(
    view: View, findings: Findings
) -> tuple[dict[str, list[str]], list[dict[str, Any]]]:
    table = _TrackerTable(view, findings)
    for removal in findings.removals:
        table.add(removal)
    # An exception that names a host and a parameter also limits the inherited rules.
    for places, params in findings.exemptions:
        starts = (Scope(p.host, plain_start(p.path)) for p in places if p.host != EVERYWHERE)
        for scope in view.for_exception(starts):
            for param in params:
                if param.kind == "name":
                    table.keep(scope, param)

    uses = Counter(group for where in table.entries for group in where.exceptions)
    shared = sorted((g for g in uses if uses[g] > 1 and len(g) > _MOST_REPEATED), key=sorted)
    names = {group: f"exceptions_{number}" for number, group in enumerate(shared, 1)}

    def keys(where: _Where) -> dict[str, Any]:
        named = sorted(names[group] for group in where.exceptions if group in names)
        written = {text for group in where.exceptions if group not in names for text in group}
        exceptions = [*({"list": name} for name in named), *sorted(written)]
        conditions = {"ignore_case": where.ignore_case, "except": exceptions}
        return path_keys(where.scope) | {key: value for key, value in conditions.items() if value}

    found = grouped(
        (w.scope.host, keys(w) | entry.as_table()) for w, entry in table.entries.items()
    )
    lists = {name: sorted(group) for group, name in names.items()}
    # The rules for every host, then the hosts that are spared them, then each host's own.
    return lists, sorted(found, key=lambda e: (e["hosts"] != [EVERYWHERE], "keep" not in e))
