"""What a published list says, in terms that no one format owns."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from urlnorm_df.rules.model import EVERYWHERE
from urlnorm_df.syntax import escapes


class InexactError(Exception):
    """The rule format cannot say this. The message is the reason, and holds none of its text."""


class Line(NamedTuple):
    """A filter, or one `include` pattern of Brave's, whose `number` is that of its entry."""

    file: str
    number: int
    text: str


class Scope(NamedTuple):
    """A host pattern of the rule format, and the literal start of a path or else all of it."""

    host: str = EVERYWHERE
    path: str = "/"
    is_whole_path: bool = False


class Param(NamedTuple):
    """A name, a name with one value, or a prefix. The empty prefix is all but those in `but`."""

    kind: Literal["name", "value", "prefix"]
    text: str
    value: str = ""
    ignore_case: bool = False
    but: frozenset[str] = frozenset()

    def may_overlap(self, other: "Param") -> bool:
        one, two = self.text, other.text
        if self.ignore_case or other.ignore_case:
            one, two = one.lower(), two.lower()
        return (
            one == two
            or (self.kind == "prefix" and two.startswith(one))
            or (other.kind == "prefix" and one.startswith(two))
        )


EVERY_PARAM = Param("prefix", "")


class Spared(NamedTuple):
    """Where an exception holds. In `path` and `name`, `*` is any text."""

    host: str = EVERYWHERE
    # How the path and the query start. On every host, this may stand anywhere in them.
    path: str = "/"
    # For a host that no pattern can say: how it starts, at any of its labels.
    name: str = ""


class Exemption(NamedTuple):
    """A list's exception. It is as broad as the list says, or broader."""

    places: list[Spared]
    params: list[Param]


class Removal(NamedTuple):
    line: Line
    scopes: list[Scope]
    params: list[Param]
    exemptions: list[Exemption]
    # Whether the `@@` exceptions of every filter list limit it too.
    is_filter: bool = False
    # By `badfilter`. Filters that differ only in their options have the same list.
    cancelled: Sequence[Exemption] = ()


class Redirect(NamedTuple):
    line: Line
    scopes: list[Scope]
    # A candidate of a wrapper's `take`.
    take: str | dict[str, str]
    excluded: list[Scope]


class Findings:
    """What the lists say, and what became of each line."""

    def __init__(self) -> None:
        self.removals: list[Removal] = []
        self.redirects: list[Redirect] = []
        self.exemptions: list[Exemption] = []
        self.lines: list[Line] = []
        self.used: set[Line] = set()
        self.reasons: dict[Line, str] = {}

    def leave_out(self, line: Line, reason: object) -> None:
        """All of a line, or a part if it is also used. The first reason stands."""
        self.reasons.setdefault(line, str(reason))


def read_name(written: str) -> str:
    """A list spells a parameter as URLs do, and a rule file without escapes."""
    try:
        name = escapes.decode_form(written.encode()).decode()
    except UnicodeError:
        name = ""
    if not name or "*" in name or any(char in "&=#" or char.isspace() for char in written):
        raise InexactError("not a plain parameter name")
    return name
