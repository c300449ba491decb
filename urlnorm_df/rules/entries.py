"""One entry of a rule file, checked and turned into rules."""

import re
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any, NamedTuple

from urlnorm_df.rules import paths
from urlnorm_df.rules.fields import Fields
from urlnorm_df.rules.model import (
    ANY_NAME,
    APP_PREFIXES,
    AppStore,
    Mask,
    NamedValue,
    PathEdit,
    Rewrite,
    Route,
    Site,
    Take,
    Trackers,
    Wrapper,
)
from urlnorm_df.rules.paths import PathTest, Pieces
from urlnorm_df.rules.where import (
    BEYOND_PATH_KEYS,
    MAX_PATTERN_BYTES,
    WHERE_KEYS,
    check_template,
    read_host,
    read_parts,
    read_path_parts,
)
from urlnorm_df.syntax import chars, escapes, hosts
from urlnorm_df.syntax.shapes import Shape

MAX_SEGMENTS = 64
READ_MODES = ("repaired", "as-is", "as-is-unless-empty")
DECODINGS = ("percent", "base64", "dashes")
LINK_MODES = ("drop", "keep", "whole")
ANY_VALUE = (Shape("any"),)
MAX_WORD_BYTES = 255
EDIT_LISTS = ("drop", "drop_last", "drop_marks", "unless_after", "keep")

_PATH_START = re.compile(r"(\{before[:a-z]*\})?(\{match[:a-z]*\}(\{rest[:a-z]*\})?)?")
_PLAIN_NAME = re.compile(chars.one_of(chars.UNRESERVED).encode() + b"+")
_TAKE_STEPS = ("after", "until", "decode", "prepend", "keep_link")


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


def read_values(entry: Fields, lower: bool = False) -> frozenset[NamedValue]:
    table = entry.table("drop_values")
    pairs = set()
    for written in table.values:
        name = written.encode()
        values = [table.text_or_shape(written, value) for value in table.items(written)]
        if not values:
            table.fail(f"{written!r} has no values; to drop it whatever its value, use 'drop'")
        if written.startswith("*:"):
            table.shape(written, written[2:])
        for text in values if name == ANY_NAME else [name, *values]:
            if isinstance(text, bytes) and text.endswith(b"*"):
                table.fail(f"{text.decode()!r} is no wildcard here; use 'drop' or 'drop_prefixes'")
        pairs |= {(name, value) for value in values}
    return frozenset(map(lowered, pairs) if lower else pairs)


def lowered(pair: NamedValue) -> NamedValue:
    name, value = pair
    return name.lower(), value.lower() if isinstance(value, bytes) else value


def _short_text(entry: Fields, key: str, text: str) -> bytes:
    if not 0 < len(text.encode()) <= MAX_WORD_BYTES:
        entry.fail(f"{key!r} takes text of 1 to {MAX_WORD_BYTES} bytes")
    return text.encode()


def _optional_text(entry: Fields, key: str) -> bytes:
    return _short_text(entry, key, entry.get(key, str, "")) if key in entry else b""


def _read_source(entry: Fields, key: str, text: str, where: PathTest) -> bytes | Pieces:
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
    if "app" in entry and (steps := [step for step in _TAKE_STEPS if step in entry]):
        entry.fail(f"{steps[0]!r} is for a page, and cannot stand with 'app'")
    return Take(
        source,
        entry.choice("app", APP_PREFIXES, "") if "app" in entry else None,
        tuple((n.encode(), when.text_or_shape(n, when.values[n])) for n in sorted(when.values)),
        entry.choice("read", READ_MODES, READ_MODES[0]),
        _optional_text(entry, "after"),
        tuple(sorted({_short_text(entry, "until", text) for text in entry.strings("until")})),
        entry.choice("decode", DECODINGS, "") if "decode" in entry else None,
        _optional_text(entry, "prepend"),
        entry.get("keep_link", bool, False),
    )


def _read_wrapper(entry: Fields, where: PathTest, origin: str) -> Wrapper:
    take = []
    for candidate in entry.items("take"):
        if isinstance(candidate, str):
            take.append(Take(_read_source(entry, "take", candidate, where)))
        else:
            keys = ("from", "app", "when", "read", *_TAKE_STEPS)
            table = entry.inner(candidate, "take", keys)
            take.append(_read_take(table, "from", where))
    if not take:
        entry.fail("'take' must name the parameter that holds the page")
    return Wrapper(where, origin, tuple(take), read_names(entry, "drop"))


def _read_app_store(entry: Fields, where: PathTest, origin: str) -> AppStore:
    entry.require("app")
    return AppStore(where, origin, _read_take(entry, "take", where))


def _read_to_host(entry: Fields, text: str) -> Pieces:
    if "{" in text:
        template = read_parts(entry, "to_host", text, str.lower)
    else:
        template = (read_host(entry, text),)
    example = "".join(part if isinstance(part, str) else "a" for part in template)
    if hosts.parse(example) != example:
        entry.fail(f"'to_host' must give a host, not {text!r}")
    return template


