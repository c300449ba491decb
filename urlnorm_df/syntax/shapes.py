"""Shapes of text, such as `hex(32)` or `email`: one vocabulary for every rule that asks for one.

Stored keys rest on what each shape accepts, so a shape never changes. Each is told in linear time.
"""

import re
from typing import NamedTuple

from urlnorm_df.syntax import chars

UNLIMITED = 1 << 30
# What a mask leaves in a key.
DIGEST = re.compile(rb"xxh-[0-9a-f]{16}")
# What ends `logo@2x.png` or `pkg@1.2.min.js`, and so ends no host name.
FILE_ENDINGS = frozenset(
    "aspx avif bmp css csv eot gif gz heic htm html ico jpeg jpg js json jsx map mjs mov"  # noqa: SIM905
    " otf pdf php png svg tgz tif tiff ts tsx ttf txt wasm webm webp woff xml zip".split()
)
# The shapes whose characters are known beforehand, so that a match can find where one ends.
RUNS = {
    "uuid": chars.UUID,
    "digits": chars.DIGITS,
    "hex": chars.HEX,
    "letters": chars.LETTERS,
    "alnum": chars.ALPHANUMERIC,
    "code": chars.CODE,
}
# The narrowest first, which is the order in which placeholders are tried.
NAMES = (
    *("uuid", "jwt", "email", "host", "article"),
    *("digits", "hex", "letters", "alnum", "slug", "name", "code", "any"),
)
WITH_LENGTH = NAMES[NAMES.index("digits") :]
# An article has a title of so many words, or an id of so many digits.
TITLE_WORDS, ID_DIGITS = 4, 6


def _one_of(characters: str, *, or_foreign: bool = False) -> bytes:
    return f"[{re.escape(characters)}".encode() + b"\x80-\xff" * or_foreign + b"]"


_CODE, _LABEL = _one_of(chars.CODE), _one_of(chars.CODE, or_foreign=True)
_LETTER = _one_of(chars.LETTERS, or_foreign=True)
_HOST = rb"(?:%b++\.(?!\Z))+(?P<last>xn--%b++|%b{2,}+)\.?" % (_LABEL, _LABEL, _LETTER)
_WORD_START = _one_of(chars.STARTS_WORD)
_TITLE = rb"(?>.*?(?<!%b)%b){%d}" % (chars.none_of(chars.JOINTS).encode(), _WORD_START, TITLE_WORDS)
# The digits of an escape do not count.
_ID = rb"(?>.*?(?<!%%)(?<!%%.)[0-9]){%d}" % ID_DIGITS
_FORMS = {
    **{name: _one_of(characters) + b"*+" for name, characters in RUNS.items()},
    "uuid": rb"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    "jwt": rb"eyJ%b*+(?:\.%b*+){2,}" % (_CODE, _CODE),
    "email": _one_of(chars.MAILBOX, or_foreign=True) + b"++@" + _HOST,
    "host": _HOST,
    "slug": _one_of(chars.SLUG, or_foreign=True) + b"*+",
    "article": rb"(?s)(?:%b|%b).*+" % (_TITLE, _ID),
    "name": _one_of(chars.LETTERS) + _CODE + b"*+",
    "any": rb"(?s).*+",
}
_PATTERNS = {name: re.compile(form) for name, form in _FORMS.items()}
_WRITTEN = re.compile(r"([a-z]+)(?:\(([0-9]{1,5})(?:(-)([0-9]{1,5})?)?\))?")


class Shape(NamedTuple):
    """`least` and `most` count bytes, or a slug's words."""

    name: str
    least: int = 1
    most: int = UNLIMITED

    def fits(self, text: bytes) -> bool:
        found = _PATTERNS[self.name].fullmatch(text)
        # Else a key with a digest would meet other rules than its URL did.
        if not found or (DIGEST.fullmatch(text) and self[:2] not in (("any", 0), ("any", 1))):
            return False
        if found.lastgroup and found["last"].decode("latin-1").lower() in FILE_ENDINGS:
            return False
        size = _count_words(text) if self.name == "slug" else len(text)
        return self.least <= size <= self.most

    def __str__(self) -> str:
        if self == plain(self.name):
            return self.name
        most = "" if self.most == UNLIMITED else self.most
        return f"{self.name}({self.least}{f'-{most}' * (self.least != self.most)})"


def _count_words(slug: bytes) -> int:
    """A part with a digit in it is no word, or else a UUID would be a slug."""
    return sum(part.isalpha() for part in slug.replace(b"_", b"-").split(b"-"))


def plain(name: str) -> Shape:
    """The shape with the length that it has where none is written."""
    return {"uuid": Shape(name, 36, 36), "slug": Shape(name, 2)}.get(name, Shape(name))


def parse(text: str) -> Shape | None:
    """From `hex`, `hex(32)`, `hex(8-32)` or `hex(8-)`. None for any other text."""
    written = _WRITTEN.fullmatch(text)
    if not written or written[1] not in NAMES:
        return None
    name, least, dash, most = written.groups()
    if least is None:
        return plain(name)
    shape = Shape(name, int(least), int(most or (UNLIMITED if dash else least)))
    return shape if name in WITH_LENGTH and 0 < shape.least <= shape.most else None
