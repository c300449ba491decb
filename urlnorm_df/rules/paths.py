"""Path patterns such as `/book/{a}/{b}.html`, and the templates that their captures fill.

Where a placeholder ends is settled when its pattern is read, so matching never backtracks: its
time is linear in the path. Patterns and paths are both in the spelling of `escapes.canonical_path`.
"""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Literal, NamedTuple

from urlnorm_df.syntax import escapes, shapes
from urlnorm_df.syntax.shapes import Shape

Anchor = Literal["path", "path_starts", "path_ends", "path_holds"]
ANCHORS: tuple[Anchor, ...] = ("path", "path_starts", "path_ends", "path_holds")

# Every match also captures the text that it covers, the path after and before that, and the
# host's first label. Stored files use the last two names themselves, so a placeholder may.
RESERVED_CAPTURES = ("match", "rest")
IMPLICIT_CAPTURES = (*RESERVED_CAPTURES, "before", "label")
MAX_HOLES = 8
# What a template can do to a capture, as in `{name:lower}`. They work in this order.
FILTERS: dict[str, Callable[[str], str]] = {
    "dotted": lambda text: re.sub("--?", lambda dashes: dashes[0][1:] or ".", text),
    "underscores": lambda text: text.replace("%20", "_"),
    "lower": escapes.lower_letters,
    "capital": lambda text: text[:1].upper() + text[1:],
}

_NAME = re.compile("[A-Za-z_][A-Za-z0-9_]*+")
_AT_PLACEHOLDERS = re.compile(rf"(\{{{_NAME.pattern}[^{{}}]*+\}})")

Captures = Mapping[str, str]


class Hole(NamedTuple):
    """A placeholder. `kind` is its suffix, and `measured` sets the fields after that."""

    name: str
    kind: str = ""
    # With its "segment", with its own "run" of characters, at the "text" that follows it, or
    # where that text and the "next run" leave it.
    ends: Literal["segment", "run", "text", "next run"] = "segment"
    # How much literal text follows it in its segment.
    spare: int = 0
    # Its segment is the last of a parameter's or a fragment's pattern, and takes in slashes.
    is_open: bool = False


Pieces = tuple[str | Hole, ...]


@cache
def shape_of(kind: str) -> Shape:
    """What a placeholder's suffix, which must be valid, asks of its text."""
    return shapes.parse(kind[1:]) or Shape("any", 0 if kind == "?" else 1)


def split(text: str) -> Pieces:
    """The literal runs and the placeholders of a pattern or a template, in order."""
    pieces = _AT_PLACEHOLDERS.split(text)
    pieces[1::2] = map(_hole, pieces[1::2])
    return tuple(filter(None, pieces))


def _hole(placeholder: str) -> Hole:
    kind = _NAME.sub("", placeholder[1:-1], count=1)
    return Hole(placeholder[1:-1].removesuffix(kind), kind)


def measured(pattern: Pieces, *, is_open: bool) -> Pieces:
    """The pattern with each placeholder's end settled. Text must stand between any two."""
    parts = [*pattern, "", ""]
    for index in reversed(range(len(pattern))):
        hole, following, after = parts[index : index + 3]
        if isinstance(hole, str):
            continue
        text, slash, _ = str(following).partition("/")
        hole = hole._replace(spare=len(text), is_open=is_open and "/" not in join(pattern[index:]))
        if isinstance(after, Hole) and not slash:
            if shape_of(hole.kind).name in shapes.RUNS:
                hole = hole._replace(ends="run")
            elif shape_of(after.kind).name in shapes.RUNS and after.ends == "segment":
                hole = hole._replace(ends="next run")
            else:
                hole = hole._replace(ends="text")
        parts[index] = hole
    return tuple(parts[: len(pattern)])


def join(parts: Pieces) -> str:
    """The inverse of `split`."""
    return "".join(p if isinstance(p, str) else f"{{{p.name}{p.kind}}}" for p in parts)


def filters_of(hole: Hole) -> list[str]:
    return hole.kind.split(":")[1:]


def fill(template: Pieces, captures: Captures, spell: Callable[[str], str] = str) -> str:
    def text_of(hole: Hole) -> str:
        text = captures[hole.name]
        for name, change in FILTERS.items():
            text = change(text) if name in filters_of(hole) else text
        return spell(text)

    return "".join(part if isinstance(part, str) else text_of(part) for part in template)


def hole_names(parts: Pieces) -> list[str]:
    return [part.name for part in parts if isinstance(part, Hole)]


def slash_count(pattern: Pieces) -> int:
    return sum(part.count("/") for part in pattern if isinstance(part, str))


def match_start(pattern: Pieces, text: str, start: int = 0) -> tuple[dict[str, str], int] | None:
    """The captures of a match that begins at `start`, and where it ends."""
    captures, position = {}, start
    for index, part in enumerate(pattern):
        if isinstance(part, str):
            if not text.startswith(part, position):
                return None
            position += len(part)
            continue
        slash = -1 if part.is_open else text.find("/", position)
        left = text[position:] if slash < 0 else text[position:slash]
        size = _size_of(part, pattern[index + 1 : index + 3], left)
        if size < 0 or not shape_of(part.kind).fits(left[:size].encode()):
            return None
        captures[part.name] = left[:size]
        position += size
    return captures, position


