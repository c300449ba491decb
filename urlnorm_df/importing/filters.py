"""The `$removeparam` filters of AdGuard and uBlock Origin.

A row is taken for a page that was opened directly: its type is `document`, and `domain=` speaks of
its own host.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from urlnorm_df.errors import FormatError
from urlnorm_df.importing.filter_values import read_params
from urlnorm_df.importing.model import (
    EVERY_PARAM,
    Exemption,
    Findings,
    InexactError,
    Line,
    Param,
    Removal,
    Scope,
)
from urlnorm_df.importing.scopes import read_hosts, read_path
from urlnorm_df.rules.model import EVERYWHERE

_HEADER = re.compile(r"\s*\[(?:adblock|adguard|ublock)[^\]\n]*\]", re.IGNORECASE)
_COSMETIC = re.compile(r"[^/|$]*?#@?[$?%]{0,2}#|[^/|$]*?\$@?\$|\[\$|.*#@?%#")
_OPTIONS_START = re.compile(r"(?<!\\)\$(?=[\w~-]+(?:[=,]|\Z))")
_COMMA = re.compile(r"(?<!\\),")
_ADDRESS = re.compile(r"(?P<anchor>\|\||\|?https?://|://)(?P<host>[^/^?|]*)(?P<rest>.*)", re.DOTALL)
_REMOVING = {"removeparam", "queryprune"}
_REMOVING_OPTION = re.compile(rf"[$,](?:{'|'.join(_REMOVING)})\b", re.IGNORECASE)
# These exceptions switch off every filter on a page.
_SWITCHING_OFF = {"document", "doc", "urlblock", "all"}
_DOMAINS = {"domain", "from", "to"}
_PAGES = {"document", "doc", "all"}
_OTHER_TYPES = {
    *("css", "font", "frame", "image", "media", "object", "other", "ping", "script", "stylesheet"),
    *("subdocument", "websocket", "xhr", "xmlhttprequest"),
}
_HARMLESS = {"important", "match-case", "reason", ""}


class Filter(NamedTuple):
    line: Line
    is_exception: bool
    pattern: str
    # Each a name and a value.
    options: list[tuple[str, str]]
    is_conditional: bool

    @property
    def names(self) -> set[str]:
        return {name for name, _ in self.options}

    @property
    def values(self) -> tuple[str, ...]:
        """Those of `removeparam`."""
        return tuple(value for name, value in self.options if name in _REMOVING)

    def domains(self, *, negated: bool) -> list[list[str]]:
        """For each option such as `domain=`, its entries with a `~`, or those without."""
        lists = (value.split("|") for name, value in self.options if name in _DOMAINS)
        chosen = ([d.lstrip("~") for d in each if d.startswith("~") == negated] for each in lists)
        return list(filter(None, chosen))


def is_bracketed(text: str) -> bool:
    """Whether it starts with `[` as a filter list may, and so is not JSON."""
    return bool(_HEADER.match(text)) or text.lstrip().startswith("[$")


def parse(file: str, text: str) -> list[Filter]:
    if text.lstrip().startswith("<"):
        raise FormatError(f"{file}: HTML or XML, and not a list; download the raw file")
    filters = list(_parse_lines(file, text))
    anchored = sum(each.pattern.startswith("||") for each in filters)
    if not (
        any(each.values for each in filters) or _HEADER.match(text) or 2 * anchored > len(filters)
    ):
        found = f"line {filters[0].line.number} is no filter" if filters else "it holds no filter"
        raise FormatError(f"{file}: neither `$removeparam` filters nor Brave's JSON: {found}")
    return filters


def _parse_lines(file: str, text: str) -> Iterator[Filter]:
    open_conditions, hinted_line = 0, 0
    for number, written in enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), 1):
        open_conditions += written.startswith("!#if") - written.startswith("!#endif")
        if written.startswith("!+") and "PLATFORM(" in written:
            hinted_line = number + 1
        is_comment = written.startswith(("!", "# ")) and not written.startswith("!#include")
        if is_comment or written in ("", "#") or _HEADER.match(written):
            continue
        pattern, options = _split(written.removeprefix("@@"))
        line, is_exception = Line(file, number, written), written.startswith("@@")
        if _COSMETIC.match(written):
            options = []
        yield Filter(
            line, is_exception, pattern, options, open_conditions > 0 or number == hinted_line
        )


def _split(text: str) -> tuple[str, list[tuple[str, str]]]:
    """The pattern and the options. Either may hold a `$` of its own."""
    removing = _REMOVING_OPTION.search(text)
    starts = [found.start() for found in _OPTIONS_START.finditer(text)]
    start = max((at for at in starts if not removing or at <= removing.start()), default=len(text))
    pairs = (option.strip().partition("=") for option in _COMMA.split(text[start + 1 :]))
    return text[:start], [(name.strip("_").lower(), value) for name, _, value in pairs]


def read(filters: list[Filter], findings: Findings) -> None:
    """All the lists at once, since a `badfilter` in one cancels a filter in another."""
    cancelled: dict[object, list[Exemption]] = defaultdict(list)
    for each in filters:
        if "badfilter" in each.names and each.values and not each.is_exception:
            cancelled[each.pattern, each.values].append(Exemption(_spared(each), [EVERY_PARAM]))
            findings.used.add(each.line)
    for each in filters:
        findings.lines.append(each.line)
        try:
            if each.is_exception and (each.values or _switches_off(each)):
                findings.exemptions.append(Exemption(_spared(each), _spared_params(each)))
                findings.used.add(each.line)
            elif not each.values:
                raise InexactError("not a $removeparam filter")
            elif "badfilter" not in each.names:
                _read_removal(each, cancelled.get((each.pattern, each.values), []), findings)
        except InexactError as reason:
            findings.leave_out(each.line, reason)


def _switches_off(exception: Filter) -> bool:
    has_other_job = any(value for name, value in exception.options if name not in _DOMAINS)
    return bool(exception.names & _SWITCHING_OFF) and not has_other_job


def _read_removal(each: Filter, cancelled: list[Exemption], findings: Findings) -> None:
    if each.is_conditional:
        raise InexactError("a condition such as a browser's setting")
    types = _PAGES | _OTHER_TYPES if each.names & _PAGES else set()
    if each.names - _REMOVING - _DOMAINS - _HARMLESS - types or len(each.values) > 1:
        raise InexactError("an option that narrows by type or context")
    params, scopes = read_params(each.values[0]), _read_pattern(each.pattern)
    if allowed := each.domains(negated=False):
        hosts = []
        for domain in allowed[0]:
            try:
                hosts += _read_domain(domain)
            except InexactError as reason:
                findings.leave_out(each.line, reason)
        scopes = [
            s._replace(host=both) for s in scopes for h in hosts if (both := _both(s.host, h))
        ]
    if not scopes or len(allowed) > 1:
        raise InexactError("an option that narrows by type or context")
    negated = [
        Exemption(_broadly(domains), [EVERY_PARAM]) for domains in each.domains(negated=True)
    ]
    findings.removals.append(Removal(each.line, scopes, params, [*cancelled, *negated], True))


def _read_pattern(pattern: str) -> list[Scope]:
    if not pattern.strip("*"):
        return [Scope()]
    found = _ADDRESS.fullmatch(pattern)
    if not found:
        is_expression = len(pattern) > 2 and pattern[0] == pattern[-1] == "/"
        raise InexactError("a regular expression" if is_expression else "a pattern with no host")
    if not found["rest"] and ("." not in found["host"] or found["host"].endswith(".")):
        raise InexactError("a wildcard in the host")  # `||shop.` is the start of a name.
    hosts = read_hosts(found["host"], subdomains=found["anchor"] == "||")
    rest = found["rest"].rstrip("*")
    if rest in ("", "^"):
        written = ["/*"]
    elif not rest.startswith("/") or "|" in rest or "^" in rest[:-1]:
        raise InexactError("a wildcard inside the path")
    else:
        written = [f"{rest[:-1]}?*", f"{rest[:-1]}/*"] if rest.endswith("^") else [f"{rest}*"]
    return [Scope(host, *read_path(path)) for host in hosts for path in written]


def _read_domain(domain: str) -> list[str]:
    if "/" in domain:
        raise InexactError("a regular expression")
    return read_hosts(domain, subdomains=True)


def _both(one: str, other: str) -> str | None:
    """The pattern for the hosts that both match."""
    for wide, narrow in (one, other), (other, one):
        if wide == narrow or (wide.startswith("*") and narrow.endswith(wide[1:])):
            return narrow
    return None


def _spared(exception: Filter) -> list[Scope]:
    """Whole hosts, since a filter's path matches in any case and a rule file's does not."""
    found = _ADDRESS.fullmatch(exception.pattern)
    # `||a.com` with nothing after it is also `a.com.au`.
    if found and found["rest"]:
        with suppress(InexactError):
            return list(map(Scope, read_hosts(found["host"], subdomains=found["anchor"] == "||")))
    lists = exception.domains(negated=False)
    return _broadly(lists[0]) if lists else [Scope()]


def _broadly(domains: list[str]) -> list[Scope]:
    try:
        return [Scope(host) for domain in domains for host in _read_domain(domain)]
    except InexactError:
        return [Scope(EVERYWHERE)]


def _spared_params(exception: Filter) -> list[Param]:
    try:
        params = [param for value in exception.values for param in read_params(value)]
    except InexactError:
        params = []
    return params or [EVERY_PARAM]
