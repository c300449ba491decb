"""What the kernel's quick tests look for in a row, to spare it the walk over a rule.

A rule has clues only if all that its entry says is listed here. For any other the answer is None,
and the rule is tried on every row of its hosts: so a new key can cost time, but is never skipped.
"""

import re
from enum import IntEnum
from typing import NamedTuple

from urlnorm_df.rules import paths
from urlnorm_df.rules.dump import dump_rule
from urlnorm_df.rules.model import Mask, PathEdit, Rewrite, Trackers, Wrapper, wildcards
from urlnorm_df.rules.paths import ANCHORS, Hole, PathTest, Pieces

# So many bytes at the start of a tracker's name, or at the end of a masked one, make its clue.
START_BYTES, END_BYTES = 4, 5
# The same for a segment's end, and what steps/path_clues.pxd takes for a slug and a long hex.
_ENDING_BYTES, _SLUG_WORDS, _LONG_HEX_BYTES = 4, 4, 12
# Text of these shapes holds one of the signs that steps/masks.pxd looks for.
_SHAPES_WITH_SIGN = {"email", "jwt"}


class Sign(IntEnum):
    CAPITAL = 0
    CAPITAL_IN_SLUG = 1
    LONG_HEX = 2


class Segment(NamedTuple):
    """All of a segment, or its end, in any case. The last one's may precede its extension."""

    text: str
    is_whole: bool


# A rule can change only a URL that has one of them.
PathClues = frozenset[Segment | Sign]


class NameClues(NamedTuple):
    """The starts of the names that a rule speaks of, and whether of any name with no value."""

    starts: set[bytes]
    has_bare_names: bool


def of_path_edit(rule: PathEdit) -> PathClues | None:
    edits = "drop", "drop_last", "drop_marks", "lower_words", "ignore_case"
    if not _says_only(rule, *edits, "unless_after", "keep"):
        return None
    # These two do their work on any path that they match.
    is_wide = rule.keep or rule.ignore_case
    if not (rule.drop or rule.drop_last or rule.drop_marks) and (found := _of_path(rule.where)):
        return found
    if is_wide or any(len(mark) < _ENDING_BYTES for mark in rule.drop_marks):
        return None
    clues: set[Segment | Sign] = {Segment(word, True) for word in rule.drop | rule.drop_last}
    clues |= {Segment(mark, False) for mark in rule.drop_marks}
    for shape in rule.lower_words:
        is_slug = shape.name == "slug" and shape.least >= _SLUG_WORDS
        clues.add(Sign.CAPITAL_IN_SLUG if is_slug else Sign.CAPITAL)
    return frozenset(clues)


def of_rewrite(rule: Rewrite | Wrapper) -> PathClues | None:
    """Whatever else its entry says, it must match."""
    return _of_path(rule.where)


def _of_path(where: PathTest) -> PathClues | None:
    is_closed = where.anchor in ("path", "path_ends")
    clues = [_of_pattern(pattern, is_closed) for pattern in where.patterns]
    return None if None in clues else frozenset(clue for clue in clues if clue is not None)


def _of_pattern(pattern: Pieces, is_closed: bool) -> Segment | Sign | None:
    """Its longest whole segment, or else its longest ending, or else a long hex."""
    text = "".join(piece if isinstance(piece, str) else "*" for piece in pattern)
    text = text.removesuffix("/") + "/" if is_closed else text
    found = [Segment(whole, True) for whole in re.findall(r"(?<=/)[^/*]*(?=/)", text)]
    found += [Segment(end, False) for end in re.findall(rf"\*([^/*]{{{_ENDING_BYTES},}})/", text)]
    if found:
        return max(found, key=lambda segment: (segment.is_whole, len(segment.text)))
    for shape in (paths.shape_of(piece.kind) for piece in pattern if isinstance(piece, Hole)):
        if shape.name in ("digits", "hex", "uuid") and shape.least >= _LONG_HEX_BYTES:
            return Sign.LONG_HEX
    return None


def of_trackers(rule: Trackers) -> NameClues | None:
    conditions = "ignore_case", "needs", "exceptions", "fragment_only", "clean_url"
    if not _says_only(rule, "drop", "drop_prefixes", "drop_values", "keep", *conditions):
        return None
    wild = wildcards(rule.drop_values)
    if any(name in wild and value != b"" for name, value in rule.drop_values):
        return None
    if any(len(prefix) < START_BYTES for prefix in rule.drop_prefixes):
        return None
    names = rule.drop | rule.drop_prefixes | rule.keep | {name for name, _ in rule.drop_values}
    return NameClues({name[:START_BYTES] for name in names}, bool(wild))


def of_mask(rule: Mask) -> set[bytes] | None:
    """The ends of the names that it speaks of. A rule for words needs none, if they have signs."""
    if not _says_only(rule, "names", "shapes") or any(len(e) < END_BYTES for e in rule.endings):
        return None
    ends = {name[-END_BYTES:] for name in (*rule.names, *rule.endings)}
    return ends if ends or {shape.name for shape in rule.shapes} <= _SHAPES_WITH_SIGN else None


def _says_only(rule: PathEdit | Trackers | Mask, *keys: str) -> bool:
    """A rule's path only narrows it. The fingerprint needs the dump to leave nothing out."""
    return dump_rule(rule).keys() <= {*ANCHORS, "unless", *keys}
