"""One parsed URL as the rules see it, and what each kind of rule makes of it.

`standard` and `momentum` share all of this. They differ in how they read and write URLs.
"""

from collections.abc import Iterator
from typing import NamedTuple

from urlnorm_df.definition import query
from urlnorm_df.definition.outcome import Trace
from urlnorm_df.definition.query import Pair
from urlnorm_df.rules import RuleSet, paths
from urlnorm_df.rules.model import APP_PREFIXES, AppStore, Found, Rewrite, Site, Take, Wrapper
from urlnorm_df.rules.paths import Captures, Hole
from urlnorm_df.syntax import escapes


class Candidate(NamedTuple):
    """Text that may be the real page behind a wrapper."""

    text: bytes
    take: Take
    found: Found[Wrapper]


class Change(NamedTuple):
    """The parts that a rewrite replaces; None for those that it leaves."""

    host: str | None
    path: str | None
    query: str | None
    found: Found[Rewrite]


class Page:
    """`path` must be canonical. With `add_slash`, rules see it with a final slash."""

    def __init__(
        self,
        rules: RuleSet,
        host: str,
        path: str,
        raw_query: bytes,
        *,
        has_port: bool,
        add_slash: bool,
    ) -> None:
        self.rules, self.has_port, self.raw_query = rules, has_port, raw_query
        self.given_host, self.given_path = host, path
        self.pairs = query.read_pairs(raw_query, rules.parser)

        self.host = rules.key_host(host)
        self.aliases = [] if has_port else list(rules.alias_steps(self.host))
        self.desktop_host = self.aliases[-1][1] if self.aliases else self.host

        cleaned = _without_path_params(path, rules.path_params)
        self.slash_added = add_slash and not cleaned.endswith("/")
        self.whole_path = cleaned + "/" * self.slash_added
        self.path = _without_index_pages(self.whole_path, rules.index_pages)

    def report(self, trace: Trace) -> None:
        """Tell how the host and the path came to be as they are."""
        host = self.host
        trace("www", self.given_host, host)
        for pattern, renamed in self.aliases:
            trace("alias", host, renamed, Found(pattern, self.rules.aliases[pattern]))
            host = renamed
        cleaned = self.whole_path[:-1] if self.slash_added else self.whole_path
        trace("path parameter", self.given_path, cleaned)
        trace("final slash", cleaned, self.whole_path)
        trace("index page", self.whole_path, self.path)

    def _lookup_name(self, host: str) -> str | None:
        return None if self.has_port else host

    @property
    def _both_names(self) -> tuple[str | None, str | None]:
        return self._lookup_name(self.host), self._lookup_name(self.desktop_host)

    def candidates(self, fragment: bytes) -> Iterator[Candidate]:
        """What the wrapper rules offer as the real page, in the order to try them."""
        for found in self.rules.find(self.rules.wrappers, *self._both_names):
            captures = found.rule.where.match(self.path)
            if captures is None:
                continue
            # An index page at the end of the path belongs to the wrapped URL.
            captures = {**captures, "rest": captures["rest"] + self.whole_path[len(self.path) :]}
            for take in found.rule.take:
                text = self._take(take, captures)
                if text is None:
                    continue
                if take.app:
                    yield Candidate(APP_PREFIXES[take.app].encode() + text, take, found)
                elif isinstance(take.source, bytes):
                    yield Candidate(text, take, found)
                else:
                    kept = query.without_names(self.raw_query, found.rule.drop, self.rules.parser)
                    tail = (kept and b"?" + kept) + (fragment and b"#" + fragment)
                    if self.slash_added and text.endswith(b"/"):
                        yield Candidate(text[:-1] + tail, take, found)
                    yield Candidate(text + tail, take, found)

    def _take(self, take: Take, captures: Captures) -> bytes | None:
        if any(query.first_value(self.pairs, name) != value for name, value in take.when):
            return None
        if isinstance(take.source, bytes):
            return query.first_value(self.pairs, take.source)
        text = paths.fill(take.source, captures)
        return escapes.decode(text) if take.app else text.encode()

    def changes(self, written_path: str) -> Iterator[Change]:
        """What the rewrite rules offer, in the order to try them."""
        for found in self.rules.find(self.rules.rewrites, *self._both_names):
            rule = found.rule
            captures = rule.where.match(self.path)
            if captures is None:
                continue
            host = path = new_query = None
            if rule.to_host is not None:
                host = paths.fill(rule.to_host, captures)
            if rule.to_path is not None:
                path = paths.fill(rule.to_path, captures)
                ends_with_rest = rule.to_path[-1:] == (Hole("rest"),) and captures["rest"]
                if ends_with_rest and self.slash_added and self.path == self.whole_path:
                    path = path[:-1]
            elif rule.drop_segments:
                path = "/" + "/".join(written_path.split("/")[rule.drop_segments + 1 :])
            if rule.to_query is not None:
                values = {k: escapes.encode_form(escapes.decode(v)) for k, v in captures.items()}
                new_query = paths.fill(rule.to_query, values)
            yield Change(host, path, new_query, found)

    def app_ids(self) -> Iterator[tuple[str, bytes, Found[AppStore]]]:
        """What the app store rules offer: the start of an app key, an id, and the rule."""
        for found in self.rules.find(self.rules.app_stores, *self._both_names):
            captures, take = found.rule.where.match(self.path), found.rule.take
            app_id = None if captures is None else self._take(take, captures)
            if app_id is not None and take.app:
                yield APP_PREFIXES[take.app], app_id, found

    def kept_pairs(self, trace: Trace) -> list[Pair]:
        """The pairs that are not trackers. The most specific rule that names one decides."""
        found_rules = self.rules.find(self.rules.trackers, self._lookup_name(self.desktop_host))
        applying = [found for found in found_rules if found.rule.where.match(self.path)]
        kept = []
        for pair in self.pairs:
            found = next((f for f in applying if f.rule.drops(pair.name) is not None), None)
            if found and found.rule.drops(pair.name):
                trace("tracker", str(pair), "", found)
            else:
                kept.append(pair)
        return kept

    def site(self, host: str, path: str) -> Found[Site] | None:
        found_rules = self.rules.find_sites(self._lookup_name(host))
        return next((found for found in found_rules if found.rule.where.match(path)), None)


def keeps_fragment(fragment: str, rules: RuleSet) -> bool:
    is_route = len(fragment) > 1 and fragment[0] in "/!"
    return rules.fragments == "keep" or (rules.fragments == "routes" and is_route)


def lower_path(path: str) -> str:
    """Lower a canonical path's letters, but not the hex digits of its escapes."""
    plain, *escaped = path.split("%")
    return "%".join([plain.lower(), *(part[:2] + part[2:].lower() for part in escaped)])


def _without_path_params(path: str, names: frozenset[str]) -> str:
    if not names or ";" not in path:
        return path

    def is_named(param: str) -> bool:
        name, equals, _ = param.partition("=")
        return bool(equals) and name.lower() in names

    def clean(segment: str) -> str:
        head, *params = segment.split(";")
        cleaned = ";".join([head, *(param for param in params if not is_named(param))])
        # A dot segment in a key would be resolved if the key were read again.
        return segment if cleaned in (".", "..") else cleaned

    return "/".join(map(clean, path.split("/")))


def _without_index_pages(path: str, names: frozenset[str]) -> str:
    end = len(path)
    while end > 1:
        segment_end = end - (path[end - 1] == "/")
        start = path.rfind("/", 0, segment_end) + 1
        if not start or path[start:segment_end] not in names:
            break
        end = start
    return path[:end]
