"""The lines of published block lists: comments, hosts files and Adblock filters."""

import re
from enum import Enum, auto
from typing import NamedTuple

from urlnorm_df.syntax import chars, hosts


class Form(Enum):
    TYPED = auto()  # A host, path, URL or app, as people type one.
    FILTER = auto()  # Adblock's `||host^`, which must match no more than it says.
    HOST_ALONE = auto()  # A name in a hosts file.


class Item(NamedTuple):
    """What a line says. `target` is the host, path or URL in it; `reason` is why it has none."""

    text: str
    form: Form
    target: str = ""
    reason: str | None = None


# For Arrow as well as for Python.
COMMENT_LINE = r"[#!]|\[(?i:adblock|ublock|adguard)[^\]]*\]\s*$"
_COMMENT_LINE = re.compile(rf"\s*(?:{COMMENT_LINE})")
# In a query, a `!` after a space may be part of a value.
_BEFORE_COMMENT = re.compile(r"(.*?)\s#|([^?]*?)\s!")

_HOSTS_LINE = re.compile(r"(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9A-Fa-f]*:[0-9A-Fa-f]*:\S*)[ \t]+([^#]+)")
# What a hosts file says of the machine itself. After another address, a bare word may be a note.
_OWN_ADDRESS = re.compile(r"(?i)0|127\.|255\.|::|f[ef][0-9a-f]{2}:")
_OWN_NAME = re.compile(r"(?i)[\w-]+(?:\.localdomain\d?)?|0\.0\.0\.0")

_HIDES_ELEMENTS = re.compile(r"(?!(?i:https?):)[^#]*#@?[?$%]{0,2}#|[\w.,~*-]*\$@?\$")
_OPTION = (
    r"~?(?:third-party|first-party|[13]p|script|image|stylesheet|css|object|xmlhttprequest|xhr|font"
    r"|subdocument|document|doc|frame|media|ping|websocket|webrtc|other|popup|important|all"
    r"|match-case|badfilter|(?:domain|csp|rewrite|redirect|removeparam|denyallow)(?==))"
)
# Either sets a filter apart from a typed entry, which may hold a `$` too.
_FILTER_START = re.compile(r"@@|[|&?=;]|/(?!/)|://|[-_.][\w-]+[-_.]$")
_FILTER_END = re.compile(rf"(?!(?i:https?):).*(?:\${_OPTION}(?:[,=]|$)|\^$)")
_FILTER = re.compile(r"(?s)(?P<pattern>.*?)(?:\$(?P<options>[^$/]*|[\w,~-]+=.*))?")
_OPTIONS_THAT_DO_NOT_NARROW = frozenset(["", "all", "important", "match-case"])
# `||ad` is the start of any label, and `/a^|` is one page without those below it.
_HOST_AND_PATH = re.compile(
    r"\|\|(?![\w-]+\*?\Z|.*/.*\|)([\w.:\[\]-]*[\w\]](?:/[^*^|?#\s]*)?)(?:\^\|?|\^?\*?)"
)


def read_line(line: str) -> list[Item]:
    """A comment holds nothing, and a line of a hosts file may hold several names."""
    if _COMMENT_LINE.match(line):
        return []
    if ("#" in line or "!" in line) and (found := _BEFORE_COMMENT.match(line)):
        line = found[found.lastindex or 0].rstrip()
    text = line.strip(chars.TRIMMED)
    if found := _HOSTS_LINE.match(text):
        names = found[1].split()
        if _OWN_ADDRESS.match(text):
            names = [name for name in names if not _OWN_NAME.fullmatch(name)]
        return list(map(_host_name, names))
    if ("#" in text or "$" in text) and _HIDES_ELEMENTS.match(text):
        return [Item(line, Form.FILTER, reason="it is an Adblock rule that hides part of a page")]
    if _FILTER_START.match(text) or (("$" in text or "^" in text) and _FILTER_END.match(text)):
        return [Item(line, Form.FILTER, *_filter(text))]
    return [Item(line, Form.TYPED, text)]


def _host_name(name: str) -> Item:
    host = hosts.parse(name)
    if host is None or "." not in host or host.rpartition(".")[2].isdigit():
        return Item(name, Form.HOST_ALONE, reason="it follows an address, but is not a host's name")
    return Item(name, Form.HOST_ALONE, host)


def _filter(text: str) -> tuple[str, str | None]:
    """The host and path that it blocks, or why a site list cannot say the same."""
    pattern, options = _FILTER.fullmatch(text).groups("")  # type: ignore[union-attr]
    if text.startswith("@@"):
        kind = "exception"
    elif len(pattern) > 2 and pattern[0] == pattern[-1] == "/":
        kind = "regular expression"
    elif not _OPTIONS_THAT_DO_NOT_NARROW.issuperset(options.lower().split(",")):
        kind = "filter with options that narrow it by page or type"
    elif found := _HOST_AND_PATH.fullmatch(pattern):
        return found[1], None
    elif "*" in pattern:
        kind = "filter with a wildcard"
    else:
        kind = "pattern that is not a host with a plain path"
    return "", f"it is an Adblock {kind}"
