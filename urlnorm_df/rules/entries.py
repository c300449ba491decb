"""One entry of a rule file, checked and turned into rules."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from urlnorm_df.rules import paths
from urlnorm_df.rules.fields import Fields
from urlnorm_df.rules.model import APP_PREFIXES, AppStore, Rewrite, Site, Take, Trackers, Wrapper
from urlnorm_df.rules.paths import Parts, PathTest
from urlnorm_df.rules.where import (
    WHERE_KEYS,
    check_template,
    read_host,
    read_parts,
    read_path_parts,
)
from urlnorm_df.syntax import chars, escapes, hosts

MAX_SEGMENTS = 64
READ_MODES = ("repaired", "as-is", "as-is-unless-empty")


def read_names(entry: Fields, key: str, lower: bool = False) -> frozenset[bytes]:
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
    template = read_path_parts(entry, key, text)
    check_template(entry, key, where, template)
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


def _read_to_host(entry: Fields, text: str) -> Parts:
    if "{" in text:
        template = read_parts(entry, "to_host", text, str.lower)
    else:
        template = (read_host(entry, text),)
    example = "".join(part if isinstance(part, str) else "a" for part in template)
    if hosts.parse(example) != example:
        entry.fail(f"'to_host' must give a host, not {text!r}")
    return template


def _read_to_path(entry: Fields, text: str) -> Parts:
    template = read_path_parts(entry, "to_path", text)
    # As spelled, because `%2E` becomes a dot.
    first, *segments = paths.join(template).split("/")
    if first not in ("", "{match}") or "." in segments or ".." in segments:
        entry.fail(f"'to_path' must start with '/' and hold no dot segment, not {text!r}")
    return template


def _read_to_query(entry: Fields, text: str) -> Parts:
    def spell(literal: str) -> str:
        return escapes.encode(literal.encode(), chars.BROWSER_QUERY)

    return read_parts(entry, "to_query", text.lstrip("?"), spell)


_TEMPLATES = {"to_host": _read_to_host, "to_path": _read_to_path, "to_query": _read_to_query}


def _read_rewrite(entry: Fields, where: PathTest, origin: str) -> Rewrite:
    templates: dict[str, Parts] = {}
    for key, read in _TEMPLATES.items():
        if key in entry:
            templates[key] = read(entry, entry.get(key, str, ""))
    drop_segments = entry.count("drop_segments", MAX_SEGMENTS)
    if drop_segments and "to_path" in templates:
        entry.fail("give 'to_path' or 'drop_segments', not both")
    if not templates and not drop_segments:
        entry.fail("give 'to_host', 'to_path', 'to_query' or 'drop_segments'")
    for key, template in templates.items():
        check_template(entry, key, where, template)
    get = templates.get
    return Rewrite(where, origin, get("to_host"), get("to_path"), get("to_query"), drop_segments)


def _read_trackers(entry: Fields, where: PathTest, origin: str) -> Trackers:
    lower = entry.get("ignore_case", bool, False)
    drop = read_names(entry, "drop", lower)
    prefixes = read_names(entry, "drop_prefixes", lower)
    keep = read_names(entry, "keep", lower)
    if "keep_only" in entry:
        if drop or prefixes or keep:
            entry.fail("'keep_only' decides every parameter, so it must stand alone")
        keep = read_names(entry, "keep_only", lower)
    elif not (drop or prefixes or keep):
        entry.fail("give names in 'drop', 'drop_prefixes' or 'keep', or give 'keep_only'")
    if b"" in prefixes:
        entry.fail("an empty prefix drops every parameter; did you mean keep_only = []?")
    if keep & drop:
        entry.fail(f"{min(keep & drop).decode()!r} is in both 'keep' and 'drop'")
    return Trackers(where, origin, drop, prefixes, keep, "keep_only" in entry, lower)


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
    return Kind((*WHERE_KEYS, "unless", *keys), read)


KINDS = {
    "wrappers": _kind(_read_wrapper, "take", "drop"),
    "rewrites": _kind(_read_rewrite, "to_host", "to_path", "to_query", "drop_segments"),
    "app_stores": _kind(_read_app_store, "take", "app"),
    "trackers": _kind(_read_trackers, "drop", "drop_prefixes", "keep", "keep_only", "ignore_case"),
    "sites": _kind(_read_site, "segments", "param", "lowercase"),
}