def _read_to_path(entry: Fields, text: str) -> Pieces:
    template = read_path_parts(entry, "to_path", text)
    # As spelled, because `%2E` becomes a dot.
    first, *segments = paths.join(template).split("/")
    if not _PATH_START.fullmatch(first) or "." in segments or ".." in segments:
        entry.fail(f"'to_path' must start with '/' and hold no dot segment, not {text!r}")
    return template


def _read_to_query(entry: Fields, text: str) -> Pieces:
    def spell(literal: str) -> str:
        return escapes.encode(literal.encode(), chars.BROWSER_QUERY)

    return read_parts(entry, "to_query", text.lstrip("?"), spell)


def _read_to_fragment(entry: Fields, text: str) -> Pieces:
    def spell(literal: str) -> str:
        return escapes.encode(literal.encode(), chars.BROWSER_FRAGMENT)

    return read_parts(entry, "to_fragment", text.removeprefix("#"), spell)


TEMPLATES = {
    "to_host": _read_to_host,
    "to_path": _read_to_path,
    "to_query": _read_to_query,
    "to_fragment": _read_to_fragment,
}


def _read_rewrite(entry: Fields, where: PathTest, origin: str) -> Rewrite:
    templates: dict[str, Pieces] = {}
    for key, read in TEMPLATES.items():
        if key in entry:
            templates[key] = read(entry, entry.get(key, str, ""))
    drop_segments = entry.count("drop_segments", MAX_SEGMENTS)
    if drop_segments and "to_path" in templates:
        entry.fail("give 'to_path' or 'drop_segments', not both")
    if not templates and not drop_segments:
        entry.fail("give 'to_host', 'to_path', 'to_query', 'to_fragment' or 'drop_segments'")
    for key, template in templates.items():
        check_template(entry, key, where, template)
    host, path, query, fragment = map(templates.get, TEMPLATES)
    if paths.join(path or ()).startswith("{before") and "before" not in where.implicit_names:
        entry.fail("'to_path' must start with '/', not with a placeholder")
    keep_curl = entry.get("keep_curl", bool, False)
    if keep_curl and {*entry.values} & {"to_host", "to_fragment", "fragment"}:
        entry.fail("'keep_curl' is for an entry that changes only the path and the query")
    return Rewrite(where, origin, host, path, query, fragment, drop_segments, keep_curl)


def _read_path_edit(entry: Fields, where: PathTest, origin: str) -> PathEdit:
    def spell(key: str, word: str) -> str:
        if (key, word) == ("keep", "*") or (not word and key != "drop_marks"):
            return word
        if "/" in word or "*" in word:
            entry.fail(f"{key!r} cannot hold {word!r}; write one plain segment")
        spelled = _short_text(entry, key, escapes.canonical_path(word)).decode().lower()
        if key == "drop_marks" and spelled[0].isalnum():
            entry.fail(f"a mark starts with a sign; did you mean {'.' + word!r}?")
        return spelled

    lowered = {entry.shape("lower_words", text) for text in entry.strings("lower_words")}
    rule = PathEdit(
        where,
        origin,
        lower_words=tuple(sorted(lowered)),
        ignore_case=entry.get("ignore_case", bool, False),
        **{key: frozenset(spell(key, word) for word in entry.strings(key)) for key in EDIT_LISTS},
    )
    dropped = rule.drop | rule.drop_last | rule.drop_marks
    if not dropped and (rule.unless_after or not (rule.acts or rule.keep)):
        entry.fail("give words in 'drop', 'drop_last' or 'drop_marks', or give 'keep' alone")
    if rule.acts and (both := rule.keep & (dropped | {"*"})):
        entry.fail(f"'keep' holds {min(both)!r}, which undoes this entry")
    return rule


def _read_trackers(entry: Fields, where: PathTest, origin: str) -> Trackers:
    lower = entry.get("ignore_case", bool, False)
    drop = read_names(entry, "drop", lower)
    prefixes = read_names(entry, "drop_prefixes", lower)
    keep = read_names(entry, "keep", lower)
    values = read_values(entry, lower)
    if "keep_only" in entry:
        if drop or prefixes or keep:
            entry.fail("'keep_only' decides every parameter, so it must stand alone")
        keep = read_names(entry, "keep_only", lower)
        values = frozenset(pair for pair in values if pair[0] in keep)
    elif not (drop or prefixes or keep or values):
        entry.fail("give names in 'drop', 'drop_prefixes' or 'keep', or give 'keep_only'")
    if b"" in prefixes:
        entry.fail("an empty prefix drops every parameter; did you mean keep_only = []?")
    if keep & drop:
        entry.fail(f"{min(keep & drop).decode()!r} is in both 'keep' and 'drop'")
    needs = tuple(sorted({_short_text(entry, "needs", name) for name in entry.strings("needs")}))
    if starred := [name for name in needs if name.endswith(b"*")]:
        entry.fail(f"'needs' takes names, and no wildcard such as {starred[0].decode()!r}")
    if odd := [name for name in needs if name[:1] == b"#" and not _PLAIN_NAME.fullmatch(name[1:])]:
        entry.fail(f"after '#', 'needs' takes a plain name, not {odd[0].decode()!r}")
    others, fragment_too = "keep_only" in entry, entry.get("fragment_too", bool, False)
    if fragment_too and not others:
        entry.fail("'fragment_too' is for 'keep_only'; named parameters leave a fragment anyway")
    fragment_only = entry.get("fragment_only", bool, False)
    if fragment_only and others:
        entry.fail("'fragment_only' is for named parameters, and cannot stand with 'keep_only'")
    return Trackers(
        *(where, origin, drop, prefixes, keep, others, lower, values, needs),
        *(fragment_too, fragment_only, entry.choice("clean_url", LINK_MODES, LINK_MODES[0])),
        tuple(sorted({_read_exception(entry, text) for text in entry.strings("except")})),
    )


