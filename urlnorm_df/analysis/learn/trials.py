"""Rules tried on every labelled URL that they could change, by the kernel that will apply them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from urlnorm_df.analysis.labels import Labelled
from urlnorm_df.analysis.learn.edits import Kind
from urlnorm_df.analysis.learn.rule import Rule
from urlnorm_df.analysis.tally import Spool, among, grouped, in_parts, rows_at
from urlnorm_df.frames import with_keys
from urlnorm_df.rules import Profile
from urlnorm_df.rules.model import EVERYWHERE

# One in this many pages is held out, for the score.
HELD_OUT = 5
# One look at the split pages takes about this many keys, and at most so many of one page.
SAMPLED_KEYS = 200_000
KEYS_OF_A_PAGE = 12

_KEY_COLUMNS = ["n1url", "url_host", "url_domain"]
_DOMAIN = pl.coalesce("url_domain", "url_host")


class Corpus:
    """The labelled URLs that have keys, numbered by `row`. Their text may be on disk."""

    def __init__(self, labelled: Labelled, base: Profile) -> None:
        self.base, self.texts = base, Spool(shares=6)
        numbers, start = [], 0
        for urls in labelled:
            keyed = with_keys(urls, "url", keys=[*_KEY_COLUMNS, "n1hash"], profile=base)
            keyed = keyed.drop_nulls("n1url").with_row_index("row", start)
            start += keyed.height
            self.texts.add(keyed.select("row", "url", "n1url", domain=_DOMAIN.hash()))
            numbers.append(keyed.select("page", key="n1hash", host=pl.col("url_host").hash()))
        self.rows = pl.concat(numbers, rechunk=True)

    def held_out(self) -> pl.Series:
        """The sorted pages to score on. `n1hash` chooses them, as it is the same everywhere."""
        pages = (grouped(part, "page", pl.col("key").min()) for part in in_parts(self.rows, "page"))
        chosen = pl.concat(part.filter(pl.col("key") % HELD_OUT == 0) for part in pages)
        return chosen["page"].rechunk().sort()

    def urls(self, rows: pl.Series) -> Iterator[pl.DataFrame]:
        """The `row` and `url` of these rows, which are sorted."""
        return (part.select("row", "url") for part in rows_at(self.texts, rows))


@dataclass
class Outcome:
    """What a rule does: it turns keys into fewer keys. The counters are by host."""

    joined: Counter[str] = field(default_factory=Counter)
    false_merges: Counter[str] = field(default_factory=Counter)
    # Pages that have fewer keys with it, and pages that have more.
    pages: int = 0
    parted: int = 0
    # Two keys of one page that it joins.
    example: list[str] = field(default_factory=list)


class Trials:
    """Each row's key under the rules that were adopted so far."""

    def __init__(self, corpus: Corpus, unseen: pl.Series | None = None) -> None:
        """The pages in `unseen`, which is sorted, take no part."""
        self._corpus, self._keys = corpus, corpus.rows["key"].clone()
        self._pages = corpus.rows["page"]
        self._is_seen = self._pages.is_not_null() if unseen is None else ~among(self._pages, unseen)
        self._hosts = corpus.rows["host"].clone()

    def moves(self, rules: Sequence[Rule], profile: Profile) -> pl.DataFrame:
        """The rows whose `key` gives way to a `new` one under `profile`, and which `rule` did it.

        The rules are of one kind and width, and no two reach the same host.
        """
        needles = sorted({needle for rule in rules for needle in rule.needles()})
        any_case = rules[0].edit.kind != Kind.CASE
        may_change = pl.col("n1url").str.contains_any(needles, ascii_case_insensitive=any_case)
        found: list[pl.DataFrame] = []
        for part in self._corpus.texts:
            part = self._in_scope(rules, part)
            part = part.filter(self._is_seen.gather(part["row"])).filter(may_change)
            part = with_keys(part, "url", keys=["n1hash", "url_host"], profile=profile)
            moved = part.select(
                "row",
                "rule",
                "domain",
                host=pl.col("url_host").hash(),
                page=self._pages.gather(part["row"]),
                key=self._keys.gather(part["row"]),
                new=pl.coalesce("n1hash", pl.col("url").hash().reinterpret(signed=True)),
            )
            found.append(moved.filter(pl.col("key") != pl.col("new")))
        return pl.concat(found)

    def _in_scope(self, rules: Sequence[Rule], part: pl.DataFrame) -> pl.DataFrame:
        """The rows that a rule is for, under their first host or today's, with its number."""
        if rules[0].scope == EVERYWHERE:
            return part.with_columns(rule=0)
        scopes = pl.Series([rule.scope.removeprefix("*.") for rule in rules]).hash()
        place = part["domain"]
        if not rules[0].is_wide:
            first = self._corpus.rows["host"].gather(part["row"])
            place = first.zip_with(first.is_in(scopes.implode()), self._hosts.gather(part["row"]))
        part = part.with_columns(rule=place).filter(place.is_in(scopes.implode()))
        return part.with_columns(pl.col("rule").replace_strict(scopes, range(len(rules))))

    def adopt(self, moves: pl.DataFrame) -> None:
        self._keys.scatter(moves["row"], moves["new"])
        self._hosts.scatter(moves["row"], moves["host"])

    def outcomes(
        self, moves: pl.DataFrame, without: Profile, with_rules: Profile, *, undoing: bool = False
    ) -> dict[int, Outcome]:
        """For each rule that moves a row. If `undoing`, the moves are those of taking it away."""
        rows = self._with_neighbours(moves)
        fine, coarse = ("new", "key") if undoing else ("key", "new")
        rows = rows.select("row", "rule", "page", fine=fine, coarse=coarse)
        cells = grouped(rows, ["coarse", "fine", "page"], pl.col("row", "rule").max())
        # A group that holds no row that moved is no rule's doing.
        cells = cells.with_columns(pl.col("rule").max().over("coarse")).drop_nulls("rule")
        ends = pl.col("row").min().alias("first"), pl.col("row").max(), pl.col("rule").max()

        def largest_part(by: str, parts: str) -> pl.DataFrame:
            sizes = grouped(cells, [by, parts], size=pl.col("page").n_unique())
            return grouped(sizes, by, pl.col("size").max())

        joined = grouped(cells, ["coarse", "page"], *ends, keys=pl.len()).filter(pl.col("keys") > 1)
        parted = grouped(rows, ["fine", "page"], *ends, keys=pl.col("coarse").n_unique())
        parted = parted.filter(pl.col("keys") > 1)
        merged = grouped(cells, "coarse", *ends, pages=pl.col("page").n_unique())
        merged = merged.filter(pl.col("pages") > 1)
        if merged.height:
            merged = merged.join(largest_part("coarse", "fine"), on="coarse")
            merged = merged.with_columns(pages=pl.col("pages") - pl.col("size"))
            merged = merged.filter(pl.col("pages") > 0)

        outcomes = {rule: Outcome() for rule in moves["rule"].unique().sort()}
        for rule, pages in parted.group_by("rule").len().rows():
            outcomes[rule].parted = pages
        for rule, pages in joined.group_by("rule").agg(pl.col("page").n_unique()).rows():
            outcomes[rule].pages = pages
        for rule, host, pages in self._by_host(joined, pl.col("page").n_unique(), with_rules):
            outcomes[rule].joined[host] = pages
        for rule, host, pages in self._by_host(merged, pl.col("pages").sum(), with_rules):
            outcomes[rule].false_merges[host] = pages
        if undoing:
            for rule, keys in self._examples(joined, cells, without):
                outcomes[rule].example = keys
        return outcomes

    def _with_neighbours(self, moves: pl.DataFrame) -> pl.DataFrame:
        """The moves, and the rows that stay at any key that they leave or come to."""
        keys = pl.concat([moves["key"], moves["new"]])
        rows = (self._keys.is_in(keys.implode()) & self._is_seen).arg_true()
        rows = rows.filter(~rows.is_in(moves["row"].implode()))
        key = self._keys.gather(rows)
        stay = pl.DataFrame({"row": rows, "page": self._pages.gather(rows), "key": key, "new": key})
        return pl.concat([moves, stay], how="diagonal")

    def _keyed(self, rows: pl.DataFrame, profile: Profile, *keys: str) -> pl.DataFrame:
        """These rows with some of their keys, and without their text."""
        urls = self._corpus.urls(rows["row"].sort())
        keyed = (with_keys(part, "url", keys=keys, profile=profile).drop("url") for part in urls)
        return rows.join(pl.concat(keyed), on="row")

    def _by_host(
        self, groups: pl.DataFrame, total: pl.Expr, profile: Profile
    ) -> list[tuple[int, str, int]]:
        if groups.is_empty():
            return []
        keyed = self._keyed(groups, profile, "url_host")
        return keyed.group_by("rule", pl.col("url_host").fill_null("")).agg(total).rows()

    def _examples(
        self, joined: pl.DataFrame, cells: pl.DataFrame, without: Profile
    ) -> list[tuple[int, list[str]]]:
        chosen = joined.group_by("rule").agg(pl.col("coarse").min())
        pairs = cells.join(joined.join(chosen, on=["rule", "coarse"]), on=["coarse", "page"])
        keyed = self._keyed(pairs, without, "n1url")
        keyed = keyed.sort(pl.col("n1url").str.len_bytes(), "n1url")
        keyed = keyed.filter(pl.col("page") == pl.col("page").first().over("rule"))
        return keyed.group_by("rule").agg(pl.col("n1url").head(2)).rows()

    def split_pages(self, profile: Profile) -> tuple[pl.DataFrame, dict[str, int]]:
        """The `page`, `n1url`, `url_host` and `domain` of split pages' keys, shortest first.

        If there are too many, each domain has an equal claim to a place. Beside them, how many
        pages each of their hosts has, less those that found no place.
        """
        rows = pl.DataFrame({"page": self._pages, "key": self._keys}).with_row_index("row")
        found = []
        for part in in_parts(rows.filter(self._is_seen), "page"):
            cells = grouped(part, ["page", "key"], pl.col("row").min())
            cells = cells.filter(pl.col("page").is_duplicated())
            found.append(cells.with_columns(first=pl.col("key").min().over("page")))
        cells = pl.concat(found).sort("row")
        sample = self._sample(cells) if cells.height > SAMPLED_KEYS else cells
        keyed = self._keyed(sample, profile, *_KEY_COLUMNS).with_columns(domain=_DOMAIN)
        keyed = keyed.drop_nulls("domain").sort("page", pl.col("n1url").str.len_bytes(), "n1url")
        keyed = keyed.filter(pl.int_range(pl.len()).over("page") < KEYS_OF_A_PAGE)

        hosts = keyed.select(pl.col("url_host").unique()).with_columns(host=pl.first().hash())
        left_out = cells.join(sample, on="page", how="anti")["page"].sort()
        counted = self._is_seen & ~among(self._pages, left_out)
        rows = pl.DataFrame({"page": self._pages, "host": self._hosts})
        rows = rows.filter(counted, pl.col("host").is_in(hosts["host"].implode()))
        sizes = pl.concat(
            grouped(part, ["host", "page"]).select("host") for part in in_parts(rows, "page")
        )
        sizes = grouped(sizes, "host", pl.len()).join(hosts, on="host")
        return keyed, dict(sizes.select("url_host", "len").rows())

    def _sample(self, cells: pl.DataFrame) -> pl.DataFrame:
        domains = pl.concat(part["domain"] for part in self._corpus.texts).gather(cells["row"])
        size = pl.len().clip(upper_bound=KEYS_OF_A_PAGE)
        pages = grouped(
            cells.with_columns(domains), "page", pl.col("domain", "first").min(), size=size
        )
        pages = pages.sort("first").with_columns(turn=pl.int_range(pl.len()).over("domain"))
        chosen = pages.sort("turn", "first").filter(pl.col("size").cum_sum() <= SAMPLED_KEYS)
        return cells.join(chosen, on="page", how="semi")
