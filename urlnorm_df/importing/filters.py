"""The `$removeparam` filters of AdGuard and uBlock Origin.

A row is taken for a page that was opened directly: its type is `document`, and `domain=` speaks of
its own host.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from urlnorm_df.errors import FormatError
from urlnorm_df.importing.filter_values import read_params, read_spared
from urlnorm_df.importing.model import (
    EVERY_PARAM,
    Exemption,
    Findings,
    InexactError,
    Line,
    Removal,
    Scope,
    Spared,
)
from urlnorm_df.importing.scopes import read_hosts, read_path
from urlnorm_df.syntax import adblock
from urlnorm_df.syntax.adblock import Filter

_HEADER = re.compile(adblock.HEADER)
_HIDES_ELEMENTS = re.compile(adblock.HIDES_ELEMENTS)
# AdGuard's way to say which programs the next line is for.
_PLATFORMS = re.compile(r"!\+.*?(?P<but>NOT_)?PLATFORM\((?P<names>[^)]*)")
_NO_WEB_PAGE = re.compile(r"\|?(?!https?:)[a-z]+://")
_LIKE_A_HOST = re.compile(r"(?a)[\w.*-]*\w\.[\w*]+\^?")
# These exceptions switch off every filter on a page.
_SWITCHING_OFF = {"document", "doc", "urlblock", "all"}
_DOMAINS = {"domain", "from", "to"}
_NO_JOB = {*_DOMAINS, "reason"}


class Listed(NamedTuple):
    """A filter in its list."""

    line: Line
    filter: Filter
    # How many of the full blockers read it.
    readers: int

    @property
    def values(self) -> tuple[str, ...]:
        """Those of `removeparam`."""
        return tuple(value for name, value in self.filter.options if name in adblock.REMOVING)

    def domains(self, *, negated: bool) -> list[list[str]]:
        """For each option such as `domain=`, its entries with a `~`, or those without."""
        lists = (value.split("|") for name, value in self.filter.options if name in _DOMAINS)
        chosen = ([d.lstrip("~") for d in each if d.startswith("~") == negated] for each in lists)
        return list(filter(None, chosen))


def is_bracketed(text: str) -> bool:
    """Whether it starts with `[` as a filter list may, and so is not JSON."""
    return bool(_HEADER.match(text)) or text.lstrip().startswith("[$")


def parse(file: str, text: str) -> list[Listed]:
    if text.lstrip().startswith("<"):
        raise FormatError(f"{file}: HTML or XML, and not a list; download the raw file")
    filters = list(_parse_lines(file, text))
    anchored = sum(each.filter.pattern.startswith("||") for each in filters)
    if not (
        any(each.values for each in filters) or _HEADER.match(text) or 2 * anchored > len(filters)
    ):
        found = f"line {filters[0].line.number} is no filter" if filters else "it holds no filter"
        raise FormatError(f"{file}: neither `$removeparam` filters nor Brave's JSON: {found}")
    return filters


def _parse_lines(file: str, text: str) -> Iterator[Listed]:
    lines = [line.strip() for line in re.split(r"\r\n?|\n", text)]
    around = zip(["", *lines], lines, adblock.readers(lines), strict=False)
    for number, (above, written, readers) in enumerate(around, 1):
        is_comment = written.startswith(("!", "# ")) and not written.startswith("!#include")
        if is_comment or written in ("", "#") or _HEADER.match(written):
            continue
        read = Filter(False, written) if _HIDES_ELEMENTS.match(written) else adblock.parse(written)
        hint = _PLATFORMS.match(above)
        is_for_others = hint and ("ext_ublock" in hint["names"]) == bool(hint["but"])
        # A hint is a comment to uBlock Origin, so it takes away no exception.
        count = 0 if is_for_others and not read.is_exception else len(readers)
        yield Listed(Line(file, number, written), read, count)


def read(filters: list[Listed], findings: Findings) -> None:
    """All the lists at once, since a `badfilter` in one cancels a filter in another."""
    cancelled: dict[object, list[Exemption]] = defaultdict(list)
    for each in filters:
        if each.readers and "badfilter" in each.filter.names and not each.filter.is_exception:
            exemption = Exemption(_spared(each), [EVERY_PARAM])
            cancelled[each.filter.pattern, each.values].append(exemption)
    for each in filters:
        findings.lines.append(each.line)
        is_exception = each.filter.is_exception and (each.values or _switches_off(each.filter))
        try:
            if not (is_exception or each.values):
                raise InexactError("not a $removeparam filter")
            # An exception counts if any full blocker has it, and a filter only if all do.
            if each.readers < (1 if is_exception else len(adblock.BLOCKERS)):
                raise InexactError("a condition such as a browser's setting")
            if is_exception:
                findings.exemptions += _exemptions(each)
            elif "badfilter" not in each.filter.names:
                _read_removal(each, cancelled.get((each.filter.pattern, each.values), ()), findings)
                continue
            findings.used.add(each.line)
        except InexactError as reason:
            findings.leave_out(each.line, reason)


def _switches_off(exception: Filter) -> bool:
    has_other_job = any(value for name, value in exception.options if name not in _NO_JOB)
    return bool(exception.names & _SWITCHING_OFF) and not has_other_job


def _read_removal(each: Listed, cancelled: Sequence[Exemption], findings: Findings) -> None:
    narrowing = each.filter.narrowing - adblock.REMOVING - _DOMAINS
    if narrowing or not each.filter.covers_pages or len(each.values) > 1:
        raise InexactError("an option that narrows by type or context")
    params, scopes = read_params(each.values[0]), _read_pattern(each.filter)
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
    findings.removals.append(Removal(each.line, scopes, params, negated, True, cancelled))


def _read_pattern(read: Filter) -> list[Scope]:
    if not read.pattern.strip("*"):
        return [Scope()]
    if not (address := read.address):
        raise InexactError(
            "a regular expression" if read.is_expression else "a pattern with no host"
        )
    if not address.rest and ("." not in address.host or address.host.endswith(".")):
        raise InexactError("a wildcard in the host")  # `||shop.` is the start of a name.
    hosts = read_hosts(address.host, subdomains=address.anchor == "||")
    rest = address.rest.rstrip("*")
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


def _exemptions(exception: Listed) -> Iterator[Exemption]:
    for params, text in map(read_spared, exception.values or [""]):
        tail = text and f"*{text}"
        yield Exemption([p._replace(path=p.path + tail) for p in _spared(exception)], params)


def _spared(exception: Listed) -> list[Spared]:
    read = exception.filter
    is_for_pages = read.covers_pages or "urlblock" in read.names
    if not is_for_pages or _NO_WEB_PAGE.match(read.pattern):
        return []
    address, domains = read.address, exception.domains(negated=False)
    # `||a.com` with nothing after it is also `a.com.au`.
    if address and address.rest:
        with suppress(InexactError):
            host = re.sub(r":[0-9*]*\Z", "", address.host)
            hosts = read_hosts(host, subdomains=address.anchor == "||")
            return [Spared(host, _start_of_path(address.rest)) for host in hosts]
    if domains:
        return _broadly(domains[0])
    if address:
        return [Spared(path=_start_of_path(address.rest), name=_start_of_host(address.host))]
    if read.is_expression or read.pattern.startswith("|") or ":" in read.pattern:
        return [Spared()]
    # It may start with the end of a host, which the profile may rename.
    host, slash, rest = read.pattern.partition("/")
    named = [Spared(path=_start_of_path(slash + rest), name=_start_of_host(host))]
    anywhere = Spared(path=read.pattern.partition("#")[0].replace("www.", "*"))
    return [anywhere, *named * bool(_LIKE_A_HOST.fullmatch(host))]


def _start_of_path(rest: str) -> str:
    """From what follows a pattern's host. A `$` there may start options that were not read."""
    path = re.split(r"[?#&$|]", rest)[0].replace("^", "*").rstrip("*")
    return path if path.startswith("/") else "/"


def _start_of_host(written: str) -> str:
    """A name in Unicode has another spelling in keys."""
    return re.split(r"[^\w.*-]", written.lower())[0] if written.isascii() else ""


def _broadly(domains: list[str]) -> list[Spared]:
    spared: list[Spared] = []
    for domain in domains:
        try:
            spared += map(Spared, _read_domain(domain))
        except InexactError:
            spared.append(Spared(name=_start_of_host(domain)))
    return spared
