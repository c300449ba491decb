"""One entry of a rule file, checked and turned into rules."""

import re
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from urlnorm_df.errors import redact, suggest
from urlnorm_df.rules import paths
from urlnorm_df.rules.fields import Fields
from urlnorm_df.rules.model import (
    APP_PREFIXES,
    EVERYWHERE,
    AppStore,
    Rewrite,
    Site,
    Take,
    Trackers,
    Wrapper,
)
from urlnorm_df.rules.paths import ANCHORS, ANY_PATH, Anchor, Hole, Parts, PathTest
from urlnorm_df.syntax import chars, escapes, hosts

MAX_PATTERN_BYTES = 1024
MAX_SEGMENTS = 64
READ_MODES = ("repaired", "as-is", "as-is-unless-empty")
PLACE_KEYS = ("hosts", *ANCHORS)
PATH_KEYS = frozenset((*ANCHORS, "unless"))

_NO_NAMES: frozenset[bytes] = frozenset()
# Nearly every host of a long file is already spelled as keys spell it.
_PLAIN_HOST = re.compile(r"(?:\*\.)?(?:[a-z0-9_-]++\.)++[a-z]++")


def read_host(entry: Fields, written: str) -> str:
    """A host or `*.host`, spelled as keys spell it."""
    if len(written) <= hosts.MAX_NAME_BYTES and _PLAIN_HOST.fullmatch(written):
        return written
    name = written.removeprefix("*.")
    host = hosts.parse(name.lower() if name.isascii() else name)
    if host is None:
        entry.fail(
            f"'{redact(written)}' is not a host; write one such as 'example.com' or"
            " '*.example.com', with no scheme, port or path"
        )
    if name == written:
        return host
    if host[0] == "[" or host.rpartition(".")[2].isdigit():
        entry.fail(f"{written!r} is not a host pattern: an IP address has no hosts under it")
    return "*." + host


def read_hosts(entry: Fields) -> list[str]:
    written = entry.strings("hosts")
    if not written:
        entry.fail("'hosts' must name a host, or '*' for every host")
    return [host if host == EVERYWHERE else read_host(entry, host) for host in written]


def read_path_tests(entry: Fields) -> list[PathTest]:
    """One test for each `path` or `path_starts`, or one for all of `path_holds`."""
    if PATH_KEYS.isdisjoint(entry.values):
        return [ANY_PATH]
    anchors = [anchor for anchor in ANCHORS if anchor in entry.values]
    if not anchors:
        entry.fail("'unless' needs a path with a placeholder")
    if len(anchors) > 1:
        entry.fail(f"give {anchors[0]!r} or {anchors[1]!r}, not both")
    (anchor,) = anchors
    patterns = tuple(_read_pattern(entry, anchor, text) for text in entry.strings(anchor))
    if not patterns:
        entry.fail(f"{anchor!r} is empty; leave it out to match every path")
    if anchor != "path_holds":
        return [_with_unless(entry, PathTest(anchor, (pattern,))) for pattern in patterns]
    return [_with_unless(entry, PathTest(anchor, patterns))]


def _read_parts(entry: Fields, key: str, text: str, spell: Callable[[str], str]) -> Parts:
    too_long = f"{key!r} is longer than {MAX_PATTERN_BYTES} characters, once escaped"
    if len(text) > MAX_PATTERN_BYTES:
        entry.fail(too_long)
    parts = tuple(paths.split(text))
    if any(isinstance(part, str) and {"{", "}"} & set(part) for part in parts):
        entry.fail(f"{key!r} has a brace that is not part of a placeholder such as {{name}}")
    if len(paths.hole_names(parts)) > paths.MAX_HOLES:
        entry.fail(f"{key!r} has more than {paths.MAX_HOLES} placeholders")
    parts = tuple(spell(part) if isinstance(part, str) else part for part in parts)
    if len(paths.join(parts)) > MAX_PATTERN_BYTES:
        entry.fail(too_long)
    return parts


def _read_path_parts(entry: Fields, key: str, text: str) -> Parts:
    def spell(literal: str) -> str:
        if {"?", "#", "*"} & set(literal):
            entry.fail(
                f"{key!r} is a path with no query, fragment or wildcard, not {text!r};"
                " use 'path_starts' or a {placeholder}, or escape the character"
            )
        return escapes.canonical_path(literal)

    return _read_parts(entry, key, text, spell)


