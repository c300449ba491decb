"""A URL as an address bar shows it: in its own script, yet still the same URL."""

import re
import unicodedata
from contextlib import suppress

from urlnorm_df.syntax import chars, escapes, punycode

# They show nothing, though Unicode counts them among the letters, marks and symbols.
_INVISIBLE = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)
_ESCAPES = re.compile(r"(?:%[0-9A-Fa-f]{2})+")
_HOST = re.compile(r"(?:(?:[A-Za-z][A-Za-z0-9+.-]*+:)?//)?(?:[^/?#@]*+@)?([^/?#:]*+)")
_LABEL = re.compile(r"(?ai)xn--([a-z0-9-]{1,59})")
_LIKE_LATIN = frozenset("аеорсухіјѕһӏԁԛԝοινρυ-0123456789")
_SCRIPTS_LIKE_LATIN = frozenset(["CYRILLIC", "GREEK", "ARMENIAN", "CHEROKEE"])


def readable(url: str) -> str:
    """Bytes that are not UTF-8 may stand in it as surrogates.

    >>> readable("http://xn--r8jz45g.jp/%E9%A0%81%2Fa%FF")
    'http://例え.jp/頁%2Fa%FF'
    """
    start, end = _HOST.match(url).span(1)  # type: ignore[union-attr]
    url = url[:start] + ".".join(map(_label, url[start:end].split("."))) + url[end:]
    # After a stray `%`, two decoded digits would make a new escape.
    plain = "" if escapes.has_bad_escape(url.encode(errors="replace")) else chars.UNRESERVED
    url = _ESCAPES.sub(lambda found: _decoded(found[0], plain), url)
    return "".join(char if char == " " or _is_shown(char) else _escaped(char) for char in url)


def _decoded(written: str, plain: str) -> str:
    shown, at = [], 0
    for char in bytes.fromhex(written.replace("%", "")).decode(errors="surrogateescape"):
        size = 3 * len(char.encode(errors="surrogateescape"))
        is_shown = char in plain if char.isascii() else _is_shown(char)
        shown.append(char if is_shown else written[at : at + size])
        at += size
    return "".join(shown)


def _is_shown(char: str) -> bool:
    return char.isprintable() and not _INVISIBLE.match(char)


def _escaped(char: str) -> str:
    return escapes.encode(char.encode(errors="surrogateescape"), "")


def _label(label: str) -> str:
    if found := _LABEL.fullmatch(label):
        with suppress(UnicodeError):
            text = found[1].lower().encode().decode("punycode")
            if punycode.ascii_host(text) == label.lower() and _is_what_it_seems(text):
                return text
    return label


def _is_what_it_seems(label: str) -> bool:
    """A browser leaves in Punycode what could pass for another host."""
    if not all(map(_is_shown, label)) or unicodedata.normalize("NFKC", label).lower() != label:
        return False
    if any(unicodedata.category(char)[0] not in "LMN" and char not in "-・" for char in label):
        return False
    scripts = {unicodedata.name(char, "").partition(" ")[0] for char in label if char.isalpha()}
    is_mixed = len(scripts) > 1 and not scripts.isdisjoint(_SCRIPTS_LIKE_LATIN)
    return not (is_mixed or _LIKE_LATIN.issuperset(label))
