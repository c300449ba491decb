"""What tells two keys of one page apart, as edits that a rule could make."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

# More edits than this between two keys are more likely two pages with one label.
MAX_SEGMENTS = 2
MAX_PARAMETERS = 20

_KEY = re.compile(r"[a-z]+://([^/?#@]+)(/[^?#]*)?(?:\?([^#]*))?(#.*)?", re.DOTALL)
_EXTENSION = re.compile(r"\.[A-Za-z0-9]{1,5}\Z")


class Kind(StrEnum):
    """In the order in which they are tried."""

    LABEL = "host label"
    ALIAS = "alias"
    PARAMETER = "parameter"
    VALUE = "parameter value"
    LAST_SEGMENT = "last segment"
    SEGMENT = "segment"
    MARK = "ending"
    CASE = "letter case"
    PREFIX = "path start"


class Edit(NamedTuple):
    """`word` goes, or is an alias's target. `other` is a value, or a path's new start."""

    kind: Kind
    word: str = ""
    other: str = ""

    def __str__(self) -> str:
        if self.kind == Kind.VALUE:
            return f"{self.word}={self.other}"
        if self.kind == Kind.PREFIX:
            return f"{self.word} to {self.other}"
        return {Kind.ALIAS: f"to {self.word}", Kind.CASE: "the path"}.get(self.kind, self.word)


class Key(NamedTuple):
    host: str
    segments: tuple[str, ...]
    pairs: frozenset[str]
    fragment: str | None


def split(key: str) -> Key | None:
    """None for an app's key, or one with credentials."""
    if found := _KEY.fullmatch(key):
        host, path, query, fragment = found.groups()
        segments = path.removesuffix("/").split("/")[1:] if path else ()
        return Key(host, tuple(segments), frozenset(query.split("&") if query else ()), fragment)
    return None


def between(one: Key, other: Key) -> list[Edit] | None:
    """The edits that would give both the same path and query. None if no rule could."""
    pairs = one.pairs ^ other.pairs
    if one.fragment != other.fragment or len(pairs) > MAX_PARAMETERS:
        return None
    edits = _path_edits(one.segments, other.segments)
    if edits is None:
        return None
    return edits + [Edit(Kind.VALUE, *pair.partition("=")[::2]) for pair in pairs]


def host_labels(one: str, other: str) -> Iterator[tuple[str, str]]:
    """Each host with its first label, if without those labels the two hosts would be one."""
    (first, _, rest), (other_first, _, other_rest) = one.partition("."), other.partition(".")
    if rest in (other, other_rest):
        yield one, first
    if other_rest in (one, rest):
        yield other, other_first


def stem(segment: str) -> str:
    return _EXTENSION.sub("", segment)


def index_pages(one: Key, other: Key) -> list[Edit]:
    """Two files of one folder and one name may both stand for the folder."""
    paths = one.segments, other.segments
    if all(paths) and paths[0][:-1] == paths[1][:-1] and _are_twins(paths[0][-1], paths[1][-1]):
        return [Edit(Kind.LAST_SEGMENT, path[-1].lower()) for path in paths]
    return []


def _are_twins(one: str, other: str) -> bool:
    """Whether they differ only in the extensions that both have."""
    return one != other and stem(one) == stem(other) and stem(one) not in ("", one, other)


def _path_edits(one: tuple[str, ...], other: tuple[str, ...]) -> list[Edit] | None:
    edits = _segment_edits(one, other)
    if edits is None and one and other and (marks := _marks(one[-1], other[-1])):
        edits = _segment_edits(one, (*other[:-1], one[-1]))
        if edits is not None:
            edits += [Edit(Kind.MARK, mark.lower()) for mark in marks]
    return edits


def _segment_edits(one: tuple[str, ...], other: tuple[str, ...]) -> list[Edit] | None:
    if one == other:
        return []
    short, long = sorted([one, other], key=lambda path: (len(path), len("".join(path)), path))
    if len(long) > len(short):
        return _dropped_segments(long, short)
    unlike = [place for place, segment in enumerate(long) if segment != short[place]]
    if all(long[place].lower() == short[place].lower() for place in unlike):
        return [Edit(Kind.CASE)]
    end = unlike[0] + 1
    if len(unlike) > 1 or end == len(long):
        return None
    return [Edit(Kind.PREFIX, *(f"/{'/'.join(path[:end])}/" for path in (long, short)))]


def _dropped_segments(long: tuple[str, ...], short: tuple[str, ...]) -> list[Edit] | None:
    if len(long) - len(short) > MAX_SEGMENTS:
        return None
    edits, matched = [], 0
    for segment in long:
        if matched == len(short):
            edits.append(Edit(Kind.LAST_SEGMENT, segment.lower()))
        elif segment == short[matched]:
            matched += 1
        else:
            edits.append(Edit(Kind.SEGMENT, segment.lower()))
    return edits if matched == len(short) and all(edit.word for edit in edits) else None


def _marks(one: str, other: str) -> list[str]:
    """What one has more at its end or before its extension, if that starts with a sign."""
    if _are_twins(one, other):
        return [segment.removeprefix(stem(segment)) for segment in (one, other)]
    short, long = sorted([one, other], key=len)
    for ending in short.removeprefix(stem(short)), "":
        start = short.removesuffix(ending)
        if start and long.startswith(start) and long.endswith(ending):
            mark = long[len(start) : len(long) - len(ending)]
            if mark and not mark[0].isalnum() and mark[0] != "%":
                return [mark]
    return []