def _read_pattern(entry: Fields, anchor: Anchor, text: str) -> Parts:
    if not text.startswith("/"):
        entry.fail(f"{anchor!r} must start with '/'; did you mean {'/' + text!r}?")
    parts = _read_path_parts(entry, anchor, text.removesuffix("/") if anchor == "path" else text)
    taken = list(paths.IMPLICIT_CAPTURES)
    for part, following in zip(parts, (*parts[1:], "/"), strict=False):
        if isinstance(part, str):
            continue
        if part.kind not in paths.HOLE_KINDS:
            hint = suggest(part.kind, paths.HOLE_KINDS)
            entry.fail(f"unknown suffix {part.kind!r} on {{{part.name}}}; {hint}")
        if part.name in taken:
            entry.fail(f"the name {{{part.name}}} is already taken in {text!r}")
        if not (isinstance(following, str) and following.startswith("/")):
            entry.fail(f"{{{part.name}}} must run to a '/' or to the end of {text!r}")
        taken.append(part.name)
    return parts


def _with_unless(entry: Fields, where: PathTest) -> PathTest:
    if "unless" not in entry:
        return where
    table = entry.table("unless", where.shared_names)

    def spell(word: str) -> str:
        if not word.strip("*"):
            table.fail("a word cannot be empty")
        star = "*" if word.startswith("*") else ""
        return star + escapes.canonical_path(word.removeprefix(star)).lower()

    unless = ((name, frozenset(map(spell, table.strings(name)))) for name in sorted(table.values))
    return where._replace(unless=tuple(unless))


def _checked_template(entry: Fields, key: str, where: PathTest, template: Parts) -> Parts:
    known = [*where.shared_names, *paths.IMPLICIT_CAPTURES]
    for part in template:
        if isinstance(part, Hole) and (part.name not in known or part.kind):
            name = part.name + part.kind
            entry.fail(f"{key!r} uses {{{name}}}, which the path lacks; {suggest(name, known)}")
    return template


def read_names(entry: Fields, key: str, *, lower: bool = False) -> frozenset[bytes]:
    if key not in entry.values:
        return _NO_NAMES
    names = []
    for name in entry.strings(key):
        if name.endswith("*"):
            entry.fail(
                f"{key!r} takes no wildcard such as {name!r};"
                f" did you mean drop_prefixes = [{name.rstrip('*')!r}]?"
            )
        names.append(name.encode().lower() if lower else name.encode())
    return frozenset(names)


def _read_source(entry: Fields, key: str, text: str, where: PathTest) -> bytes | Parts:
    if not text:
        entry.fail(f"{key!r} must name a parameter, or be a template such as '{{rest}}'")
    if "{" not in text:
        return text.encode()
    template = _checked_template(entry, key, where, _read_path_parts(entry, key, text))
    # Else each unwrapping could multiply the length of the URL.
    names = paths.hole_names(template)
    if len(set(names)) < len(names) or ("match" in names and set(names) - {"match", "rest"}):
        entry.fail(f"{key!r} cannot use a part of the path twice, as {text!r} does")
    return template


def _read_take(entry: Fields, key: str, where: PathTest) -> Take:
    entry.require(key)
    source = _read_source(entry, key, entry.get(key, str, ""), where)
    when = entry.table("when")
    return Take(
        source,
        entry.choice("app", APP_PREFIXES, "") if "app" in entry else None,
        tuple((name.encode(), when.get(name, str, "").encode()) for name in sorted(when.values)),
        entry.choice("read", READ_MODES, READ_MODES[0]),
    )


def _read_wrapper(entry: Fields, where: PathTest, origin: str) -> Wrapper:
    take = []
    for candidate in entry.items("take"):
        if isinstance(candidate, str):
            take.append(Take(_read_source(entry, "take", candidate, where)))
        else:
            table = Fields(candidate, f"{entry.place}: take", ("from", "app", "when", "read"))
            take.append(_read_take(table, "from", where))
    if not take:
        entry.fail("'take' must name the parameter that holds the page")
    return Wrapper(where, origin, tuple(take), read_names(entry, "drop"))


