"""The lists' exceptions, filed by host and parameter, so that a rule finds those that it meets."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import chain, takewhile

from urlnorm_df.importing.model import EVERY_PARAM, Exemption, Param, Scope, Spared
from urlnorm_df.importing.scopes import View
from urlnorm_df.rules.model import EVERYWHERE

# What a URL may spell in more than one way.
_UNSURE = re.compile(r"(?a)(?:%[0-9A-Fa-f]{0,2}|[^\w./~-])+")
_MAX_PATTERN_CHARS = 200

# The patterns for a rule's `except`. None covers the whole rule.
Patterns = frozenset[str] | None


def is_a_keep(param: Param) -> bool:
    """Whether a rule file's `keep` can say it."""
    return param.kind == "name" and not param.ignore_case


def plain_start(path: str) -> str:
    return _UNSURE.split(path[:_MAX_PATTERN_CHARS])[0]


class _ByParam:
    """The exceptions for one host."""

    def __init__(self, patterns: dict[Param, set[str | None]]) -> None:
        self._by_text: dict[str, list[tuple[Param, Patterns]]] = defaultdict(list)
        for param, texts in patterns.items():
            group = None if None in texts else frozenset(filter(None, texts))
            self._by_text[param.text.lower()].append((param, group))
        self._texts = sorted(self._by_text)
        self._sizes = {len(param.text.lower()) for param in patterns if param.kind == "prefix"}
        self._known: dict[Param, list[tuple[Param, Patterns]]] = {}

    def meeting(self, param: Param) -> list[tuple[Param, Patterns]]:
        """Those for some names come as one group, since a prefix may meet thousands."""
        if param not in self._known:
            found = list(self._each_meeting(param))
            apart = [own for own in found if own[1] is None or own[0] == EVERY_PARAM]
            groups = (group for spared, group in found if group and spared != EVERY_PARAM)
            merged = frozenset(chain.from_iterable(groups))
            self._known[param] = apart + [(param, merged)] * bool(merged)
        return self._known[param]

    def _each_meeting(self, param: Param) -> Iterator[tuple[Param, Patterns]]:
        text = param.text.lower()
        texts = {text, *(text[:size] for size in self._sizes)}
        if param.kind == "prefix":
            later = (
                self._texts[at] for at in range(bisect_left(self._texts, text), len(self._texts))
            )
            texts.update(takewhile(lambda other: other.startswith(text), later))
        for each in texts:
            yield from (own for own in self._by_text.get(each, ()) if param.may_overlap(own[0]))


class Exemptions:
    """With `have_keeps`, each for a name on a whole host has a `keep` that wider rules yield to."""

    def __init__(
        self, view: View, exemptions: Iterable[Exemption], have_keeps: bool = False
    ) -> None:
        self._view = view
        # By a host: those on all of it, and those on hosts under it.
        on: dict[str, dict[Param, set[str | None]]] = defaultdict(lambda: defaultdict(set))
        under: dict[str, dict[Param, set[str | None]]] = defaultdict(lambda: defaultdict(set))
        for places, params in exemptions:
            for place in chain.from_iterable(map(self._spellings, places)):
                patterns, is_whole = _patterns(place), not (place.name or place.path.strip("/*"))
                for param in params:
                    on[place.host][param].update([None] if is_whole else patterns)
                    if not (have_keeps and is_whole and is_a_keep(param)):
                        for wider in view.covering(place.host)[1:]:
                            under[wider][param].update(patterns)
        self._on = {host: _ByParam(patterns) for host, patterns in on.items()}
        self._under = {host: _ByParam(patterns) for host, patterns in under.items()}

    def meeting(self, scope: Scope, param: Param) -> Iterator[tuple[Param, Patterns]]:
        """Each parameter that is spared somewhere in a rule's reach, and where."""
        above = map(self._on.get, self._view.covering(scope.host))
        for found in filter(None, (*above, self._under.get(scope.host))):
            yield from found.meeting(param)

    def _spellings(self, place: Spared) -> Iterator[Spared]:
        """Rules see a host without a label such as `www`, and by its alias."""
        rules, hosts = self._view.rules, [place.host]
        if place.name:
            first, _, rest = place.name.partition(".")
            name = rest if first in ("www", *rules.host_labels) else place.name
            hosts = [host for host in rules.aliases if fnmatchcase(f".{host}/", f"*.{name}*")]
            yield place._replace(name=name.lstrip(".").rstrip("*"))
        for host in hosts:
            yield from (Spared(each, place.path) for each in self._view.names_of(host))


def _patterns(place: Spared) -> list[str | None]:
    path = _UNSURE.sub("*", place.path)
    if place.name:
        tail = place.name + f"*{path}" * (path != "/")
        patterns = [f"//{tail}", f".{tail}"]
    elif place.host == EVERYWHERE:
        patterns = [path.removeprefix("/*")]
    else:
        host = place.host.removeprefix("*") if place.host[0] == "*" else f"//{place.host}"
        patterns = [_UNSURE.sub("*", host) + path]
    return [pattern[:_MAX_PATTERN_CHARS].strip("*") or None for pattern in patterns]
