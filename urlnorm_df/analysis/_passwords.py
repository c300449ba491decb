"""Star out the passwords of a URL that can be read, and leave the rest of it to be studied.

`errors.redact` is for text that cannot be read, and hides far more: all of `:8080/@kim`.
"""

import re
from typing import NamedTuple

# A URL inside 8 wrappers, and then in a parameter of the page.
_DEEPEST = 9
_PARAMETER = re.compile(r"((?:password|passwd|pwd)(?:=|%(?:25)*+3D))[^&#]+", re.IGNORECASE)


class _Spelling(NamedTuple):
    """How to find the parts of a URL that was escaped a number of times."""

    authority: re.Pattern[str]
    password: re.Pattern[str]

    @classmethod
    def at(cls, depth: int) -> "_Spelling":
        def any_of(characters: str) -> str:
            codes = "|".join(f"{ord(character):02X}" for character in characters)
            escaped = f"|%(?:25){{0,{depth - 1}}}(?:{codes})" if depth else ""
            return f"(?:[{re.escape(characters)}]{escaped})"

        slash, colon, at, end = map(any_of, ("/\\", ":", "@", "/\\?#"))
        # A browser skips tabs and line breaks, and takes any number of slashes after the scheme.
        gap = f"(?:{slash}[\t\r\n]*+)"
        scheme = "[\t\r\n]*+".join(["h", "t", "t", "p", "s?", colon, ""])
        authority = f"({scheme}{gap}*+|{gap}{{2,}}+)((?:(?!{end}).)*+)"
        password = rf"\A((?:(?!{colon}).)*+{colon}).*(?={at})"
        return cls(*(re.compile(p, re.IGNORECASE | re.DOTALL) for p in (authority, password)))

    def hide(self, text: str) -> str:
        return self.authority.sub(lambda m: m[1] + self.password.sub(r"\1***", m[2]), text)


_SPELLINGS = [_Spelling.at(depth) for depth in range(_DEEPEST + 1)]
_AT = re.compile(r"@|%(?:25)*+40")


def hide_passwords(text: str) -> str:
    """
    >>> hide_passwords("http://kim:pw@a.example:8080/@kim?next=http%3A%2F%2Fann%3Apw%40b.example")
    'http://kim:***@a.example:8080/@kim?next=http%3A%2F%2Fann%3A***%40b.example'
    """
    if _AT.search(text):
        for spelling in _SPELLINGS:
            text = spelling.hide(text)
    return _PARAMETER.sub(r"\1***", text)
