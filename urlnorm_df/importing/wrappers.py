"""Redirects as `[[wrappers]]` entries."""

from typing import Any

from urlnorm_df.importing.model import Findings, InexactError, Scope
from urlnorm_df.importing.scopes import View, grouped, path_keys, paths_meet
from urlnorm_df.rules.dump import dump_rule
from urlnorm_df.rules.fields import Fields
from urlnorm_df.rules.model import EVERYWHERE
from urlnorm_df.rules.where import read_path_tests


def entries(view: View, findings: Findings) -> list[dict[str, Any]]:
    by_scope: dict[Scope, dict[str, Any]] = {}
    for line, scopes, take, excluded in findings.redirects:
        spared = list(view.for_exception(excluded))
        for written in scopes:
            try:
                if written.host == EVERYWHERE:
                    raise InexactError("a pattern with no host")  # Brave ignores it too.
                scope = view.for_rule(written)
                # A wrapper has no way to spare a part of what it matches.
                if any(_meet(view, scope, other) for other in spared):
                    raise InexactError("limited by an exception")
            except InexactError as reason:
                findings.leave_out(line, reason)
                continue
            if scope not in by_scope:
                by_scope[scope] = _inherited(view, scope)
            if take not in by_scope[scope]["take"]:
                by_scope[scope]["take"].append(take)
            findings.used.add(line)
    return grouped((scope.host, entry) for scope, entry in by_scope.items())


def _meet(view: View, scope: Scope, spared: Scope) -> bool:
    hosts_meet = spared.host in view.covering(scope.host) or scope.host in view.covering(
        spared.host
    )
    return hosts_meet and paths_meet(scope, spared.path)


def _inherited(view: View, scope: Scope) -> dict[str, Any]:
    """An entry replaces the inherited one for its host and path, so it starts as a copy of that."""
    keys = path_keys(scope)
    (where,) = read_path_tests(Fields(keys, "import"))
    for rule in view.rules.wrappers.get(scope.host, ()):
        if rule.where.shape == where.shape:
            return dump_rule(rule)
    return {**keys, "take": []}
