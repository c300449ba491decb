"""What the kernel's quick tests look for in a row, to spare it the walk over a rule.

A rule has clues only if all that its entry says is listed here. For any other the answer is None,
and the rule is tried on every row of its hosts: so a new key can cost time, but is never skipped.
"""

from typing import NamedTuple

from urlnorm_df.rules.dump import dump_rule
from urlnorm_df.rules.model import ANY_NAME, Mask, PathEdit, Trackers
from urlnorm_df.rules.paths import ANCHORS

# So many bytes at the start of a tracker's name, or at the end of a masked one, make its clue.
START_BYTES, END_BYTES = 4, 5
# Text of these shapes holds one of the signs that steps/masks.pxd looks for.
_SHAPES_WITH_SIGN = {"email", "jwt"}


class EditClues(NamedTuple):
    """A path is edited only if it has one of these segments, or one of these marks near its end."""

    segments: frozenset[str]
    marks: frozenset[str]


def of_path_edit(rule: PathEdit) -> EditClues | None:
    if not _says_only(rule, "drop", "drop_last", "drop_marks", "unless_after", "keep"):
        return None
    return EditClues(rule.drop | rule.drop_last, rule.drop_marks)


def of_trackers(rule: Trackers) -> set[bytes] | None:
    """The starts of the names that it speaks of."""
    conditions = "ignore_case", "needs", "fragment_only", "clean_url"
    if not _says_only(rule, "drop", "drop_prefixes", "drop_values", "keep", *conditions):
        return None
    valued = {name for name, _ in rule.drop_values}
    if ANY_NAME in valued or any(len(prefix) < START_BYTES for prefix in rule.drop_prefixes):
        return None
    return {name[:START_BYTES] for name in rule.drop | rule.drop_prefixes | rule.keep | valued}


def of_mask(rule: Mask) -> set[bytes] | None:
    """The ends of the names that it speaks of. A rule for words needs none, if they have signs."""
    if not _says_only(rule, "names", "shapes") or any(len(e) < END_BYTES for e in rule.endings):
        return None
    ends = {name[-END_BYTES:] for name in (*rule.names, *rule.endings)}
    return ends if ends or {shape.name for shape in rule.shapes} <= _SHAPES_WITH_SIGN else None


def _says_only(rule: PathEdit | Trackers | Mask, *keys: str) -> bool:
    """A rule's path only narrows it. The fingerprint needs the dump to leave nothing out."""
    return dump_rule(rule).keys() <= {*ANCHORS, "unless", *keys}
