"""Removals and their exceptions, as `[[trackers]]` entries.

In a list an exception always wins; in a rule file the most specific entry does. So each exception
is met with each rule that it limits, and becomes a `keep` that comes before that rule. Where no
`keep` can say it, the rule is left out.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from urlnorm_df.importing.model import Exemption, Findings, InexactError, Param, Removal, Scope
from urlnorm_df.importing.scopes import View, grouped, lies_under, path_keys, paths_meet
from urlnorm_df.rules.model import EVERYWHERE

_LIMITED = "limited by an exception"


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


class _Exemptions:
    """Exceptions by host, to find those that meet a scope."""

    def __init__(self, view: View, exemptions: Iterable[Exemption]) -> None:
        self._view = view
        self._on: dict[str, list[tuple[Scope, Param]]] = defaultdict(list)
        self._under: dict[str, list[tuple[Scope, Param]]] = defaultdict(list)
        for scopes, params in exemptions:
            for scope in view.for_exception(scopes):
                spared = [(scope, param) for param in params]
                self._on[scope.host] += spared
                for wider in view.covering(scope.host)[1:]:
                    self._under[wider] += spared

    def meeting(self, scope: Scope) -> Iterator[tuple[Scope, Param]]:
        """Where each one must be kept: in `scope` itself, or in a part of it."""
        for host in self._view.covering(scope.host):
            for spared, param in self._on.get(host, ()):
                if lies_under(scope, spared.path):
                    yield scope, param
                elif paths_meet(scope, spared.path):
                    yield Scope(scope.host, spared.path), param
        for spared, param in self._under.get(scope.host, ()):
            if paths_meet(scope, spared.path):
                yield spared, param


class _Table:
    def __init__(self, view: View, findings: Findings) -> None:
        self._view, self._findings = view, findings
        self._shared = _Exemptions(view, findings.exemptions)
        # By scope, and whether it ignores case.
        self.entries: dict[tuple[Scope, bool], _Entry] = defaultdict(_Entry)

    def add(self, removal: Removal) -> None:
        own = _Exemptions(self._view, removal.exemptions)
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
            shared = self._shared.meeting(scope) if removal.is_filter else ()
            limits = list(chain(own.meeting(scope), shared))
            for param in removal.params:
                if self._drop(scope, param, limits):
                    self._findings.used.add(removal.line)
                else:
                    self._findings.leave_out(removal.line, _LIMITED)

    def keep(self, scope: Scope, param: Param) -> None:
        # No URL reaches the trackers of an alias, and the exception has its target too.
        if self._view.target(scope.host) == scope.host:
            self.entries[scope, param.ignore_case].keep.add(param.text)

    def _drop(self, scope: Scope, param: Param, limits: list[tuple[Scope, Param]]) -> bool:
        keeps = []
        for place, spared in limits:
            if not param.may_overlap(spared):
                continue
            if param.kind != "prefix" and place != scope:
                keeps.append((place, param))
            elif param.kind == "prefix" and spared.kind != "prefix" and not spared.ignore_case:
                keeps.append((place, spared))
            else:
                return False
        for place, kept in keeps:
            self.keep(place, kept)
        self.entries[scope, param.ignore_case].drop.add(param)
        return True


def entries(view: View, findings: Findings) -> list[dict[str, Any]]:
    table = _Table(view, findings)
    for removal in findings.removals:
        table.add(removal)
    # An exception that names a host and a parameter also limits the inherited rules.
    for scopes, params in findings.exemptions:
        for scope in view.for_exception(scopes):
            for param in params:
                if param.kind == "name" and scope.host != EVERYWHERE:
                    table.keep(scope, param)
    found = grouped(
        (
            scope.host,
            {**path_keys(scope), **({"ignore_case": True} if folds else {}), **entry.as_table()},
        )
        for (scope, folds), entry in table.entries.items()
    )
    return sorted(found, key=lambda entry: entry["hosts"] != [EVERYWHERE])