def _size_of(hole: Hole, following: Pieces, left: str) -> int:
    """How much of what is left of its segment a placeholder takes; below 0 if it cannot match."""
    match hole.ends, following:
        case "run", _:
            return _run_size(hole, left)
        case "text", (str(text), _):
            return left.find(text)
        case "next run", (_, Hole() as last):
            size = len(left) - last.spare
            return size - _run_size(last, left[: max(size, 0)][::-1]) - hole.spare
    return len(left) - hole.spare


def _run_size(hole: Hole, text: str) -> int:
    shape = shape_of(hole.kind)
    return min(len(text) - len(text.lstrip(shapes.RUNS[shape.name])), shape.most)


def match_whole(pattern: Pieces, text: str) -> Captures | None:
    found = match_start(pattern, text)
    return found[0] if found and found[1] == len(text) else None


class PathTest(NamedTuple):
    """Where a rule applies. Only `path_holds` has several patterns: the leftmost match wins."""

    anchor: Anchor
    patterns: tuple[Pieces, ...]
    # Lower-case words that a capture must not be; `*word` is any text that ends with it.
    unless: tuple[tuple[str, frozenset[str]], ...] = ()
    # What a rewrite also asks of parameters, by name, and of the fragment. `match` does not.
    params: tuple[tuple[bytes, Pieces], ...] = ()
    fragment: Pieces | None = None

    def match(self, path: str) -> Captures | None:
        start = self._start_from_end(path) if self.anchor == "path_ends" else 0
        while start >= 0:
            for pattern in self.patterns:
                captures = self._match_at(pattern, path, start)
                if captures is not None:
                    return captures
            start = path.find("/", start + 1) if self.anchor == "path_holds" else -1
        return None

    def _start_from_end(self, path: str) -> int:
        start = len(path.removesuffix("/"))
        for _ in range(slash_count(self.patterns[0])):
            start = path.rfind("/", 0, max(start, 0))
        return start

    def _match_at(self, pattern: Pieces, path: str, start: int) -> Captures | None:
        found = match_start(pattern, path, start)
        if found is None:
            return None
        captures, end = found
        if self.anchor in ("path", "path_ends") and path[end:] not in ("", "/"):
            return None
        if any(is_listed(captures[name].lower(), words) for name, words in self.unless):
            return None
        return {"before": path[:start], "match": path[start:end], "rest": path[end:], **captures}

    @property
    def implicit_names(self) -> list[str]:
        """The IMPLICIT_CAPTURES whose name no placeholder has taken."""
        patterns = (*self.patterns, *(pattern for _, pattern in self._beyond_path))
        taken = {name for pattern in patterns for name in hole_names(pattern)}
        return [name for name in IMPLICIT_CAPTURES if name not in taken]

    @property
    def shared_names(self) -> list[str]:
        """The placeholders that every match fills."""
        first, *others = map(hole_names, self.patterns)
        shared = [name for name in first if all(name in names for names in others)]
        return shared + [name for _, pattern in self._beyond_path for name in hole_names(pattern)]

    @property
    def _beyond_path(self) -> list[tuple[str, Pieces]]:
        patterns = [(f"?{name.decode()}=", pattern) for name, pattern in self.params]
        return patterns if self.fragment is None else [*patterns, ("#", self.fragment)]

    @property
    def shape(self) -> tuple[str, ...]:
        """What it matches, whatever its placeholders are called. Equal shapes override."""
        beyond = (start + _without_names(pattern) for start, pattern in self._beyond_path)
        return (self.anchor, *map(_without_names, self.patterns), *beyond)

    @property
    def precedence(self) -> tuple[object, ...]:
        """Sorts the longest path first. `path_holds` rules follow, and keep their order."""
        if self is ANY_PATH:
            return (3,)
        if self.anchor == "path_holds":
            return (1,)
        (pattern,) = self.patterns
        beyond = [_narrowest_first(pattern) for _, pattern in self._beyond_path]
        if (self.anchor, self.patterns) == ANY_PATH[:2]:
            return (2, -len(beyond), beyond, self.shape)
        # `path` also covers the final slash, which its pattern leaves out.
        return (
            0,
            _narrowest_first(pattern, self.anchor == "path"),
            -len(beyond),
            beyond,
            self.shape,
        )


ANY_PATH = PathTest("path_starts", ((),))


def _narrowest_first(pattern: Pieces, unwritten: int = 0) -> tuple[object, ...]:
    length = sum(len(part) for part in pattern if isinstance(part, str)) + unwritten
    holes = [shape_of(part.kind) for part in pattern if isinstance(part, Hole)]
    return -length, -len(pattern), [(shapes.NAMES.index(s.name), -s.least, s.most) for s in holes]


def _without_names(pattern: Pieces) -> str:
    return "".join([part if isinstance(part, str) else f"{{{part.kind}}}" for part in pattern])


def is_listed(text: str, words: frozenset[str]) -> bool:
    return text in words or any(word[0] == "*" and text.endswith(word[1:]) for word in words)
