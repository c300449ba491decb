"""A rule that could be learned: an edit and the hosts that it is for, in the rule format."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from urlnorm_df.analysis.learn.edits import REWRITES, Edit, EditKind
from urlnorm_df.analysis.learn.ids import ANY_SECTION
from urlnorm_df.rules import Profile
from urlnorm_df.rules.model import EVERYWHERE
from urlnorm_df.syntax import escapes

Document = dict[str, Any]

_PATH_KEYS = {
    EditKind.SEGMENT: "drop",
    EditKind.LAST_SEGMENT: "drop_last",
    EditKind.MARK: "drop_marks",
}


@dataclass(frozen=True)
class LearnedRule:
    edit: Edit
    # `*`, `*.example.com` for that domain and all under it, or one host.
    scope: str
    # The registrable domains of the keys that it can change or make; none if it is for all.
    domains: frozenset[str] = frozenset()
    # Hosts in its scope on which it would merge different pages.
    spared: tuple[str, ...] = ()

    @property
    def place(self) -> tuple[Edit, str]:
        """No two rules of a profile share it: a host has one alias at most."""
        return Edit(EditKind.ALIAS) if self.edit.kind == EditKind.ALIAS else self.edit, self.scope

    @property
    def reach(self) -> set[str]:
        """Its scope, and the host that it leads to."""
        return {self.scope, self.edit.word} if self.edit.kind == EditKind.ALIAS else {self.scope}

    @property
    def is_wide(self) -> bool:
        return self.scope.startswith(EVERYWHERE)

    @property
    def can_spare(self) -> bool:
        return self.is_wide and self.edit.kind != EditKind.LABEL and not self.spared

    def is_covered(self, adopted: "Mapping[tuple[Edit, str], LearnedRule]") -> bool:
        """Whether one of these rules, by their `place`, already does all that this one would."""
        # A host that has an alias is gone.
        edits = [Edit(EditKind.ALIAS), self.edit, *self.edit.wider]
        scopes = [EVERYWHERE, self.scope, *(f"*.{domain}" for domain in self.domains)]
        wider = filter(None, map(adopted.get, product(edits, scopes)))
        return any(self.scope not in rule.spared for rule in wider)

    def may_meet(self, other: "LearnedRule") -> bool:
        return not (self.domains and other.domains and self.domains.isdisjoint(other.domains))

    def document(self) -> Document:
        """UnicodeDecodeError if a parameter is not text, which a rule file cannot hold."""
        kind, word, other, _ = self.edit
        if kind == EditKind.LABEL:
            return {"host_labels": [word]}
        if kind == EditKind.ALIAS:
            return {"aliases": {self.scope: word}}
        entry: Document
        if kind == EditKind.CASE:
            table, entry = "path_edits", {"ignore_case": True}
        elif kind in REWRITES:
            table, entry = "rewrites", _rewrite(self.edit)
        elif kind in _PATH_KEYS:
            table, entry = "path_edits", {_PATH_KEYS[kind]: [word]}
        else:
            word, value = _decoded(word), _decoded(other)
            drop = {"drop_values": {word: [value]}} if kind == EditKind.VALUE else {"drop": [word]}
            table, entry = "trackers", drop
        hosts = [self.scope, *self.domains] if self.is_wide else [self.scope]
        entries = [entry if self.scope == EVERYWHERE else {"hosts": hosts, **entry}]
        if self.spared:
            entries.append({"hosts": list(self.spared), "keep": [word]})
        return {table: entries}


def _rewrite(edit: Edit) -> Document:
    kind, pattern, path, section = edit
    if kind == EditKind.PREFIX:
        return {"path_starts": pattern, "to_path": path + "{rest}"}
    entry: Document = {"path": section + pattern}
    if kind == EditKind.QUERY_ID:
        script, _, name = pattern.partition("?")
        entry = {"path": script, "params": {_decoded(name): "{id}"}}
    elif section == ANY_SECTION:
        entry, section = {"path_ends": pattern}, "{before}"
    if kind == EditKind.SLUG:
        path = section + path
    # The site may not serve the new path.
    return {**entry, "to_path": path, "keep_curl": True}


def _decoded(text: str) -> str:
    return escapes.decode_form(text.encode()).decode()


def extended(base: Profile, rules: Iterable[LearnedRule]) -> Profile:
    """The profile with these rules added."""
    whole: Document = {}
    for rule in rules:
        for key, value in rule.document().items():
            if isinstance(value, dict):
                whole.setdefault(key, {}).update(value)
            else:
                whole.setdefault(key, []).extend(value)
    return Profile({"extends": base, "name": "learned", **whole})
