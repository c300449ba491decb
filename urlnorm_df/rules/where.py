"""The hosts, path patterns and templates in a rule file, checked and spelled as keys spell them."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise

from urlnorm_df.errors import redact, suggest
from urlnorm_df.rules import paths
from urlnorm_df.rules.fields import Fields
from urlnorm_df.rules.model import EVERYWHERE
from urlnorm_df.rules.paths import ANCHORS, ANY_PATH, Anchor, Hole, PathTest, Pieces
from urlnorm_df.syntax import escapes, hosts

MAX_PATTERN_BYTES = 1024
WHERE_KEYS = ("hosts", *ANCHORS)
# The kinds that are found under the desktop host alone. Without `hosts` they are for every host.
DESKTOP_KINDS = ("path_edits", "trackers", "masks", "routes")
# What a rewrite may ask beyond its path.
BEYOND_PATH_KEYS = ("params", "fragment")


def read_host(entry: Fields, written: str, key_host: Callable[[str], str] = str) -> str:
    """A host or `*.host`."""
    name = written.removeprefix("*.")
    host = hosts.parse(name.lower() if name.isascii() else name)
    if host is None:
        entry.fail(
            f"'{redact(written)}' is not a host; write one such as 'example.com' or"
            " '*.example.com', with no scheme, port or path"
        )
    if name == written:
        return key_host(host)
    if host[0] == "[" or host.rpartition(".")[2].isdigit():
        entry.fail(f"{written!r} is not a host pattern: an IP address has no hosts under it")
    return "*." + host


def read_hosts(entry: Fields, kind: str, key_host: Callable[[str], str]) -> Iterable[str]:
    """An entry's host patterns, each once and in order."""
    patterns: dict[str, None] = {}
    for written in entry.strings("hosts"):
        patterns[written if written == EVERYWHERE else read_host(entry, written, key_host)] = None
    if not patterns:
        if kind in DESKTOP_KINDS and "hosts" not in entry:
            return [EVERYWHERE]
        entry.fail("'hosts' must name a host, or '*' for every host")
    return patterns


def read_path_tests(entry: Fields) -> list[PathTest]:
    """One test for each pattern, but one for all of `path_holds`."""
    tests = _read_paths(entry)
    if not any(key in entry for key in BEYOND_PATH_KEYS):
        return tests
    table = entry.table("params")
    params = tuple((name.encode(), _read_whole(table, name)) for name in sorted(table.values))
    fragment = _read_whole(entry, "fragment") if "fragment" in entry else None
    if fragment is not None and re.search(r"\A(%23|\Z)|%3F", paths.join(fragment)):
        entry.fail("'fragment' is the text between the # and any ?, and cannot be empty")
    if "params" in entry and not params:
        entry.fail("'params' is empty; leave it out to match every query")
    beyond = (*(part for _, pattern in params for part in pattern), *(fragment or ()))
    for pattern in (pattern for test in tests for pattern in test.patterns):
        _check_names(entry, "this entry", paths.hole_names(pattern + beyond))
    return [test._replace(params=params, fragment=fragment) for test in tests]


def _read_paths(entry: Fields) -> list[PathTest]:
    anchors = [anchor for anchor in ANCHORS if anchor in entry]
    if not anchors:
        if "unless" in entry:
            entry.fail("'unless' needs a path with a placeholder")
        return [ANY_PATH]
    if len(anchors) > 1:
        entry.fail(f"give {anchors[0]!r} or {anchors[1]!r}, not both")
    (anchor,) = anchors
    patterns = tuple(_read_pattern(entry, anchor, text) for text in entry.strings(anchor))
    if not patterns:
        entry.fail(f"{anchor!r} is empty; leave it out to match every path")
    if anchor == "path_holds":
        tests = [PathTest(anchor, patterns)]
    else:
        tests = [PathTest(anchor, (pattern,)) for pattern in patterns]
    return [_with_unless(entry, test) for test in tests] if "unless" in entry else tests


