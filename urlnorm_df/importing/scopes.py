"""Hosts and paths as a profile sees them: no wider for a rule, and no narrower for an exception."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from urlnorm_df.definition.page import Page
from urlnorm_df.importing.model import InexactError, Scope
from urlnorm_df.rules import RuleSet
from urlnorm_df.rules.model import EVERYWHERE
from urlnorm_df.rules.where import MAX_PATTERN_BYTES
from urlnorm_df.syntax import escapes, hosts

_PORT = re.compile(r":[0-9*]*\Z")


def read_hosts(written: str, *, subdomains: bool) -> list[str]:
    """The patterns for a host."""
    if _PORT.search(written):
        raise InexactError("a port")
    if "*" in written:
        raise InexactError("a wildcard in the host")
    host = hosts.parse(written.lower()) if written.isprintable() else None
    if host is None:
        raise InexactError("not a valid host")
    is_address = host[0] == "[" or host.rpartition(".")[2].isdigit()
    return [host, f"*.{host}"] if subdomains and not is_address else [host]


def read_path(written: str) -> tuple[str, bool]:
    """A path pattern that ends in `*`: its literal text, and whether that is all of the path."""
    path, mark, query = written.rstrip("*").partition("?")
    if query or not written.endswith("*"):
        raise InexactError("a condition on the query")
    if "*" in path:
        raise InexactError("a wildcard inside the path")
    if not path.isprintable() or "#" in path or "\\" in path:
        raise InexactError("not a valid path")
    path = escapes.canonical_path(path)
    if len(path) > MAX_PATTERN_BYTES:
        raise InexactError("too long a path")
    return path, bool(mark)


def path_keys(scope: Scope) -> dict[str, str]:
    """The path of an entry in a rule file."""
    if scope.is_whole_path:
        return {"path": scope.path}
    return {} if scope.path == "/" else {"path_starts": scope.path}


def paths_meet(scope: Scope, start: str) -> bool:
    lies_under = (scope.path + "/" * scope.is_whole_path).startswith(start)
    return lies_under or (not scope.is_whole_path and start.startswith(scope.path))


class View:
    """One profile's view of scopes."""

    def __init__(self, rules: RuleSet) -> None:
        self.rules = rules
        self._aliases_under: dict[str, list[str]] = defaultdict(list)
        for alias in rules.aliases:
            for pattern in self.covering(alias):
                self._aliases_under[pattern].append(alias)

    def covering(self, pattern: str) -> list[str]:
        """The patterns that match every host that this one does, itself first."""
        if not pattern.startswith("*"):
            return list(self.rules.host_patterns(pattern))
        wider = self.rules.host_patterns(pattern[2:] or None)
        return list(dict.fromkeys([pattern, *(p for p in wider if p.startswith("*"))]))

    def for_rule(self, scope: Scope) -> Scope:
        if not self._is_seen_as_written(scope):
            raise InexactError("a path that the profile rewrites")
        path = (scope.path.removesuffix("/") or "/") if scope.is_whole_path else scope.path
        if scope.is_whole_path and path.endswith("/") and path != "/":
            raise InexactError("not a valid path")
        return Scope(self._spelled(scope.host), path, scope.is_whole_path)

    def for_exception(self, scopes: Iterable[Scope]) -> Iterator[Scope]:
        """Starts of paths, on these hosts and on every name that the profile gives them."""
        for scope in scopes:
            path = scope.path.removesuffix("/") if scope.is_whole_path else scope.path
            if not scope.is_whole_path and (self.rules.index_pages or self.rules.path_edits):
                path = path[: path.rfind("/") + 1]  # The rest may be the start of what goes.
            ends = scope, scope._replace(is_whole_path=True)
            if self.rules.parser == "go" or not all(map(self._is_seen_as_written, ends)):
                path = "/"
            for host in self.names_of(scope.host):
                yield Scope(host, path or "/")

    def names_of(self, pattern: str) -> list[str]:
        """The patterns for these hosts, and for every name that the profile gives them."""
        return self._with_targets(self._spelled(pattern))

    def target(self, host: str) -> str:
        """The name under which a host's trackers are looked up."""
        return [host, *(name for _, name in self.rules.alias_steps(host))][-1]

    def _spelled(self, pattern: str) -> str:
        return pattern if pattern.startswith("*") else self.rules.key_host(pattern)

    def _with_targets(self, pattern: str) -> list[str]:
        if not pattern.startswith("*."):
            return list(dict.fromkeys([pattern, self.target(pattern)]))
        found = [pattern]
        for each in found:
            if each.startswith("*."):
                over = [alias for alias in self.covering(each) if alias in self.rules.aliases]
                aliases = [*over, *self._aliases_under.get(each, ())]
                # Without a label such as `m.`, a host under it is the bare name.
                names = [self._spelled(each[2:]), *(self.rules.aliases[a].to for a in aliases)]
            else:
                names = [self.target(each)]
            found += [name for name in dict.fromkeys(names) if name not in found]
        return found

    def _is_seen_as_written(self, scope: Scope) -> bool:
        """Rules see a path without its index page, path parameters and edits."""
        if scope.path == "/":
            return True
        path = scope.path if scope.is_whole_path else scope.path + "x/x"
        host = scope.host.replace("*", "any")
        page = Page(self.rules, host, path, b"", has_port=False, add_slash=True)
        return page.edited().path == page.path and page.path.startswith(path)


def grouped(entries: Iterable[tuple[str, dict[str, Any]]]) -> list[dict[str, Any]]:
    """Entries of a rule file, with one for all the hosts that have the same."""
    alike: dict[str, dict[str, Any]] = {}
    for host, entry in entries:
        same = alike.setdefault(repr((host == EVERYWHERE, entry)), {"hosts": [], **entry})
        same["hosts"].append(host)
    return list(alike.values())
