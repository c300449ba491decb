"""Path patterns such as `/book/{a}/{b}/`, and the templates that their captures fill.

A placeholder always runs to the next slash, so matching never backtracks: its time is linear
in the path. Patterns and paths are both in the spelling of `escapes.canonical_path`.
"""

import re
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from urlnorm_df.syntax import chars, escapes

Anchor = Literal["path", "path_starts", "path_holds"]
ANCHORS: tuple[Anchor, ...] = ("path", "path_starts", "path_holds")

# What a placeholder's suffix asks of its text.
HOLE_KINDS: dict[str, Callable[[str], bool]] = {
    "": bool,
    "?": lambda _: True,
    ":digits": lambda text: bool(text) and chars.holds_only(text, chars.DIGITS),
    ":alnum": lambda text: bool(text) and chars.holds_only(text, chars.ALPHANUMERIC),
}
_NARROWEST_FIRST = (":digits", ":alnum", "", "?")
# Every match also captures the text that it covers and the text after it.
IMPLICIT_CAPTURES = ("match", "rest")
MAX_HOLES = 8
# The one suffix that a placeholder may have in a template.
LOWER = ":lower"

_NAME = re.compile("[A-Za-z_][A-Za-z0-9_]*+")
_AT_PLACEHOLDERS = re.compile(rf"(\{{{_NAME.pattern}[^{{}}]*+\}})")

Captures = Mapping[str, str]


class Hole(NamedTuple):
    name: str
    kind: str = ""


Parts = tuple[str | Hole, ...]


def split(text: str) -> Parts:
    """The literal runs and the placeholders of a pattern or a template, in order."""
    pieces = _AT_PLACEHOLDERS.split(text)
    pieces[1::2] = map(_hole, pieces[1::2])
    return tuple(filter(None, pieces))


def _hole(placeholder: str) -> Hole:
    kind = _NAME.sub("", placeholder[1:-1], count=1)
    return Hole(placeholder[1:-1].removesuffix(kind), kind)


def join(parts: Parts) -> str:
    """The inverse of `split`."""
    return "".join(p if isinstance(p, str) else f"{{{p.name}{p.kind}}}" for p in parts)


def fill(template: Parts, captures: Captures) -> str:
    def text_of(hole: Hole) -> str:
        text = captures[hole.name]
        return escapes.lower_letters(text) if hole.kind == LOWER else text

    return "".join(part if isinstance(part, str) else text_of(part) for part in template)


def hole_names(parts: Parts) -> list[str]:
    return [part.name for part in parts if isinstance(part, Hole)]


class PathTest(NamedTuple):
    """Where a rule applies. Only `path_holds` has several patterns: the leftmost match wins."""

    anchor: Anchor
    patterns: tuple[Parts, ...]
    # Lower-case words that a capture must not be; `*word` is any text that ends with it.
    unless: tuple[tuple[str, frozenset[str]], ...] = ()

    def match(self, path: str) -> Captures | None:
        start = 0
        while start >= 0:
            for pattern in self.patterns:
                captures = self._match_at(pattern, path, start)
                if captures is not None:
                    return captures
            start = path.find("/", start + 1) if self.anchor == "path_holds" else -1
        return None

    def _match_at(self, pattern: Parts, path: str, start: int) -> Captures | None:
        captures, position = {}, start
        for part in pattern:
            if isinstance(part, str):
                if not path.startswith(part, position):
                    return None
                position += len(part)
            else:
                slash = path.find("/", position)
                text = captures[part.name] = path[position:] if slash < 0 else path[position:slash]
                if not HOLE_KINDS[part.kind](text):
                    return None
                position += len(text)
        if self.anchor == "path" and path[position:] not in ("", "/"):
            return None
        if any(_is_listed(captures[name].lower(), words) for name, words in self.unless):
            return None
        return captures | {"match": path[start:position], "rest": path[position:]}

    @property
    def shared_names(self) -> list[str]:
        """The placeholders that every pattern has."""
        first, *others = map(hole_names, self.patterns)
        return [name for name in first if all(name in names for names in others)]

    @property
    def shape(self) -> tuple[str, ...]:
        """What it matches, whatever its placeholders are called. Equal shapes override."""
        return (self.anchor, *map(_without_names, self.patterns))

    @property
    def precedence(self) -> tuple[object, ...]:
        """Sorts the longest path first. `path_holds` rules follow, and keep their order."""
        if self is ANY_PATH:
            return (2,)
        if self.anchor == "path_holds":
            return (1,)
        (pattern,) = self.patterns
        # `path` also covers the final slash, which its pattern leaves out.
        length = sum(len(part) for part in pattern if isinstance(part, str))
        breadth = [_NARROWEST_FIRST.index(p.kind) for p in pattern if isinstance(p, Hole)]
        return (0, -length - (self.anchor == "path"), -len(pattern), breadth, self.shape)


ANY_PATH = PathTest("path_starts", ((),))


def _without_names(pattern: Parts) -> str:
    return "".join([part if isinstance(part, str) else f"{{{part.kind}}}" for part in pattern])


def _is_listed(text: str, words: frozenset[str]) -> bool:
    return text in words or any(word[0] == "*" and text.endswith(word[1:]) for word in words)