def _read_exception(entry: Fields, text: str) -> str:
    _short_text(entry, "except", text)
    if not text.strip("*") or "#" in text:
        entry.fail(f"'except' takes part of a host, path and query, such as '/in/', not {text!r}")
    return _spelled_exception(text)


@lru_cache(1 << 14)  # A named list may stand in thousands of entries.
def _spelled_exception(text: str) -> str:
    path, mark, query = text.partition("?")
    path = "*".join(map(escapes.canonical_path, path.split("*")))
    pattern = path + mark + escapes.encode(query.encode(), chars.BROWSER_QUERY)
    return "*".join(filter(None, pattern.lower().split("*")))


def _read_mask(entry: Fields, where: PathTest, origin: str) -> Mask:
    written = {_short_text(entry, "names", name).lower() for name in entry.strings("names")}
    for name in written:
        if name == ANY_NAME or b"*" in name[1:] or set(name) & set(chars.STARTS_NAME.encode()):
            entry.fail(
                f"'names' takes a plain name, or an ending such as '*token', not {name.decode()!r}"
            )
    shapes = {entry.shape("shapes", text) for text in entry.strings("shapes")}
    if not (written or shapes) or ("names" in entry and not written):
        entry.fail("give 'names', 'shapes' or both")
    starred = {name for name in written if name.startswith(b"*")}
    endings = tuple(sorted(name[1:] for name in starred))
    return Mask(
        where, origin, frozenset(written - starred), endings, (*sorted(shapes),) or ANY_VALUE
    )


def _read_site(entry: Fields, where: PathTest, origin: str) -> Site:
    if "segments" not in entry and "param" not in entry:
        entry.fail("give 'segments', 'param' or both")
    param = entry.get("param", str, "").encode() or None
    segments = entry.count("segments", MAX_SEGMENTS)
    lowercase, skip = entry.get("lowercase", bool, False), entry.count("skip", MAX_SEGMENTS)
    return Site(where, origin, segments, param, lowercase, skip)


def _read_route(entry: Fields, where: PathTest, origin: str) -> Route:
    if "route" in entry:
        text = entry.get("route", str, "")
        if (
            not (text.startswith("/") and text.isprintable())
            or len(text.encode()) > MAX_PATTERN_BYTES
        ):
            entry.fail(f"'route' is a path of up to {MAX_PATTERN_BYTES} bytes, such as '/docs/*'")
        return Route(where, origin, text, True)
    if where is paths.ANY_PATH or where.anchor not in ("path", "path_starts"):
        entry.fail("give 'path' or 'path_starts', or else the whole 'route'")
    named = (
        part if isinstance(part, str) else part._replace(kind="") for part in where.patterns[0]
    )
    return Route(where, origin, paths.join(tuple(named)).removesuffix("/"), False)


class Kind(NamedTuple):
    """A kind of rule: the keys that its entries take, and how one is read."""

    keys: Collection[str]
    read: Callable[[Fields, PathTest, str], Any]


def _kind(read: Callable[[Fields, PathTest, str], Any], *keys: str) -> Kind:
    return Kind((*WHERE_KEYS, "unless", *keys), read)


KINDS = {
    "wrappers": _kind(_read_wrapper, "take", "drop"),
    "rewrites": _kind(_read_rewrite, *BEYOND_PATH_KEYS, *TEMPLATES, "drop_segments", "keep_curl"),
    "app_stores": _kind(_read_app_store, "take", "app"),
    "path_edits": _kind(_read_path_edit, *EDIT_LISTS, "lower_words", "ignore_case"),
    "trackers": _kind(
        _read_trackers,
        *("drop", "drop_prefixes", "drop_values", "keep", "keep_only"),
        *("ignore_case", "needs", "except", "fragment_too", "fragment_only", "clean_url"),
    ),
    "masks": _kind(_read_mask, "names", "shapes"),
    "sites": _kind(_read_site, "segments", "param", "lowercase", "skip"),
    "routes": _kind(_read_route, "route"),
}
