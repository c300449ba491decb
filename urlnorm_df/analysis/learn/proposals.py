"""Rules that the differences within split pages suggest, each with the pages that support it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import polars as pl

from urlnorm_df.analysis.learn import edits
from urlnorm_df.analysis.learn.edits import Edit, Key, Kind
from urlnorm_df.analysis.learn.rule import Rule
from urlnorm_df.analysis.vocabulary import CONTENT_NAMES
from urlnorm_df.errors.secrets import hide_secrets
from urlnorm_df.rules.model import EVERYWHERE

# A parameter that was seen to go with fewer values than this goes only with those.
MIN_VALUES = 3
# A page with more values than this speaks for the whole parameter, and for none of the values.
MAX_VALUES = 5
# Unlike sites share some pages, such as "About" or a reprint, and mirrors share most.
MIN_MIRRORED_SHARE = 0.5
# A file's name that stands in this many folders of a host is taken for an index page.
MIN_FOLDERS = 3

_ONE_HOST_ONLY = (Kind.ALIAS, Kind.CASE, Kind.PREFIX)
_PATH_WORDS = (Kind.SEGMENT, Kind.LAST_SEGMENT, Kind.MARK)


class Address(NamedTuple):
    key: Key
    domain: str
    # How many pages the labels tell apart on its host.
    host_pages: int


class Support(NamedTuple):
    pages: int
    domains: int


class Evidence:
    """For each edit and each host, the pages that the edit would help to join."""

    def __init__(self, keys: pl.DataFrame, host_pages: Mapping[str, int]) -> None:
        """`keys` has a row for each key of a split page, a page's shortest first."""
        self._pages: dict[Edit, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        self._hosts: dict[str, Address] = {}
        # These count only if their hosts show them often enough.
        self._shared: dict[tuple[str, ...], set[int]] = defaultdict(set)
        self._indexes: dict[tuple[Edit, str], set[int]] = defaultdict(set)
        # The words that each host shows away from its home page, to which wrong labels point.
        self._away_from_home: set[tuple[str, str]] = set()
        rows = keys.select("page", "n1url", "domain", "url_host").iter_rows()
        for page, group in groupby(rows, itemgetter(0)):
            addresses = [
                Address(key, domain, host_pages.get(host, 0))
                for _, text, domain, host in group
                if (key := edits.split(text))
            ]
            self._add_page(page, addresses)
        for hosts, pages in self._shared.items():
            self._add_hosts(pages, *(self._hosts[host] for host in hosts))
        for (edit, host), pages in self._indexes.items():
            if len(pages) >= MIN_FOLDERS:
                self._pages[edit][host] |= pages

    def _add_page(self, page: int, addresses: list[Address]) -> None:
        """Each key is compared with the shortest of its domain, and that with the page's."""
        paths = {address.key.segments for address in addresses} - {()}
        shortest: dict[str, Address] = {}
        for address in addresses:
            host = address.key.host
            self._hosts[host] = address
            other = shortest.setdefault(address.domain, address)
            other = addresses[0] if other is address else other
            found = None if other is address else edits.between(address.key, other.key)
            if found is None or any(_is_doubtful(edit, address, other, paths) for edit in found):
                continue
            if host != other.key.host:
                self._shared[tuple(sorted([host, other.key.host]))].add(page)
                continue
            for edit in found:
                self._pages[edit][host].add(page)
                if other.key.segments or address.key.pairs & other.key.pairs:
                    self._away_from_home.add((edit.word, host))
            for edit in edits.index_pages(address.key, other.key):
                self._indexes[edit, host].add(page)

    def _add_hosts(self, pages: set[int], *both: Address) -> None:
        # One order for all hosts, so that aliases make no cycle.
        large, small = sorted(both, key=lambda a: (-a.host_pages, len(a.key.host), a.key.host))
        if len(pages) < MIN_MIRRORED_SHARE * small.host_pages:
            return
        self._pages[Edit(Kind.ALIAS, large.key.host)][small.key.host] |= pages
        if large.domain == small.domain:
            for host, label in edits.host_labels(large.key.host, small.key.host):
                if host != large.domain:
                    self._pages[Edit(Kind.LABEL, label)][host] |= pages

    def rules(self, min_support: int, min_hosts: int) -> dict[Rule, Support]:
        """In the order to try them: the widest come first."""
        found = {
            rule: support
            for rule, support in self._rules(min_hosts)
            if support.pages >= min_support and not _quotes_secret(rule.edit)
        }
        kinds = list(Kind)

        def order(rule: Rule) -> tuple[object, ...]:
            width = rule.scope != EVERYWHERE, not rule.is_wide
            return *width, kinds.index(rule.edit.kind), -found[rule].pages, rule.edit, rule.scope

        return {rule: found[rule] for rule in sorted(found, key=order)}

    def _rules(self, min_hosts: int) -> Iterator[tuple[Rule, Support]]:
        by_name: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        values: dict[tuple[str, str], set[str]] = defaultdict(set)
        counts = Counter(
            (edit.word, page)
            for edit, by_host in self._pages.items()
            if edit.kind == Kind.VALUE
            for page in set().union(*by_host.values())
        )
        for edit, by_host in self._pages.items():
            supporting = by_host
            if edit.kind == Kind.VALUE:
                supporting = {}
                for host, pages in by_host.items():
                    if (edit.word, host) not in self._away_from_home:
                        continue
                    by_name[edit.word][host] |= pages
                    values[edit.word, host].add(edit.other)
                    if few := {page for page in pages if counts[edit.word, page] <= MAX_VALUES}:
                        supporting[host] = few
            for rule, support, _ in self._scopes(edit, supporting, min_hosts):
                yield rule, support
        for name, by_host in by_name.items():
            edit = Edit(Kind.PARAMETER, name)
            for rule, support, hosts in self._scopes(edit, by_host, min_hosts):
                if len(set().union(*(values[name, host] for host in hosts))) >= MIN_VALUES:
                    yield rule, support

    def _scopes(
        self, edit: Edit, by_host: Mapping[str, set[int]], min_hosts: int
    ) -> Iterator[tuple[Rule, Support, list[str]]]:
        """The edit for each scope that enough hosts support, and those hosts."""
        scopes: dict[Rule, list[str]] = {}
        if edit.kind != Kind.LABEL:  # On one host, that is an alias.
            for host in by_host:
                named = [host, edit.word] if edit.kind == Kind.ALIAS else [host]
                domains = frozenset(self._hosts[name].domain for name in named)
                scopes[Rule(edit, host, domains)] = [host]
        is_number = edit.kind in _PATH_WORDS and not any(map(str.isalpha, edit.word))
        if len(by_host) >= min_hosts and edit.kind not in _ONE_HOST_ONLY and not is_number:
            sizes = Counter(self._hosts[host].domain for host in by_host)
            may_name_pages = edit.kind == Kind.PARAMETER and edit.word.lower() in CONTENT_NAMES
            if len(sizes) >= min_hosts and not may_name_pages:
                scopes[Rule(edit, EVERYWHERE)] = list(by_host)
            for domain, size in sizes.items():
                if size >= max(min_hosts, 2) and edit.kind != Kind.LABEL:
                    hosts = [host for host in by_host if self._hosts[host].domain == domain]
                    scopes[Rule(edit, f"*.{domain}", frozenset([domain]))] = hosts
        for rule, hosts in scopes.items():
            pages = set().union(*(by_host[host] for host in hosts))
            domains = frozenset(self._hosts[host].domain for host in hosts)
            yield rule, Support(len(pages), len(domains)), hosts


def _quotes_secret(edit: Edit) -> bool:
    """People commit rule files, and a rule with stars in it would match nothing."""
    return hide_secrets(str(edit)) != str(edit)


def _is_doubtful(edit: Edit, one: Address, shortest: Address, paths: set[tuple[str, ...]]) -> bool:
    """Whether a site that gives every page one label, such as a link home, would suggest it too.

    `paths` are those of the page, but for the home page's.
    """
    is_alone = one.host_pages < 2
    if edit.kind == Kind.VALUE:
        return is_alone and bool(shortest.key.pairs)
    if one.key.segments and shortest.key.segments:
        return False
    # An index page has one name. Under two extensions, it needs no other page to vouch for it.
    names = {(*path[:-1], edits.stem(path[-1])) for path in paths}
    return "." not in edit.word or len(names) > 1 or (is_alone and len(paths) == 1)
