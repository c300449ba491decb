"""The exceptions that users catch, the reasons a row has no keys, and safe ways to show data."""

import re
from collections.abc import Iterable

from urlnorm_df.errors.passwords import hide_possible_secrets

# The codes of the `url_error` column. The kernel numbers them in this order.
REASONS = {
    "too_long": "it is longer than 65,536 bytes",
    "invalid_utf8": "it is not valid UTF-8",
    "empty": "it is empty",
    "not_a_url": "it does not look like a URL",
    "unsupported_scheme": "its scheme is not http or https",
    "invalid_host": "its host or port is not valid",
    "invalid_escape": "it holds a % that is not a valid escape",
    "too_deep": "it is wrapped more than 8 times",
}

_MESSAGE = re.compile(rf"no keys for '(.*)'[^']*\(({'|'.join(REASONS)})\)")
_SHOWN_CHARACTERS = 120


class InvalidURLError(ValueError):
    """A value has no keys, and `strict=True` was given.

    `reason` is its `url_error` code, `value` the value shortened and without any password,
    and `row` its position from 0, or None where an engine hands over rows in batches.
    """

    def __init__(self, value: str, reason: str | None = None, row: int | None = None) -> None:
        # Polars raises a function's error again from its message alone.
        if reason is None and (found := _MESSAGE.match(value)):
            value, reason = found.groups()
        super().__init__(value, reason, row)
        self.value, self.reason, self.row = value, reason, row

    def __str__(self) -> str:
        if self.reason is None:
            return self.value
        place = "" if self.row is None else f" at index {self.row}"
        return f"no keys for '{self.value}'{place}: {REASONS[self.reason]} ({self.reason})"


def in_table(error: InvalidURLError, rows_before: int | None) -> InvalidURLError:
    """The error of a batch that follows so many rows. None if only an engine knows how many."""
    row = None if rows_before is None else rows_before + (error.row or 0)
    return InvalidURLError(error.value, error.reason, row)


class RuleError(ValueError):
    """A profile cannot be loaded. The message names the file, the entry and the mistake."""


def printable(text: str) -> str:
    """Spell out control and invisible characters, so that text cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def redact(value: str | bytes) -> str:
    """A value as an error may show it: short, printable, and with any password starred out."""
    text = value if isinstance(value, str) else value.decode(errors="backslashreplace")
    text = hide_possible_secrets(text)
    if len(text) > _SHOWN_CHARACTERS:
        text = text[:_SHOWN_CHARACTERS] + "…"
    return printable(text)


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest choice, or else the choices."""
    from difflib import get_close_matches  # Only a mistake pays for this import.

    known = list(choices)
    nearest = get_close_matches(word, known, n=1) or get_close_matches(word.lower(), known, n=1)
    if nearest:
        return f"did you mean {nearest[0]!r}?"
    if not known:
        return "there is nothing to choose from"
    return "choose from " + ", ".join(map(repr, known[:20])) + (", …" if len(known) > 20 else "")
