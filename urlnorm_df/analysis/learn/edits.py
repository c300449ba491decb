"""What tells two keys apart, as edits that a rule could make."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from urlnorm_df.analysis.learn import ids
from urlnorm_df.analysis.vocabulary import PAGE_ENDINGS

# More edits than this between two keys are more likely two pages.
MAX_SEGMENTS = 2
MAX_PARAMETERS = 20

_KEY = re.compile(r"[a-z]+://([^/?#@]+)(/[^?#]*)?(?:\?([^#]*))?(#.*)?", re.DOTALL)
_INDEXES = {"default", "index"}
_EXTENSION = re.compile(r"\.[A-Za-z0-9]{1,5}\Z")


class EditKind(StrEnum):
    """In the order in which they are tried."""

    LABEL = "host label"
    ALIAS = "alias"
    PARAMETER = "parameter"
    VALUE = "parameter value"
    LAST_SEGMENT = "last segment"
    SEGMENT = "segment"
    MARK = "ending"
    CASE = "letter case"
    ID = "slug and section"
    SLUG = "slug"
    SECTION = "section"
    QUERY_ID = "id in the query"
    PREFIX = "path start"


REWRITES = EditKind.ID, EditKind.SLUG, EditKind.SECTION, EditKind.QUERY_ID, EditKind.PREFIX


class Edit(NamedTuple):
    """`word` goes, or is an alias's target or a pattern. `other` is a value, or a new path."""

    kind: EditKind
    word: str = ""
    other: str = ""
    # What stands before an id's pattern: some folders, or `*` for any.
    section: str = ""

    def __str__(self) -> str:
        if self.kind == EditKind.VALUE:
            return f"{self.word}={self.other}"
        if self.kind in REWRITES:
            kept = self.section * (self.kind == EditKind.SLUG)
            return re.sub(r":[^{}/]*}", "}", f"{self.section}{self.word} to {kept}{self.other}")
        return {EditKind.ALIAS: f"to {self.word}", EditKind.CASE: "the path"}.get(
            self.kind, self.word
        )

    @property
    def wider(self) -> "list[Edit]":
        """The edits that do all that this one does, and more."""
        if self.kind == EditKind.VALUE:
            return [Edit(EditKind.PARAMETER, self.word)]
        if self.kind != EditKind.SLUG or ids.SHORT in self.word:
            return []
        anywhere = self._replace(section=ids.ANY_SECTION)
        return [anywhere._replace(kind=EditKind.ID), anywhere]


class Key(NamedTuple):
    host: str
    segments: tuple[str, ...]
    pairs: frozenset[str]
    fragment: str | None

    @property
    def extension(self) -> str:
        name = self.segments[-1] if self.segments else ""
        return name.removeprefix(stem(name))[1:].lower()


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
    if one.segments != other.segments and (moved := _query_id(one, other) or _query_id(other, one)):
        pair, edits = moved
        pairs -= {pair}
    if edits is None:
        return None
    return edits + [Edit(EditKind.VALUE, *pair.partition("=")[::2]) for pair in sorted(pairs)]


def host_labels(one: str, other: str) -> Iterator[tuple[str, str]]:
    """Each host with its first label, if without those labels the two hosts would be one."""
    (first, _, rest), (other_first, _, other_rest) = one.partition("."), other.partition(".")
    if rest in (other, other_rest):
        yield one, first
    if other_rest in (one, rest):
        yield other, other_first


def stem(segment: str) -> str:
    return _EXTENSION.sub("", segment)


def _path_edits(one: tuple[str, ...], other: tuple[str, ...]) -> list[Edit] | None:
    if one == other:
        return []
    if "/".join(one).lower() == "/".join(other).lower():
        return [Edit(EditKind.CASE)]
    if one and other and one[:-1] == other[:-1] and {stem(one[-1]), stem(other[-1])} <= _INDEXES:
        return [Edit(EditKind.LAST_SEGMENT, path[-1].lower()) for path in (one, other)]
    edits = _id_edits(one, other) or _segment_edits(one, other)
    if edits is None and one and other and (marks := _marks(one[-1], other[-1])):
        edits = _segment_edits(one, (*other[:-1], one[-1]))
        if edits is not None:
            edits += [Edit(EditKind.MARK, mark.lower()) for mark in marks]
    return edits


def _id_edits(one: tuple[str, ...], other: tuple[str, ...]) -> list[Edit]:
    """A long id needs no section. A bare address must then lose its own, to stay with the rest."""
    if not (forms := ids.forms(one, other)):
        return []
    first, second = forms
    is_moved, is_retitled = first.section != second.section, first.title != second.title
    if len(first.id) < ids.LONG:
        if is_moved or not is_retitled:
            return []
        return [_without_title(form) for form in forms if form.title]
    if not (is_retitled or (is_moved and first.title)):
        return []
    edits = []
    for form in forms:
        if form.title and is_moved:
            edits.append(Edit(EditKind.ID, form.pattern, form.core, ids.ANY_SECTION))
        elif form.title:
            edits.append(_without_title(form))
        elif form.section:
            edits.append(Edit(EditKind.SECTION, form.pattern, form.core, form.folder))
    return edits


def _without_title(form: ids.IdForm) -> Edit:
    return Edit(EditKind.SLUG, form.pattern, form.core, form.folder)


def _query_id(script: Key, other: Key) -> tuple[str, list[Edit]] | None:
    """A parameter whose value stands in the other's path, and the edits that put it there."""
    for pair in sorted(script.pairs - other.pairs):
        name, _, value = pair.partition("=")
        if (form := ids.form(other.segments, value)) and not ids.form(script.segments, value):
            path = "/" + "/".join(script.segments)
            edits = [Edit(EditKind.QUERY_ID, f"{path}?{name}", form.folder + form.core)]
            if form.title or other.extension in PAGE_ENDINGS:
                edits.append(_without_title(form))
            return pair, edits
    return None


def _segment_edits(one: tuple[str, ...], other: tuple[str, ...]) -> list[Edit] | None:
    if one == other:
        return []
    short, long = sorted([one, other], key=lambda path: (len(path), len("".join(path)), path))
    if len(long) > len(short):
        return _dropped_segments(long, short)
    unlike = [place for place, segment in enumerate(long) if segment != short[place]]
    end = unlike[0] + 1
    if len(unlike) > 1 or end == len(long):
        return None
    return [Edit(EditKind.PREFIX, *(f"/{'/'.join(path[:end])}/" for path in (long, short)))]


def _dropped_segments(long: tuple[str, ...], short: tuple[str, ...]) -> list[Edit] | None:
    if len(long) - len(short) > MAX_SEGMENTS:
        return None
    edits, matched = [], 0
    for segment in long:
        if matched == len(short):
            edits.append(Edit(EditKind.LAST_SEGMENT, segment.lower()))
        elif segment == short[matched]:
            matched += 1
        else:
            edits.append(Edit(EditKind.SEGMENT, segment.lower()))
    return edits if matched == len(short) and all(edit.word for edit in edits) else None


def _marks(one: str, other: str) -> list[str]:
    """What one has more at its end or before its extension, if that starts with a sign."""
    if stem(one) == stem(other) and stem(one) not in ("", one, other):
        return [segment.removeprefix(stem(segment)) for segment in (one, other)]
    short, long = sorted([one, other], key=len)
    for ending in short.removeprefix(stem(short)), "":
        start = short.removesuffix(ending)
        if start and long.startswith(start) and long.endswith(ending):
            mark = long[len(start) : len(long) - len(ending)]
            if mark and not mark[0].isalnum() and mark[0] != "%":
                return [mark]
    return []
