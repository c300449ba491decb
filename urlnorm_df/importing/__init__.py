"""Turn the browsers' published lists of trackers and redirectors into a rule file.

What the rule format cannot say is left out, and never widened. An exception goes the other way: it
is made broader, or else the rules that it limits are left out.
"""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from urlnorm_df.errors import masked, printable
from urlnorm_df.formats.reading import read_whole_text
from urlnorm_df.importing import brave, filters, trackers, wrappers
from urlnorm_df.importing.model import Findings
from urlnorm_df.importing.scopes import View
from urlnorm_df.rules import BUILT_IN, DEFAULT_PROFILE, Profile, rules_of, writing
from urlnorm_df.rules.files import NOTHING
from urlnorm_df.tables import find_files

__all__ = ["Imported", "Skipped", "import_rules"]

MAX_LIST_MIB = 16

PathLike = str | os.PathLike[str]


class Skipped(NamedTuple):
    """A filter and its line, or one `include` pattern of Brave's and the number of its entry."""

    file: str
    line: int
    text: str
    reason: str
    # Whether some of it was imported all the same.
    in_part: bool


@dataclass(frozen=True, repr=False)
class Imported:
    """A rule file, and what was left out of it. Print it for the summary."""

    toml: str
    skipped: list[Skipped]
    # How many filters or `include` patterns each file holds.
    lines: dict[str, int]

    def __repr__(self) -> str:
        summary = []
        for file, lines in self.lines.items():
            skipped = [each for each in self.skipped if each.file == file]
            in_part = sum(each.in_part for each in skipped)
            summary.append(
                f"{printable(masked(file))}: {lines - len(skipped):,} of {lines:,} imported"
                + f", {in_part:,} in part" * bool(in_part)
                + f", {len(skipped) - in_part:,} left out"
            )
            reasons = Counter(each.reason for each in skipped).most_common()
            summary += [f"{count:>8,}  {reason}" for reason, count in reasons]
        return "\n".join(summary)


def import_rules(
    paths: PathLike | Iterable[PathLike], *, extends: PathLike = DEFAULT_PROFILE
) -> Imported:
    """Make a rule file of `$removeparam` filters, and of Brave's three lists in JSON.

    `extends` is a built-in profile, `"none"`, or a rule file, which is named by its absolute path.
    A file that is none of these formats raises FormatError, a ValueError.
    """
    if not isinstance(extends, str | os.PathLike):
        raise TypeError(f"extends must be a name or a path, not {type(extends).__name__}")
    view = View(rules_of(Profile({"extends": os.fspath(extends)})))
    if extends not in (*BUILT_IN, NOTHING):
        extends = str(Path(extends).expanduser().resolve())

    findings = Findings()
    files = _read([paths] if isinstance(paths, str | os.PathLike) else list(paths), findings)
    redirectors = wrappers.entries(view, findings)
    lists, removals = trackers.lists_and_entries(view, findings)
    tables = {"lists": lists, "wrappers": redirectors, "trackers": removals}
    rules = {"extends": extends, **{kind: table for kind, table in tables.items() if table}}
    credits = "".join(f"#   {printable(masked(Path(file).name))}\n" for file in files)
    skipped = [
        Skipped(*line, findings.reasons[line], line in findings.used)
        for line in findings.lines
        if line in findings.reasons
    ]
    counts = Counter(line.file for line in findings.lines)
    return Imported(
        f"# Imported from these lists, whose licences apply:\n{credits}{writing.document(rules)}",
        skipped,
        {file: counts[file] for file in files},
    )


def _read(paths: list[PathLike], findings: Findings) -> list[str]:
    if not paths:
        raise ValueError("give at least one list to import")
    places = {place.name: place for path in paths for place in find_files(path).files.values()}
    parsed: list[filters.Listed] = []
    for file, place in places.items():
        text = read_whole_text(place, MAX_LIST_MIB)
        if text.lstrip().startswith(("[", "{")) and not filters.is_bracketed(text):
            brave.read(file, text, findings)
        else:
            parsed += filters.parse(file, text)
    filters.read(parsed, findings)
    return list(places)