def _read_app_store(entry: Fields, where: PathTest, origin: str) -> AppStore:
    entry.require("app")
    return AppStore(where, origin, _read_take(entry, "take", where))


def _read_rewrite(entry: Fields, where: PathTest, origin: str) -> Rewrite:
    templates: dict[str, Parts] = {}
    if "to_host" in entry:
        text = entry.get("to_host", str, "")
        if "{" in text:
            templates["to_host"] = _read_parts(entry, "to_host", text, str.lower)
        else:
            templates["to_host"] = (read_host(entry, text),)
        example = "".join(p if isinstance(p, str) else "a" for p in templates["to_host"])
        if hosts.parse(example) != example:
            entry.fail(f"'to_host' must give a host, not {text!r}")
    if "to_path" in entry:
        text = entry.get("to_path", str, "")
        templates["to_path"] = _read_path_parts(entry, "to_path", text)
        first, *segments = paths.join(templates["to_path"]).split("/")
        if first not in ("", "{match}") or {".", ".."} & set(segments):
            entry.fail(f"'to_path' must start with '/' and hold no dot segment, not {text!r}")
    if "to_query" in entry:
        templates["to_query"] = _read_parts(
            entry,
            "to_query",
            entry.get("to_query", str, "").lstrip("?"),
            lambda literal: escapes.encode(literal.encode(), chars.BROWSER_QUERY),
        )
    drop_segments = entry.count("drop_segments", MAX_SEGMENTS)
    if drop_segments and "to_path" in templates:
        entry.fail("give 'to_path' or 'drop_segments', not both")
    if not templates and not drop_segments:
        entry.fail("give 'to_host', 'to_path', 'to_query' or 'drop_segments'")
    for key, template in templates.items():
        _checked_template(entry, key, where, template)
    get = templates.get
    return Rewrite(where, origin, get("to_host"), get("to_path"), get("to_query"), drop_segments)


def _read_trackers(entry: Fields, where: PathTest, origin: str) -> Trackers:
    lower = entry.get("ignore_case", bool, False)
    drop = read_names(entry, "drop", lower=lower)
    prefixes = read_names(entry, "drop_prefixes", lower=lower)
    keep = read_names(entry, "keep", lower=lower)
    if "keep_only" in entry.values:
        if drop or prefixes or keep:
            entry.fail("'keep_only' decides every parameter, so it must stand alone")
        keep = read_names(entry, "keep_only", lower=lower)
    elif not (drop or prefixes or keep):
        entry.fail("give names in 'drop', 'drop_prefixes' or 'keep', or give 'keep_only'")
    if b"" in prefixes:
        entry.fail("an empty prefix drops every parameter; did you mean keep_only = []?")
    if keep and keep & drop:
        entry.fail(f"{min(keep & drop).decode()!r} is in both 'keep' and 'drop'")
    return Trackers(where, origin, drop, prefixes, keep, "keep_only" in entry.values, lower)


def _read_site(entry: Fields, where: PathTest, origin: str) -> Site:
    if "segments" not in entry and "param" not in entry:
        entry.fail("give 'segments', 'param' or both")
    param = entry.get("param", str, "").encode() or None
    segments = entry.count("segments", MAX_SEGMENTS)
    return Site(where, origin, segments, param, entry.get("lowercase", bool, False))


class Kind(NamedTuple):
    """A kind of rule: the keys that its entries take, and how one is read."""

    keys: Collection[str]
    read: Callable[[Fields, PathTest, str], Any]


def _kind(read: Callable[[Fields, PathTest, str], Any], *keys: str) -> Kind:
    return Kind(dict.fromkeys((*PLACE_KEYS, "unless", *keys)), read)


KINDS = {
    "wrappers": _kind(_read_wrapper, "take", "drop"),
    "rewrites": _kind(_read_rewrite, "to_host", "to_path", "to_query", "drop_segments"),
    "app_stores": _kind(_read_app_store, "take", "app"),
    "trackers": _kind(_read_trackers, "drop", "drop_prefixes", "keep", "keep_only", "ignore_case"),
    "sites": _kind(_read_site, "segments", "param", "lowercase"),
}
