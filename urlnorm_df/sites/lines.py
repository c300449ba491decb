"""What a line of a list says. Typed entries, hosts files and Adblock filters may be mixed."""

import ipaddress
import re
from enum import Enum, auto
from typing import NamedTuple

from urlnorm_df.definition.matching import range_node
from urlnorm_df.rules.model import APP_PREFIXES
from urlnorm_df.syntax import adblock, chars


class Form(Enum):
    TYPED = auto()  # A host, path, URL or app, as people type one.
    FILTER = auto()  # Adblock's `||host^`, which must match no more than it says.
    HOST_ALONE = auto()  # A name in a hosts file.
    RANGE = auto()  # Of IP addresses. Its target is its node.


class Item(NamedTuple):
    """`target` is the host, path or URL in the text; `reason` is why it has none."""

    text: str
    form: Form
    target: str = ""
    reason: str | None = None


# Most lines are like this, and hold nothing that the other forms are known by.
_PLAIN = re.compile(r"(?:https?://|[A-Za-z][\w-]*+\.)[\w./?=&%-]++")
# For Arrow as well as for Python.
COMMENT = rf"[#!]|;(?:\s|$)|{adblock.HEADER}\s*$"
_COMMENT = re.compile(rf"\s*(?:{COMMENT})")
# In a query, a `!` or a `;` after a space may be part of a value.
_BEFORE_COMMENT = re.compile(r"([^?]*?)\s[#!;]|(.*?)\s#")
# As threat reports write a link, so that nobody opens it: `hxxps://evil[.]example`.
_DEFANGED = re.compile(r"(?i)hxxps?[\[:]|(?:[^/]*//)?[^/]*[\[({](?:\.|dot|:|://)[\])}]|[^?]*\[\.\]")
_FANG = re.compile(r"(?i)[\[({](\.|dot|:|://|/)[\])}]|\Ah(xx)p")

_IPV4, _IPV6 = r"\d{1,3}(?:\.\d{1,3}){3}", r"[0-9A-Fa-f]*+:[0-9A-Fa-f]*+:"
_ADDRESS = rf"(?:{_IPV4}|\[?{_IPV6}[0-9A-Fa-f:.]*+\]?)"
_RANGE = re.compile(rf"{_ADDRESS}(?:/(?:\d{{1,3}}|{_IPV4})|\s*-\s*{_ADDRESS})?")
_HOSTS_LINE = re.compile(rf"(?:{_IPV4}|{_IPV6}\S*+)[ \t]+([^#]+)")
# What a hosts file says of the machine itself. After another address, a bare word may be a note.
_OWN_ADDRESS = re.compile(r"(?i)0|127\.|255\.|::|f[ef][0-9a-f]{2}:")
_OWN_NAME = re.compile(r"(?i)[\w-]+(?:\.localdomain\d?)?|0\.0\.0\.0")
_NAME = re.compile(r"(?:[\w-]++\.)+[^\W\d][\w-]*+\.?")

_OPTION = "|".join(
    [
        *sorted(adblock.PAGE_TYPES | adblock.OTHER_TYPES),
        "third-party|first-party|[13]p|important|match-case|badfilter",
        "(?:domain|to|from|csp|rewrite|redirect|removeparam|denyallow)(?==)",
    ]
)
_HIDES_ELEMENTS = re.compile(rf"(?!(?i:https?):)(?:{adblock.HIDES_ELEMENTS})")
# Either sets a filter apart from a typed entry, which may hold a `$` too.
_FILTER_START = re.compile(r"@@|[|&?=;]|/(?!/)|://|[-_.][\w-]+[-_.]$")
_FILTER_END = re.compile(rf"(?!(?i:https?):).*(?:\$~?(?:{_OPTION})(?:[,=]|$)|\^$)")
# `||ad` is the start of any label, and `/a^|` is one page without those below it.
_HOST_AND_PATH = re.compile(
    r"\|\|(?![\w-]+\*?\Z|.*/.*\|)([\w.:\[\]-]*[\w\]](?:/[^*^|?#\s]*)?)(?:\^\|?|\^?\*?)"
)
# A browser would read these as something else: a default port, part of an address, and `/..`.
_READ_OTHERWISE = re.compile(
    r"(?i)(?:[^/]*:0*(?:80|443)|\d+(?:\.\d+){0,2}(?::\d+)?|.*/(?:\.|%2e){1,2})(?:/|\Z)"
)
_APP = re.compile(
    r"(?ai)(?:id)?(?P<ios>\d+)"
    r"|(?:android-app://|market://details/?\?(?:[^#]*&)?id=)(?P<android>[\w.-]++)(?:[/?&#].*)?"
)


