"""The exceptions that users catch, the reasons a row has no keys, and safe ways to show data."""

import re
from collections.abc import Iterable

from urlnorm_df.errors.secrets import hide_secrets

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
# Far more than any secret that starts in what is shown. A cell may hold megabytes.
_SEARCHED_CHARACTERS = 1 << 18
_WORD = re.compile(r"\S+")


class InvalidURLError(ValueError):
    """A value has no keys, and `strict=True` was given.

    `reason` is its `url_error` code, `value` the value shortened and without its secrets,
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


class MaskedError(ValueError):
    """Its message may quote a file's name or a cell, so their secrets are starred out."""

    def __init__(self, message: str = "") -> None:
        super().__init__(masked(message))


class RuleError(MaskedError):
    """A profile cannot be loaded. The message names the file, the entry and the mistake."""


class FormatError(MaskedError):
    """A file is broken or ambiguous. The message names the file, the line if any, and the cause."""


class OptionError(MaskedError):
    """An option is wrong, or one is needed. The message says which."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def printable(text: str) -> str:
    """Spell out control and invisible characters, so that text cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def masked(message: str) -> str:
    """Hide secrets word by word, since a value would otherwise run to the end of the message.

    >>> masked("cannot open 'log.csv?token=abc': it is gone")
    "cannot open 'log.csv?token=***': it is gone"
    """

    def hide(found: re.Match[str]) -> str:
        word = found[0].rstrip("'\":,;)]")
        return hide_secrets(word) + found[0][len(word) :]

    return _WORD.sub(hide, message)


def redact(value: str | bytes) -> str:
    """A value as an error may show it: short, printable, and with its secrets starred out."""
    text = value if isinstance(value, str) else value.decode(errors="backslashreplace")
    text = hide_secrets(text[:_SEARCHED_CHARACTERS])
    if len(text) > _SHOWN_CHARACTERS:
        text = text[:_SHOWN_CHARACTERS] + "…"
    return printable(text)


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest choice, or else the choices."""
    from difflib import get_close_matches  # Only a mistake pays for this import.

    known = list(choices)
    nearest = get_close_matches(word, known, n=1) or get_close_matches(word.lower(), known, n=1)
    if nearest:
        return f"did you mean {hide_secrets(nearest[0])!r}?"
    if not known:
        return "there is nothing to choose from"
    # A row of data that was taken for a header makes a URL the name of a column.
    shown = ", ".join(repr(hide_secrets(choice)) for choice in known[:20])
    return f"choose from {shown}" + (", …" if len(known) > 20 else "")
