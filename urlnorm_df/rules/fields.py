"""Typed reading of one table of a rule file, with errors that name the file and the entry."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NoReturn, TypeVar

from urlnorm_df.errors import RuleError, printable, suggest
from urlnorm_df.rules.settings import SETTINGS
from urlnorm_df.syntax import shapes
from urlnorm_df.syntax.shapes import Shape

T = TypeVar("T")

LISTS = (list, tuple, set, frozenset)

_TYPE_NAMES = {str: "a string", bool: "true or false", int: "a whole number"}


class Fields:
    """A table whose keys have been checked. `place` is such as `my.toml: trackers entry 2`."""

    def __init__(self, values: object, place: str, keys: Collection[str] | None = None) -> None:
        self.place = place
        # The named lists that `{ list = "name" }` stands for.
        self.lists: Mapping[str, list[Any]] = {}
        # Whether `lacks` lets it pass.
        self.is_forgiving = False
        if not isinstance(values, Mapping):
            self.fail(f"expected a table, not {_show(values)}")
        self.values: Mapping[str, Any] = values
        for key in values:
            if not isinstance(key, str):
                self.fail(f"a key must be a string, not {_show(key)}")
            if keys is not None and key not in keys:
                self.refuse_top_key(key)
                self.fail(f"unknown key {key!r}; {suggest(key, keys)}")

    def fail(self, problem: str) -> NoReturn:
        raise RuleError(printable(f"{self.place}: {problem}"))

    def lacks(self, problem: str) -> None:
        """Tell that what this table removes is not there."""
        if not self.is_forgiving:
            self.fail(problem)

    def refuse_top_key(self, key: str) -> None:
        """In TOML, a line below a table's header belongs to that table."""
        if key in SETTINGS:
            self.fail(f"{key!r} cannot stand here; move it above the first [table] of the file")

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def require(self, key: str) -> None:
        if key not in self.values:
            self.fail(f"{key!r} is missing")

    def get(self, key: str, kind: type[T], default: T) -> T:
        value = self.values.get(key, default)
        if type(value) is not kind:
            self.fail(f"{key!r} must be {_TYPE_NAMES[kind]}, not {_show(value)}")
        return value

    def count(self, key: str, most: int) -> int:
        value = self.get(key, int, 0)
        if not 0 <= value <= most:
            self.fail(f"{key!r} must be from 0 to {most}, not {value}")
        return value

    def choice(self, key: str, choices: Collection[str], default: str) -> str:
        value = self.get(key, str, default)
        if value not in choices:
            self.fail(f"{key!r} cannot be {value!r}; {suggest(value, choices)}")
        return value

    def items(self, key: str) -> list[Any]:
        """A list, with named lists spelled out; a single value stands for a list of one."""
        value = self.values.get(key, ())
        items = []
        for item in value if isinstance(value, LISTS) else [value]:
            if isinstance(item, Mapping) and "list" in item:
                name = self.inner(item, key, ["list"]).get("list", str, "")
                if name not in self.lists:
                    self.fail(f"{key!r}: no list is named {name!r}; {suggest(name, self.lists)}")
                items += self.lists[name]
            else:
                items.append(item)
        return items

    def shape(self, key: str, text: str) -> Shape:
        name = text.partition("(")[0]
        if name not in shapes.NAMES:
            self.fail(f"{key!r}: unknown shape {name!r}; {suggest(name, shapes.NAMES)}")
        if name != text and name not in shapes.WITH_LENGTH:
            self.fail(f"{key!r}: the shape {name!r} takes no length")
        return shapes.parse(text) or self.fail(
            f"{key!r}: bad length in {text!r}; write {name}(8), {name}(8-12) or {name}(8-)"
        )

    def text_or_shape(self, key: str, value: object) -> bytes | Shape:
        """What a parameter's value must be: `"1"`, or `{ shape = "digits" }`."""
        if isinstance(value, Mapping):
            table = self.inner(value, key, ["shape"])
            table.require("shape")
            return self.shape(key, table.get("shape", str, ""))
        if not isinstance(value, str):
            self.fail(f"{key!r} must hold strings or shapes, not {_show(value)}")
        return value.encode()

    def strings(self, key: str) -> list[str]:
        values = self.items(key)
        for value in values:
            if not isinstance(value, str):
                self.fail(f"{key!r} must hold strings, not {_show(value)}")
        return values

    def inner(self, values: object, name: str, keys: Collection[str] | None = None) -> "Fields":
        """A table that stands inside this one."""
        table = Fields(values, f"{self.place}: {name}", keys)
        table.lists, table.is_forgiving = self.lists, self.is_forgiving
        return table

    def table(self, key: str, keys: Collection[str] | None = None) -> "Fields":
        return self.inner(self.values.get(key, {}), key, keys)

    def tables(self, key: str, keys: Collection[str]) -> Iterator["Fields"]:
        for number, entry in enumerate(self.items(key), 1):
            yield self.inner(entry, f"{key} entry {number}", keys)


def _show(value: object) -> str:
    text = repr(value)
    return f"{type(value).__name__} {text if len(text) <= 60 else text[:60] + '…'}"
