"""Brave's query filter, clean-urls and debounce lists: JSON, with Chrome's match patterns."""

import json
import re
from contextlib import suppress
from typing import Any

from urlnorm_df.errors import FormatError
from urlnorm_df.importing.model import (
    EVERY_PARAM,
    Exemption,
    Findings,
    InexactError,
    Line,
    Param,
    Redirect,
    Removal,
    Scope,
    Spared,
    read_name,
)
from urlnorm_df.importing.scopes import read_hosts, read_path
from urlnorm_df.rules.model import EVERYWHERE

# Keys do not tell the two schemes apart.
_PATTERN = re.compile(r"(?:\*|https?)://(?P<host>[^/]*)(?P<path>/.*)", re.DOTALL)
_REMOVAL_KEYS = {"include", "exclude", "params"}
_REDIRECT_KEYS = {"include", "exclude", "action", "param", "prepend_scheme"}
_DECODINGS = {"redirect": {}, "base64,redirect": {"decode": "base64"}}


def read(file: str, text: str, findings: Findings) -> None:
    try:
        entries = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"{file}: not valid JSON: {error}") from None
    if not (isinstance(entries, list) and any(map(_is_entry, entries))):
        raise FormatError(
            f"{file}: JSON, but not one of Brave's lists,"
            " whose entries have 'include', and 'params' or 'action'"
        )
    for number, entry in enumerate(entries, 1):
        patterns = entry["include"] if _is_entry(entry) else [json.dumps(entry)]
        lines = [Line(file, number, pattern) for pattern in dict.fromkeys(patterns)]
        findings.lines += lines
        try:
            if not _is_entry(entry):
                raise InexactError("not a valid entry")
            (_read_redirect if "action" in entry else _read_removal)(entry, lines, findings)
        except InexactError as reason:
            for line in lines:
                findings.leave_out(line, reason)


def _is_entry(entry: object) -> bool:
    return (
        isinstance(entry, dict)
        and all(_holds_text(entry.get(key, [])) for key in _REMOVAL_KEYS)
        and bool(entry.get("include"))
        and ("params" in entry or "action" in entry)
    )


def _holds_text(values: object) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)


def _read_removal(entry: dict[str, Any], lines: list[Line], findings: Findings) -> None:
    _check_keys(entry, _REMOVAL_KEYS)
    params = []
    for written in entry["params"]:
        with suppress(InexactError):
            params.append(Param("name", read_name(written)))
    spared = [Spared(scope.host, scope.path) for scope in _excluded(entry)]
    exemptions = [Exemption(spared, [EVERY_PARAM])]
    for line, scopes in _included(lines, findings).items():
        findings.removals.append(Removal(line, scopes, params, exemptions))
        if not params or len(params) < len(entry["params"]):
            findings.leave_out(line, "not a plain parameter name")


def _read_redirect(entry: dict[str, Any], lines: list[Line], findings: Findings) -> None:
    action, param = str(entry["action"]), entry.get("param")
    if action not in _DECODINGS:
        raise InexactError("a regular expression" if "regex" in action else "an unknown action")
    _check_keys(entry, _REDIRECT_KEYS)
    # In a rule file, braces would make it a template.
    if not isinstance(param, str) or "{" in (name := read_name(param)):
        raise InexactError("not a plain parameter name")
    steps = dict(_DECODINGS[action])
    if "prepend_scheme" in entry:
        if entry["prepend_scheme"] not in ("http", "https"):
            raise InexactError("not a valid entry")
        steps["prepend"] = entry["prepend_scheme"] + "://"
    take, excluded = {"from": name, **steps} if steps else name, _excluded(entry)
    for line, scopes in _included(lines, findings).items():
        findings.redirects.append(Redirect(line, scopes, take, excluded))


def _check_keys(entry: dict[str, Any], known: set[str]) -> None:
    if entry.keys() - known:
        raise InexactError("a condition such as a browser's setting")


def _included(lines: list[Line], findings: Findings) -> dict[Line, list[Scope]]:
    included = {}
    for line in lines:
        try:
            hosts, written = _split(line.text)
            path = read_path(written)
            included[line] = [Scope(host, *path) for host in hosts]
        except InexactError as reason:
            findings.leave_out(line, reason)
    return included


def _excluded(entry: dict[str, Any]) -> list[Scope]:
    """What cannot be read of a pattern is taken to match anything."""
    scopes = []
    for pattern in entry.get("exclude", ()):
        hosts, path = [EVERYWHERE], ("/", False)
        with suppress(InexactError):
            hosts, written = _split(pattern)
            start, mark, _ = written.partition("*")[0].partition("?")
            path = read_path(f"{start}{mark}*")
        scopes += [Scope(host, *path) for host in hosts]
    return scopes


def _split(pattern: str) -> tuple[list[str], str]:
    """The hosts, and the pattern of the path and the query. `*.host` has the host itself too."""
    found = _PATTERN.fullmatch("*://*/*" if pattern == "<all_urls>" else pattern)
    if not found:
        raise InexactError("not a pattern for web pages")
    host, path = found.groups()
    if host == "*":
        return [EVERYWHERE], path
    return read_hosts(host.removeprefix("*."), subdomains=host.startswith("*.")), path