def read_parts(entry: Fields, key: str, text: str, spell: Callable[[str], str]) -> Pieces:
    """A pattern or a template, whose literal runs `spell` checks and spells."""
    too_long = f"{key!r} is longer than {MAX_PATTERN_BYTES} characters, once escaped"
    if len(text) > MAX_PATTERN_BYTES:
        entry.fail(too_long)
    parts = paths.split(text)
    if any(isinstance(part, str) and ("{" in part or "}" in part) for part in parts):
        entry.fail(f"{key!r} has a brace that is not part of a placeholder such as {{name}}")
    if len(paths.hole_names(parts)) > paths.MAX_HOLES:
        entry.fail(f"{key!r} has more than {paths.MAX_HOLES} placeholders")
    parts = tuple(spell(part) if isinstance(part, str) else part for part in parts)
    if len(paths.join(parts)) > MAX_PATTERN_BYTES:
        entry.fail(too_long)
    return parts


def read_path_parts(entry: Fields, key: str, text: str) -> Pieces:
    return read_parts(entry, key, text, partial(_spell_path, entry, key, text))


def check_template(entry: Fields, key: str, where: PathTest, template: Pieces) -> None:
    """Refuse a placeholder that the path does not fill."""
    known = [*where.shared_names, *where.implicit_names]
    for part in (part for part in template if isinstance(part, Hole)):
        filters = [word for word in paths.filters_of(part) if word in paths.FILTERS]
        if part.name not in known or part.kind != "".join(":" + word for word in filters):
            name = part.name + part.kind
            filtered = (f"{part.name}:{word}" for word in paths.FILTERS if part.kind)
            hint = suggest(name, [*known, *(filtered if part.name in known else ())])
            entry.fail(f"{key!r} uses {{{name}}}, which the pattern lacks; {hint}")


def _spell_path(entry: Fields, key: str, text: str, literal: str) -> str:
    if "?" in literal or "#" in literal or "*" in literal:
        entry.fail(
            f"{key!r} is a path with no query, fragment or wildcard, not {text!r};"
            " use 'path_starts' or a {placeholder}, or escape the character"
        )
    return escapes.canonical_path(literal)


def _read_pattern(entry: Fields, anchor: Anchor, text: str) -> Pieces:
    if not text.startswith("/"):
        entry.fail(f"{anchor!r} must start with '/'; did you mean {'/' + text!r}?")
    is_to_end = anchor in ("path", "path_ends")
    parts = read_path_parts(entry, anchor, text.removesuffix("/") if is_to_end else text)
    return paths.measured(_checked(entry, anchor, text, parts), is_open=False)


def _read_whole(entry: Fields, key: str) -> Pieces:
    """The pattern for all of a parameter's value, or of a fragment."""
    text = entry.get(key, str, "")
    parts = read_parts(entry, key, text, escapes.canonical_path)
    return paths.measured(_checked(entry, key, text, parts), is_open=True)


def _checked(entry: Fields, key: str, text: str, pattern: Pieces) -> Pieces:
    """The pattern with one spelling for each shape."""

    def spelled(hole: Hole) -> Hole:
        if hole.kind in ("", "?"):
            return hole
        if not hole.kind.startswith(":"):
            entry.fail(f"unknown suffix {hole.kind!r} on {{{hole.name}}}; write ? or :shape")
        return hole._replace(kind=f":{entry.shape(key, hole.kind[1:])}".removesuffix(":any"))

    _check_names(entry, repr(text), paths.hole_names(pattern))
    for one, other in pairwise(pattern):
        if isinstance(one, Hole) and isinstance(other, Hole):
            entry.fail(f"text must stand between {{{one.name}}} and {{{other.name}}} in {text!r}")
    return tuple(part if isinstance(part, str) else spelled(part) for part in pattern)


def _check_names(entry: Fields, place: str, names: list[str]) -> None:
    if len(names) > paths.MAX_HOLES:
        entry.fail(f"{place} has more than {paths.MAX_HOLES} placeholders")
    for index, name in enumerate(names):
        if name in (*paths.RESERVED_CAPTURES, *names[:index]):
            entry.fail(f"the name {{{name}}} is already taken in {place}")


def _with_unless(entry: Fields, where: PathTest) -> PathTest:
    table = entry.table("unless", where.shared_names)

    def spell(word: str) -> str:
        if not word.strip("*"):
            table.fail("a word cannot be empty")
        star = "*" if word.startswith("*") else ""
        return star + escapes.canonical_path(word.removeprefix(star)).lower()

    unless = ((name, frozenset(map(spell, table.strings(name)))) for name in sorted(table.values))
    return where._replace(unless=tuple(unless))
