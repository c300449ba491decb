"""Adblock's filter lists, as uBlock Origin reads them. Site lists and `import-rules` share this.

A row is taken for a page that was opened directly: its type is `document`.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# For Arrow as well as for Python.
HEADER = r"\s*\[(?i:adblock|adguard|ublock)[^\]\n]*\]"
HIDES_ELEMENTS = r"[^|$#]*#@?[$?%]{0,2}#|[^/|$]*\$@?\$|\[\$|.*#@?%#"

REMOVING = frozenset(["removeparam", "queryprune"])
PAGE_TYPES = frozenset(["document", "doc", "all"])
OTHER_TYPES = frozenset(
    [
        *("css", "font", "frame", "image", "media", "object", "other", "ping", "popup", "script"),
        *("stylesheet", "subdocument", "webrtc", "websocket", "xhr", "xmlhttprequest"),
    ]
)
_TYPES = PAGE_TYPES | OTHER_TYPES
_CHANGE_NOTHING = frozenset(["important", "match-case", "reason", ""])

# What `!#if` finds true in the full uBlock Origin, on a desktop.
_FULL_BLOCKER = ("true", "ext_ublock", "cap_user_stylesheet")
BLOCKERS = frozenset(
    [
        frozenset([*_FULL_BLOCKER, "env_chromium"]),
        frozenset([*_FULL_BLOCKER, "env_firefox", "cap_html_filtering", "cap_ipaddress"]),
    ]
)
_MAX_CONDITION_CHARS = 1000

_IN_BRACKETS = re.compile(r"\(([^()]*)\)")
_OPTIONS_START = re.compile(r"(?<!\\)\$(?=[\w~-]+(?:[=,]|\Z))")
_REMOVING_OPTION = re.compile(rf"[$,](?:{'|'.join(REMOVING)})\b", re.IGNORECASE)
_COMMA = re.compile(r"(?<!\\),")
_ADDRESS = re.compile(r"(?s)(\|\||\|?https?://|://)([^/^?|]*)(.*)")


class Address(NamedTuple):
    """A pattern that starts at a host. The anchor `||` takes in its subdomains."""

    anchor: str
    host: str
    rest: str


class Filter(NamedTuple):
    is_exception: bool
    pattern: str
    # Each a name and a value.
    options: tuple[tuple[str, str], ...] = ()

    @property
    def names(self) -> set[str]:
        return {name for name, _ in self.options}

    @property
    def address(self) -> Address | None:
        found = _ADDRESS.fullmatch(self.pattern)
        return Address(*found.groups()) if found else None

    @property
    def is_expression(self) -> bool:
        return len(self.pattern) > 2 and self.pattern[0] == self.pattern[-1] == "/"

    @property
    def covers_pages(self) -> bool:
        """Whether its types take in a page that was opened, as `doc` and `~image` do."""
        names = self.names
        if any(f"~{name}" in names for name in PAGE_TYPES):
            return False
        return not names.isdisjoint(PAGE_TYPES) or names.isdisjoint(OTHER_TYPES)

    @property
    def narrowing(self) -> set[str]:
        """The names of the options that say more than a type."""
        return {name for name in self.names if name.lstrip("~") not in _TYPES} - _CHANGE_NOTHING


def parse(line: str) -> Filter:
    """Both the pattern and the options may hold a `$` of their own."""
    text = line.removeprefix("@@")
    if "$" not in text:
        return Filter(text != line, text)
    removing = _REMOVING_OPTION.search(text)
    starts = [found.start() for found in _OPTIONS_START.finditer(text)]
    start = max((at for at in starts if not removing or at <= removing.start()), default=len(text))
    pairs = (option.strip().partition("=") for option in _COMMA.split(text[start + 1 :]))
    options = tuple((name.strip("_").lower(), value) for name, _, value in pairs)
    return Filter(text != line, text[:start], options)


def readers(lines: Iterable[str]) -> Iterator[frozenset[frozenset[str]]]:
    """After each of a file's lines: those of BLOCKERS that its `!#if` conditions let read on."""
    branches = [BLOCKERS]
    for line in map(str.strip, lines):
        if line.startswith("!#if"):
            condition = line[len("!#if") : _MAX_CONDITION_CHARS]
            branches.append(frozenset(each for each in branches[-1] if _holds(condition, each)))
        elif line.startswith("!#else") and len(branches) > 1:
            branches[-1] = branches[-2] - branches[-1]
        elif line.startswith("!#endif") and len(branches) > 1:
            branches.pop()
        yield branches[-1]


def _holds(condition: str, facts: frozenset[str]) -> bool:
    while found := _IN_BRACKETS.search(condition):
        condition = condition.replace(found[0], "true" if _holds(found[1], facts) else "false")
    return any(
        all((term.strip("! \t") in facts) != term.count("!") % 2 for term in choice.split("&&"))
        for choice in condition.split("||")
    )
