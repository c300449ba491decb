"""Read TOML, with a short cut for the flat form that long rule files have.

tomli spends over a second on 100,000 entries, and the quicker parsers crash or take gigabytes on
bad input. So plain headers, strings and lists of strings are read here, and tomli reads the rest.
The result is always tomli's, and so is every error: whatever is in doubt goes to it whole.
"""

import re
from typing import Any

import tomli  # Compiled, and so several times as fast as tomllib.

_NAME = r"[A-Za-z0-9_-]++"
_STRING = r'"[^"\\\x00-\x1f\x7f]*+"'
_COMMENT = r"\#[^\x00-\x08\x0a-\x1f\x7f]*+"
# Repeated groups are atomic: early releases of Python 3.11 match `(?:...)*+` wrongly.
_LIST = rf"\[ (?> [ \t\n]*+ {_STRING} (?: , | (?= [ \t\n]*+ \] )))*+ [ \t\n]*+ \]"
# From a `[` that ends its line to the next `]` that starts one.
_BLOCK = rf"\[ [ \t]*+ (?: {_COMMENT} | ) \n (?> (?! [ \t]*+ \] ) .*+ \n)*+ .++"
_STATEMENT = re.compile(
    rf"""
    (?: (?P<key> {_NAME} | {_STRING}) [ \t]*+ = [ \t]*+
        (?: (?P<strings> {_STRING} | \[{_STRING}\] | {_LIST}) | (?P<other> {_BLOCK} | .++))
      | (?P<header> \[\[{_NAME}\]\] | \[{_NAME}\])
      |
    )
    (?: \n | [ \t]*+ (?: {_COMMENT} | ) \n) [ \t\n]*+
    | (?P<unread> .)
    """,
    re.VERBOSE,
)
# Starting tomli for one value costs about what the short cut saves on so many characters.
_CHARACTERS_PER_CALL = 100
_COMMON_VALUES = {"true": True, "false": False} | {str(number): number for number in range(10)}


def loads(text: str) -> dict[str, Any]:
    """As `tomli.loads`."""
    try:
        document = read_flat(text)
    except (ValueError, RecursionError):  # Bad TOML, or a value's end was guessed wrongly.
        document = None
    return tomli.loads(text) if document is None else document


def read_flat(text: str) -> dict[str, Any] | None:
    """The document, or None if it is not flat, or gives a name twice."""
    document: dict[str, Any] = {}
    entries: dict[str, list[dict[str, Any]]] = {}
    table = document
    calls_left = 1000 + len(text) // _CHARACTERS_PER_CALL
    statements = map(re.Match.groups, _STATEMENT.finditer(f"\n{text}\n"))
    for key, strings, other, header, unread in statements:
        if key:
            key = key.strip('"')
            if key in table:
                return None
            if strings:  # They hold no escape, so each quote opens or closes one.
                table[key] = strings[1:-1] if strings[0] == '"' else strings.split('"')[1::2]
            elif other in _COMMON_VALUES:
                table[key] = _COMMON_VALUES[other]
            elif (calls_left := calls_left - 1) < 0:
                return None
            else:  # A block that ran on into other statements gives more values, and so raises.
                (table[key],) = tomli.loads(f"value = {other}").values()
        elif header:
            table = {}
            if header in entries:
                entries[header].append(table)
            elif (name := header.strip("[]")) in document:
                return None
            elif header.startswith("[["):
                document[name] = entries[header] = [table]
            else:
                document[name] = table
        elif unread:
            return None
    return document
