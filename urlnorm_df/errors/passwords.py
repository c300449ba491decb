"""Star out passwords: exactly in a URL that can be read, and broadly in text that cannot."""

import re
from functools import cache
from typing import NamedTuple

# A URL inside 8 wrappers, and then in a parameter of the page.
_DEEPEST = 9
# Each wrapper around a URL escapes its delimiters once more.
_AT = r"@|%(?>25)*+40"
_COLON = r":|%(?>25)*+3A"
_VALUE = r"(?:=|%(?>25)*+3D)([^&#]+)"
_SCHEME = re.compile(r"\s*[A-Za-z][A-Za-z0-9+.-]*:[/\\]+")
# `pass` counts after a delimiter (3F is an escaped `?`), but not in `bypass`.
_PASSWORD_NAME = r"password|passwd|pwd|(?:(?<![a-z])|(?<=3F))pass"
_SECRET_NAME = rf"{_PASSWORD_NAME}|pass|secret|token"

_Span = tuple[int, int]


def hide_passwords(text: str) -> str:
    """For a URL that can be read. All but its passwords is left to be studied.

    >>> hide_passwords("http://kim:pw@a.example:8080/@kim?next=http%3A%2F%2Fann%3Apw%40b.example")
    'http://kim:***@a.example:8080/@kim?next=http%3A%2F%2Fann%3A***%40b.example'
    """
    passwords = _values_of(_PASSWORD_NAME, text)
    if re.search(_AT, text):
        for depth in range(_DEEPEST + 1):
            passwords += _spelling(depth).passwords(text)
    return _starred(text, passwords)


def hide_possible_secrets(text: str) -> str:
    """For a bad URL, whose password may hold any delimiter: from the first colon to the last `@`.

    >>> hide_possible_secrets("http://kim:p/w@a.example/?token=1&page=2")
    'http://kim:***@a.example/?token=***&page=2'
    """
    secrets = _values_of(_SECRET_NAME, text)
    scheme = _SCHEME.match(text)
    colon = re.compile(_COLON, re.IGNORECASE).search(text, scheme.end() if scheme else 0)
    if password := colon and re.compile(f".*(?={_AT})", re.DOTALL).match(text, colon.end()):
        secrets.append(password.span())
    return _starred(text, secrets)


def _values_of(names: str, text: str) -> list[_Span]:
    return [found.span(1) for found in re.finditer(f"(?:{names}){_VALUE}", text, re.IGNORECASE)]


def _starred(text: str, spans: list[_Span]) -> str:
    """The spans may overlap, which is why none is hidden until all are found."""
    shown: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start > position:
            shown.append(text[position:start])
        position = max(position, end)
    return "***".join([*shown, text[position:]])


class _Spelling(NamedTuple):
    """How to find the parts of a URL that was escaped a number of times."""

    authority: re.Pattern[str]
    password: re.Pattern[str]

    def passwords(self, text: str) -> list[_Span]:
        tries = (self.password.match(text, *each.span(1)) for each in self.authority.finditer(text))
        return [found.span(1) for found in tries if found]


@cache
def _spelling(depth: int) -> _Spelling:
    def any_of(characters: str) -> str:
        codes = "|".join(f"{ord(character):02X}" for character in characters)
        escaped = f"|%(?:25){{0,{depth - 1}}}(?:{codes})" if depth else ""
        return f"(?:[{re.escape(characters)}]{escaped})"

    slash, colon, at, end = map(any_of, ("/\\", ":", "@", "/\\?#"))
    # A browser skips tabs and line breaks, and takes any number of slashes after the scheme.
    gap = f"(?>{slash}[\t\r\n]*+)"
    scheme = "[\t\r\n]*+".join(["h", "t", "t", "p", "s?", colon, ""])
    authority = f"(?:{scheme}{gap}*+|{gap}{{2,}}+)((?>(?!{end}).)*+)"
    password = f"(?>(?!{colon}).)*+{colon}(.*)(?={at})"
    return _Spelling(*(re.compile(p, re.IGNORECASE | re.DOTALL) for p in (authority, password)))
