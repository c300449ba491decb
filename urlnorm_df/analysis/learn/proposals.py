"""Rules that would join the keys of one page, each with the pages that support it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import polars as pl

from urlnorm_df.analysis import vocabulary
from urlnorm_df.analysis.learn import edits
from urlnorm_df.analysis.learn.edits import Edit, EditKind, Key
from urlnorm_df.analysis.learn.ids import ANY_SECTION
from urlnorm_df.analysis.learn.rule import LearnedRule
from urlnorm_df.analysis.learn.witnesses import Witness
from urlnorm_df.errors.secrets import hide_secrets
from urlnorm_df.rules.model import EVERYWHERE

# A parameter that was seen to go with fewer values than this goes only with those.
MIN_VALUES = 3

_ONE_HOST_ONLY = (EditKind.ALIAS, EditKind.CASE, *edits.REWRITES)
_PATH_WORDS = (EditKind.SEGMENT, EditKind.LAST_SEGMENT, EditKind.MARK)

# The pages that support something, on each host.
Pages = dict[str, set[int]]


class Support(NamedTuple):
    pages: int
    domains: int


class Evidence:
    """For each edit and each host, the pages that the edit would help to join."""

    def __init__(self, witness: Witness) -> None:
        self._witness = witness
        self._pages: dict[Edit, Pages] = defaultdict(lambda: defaultdict(set))
        self._host_pages: dict[str, int] = {}
        self._domains: dict[str, str] = {}
        # Where a path names the site, as `/@ann` does, a page cannot lose its section.
        self._with_sites: set[str] = set()

    def add(self, keys: pl.DataFrame, host_pages: Mapping[str, int]) -> None:
        """`keys` has a row for each key of a split page, a page's shortest first."""
        self._host_pages.update(host_pages)
        shared: dict[tuple[str, ...], set[int]] = defaultdict(set)
        rows = keys.select("page", "keys", "n1url", "n2url", "domain").iter_rows()
        for (page, size), group in groupby(rows, itemgetter(0, 1)):
            found = []
            for _, _, text, site, domain in group:
                if key := edits.split(text):
                    found.append(key)
                    self._domains[key.host] = domain
                    if site.count("/") > 2:
                        self._with_sites.add(key.host)
            for key, other, needed in self._pairs(found, size):
                if key.host != other.host:
                    shared[tuple(sorted([key.host, other.host]))].add(page)
                    continue
                for edit in needed:
                    self._pages[edit][key.host].add(page)
        for hosts, pages in shared.items():
            self._add_hosts(pages, *hosts)

    def _pairs(self, keys: list[Key], size: int) -> Iterator[tuple[Key, Key, list[Edit]]]:
        """Each key with its host's shortest and last so far, or else with the page's shortest."""
        of_hosts: dict[str, list[Key]] = defaultdict(list)
        for key in keys:
            earlier = of_hosts[key.host]
            for other in dict.fromkeys([earlier[0], earlier[-1]] if earlier else keys[:1]):
                found = None if other is key else edits.between(key, other)
                if found is not None and self._witness.supports(key, other, found, size):
                    yield key, other, found
            earlier.append(key)

    def _add_hosts(self, pages: set[int], *hosts: str) -> None:
        # One order for all hosts, so that aliases make no cycle.
        large, small = sorted(hosts, key=lambda h: (-self._host_pages.get(h, 0), len(h), h))
        if not self._witness.is_mirror(small, large, len(pages), self._host_pages.get(small, 0)):
            return
        self._pages[Edit(EditKind.ALIAS, large)][small] |= pages
        if (domain := self._domains[large]) == self._domains[small]:
            for host, label in edits.host_labels(large, small):
                if host != domain:
                    self._pages[Edit(EditKind.LABEL, label)][host] |= pages

    def rules(self, min_support: int, min_hosts: int | None) -> dict[LearnedRule, Support]:
        """In the order to try them: the widest come first."""
        found = {
            rule: support
            for rule, support in self._rules(min_hosts)
            if support.pages >= min_support and self._is_allowed(rule)
        }
        kinds = list(EditKind)

        def order(rule: LearnedRule) -> tuple[object, ...]:
            width = rule.scope != EVERYWHERE, not rule.is_wide
            return *width, kinds.index(rule.edit.kind), -found[rule].pages, rule.edit, rule.scope

        return {rule: found[rule] for rule in sorted(found, key=order)}

    def _is_allowed(self, rule: LearnedRule) -> bool:
        if rule.edit.kind in (EditKind.ID, EditKind.SECTION) and rule.scope in self._with_sites:
            return False
        # People commit rule files, and a rule with stars in it would match nothing.
        quotes_secret = hide_secrets(str(rule.edit)) != str(rule.edit)
        if rule.edit.kind in (EditKind.VALUE, *_PATH_WORDS):
            quotes_secret |= vocabulary.is_token(rule.edit.other or rule.edit.word)
        return not quotes_secret and self._witness.allows(rule.edit, rule.scope)

    def _rules(self, min_hosts: int | None) -> Iterator[tuple[LearnedRule, Support]]:
        """What supports an edit also supports the wider ones, if there is cause to go wider."""
        by_edit: dict[Edit, Pages] = defaultdict(lambda: defaultdict(set))
        narrower: dict[tuple[Edit, str], set[Edit]] = defaultdict(set)
        for edit, by_host in self._pages.items():
            for host, pages in by_host.items():
                by_edit[edit][host] |= pages
                for wider in edit.wider:
                    if wider.kind != EditKind.ID or host in self._pages.get(wider, ()):
                        by_edit[wider][host] |= pages
                        narrower[wider, host].add(edit)
        for edit, by_host in by_edit.items():
            for rule, hosts in self._scopes(edit, list(by_host), min_hosts).items():
                if len(set().union(*(narrower[edit, host] for host in hosts))) >= _cases(edit):
                    pages = set().union(*(by_host[host] for host in hosts))
                    yield rule, Support(len(pages), len({self._domains[host] for host in hosts}))

    def _scopes(
        self, edit: Edit, hosts: list[str], min_hosts: int | None
    ) -> dict[LearnedRule, list[str]]:
        """The edit for each scope that enough hosts support, and those hosts."""
        scopes: dict[LearnedRule, list[str]] = {}
        if edit.kind != EditKind.LABEL:  # On one host, that is an alias.
            for host in hosts:
                named = [host, edit.word] if edit.kind == EditKind.ALIAS else [host]
                scopes[
                    LearnedRule(edit, host, frozenset(self._domains[name] for name in named))
                ] = [host]
        is_number = edit.kind in _PATH_WORDS and not any(map(str.isalpha, edit.word))
        if not min_hosts or len(hosts) < min_hosts or edit.kind in _ONE_HOST_ONLY or is_number:
            return scopes
        sizes = Counter(self._domains[host] for host in hosts)
        if len(sizes) >= min_hosts:
            scopes[LearnedRule(edit, EVERYWHERE)] = hosts
        for domain, size in sizes.items():
            if size >= max(min_hosts, 2) and edit.kind != EditKind.LABEL:
                own = [host for host in hosts if self._domains[host] == domain]
                scopes[LearnedRule(edit, f"*.{domain}", frozenset([domain]))] = own
        return scopes


def _cases(edit: Edit) -> int:
    """How many narrower edits it takes to go as wide as this one."""
    if edit.kind == EditKind.PARAMETER:
        return 1 if vocabulary.names_tracking(edit.word) else MIN_VALUES
    return 2 if edit.kind == EditKind.SLUG and edit.section == ANY_SECTION else 0
