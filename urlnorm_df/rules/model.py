"""The kinds of rule, and the resolved set of them that the definition and the kernel read."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Generic, NamedTuple, Protocol, TypeVar

from urlnorm_df.rules import labels
from urlnorm_df.rules.paths import PathTest, Pieces
from urlnorm_df.syntax import hosts, shapes
from urlnorm_df.syntax.shapes import DIGEST, Shape

EVERYWHERE = "*"
ANY_NAME = b"*"
APP_PREFIXES = {"ios": "mobileapp::1-", "android": "mobileapp::2-"}
# More steps than a host has labels: only a cycle takes so many.
MAX_ALIAS_STEPS = 128

_NUMBERED_WWW = re.compile(r"\Awww[^.][0-9]*")

# A parameter's name, and the value or the shape of value that it must have.
NamedValue = tuple[bytes, bytes | Shape]


class Alias(NamedTuple):
    """Another name for a host. `*.host` as the target keeps the labels that `*` matched."""

    to: str
    origin: str


class Take(NamedTuple):
    """One place that may hold a page or an app's id: a parameter, or a template of the path."""

    source: bytes | Pieces
    app: str | None = None
    when: tuple[NamedValue, ...] = ()
    # How the Go parser reads a page: "repaired", "as-is" or "as-is-unless-empty".
    read: str = "repaired"
    # Steps from that text to the page's URL, in this order.
    after: bytes = b""
    until: tuple[bytes, ...] = ()
    decode: str | None = None
    prepend: bytes = b""
    keep_link: bool = False

    @property
    def is_copy(self) -> bool:
        """Whether the URL is a link in its own right, as an archive's or a cache's is."""
        is_worked = self.app or self.after or self.until or self.decode or self.prepend
        return self.keep_link or not (isinstance(self.source, bytes) or is_worked)


class Wrapper(NamedTuple):
    where: PathTest
    origin: str
    take: tuple[Take, ...]
    # The wrapper's own parameters, left out when the page comes from the path.
    drop: frozenset[bytes]


class Rewrite(NamedTuple):
    where: PathTest
    origin: str
    to_host: Pieces | None
    to_path: Pieces | None
    to_query: Pieces | None
    to_fragment: Pieces | None
    drop_segments: int
    keep_curl: bool = False


class AppStore(NamedTuple):
    where: PathTest
    origin: str
    take: Take


class PathEdit(NamedTuple):
    """Its words are in lower case, and match in any."""

    where: PathTest
    origin: str
    drop: frozenset[str] = frozenset()
    drop_last: frozenset[str] = frozenset()
    drop_marks: frozenset[str] = frozenset()
    unless_after: frozenset[str] = frozenset()
    keep: frozenset[str] = frozenset()
    # The shapes of the segments whose words are lowered.
    lower_words: tuple[Shape, ...] = ()
    ignore_case: bool = False

    @property
    def acts(self) -> bool:
        """Whether it does more than hold other entries back."""
        drops = self.drop or self.drop_last or self.drop_marks
        return bool(drops or self.lower_words or self.ignore_case)


class Route(NamedTuple):
    where: PathTest
    origin: str
    # What stands for the text that its pattern covers, or with `is_whole` for all of the path.
    text: str
    is_whole: bool


class Trackers(NamedTuple):
    where: PathTest
    origin: str
    drop: frozenset[bytes]
    drop_prefixes: frozenset[bytes]
    keep: frozenset[bytes]
    drop_others: bool
    ignore_case: bool
    drop_values: frozenset[NamedValue] = frozenset()
    # Parameters without whose values the rule does not apply.
    needs: tuple[bytes, ...] = ()
    # Whether `drop_others` holds in a fragment as well.
    fragment_too: bool = False
    fragment_only: bool = False
    # What `clean_url` does with what this rule drops: "drop" it, "keep" it, or stay "whole".
    clean_url: str = "drop"
    # Patterns in lower case, where `*` is any text. It does not apply to an address that holds one.
    exceptions: tuple[str, ...] = ()
    # The entries that were merged into this one, newest first.
    merged_from: tuple["Trackers", ...] = ()

    def drops(self, name: bytes, value: bytes = b"") -> bool | None:
        """Whether this rule drops the parameter; None leaves it to a less specific rule."""
        if self.ignore_case:
            name, value = name.lower(), value.lower()
        if self.value_that_drops(name, value) is not None:
            return True
        if name in self.keep:
            return False
        if self.drop_others or name in self.drop or name.startswith(tuple(self.drop_prefixes)):
            return True
        return True if self.wildcard_that_drops(name, value) else None

    def wildcard_that_drops(self, name: bytes, value: bytes) -> NamedValue | None:
        for wildcard, shape in wildcards(self.drop_values).items():
            if shape.fits(name) and (listed := self.value_that_drops(wildcard, value)) is not None:
                return wildcard, listed
        return None

    def value_that_drops(self, name: bytes, value: bytes) -> bytes | Shape | None:
        if (name, value) in self.drop_values:
            return value
        if DIGEST.fullmatch(value):  # Else a key would not be its own key.
            return None
        listed = _shapes_by_name(self.drop_values).get(name, ())
        return next((shape for shape in listed if shape.fits(value)), None)


@lru_cache(1024)
def with_names_lowered(rule: Trackers) -> Trackers:
    """The rule for a page whose server ignores case, and whose own names have been lowered."""
    return rule._replace(
        drop=frozenset(map(bytes.lower, rule.drop)),
        drop_prefixes=frozenset(map(bytes.lower, rule.drop_prefixes)),
        keep=frozenset(map(bytes.lower, rule.keep)),
        drop_values=frozenset((name.lower(), value) for name, value in rule.drop_values),
        needs=tuple(map(bytes.lower, rule.needs)),
        merged_from=tuple(map(with_names_lowered, rule.merged_from)),
    )