def read_line(line: str) -> list[Item]:
    """A comment holds nothing, and a line of a hosts file may hold several names."""
    if _PLAIN.fullmatch(line):
        return [Item(line, Form.TYPED, line)]
    if _COMMENT.match(line):
        return []
    if ("#" in line or "!" in line or ";" in line) and (found := _BEFORE_COMMENT.match(line)):
        line = found[found.lastindex or 0].rstrip()
    text = line.strip(chars.TRIMMED)
    if _DEFANGED.match(text):
        text = _FANG.sub(lambda found: (found[1] or "http").lower().replace("dot", "."), text)
    if _RANGE.fullmatch(text):
        return _ranges(line, text)
    if found := _HOSTS_LINE.match(text):
        names = found[1].split()
        if _OWN_ADDRESS.match(text):
            names = [name for name in names if not _OWN_NAME.fullmatch(name)]
        return list(map(_host_name, names))
    if ("#" in text or "$" in text) and _HIDES_ELEMENTS.match(text):
        return [Item(line, Form.FILTER, reason="it is an Adblock rule that hides part of a page")]
    if _FILTER_START.match(text) or (("$" in text or "^" in text) and _FILTER_END.match(text)):
        return [Item(line, Form.FILTER, *_filter(text))]
    if (found := _APP.fullmatch(text)) and found.lastgroup:
        text = APP_PREFIXES[found.lastgroup] + found[found.lastgroup]
    return [Item(line, Form.TYPED, text)]


def _host_name(name: str) -> Item:
    if _NAME.fullmatch(name):
        return Item(name, Form.HOST_ALONE, name)
    return Item(name, Form.HOST_ALONE, reason="it follows an address, but is not a host's name")


def _ranges(line: str, text: str) -> list[Item]:
    first, dash, last = re.sub(r"[\[\]\s]", "", text).partition("-")
    try:
        if dash:
            ranges = [*ipaddress.summarize_address_range(*map(ipaddress.ip_address, (first, last)))]
        else:
            ranges = [ipaddress.ip_network(first)]
    except (ValueError, TypeError):
        reason = (
            "it is no address or range: start a range at its first address, as in 192.0.2.0/24, "
            "and write http:// before a host with a path"
        )
        return [Item(line, Form.RANGE, reason=reason)]
    return [Item(line, Form.RANGE, range_node(r.network_address, r.prefixlen)) for r in ranges]


def _filter(text: str) -> tuple[str, str | None]:
    """The host and path that it blocks, or why a site list cannot say the same."""
    read = adblock.parse(text)
    if read.is_exception:
        kind = "exception"
    elif read.is_expression:
        kind = "regular expression"
    elif read.options and (read.narrowing or not read.covers_pages):
        kind = "filter with options that narrow it by page or type"
    elif found := _HOST_AND_PATH.fullmatch(read.pattern):
        if not _READ_OTHERWISE.match(found[1]):
            return found[1], None
        kind = "filter that a browser would read as other pages"
    elif "*" in read.pattern:
        kind = "filter with a wildcard"
    else:
        kind = "pattern that is not a host with a plain path"
    return "", f"it is an Adblock {kind}"
