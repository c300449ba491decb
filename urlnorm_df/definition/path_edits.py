"""Path edits: segments, marks and capitals, such as `/amp`, that tell no page from another."""

import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from urlnorm_df.rules.entries import MAX_WORD_BYTES
from urlnorm_df.rules.model import Found, PathEdit
from urlnorm_df.syntax import escapes

# A step for the trace: its name, what went, what took its place, and the rule.
Edit = tuple[str, str, str, Found[PathEdit] | None]

MAX_EXTENSION_BYTES = 5

_EXTENSION = re.compile(rf"\.[A-Za-z0-9]{{1,{MAX_EXTENSION_BYTES}}}\Z")


class Edited(NamedTuple):
    path: str
    edits: Sequence[Edit] = ()
    # The rule that says that the page's server ignores case, if one does.
    ignoring_case: Found[PathEdit] | None = None


def edit(path: str, rules: Sequence[Found[PathEdit]], index_pages: Collection[str]) -> Edited:
    """A path that these rules would leave as it is, and the edits that led to it."""
    kept = {word for found in rules for word in found.rule.keep}
    if not rules or "*" in kept or not path.startswith("/"):
        return Edited(path)
    editor = _Editor(path.removesuffix("/").split("/")[1:], rules, kept, index_pages)
    # The end comes first, so that `/amp/index.html` fares as `/amp/` does.
    editor.edit_end()
    editor.drop_earlier_segments()
    editor.edit_end()
    editor.fold_case()
    if editor.edits:
        path = "/" + "/".join([*editor.segments, *[""] * path.endswith("/")])
    return Edited(path, editor.edits, editor.ignoring_case)


class _Editor:
    def __init__(
        self,
        segments: list[str],
        rules: Sequence[Found[PathEdit]],
        kept: Collection[str],
        index_pages: Collection[str],
    ) -> None:
        self.segments, self.rules, self.kept, self.index_pages = segments, rules, kept, index_pages
        self.edits: list[Edit] = []
        self.ignoring_case = next((found for found in rules if found.rule.ignore_case), None)

    def drop_earlier_segments(self) -> None:
        earlier: list[str] = []
        for segment in self.segments[:-1]:
            if not self._drops("drop", segment, self._rules_after(earlier)):
                earlier.append(segment)
        self.segments[:-1] = earlier

    def edit_end(self) -> None:
        while self.segments:
            last = self.segments.pop()
            if left := self._edit_last(last, self._rules_after(self.segments)):
                self.segments += left
                return

    def fold_case(self) -> None:
        for index, segment in enumerate(self.segments):
            fitting = (
                found
                for found in self.rules
                if any(shape.fits(segment.encode()) for shape in found.rule.lower_words)
            )
            # Once lowered, a JWT would pass the masks by.
            if "eyJ" not in segment and (found := self.ignoring_case or next(fitting, None)):
                lower = escapes.lower_letters if self.ignoring_case else escapes.lower_words
                self.segments[index] = lower(segment)
                self.edits.append(("path edit", segment, self.segments[index], found))

    def _edit_last(self, last: str, rules: list[Found[PathEdit]]) -> list[str]:
        """What is left of the last segment, if anything is."""
        while True:
            if last in self.index_pages:
                self.edits.append(("index page", "/" + last, "", None))
                return []
            if self._drops("drop_last", last, rules):
                return []
            extension = _EXTENSION.search(last, max(len(last) - MAX_EXTENSION_BYTES - 1, 0))
            for end in (len(last), *([extension.start()] if extension else [])):
                if size := self._drop_mark(last, end, rules):
                    last = last[: end - size] + last[end:]
                    break
            else:
                return [last]

    def _rules_after(self, segments: list[str]) -> list[Found[PathEdit]]:
        previous = segments[-1].lower() if segments else ""
        return [found for found in self.rules if previous not in found.rule.unless_after]

    def _drops(self, key: str, segment: str, rules: list[Found[PathEdit]]) -> bool:
        word = segment[: MAX_WORD_BYTES + 1].lower()
        for found in rules:
            if word in getattr(found.rule, key) and word not in self.kept:
                self._note(found, key, "/" + segment)
                return True
        return False

    def _drop_mark(self, segment: str, end: int, rules: list[Found[PathEdit]]) -> int:
        """The size of the longest mark that ends there, and leaves more than dots before it."""
        text = segment[max(end - MAX_WORD_BYTES, 0) : end].lower()
        marks = {
            mark: found
            for found in rules
            for mark in found.rule.drop_marks
            if text.endswith(mark) and mark not in self.kept
            if not (end - len(mark) <= 2 and segment[: end - len(mark)] in ("", ".", ".."))
        }
        if longest := max(marks, key=len, default=""):
            self._note(marks[longest], "drop_marks", segment[end - len(longest) : end])
        return len(longest)

    def _note(self, found: Found[PathEdit], key: str, text: str) -> None:
        """With only the part of the rule that was at work, which is what people are shown."""
        words: dict[str, Any] = {key: frozenset([text.removeprefix("/").lower()])}
        rule = PathEdit(found.rule.where, found.rule.origin, **words)
        self.edits.append(("path edit", text, "", Found(found.host, rule)))
