"""Rule documents as TOML that people read: long lists fill their lines, and text is printable.

The TOML libraries give each item a line of its own, which buries the rules under 1,400 domains.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

_WIDTH = 100
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")


def document(table: Mapping[str, Any]) -> str:
    """A list of tables at the top is a kind of rule, and a table is the aliases."""
    settings: list[str] = []
    sections: list[str] = []
    for key, value in table.items():
        if isinstance(value, dict):
            sections += ["", f"[{key}]", *_lines(value)]
        elif isinstance(value, list) and isinstance(value[0], dict):
            for entry in value:
                sections += ["", f"[[{key}]]", *_lines(entry)]
        else:
            settings += _lines({key: value})
    return "\n".join([*settings, *sections, ""])


def pairs(table: Mapping[str, Any], most: int | None = None) -> str:
    """A table on one line, with `…` for the items of a list after the first `most`."""
    return ", ".join(f"{_key(key)} = {_value(value, most)}" for key, value in table.items())


def _lines(table: Mapping[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        line = pairs({key: value})
        if len(line) <= _WIDTH or not isinstance(value, list):
            yield line
            continue
        yield f"{_key(key)} = ["
        line = " "
        for item in map(_value, value):
            if line != " " and len(line) + len(item) + 2 > _WIDTH:
                yield line
                line = " "
            line += f" {item},"
        yield line
        yield "]"


def _key(key: str) -> str:
    return key if _BARE_KEY.fullmatch(key) else _value(key)


def _value(value: Any, most: int | None = None) -> str:
    if isinstance(value, dict):
        return f"{{ {pairs(value, most)} }}"
    if isinstance(value, list):
        items = [_value(item, most) for item in value[:most]]
        return f"[{', '.join(items)}{', …' * (len(items) < len(value))}]"
    if not isinstance(value, str):
        return str(value).lower()
    text = value.replace("\\", "\\\\").replace('"', '\\"')
    if not text.isprintable():
        text = "".join(char if char.isprintable() else f"\\U{ord(char):08X}" for char in text)
    return f'"{text}"'
