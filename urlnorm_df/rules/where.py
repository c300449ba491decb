"""The hosts, path patterns and templates in a rule file, checked and spelled as keys spell them."""

from collections.abc import Callable, Iterable
from functools import partial

from urlnorm_df.errors import redact, suggest
from urlnorm_df.rules import paths
from urlnorm_df.rules.fields import Fields
from urlnorm_df.rules.model import EVERYWHERE
from urlnorm_df.rules.paths import ANCHORS, ANY_PATH, LOWER, Anchor, Hole, Parts, PathTest
from urlnorm_df.syntax import escapes, hosts

MAX_PATTERN_BYTES = 1024
WHERE_KEYS = ("hosts", *ANCHORS)
# The kinds that are found under the desktop host alone. Without `hosts` they are for every host.
DESKTOP_KINDS = ("path_edits", "trackers")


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
    """One test for each `path` or `path_starts`, or one for all of `path_holds`."""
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


def read_parts(entry: Fields, key: str, text: str, spell: Callable[[str], str]) -> Parts:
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


def read_path_parts(entry: Fields, key: str, text: str) -> Parts:
    return read_parts(entry, key, text, partial(_spell_path, entry, key, text))


def check_template(entry: Fields, key: str, where: PathTest, template: Parts) -> None:
    """Refuse a placeholder that the path does not fill."""
    known = [*where.shared_names, *paths.IMPLICIT_CAPTURES]
    for part in template:
        if isinstance(part, Hole) and (part.name not in known or part.kind not in ("", LOWER)):
            name = part.name + part.kind
            hint = suggest(name, [*known, *(word + LOWER for word in known if part.kind)])
            entry.fail(f"{key!r} uses {{{name}}}, which the path lacks; {hint}")


def _spell_path(entry: Fields, key: str, text: str, literal: str) -> str:
    if "?" in literal or "#" in literal or "*" in literal:
        entry.fail(
            f"{key!r} is a path with no query, fragment or wildcard, not {text!r};"
            " use 'path_starts' or a {placeholder}, or escape the character"
        )
    return escapes.canonical_path(literal)


def _read_pattern(entry: Fields, anchor: Anchor, text: str) -> Parts:
    if not text.startswith("/"):
        entry.fail(f"{anchor!r} must start with '/'; did you mean {'/' + text!r}?")
    parts = read_path_parts(entry, anchor, text.removesuffix("/") if anchor == "path" else text)
    _check_holes(entry, text, parts)
    return parts


def _check_holes(entry: Fields, text: str, pattern: Parts) -> None:
    taken = list(paths.IMPLICIT_CAPTURES)
    for after, part in enumerate(pattern, 1):
        if isinstance(part, str):
            continue
        if part.kind not in paths.HOLE_KINDS:
            hint = suggest(part.kind, paths.HOLE_KINDS)
            entry.fail(f"unknown suffix {part.kind!r} on {{{part.name}}}; {hint}")
        if part.name in taken:
            entry.fail(f"the name {{{part.name}}} is already taken in {text!r}")
        following = pattern[after] if after < len(pattern) else "/"
        if not (isinstance(following, str) and following.startswith("/")):
            entry.fail(f"{{{part.name}}} must run to a '/' or to the end of {text!r}")
        taken.append(part.name)


def _with_unless(entry: Fields, where: PathTest) -> PathTest:
    table = entry.table("unless", where.shared_names)

    def spell(word: str) -> str:
        if not word.strip("*"):
            table.fail("a word cannot be empty")
        star = "*" if word.startswith("*") else ""
        return star + escapes.canonical_path(word.removeprefix(star)).lower()

    unless = ((name, frozenset(map(spell, table.strings(name)))) for name in sorted(table.values))
    return where._replace(unless=tuple(unless))
