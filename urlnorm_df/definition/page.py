"""One parsed URL as the rules see it: its host after aliases, and its cleaned path.

`standard` and `momentum` share this and every kind of rule. They differ in how they read and write.
"""

from collections.abc import Iterator, Mapping
from copy import copy
from typing import Any

from urlnorm_df.definition import path_edits, query
from urlnorm_df.definition.outcome import Trace
from urlnorm_df.rules import RuleSet
from urlnorm_df.rules.model import Found, R, Route
from urlnorm_df.rules.paths import Captures
from urlnorm_df.syntax import chars, escapes

# With `repeat_rules`, how often a path is edited, and how often a URL is rewritten.
MAX_ROUNDS = 8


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
        fragment: str = "",
    ) -> None:
        self.rules, self.has_port, self.raw_query = rules, has_port, raw_query
        self.given_host, self.given_path, self.fragment = host, path, fragment
        self.pairs = query.read_pairs(raw_query, rules.parser)

        self.host = rules.key_host(host)
        self.aliases = [] if has_port else list(rules.alias_steps(self.host))
        self.desktop_host = self.aliases[-1][1] if self.aliases else self.host
        # An alias leads to a name that stands for its `www.` twin too, if the profile strips that.
        has_twin = rules.strip_www and "." in self.desktop_host
        self.whole_host = "www." * has_twin + self.desktop_host if self.aliases else host

        cleaned = without_path_params(path, rules.path_params)
        self.slash_added = add_slash and not cleaned.endswith("/")
        self.whole_path = cleaned + "/" * self.slash_added
        self.path = _without_index_pages(self.whole_path, rules.index_pages)
        self._unedited_whole_path, self.unedited_path = self.whole_path, self.path
        self.ignores_case = False
        self._edits: list[tuple[str, str, str, Found[Any] | None]] = []

    @property
    def home_host(self) -> str:
        """The host in the key of its home page, which under a label may be a site of its own."""
        keeps_label = self.rules.home_keeps_label and self.aliases and self.aliases[0][0] is None
        return self.host if keeps_label else self.desktop_host

    @property
    def routes(self) -> tuple[Route, ...]:
        host = None if self.has_port else self.desktop_host
        found = self.rules.find(self.rules.routes, host) if self.rules.routes else ()
        return tuple(each.rule for each in found)

    def edited(self) -> "Page":
        """The page after `path_edits` and `mend_queries`."""
        rules, page = self.rules, copy(self)
        for _ in range(MAX_ROUNDS if rules.repeat_rules else 1):
            applying = [found for found, _ in page.matches(rules.path_edits, self.desktop_host)]
            edited = path_edits.edit(page.path, applying, rules.index_pages)
            if edited.path == page.path:
                break
            page.path = page.whole_path = edited.path
            page._edits = [*page._edits, *edited.edits]
        if rules.mend_queries:
            page = page.with_query("second ?", query.mend(page.raw_query))
        if edited.ignoring_case:
            page.ignores_case = True
            page = page.with_query("names", page.raw_query, edited.ignoring_case)
        return page

    def with_query(self, step: str, raw_query: bytes, found: Found[Any] | None = None) -> "Page":
        raw_query = query.lower_names(raw_query) if self.ignores_case else raw_query
        if raw_query == self.raw_query:
            return self
        page = copy(self)
        page.raw_query, page.pairs = raw_query, query.read_pairs(raw_query, self.rules.parser)
        before, after = map(escapes.text_or_escapes, (self.raw_query, raw_query))
        page._edits = [*self._edits, (step, before, after, found)]
        return page

    def report(self, trace: Trace) -> None:
        """Tell how the host and the path came to be as they are."""
        host = self.host
        trace("www", self.given_host, host)
        for pattern, renamed in self.aliases:
            if pattern is None:
                trace("host label", host, renamed)
            else:
                trace("alias", host, renamed, Found(pattern, self.rules.aliases[pattern]))
            host = renamed
        whole_path, path = self._unedited_whole_path, self.unedited_path
        cleaned = whole_path[:-1] if self.slash_added else whole_path
        trace("path parameter", self.given_path, cleaned)
        trace("final slash", cleaned, whole_path)
        trace("index page", whole_path, path)
        for edit in self._edits:
            trace(*edit)

    def has(self, needed: bytes) -> bool:
        """Whether a parameter has a value, or for `#name`, whether the fragment starts with it."""
        if needed.startswith(b"#"):
            return self.fragment.encode().startswith(needed[1:] + b"=")
        return bool(query.first_value(self.pairs, needed))

    def holds(self, pattern: str) -> bool:
        """Whether `//host/path?query` does, with the path as it came or as rules see it."""
        tail = escapes.encode(self.raw_query, chars.BROWSER_QUERY)
        addresses = (f"//{self.desktop_host}{path}?{tail}" for path in (self.given_path, self.path))
        return any(_holds(address.lower(), pattern) for address in addresses)

    def matches(
        self, table: Mapping[str, tuple[R, ...]], *hosts: str
    ) -> Iterator[tuple[Found[R], Captures]]:
        """The rules for these hosts that match the path, in the order to try them."""
        for found in self.rules.find(table, *(() if self.has_port else hosts)):
            captures = found.rule.where.match(self.path)
            if captures is not None:
                yield found, {"label": self.host.partition(".")[0], **captures}


def _holds(text: str, pattern: str) -> bool:
    for piece in pattern.split("*"):
        _, found, text = text.partition(piece)
        if not found:
            return False
    return True


def without_path_params(path: str, names: frozenset[str]) -> str:
    if not names or ";" not in path:
        return path

    def is_named(param: str) -> bool:
        name, equals, _ = param.partition("=")
        return bool(equals) and name.lower() in names

    def clean(segment: str) -> str:
        head, *params = segment.split(";")
        cleaned = ";".join([head, *(param for param in params if not is_named(param))])
        # A dot segment in a key would be resolved if the key were read again.
        return segment if cleaned.lower().replace("%2e", ".") in (".", "..") else cleaned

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
