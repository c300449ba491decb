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
from urlnorm_df.rules.model import EVERYWHERE

# A parameter that was seen to go with fewer values than this goes only with those.
MIN_VALUES = 3
# Sites that print each other's articles share some paths, and mirrors share most.
MIN_MIRRORED_SHARE = 0.5

_ONE_HOST_ONLY = (Kind.ALIAS, Kind.CASE, Kind.PREFIX)
_PATH_WORDS = (Kind.SEGMENT, Kind.LAST_SEGMENT, Kind.MARK)


class Address(NamedTuple):
    key: Key
    domain: str


class Support(NamedTuple):
    pages: int
    domains: int


class Evidence:
    """For each edit and each host, the pages that the edit would help to join."""

    def __init__(self, keys: pl.DataFrame, host_pages: Mapping[str, int]) -> None:
        """`keys` has the `page`, `n1url` and `domain` of split pages, a page's shortest first."""
        self._host_pages = host_pages
        self._pages: dict[Edit, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        self._domains: dict[str, str] = {}
        rows = keys.select("page", "n1url", "domain").iter_rows()
        for page, group in groupby(rows, itemgetter(0)):
            split = [(edits.split(text), domain) for _, text, domain in group]
            self._add_page(page, [Address(key, domain) for key, domain in split if key])

    def _add_page(self, page: int, addresses: list[Address]) -> None:
        """Each key is compared with the shortest of its domain, and that with the page's."""
        paths = {address.key.segments for address in addresses}
        shortest: dict[str, Address] = {}
        for address in addresses:
            self._domains[address.key.host] = address.domain
            other = shortest.setdefault(address.domain, address)
            other = addresses[0] if other is address else other
            found = None if other is address else edits.between(address.key, other.key)
            if found is None:
                continue
            is_home = not (address.key.segments and other.key.segments)
            if is_home and any(_is_stray_link(edit, len(paths)) for edit in found):
                continue
            if address.key.host != other.key.host:
                self._add_hosts(page, address, other)
                continue
            for edit in found:
                self._pages[edit][address.key.host].add(page)

    def _add_hosts(self, page: int, one: Address, other: Address) -> None:
        if one.domain == other.domain:
            for host, label in edits.host_labels(one.key.host, other.key.host):
                if host != one.domain:
                    self._pages[Edit(Kind.LABEL, label)][host].add(page)
        # One order for all hosts, so that aliases make no cycle.
        target, host = sorted(
            [one.key.host, other.key.host],
            key=lambda host: (-self._host_pages.get(host, 0), len(host), host),
        )
        self._pages[Edit(Kind.ALIAS, target)][host].add(page)

    def rules(self, min_support: int, min_hosts: int) -> dict[Rule, Support]:
        """In the order to try them: the widest come first."""
        found = {
            rule: support
            for rule, support in self._rules(min_hosts)
            if support.pages >= min_support and self._is_plausible(rule, support.pages)
        }
        kinds = list(Kind)

        def order(rule: Rule) -> tuple[object, ...]:
            width = rule.scope != EVERYWHERE, not rule.is_wide
            return *width, kinds.index(rule.edit.kind), -found[rule].pages, rule.edit, rule.scope

        return {rule: found[rule] for rule in sorted(found, key=order)}

    def _rules(self, min_hosts: int) -> Iterator[tuple[Rule, Support]]:
        by_name: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        values: dict[tuple[str, str], set[str]] = defaultdict(set)
        for edit, by_host in self._pages.items():
            for rule, support, _ in self._scopes(edit, by_host, min_hosts):
                yield rule, support
            if edit.kind == Kind.VALUE:
                for host, pages in by_host.items():
                    by_name[edit.word][host] |= pages
                    values[edit.word, host].add(edit.other)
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
                scopes[Rule(edit, host, frozenset(self._domains[name] for name in named))] = [host]
        is_number = edit.kind in _PATH_WORDS and not any(map(str.isalpha, edit.word))
        if len(by_host) >= min_hosts and edit.kind not in _ONE_HOST_ONLY and not is_number:
            sizes = Counter(self._domains[host] for host in by_host)
            if len(sizes) >= min_hosts:
                scopes[Rule(edit, EVERYWHERE)] = list(by_host)
            for domain, size in sizes.items():
                if size >= max(min_hosts, 2) and edit.kind != Kind.LABEL:
                    hosts = [host for host in by_host if self._domains[host] == domain]
                    scopes[Rule(edit, f"*.{domain}", frozenset([domain]))] = hosts
        for rule, hosts in scopes.items():
            pages = set().union(*(by_host[host] for host in hosts))
            yield rule, Support(len(pages), len({self._domains[host] for host in hosts})), hosts

    def _is_plausible(self, rule: Rule, pages: int) -> bool:
        if len(rule.domains) < 2:
            return True
        return pages >= MIN_MIRRORED_SHARE * self._host_pages.get(rule.scope, 0)


def _is_stray_link(edit: Edit, paths: int) -> bool:
    """Some sites give every page the home page's canonical link. An index page is no such case."""
    return edit.kind != Kind.VALUE and (paths > 2 or "." not in edit.word)