def shape_of_wildcard(name: bytes) -> Shape | None:
    """In `drop_values`, `*` is any name, and `*:hex` any of that shape."""
    if name.startswith(ANY_NAME + b":"):
        return shapes.parse(name[2:].decode())
    return Shape("any", 0) if name == ANY_NAME else None


@lru_cache(1024)
def wildcards(values: frozenset[NamedValue]) -> dict[bytes, Shape]:
    names = sorted({name for name, _ in values})
    return {name: shape for name in names if (shape := shape_of_wildcard(name))}


@lru_cache(1024)
def _shapes_by_name(values: frozenset[NamedValue]) -> dict[bytes, list[Shape]]:
    by_name: dict[bytes, list[Shape]] = {}
    for name, shape in sorted(pair for pair in values if isinstance(pair[1], Shape)):
        by_name.setdefault(name, []).append(shape)  # type: ignore[arg-type]
    return by_name


class Mask(NamedTuple):
    """Its names are in lower case, and match in any."""

    where: PathTest
    origin: str
    names: frozenset[bytes]
    endings: tuple[bytes, ...]
    shapes: tuple[Shape, ...]

    def part_that_covers(self, name: bytes | None, value: bytes) -> "Mask | None":
        """A rule with names speaks of parameters, and one without of words, which have no name."""
        lowered = (name or b"").lower()
        names = self.names & {lowered}
        endings = tuple(filter(lowered.endswith, self.endings))
        is_meant = not (self.names or self.endings) if name is None else names or endings
        if is_meant and (fitting := tuple(shape for shape in self.shapes if shape.fits(value))):
            return self._replace(names=names, endings=() if names else endings, shapes=fitting)
        return None


class Site(NamedTuple):
    where: PathTest
    origin: str
    segments: int
    param: bytes | None
    lowercase: bool
    skip: int


class Rule(Protocol):
    @property
    def where(self) -> PathTest: ...
    @property
    def origin(self) -> str: ...


R = TypeVar("R", bound=Rule)


class Found(NamedTuple, Generic[R]):
    """A rule, and the host pattern under which it was found."""

    host: str
    rule: R


@dataclass(frozen=True, eq=False)
class RuleSet:
    """A profile's rules after `extends` and `remove`. Each host's are in order of precedence.

    A host is None where the URL has a port: only the rules for every host match then.
    """

    parser: str
    fragments: str
    strip_www: bool
    guess_scheme: bool
    mend_queries: bool
    mend_urls: bool
    repeat_rules: bool
    home_keeps_label: bool
    host_labels: frozenset[str]
    anchors: frozenset[str]
    tlds: frozenset[str]
    index_pages: frozenset[str]
    path_params: frozenset[str]
    aliases: Mapping[str, Alias]
    wrappers: Mapping[str, tuple[Wrapper, ...]]
    rewrites: Mapping[str, tuple[Rewrite, ...]]
    app_stores: Mapping[str, tuple[AppStore, ...]]
    path_edits: Mapping[str, tuple[PathEdit, ...]]
    trackers: Mapping[str, tuple[Trackers, ...]]
    masks: Mapping[str, tuple[Mask, ...]]
    sites: Mapping[str, tuple[Site, ...]]
    routes: Mapping[str, tuple[Route, ...]]
    # The files behind each setting and list of words; a rule holds its own origin.
    origins: Mapping[str, tuple[str, ...]]

    def key_host(self, host: str) -> str:
        """The host as keys spell it, before any alias."""
        return labels.key_host(host, self.strip_www, self.host_labels)

    def host_patterns(self, host: str | None) -> Iterator[str]:
        """The patterns that match a host, the most specific first."""
        if host is not None and len(host) <= hosts.MAX_NAME_BYTES and not host.startswith("*"):
            yield host
            if self.strip_www:  # The host stands for its `www.` twin too.
                yield "*." + host
            dot = host.find(".", 1)
            while dot >= 0:
                yield "*" + host[dot:]
                dot = host.find(".", dot + 1)
        yield EVERYWHERE

    def find(self, table: Mapping[str, tuple[R, ...]], *names: str | None) -> Iterator[Found[R]]:
        """A table's rules for these hosts in turn, then its rules for every host."""
        patterns = [pattern for name in names for pattern in self.host_patterns(name)]
        for pattern in [*dict.fromkeys(p for p in patterns if p != EVERYWHERE), EVERYWHERE]:
            for rule in table.get(pattern, ()):
                yield Found(pattern, rule)

    def find_sites(self, host: str | None) -> Iterator[Found[Site]]:
        """Site rules alone also match a numbered server: `www65.host` has those of `www.host`."""
        unnumbered = host and self.key_host(_NUMBERED_WWW.sub("www", host))
        return self.find(self.sites, host, unnumbered)

    def alias_steps(self, host: str) -> Iterator[tuple[str | None, str]]:
        """Each name that the host gets in turn, after the alias's pattern or None for a label."""
        for _ in range(MAX_ALIAS_STEPS):
            pattern = next((p for p in self.host_patterns(host) if p in self.aliases), None)
            if pattern is None:
                renamed = self.key_host(labels.without_label(host, self.host_labels))
            elif (renamed := self.aliases[pattern].to).startswith("*."):
                renamed = self.key_host(host.removesuffix(pattern[2:]) + renamed[2:])
            if renamed == host or len(renamed) > hosts.MAX_NAME_BYTES:
                return
            yield pattern, renamed
            host = renamed
