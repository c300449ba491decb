"""Rules tried on every URL that they could change, by the kernel that will apply them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import polars as pl

from urlnorm_df.analysis.learn.corpus import Corpus
from urlnorm_df.analysis.learn.rule import LearnedRule
from urlnorm_df.analysis.learn.witnesses import Witness
from urlnorm_df.analysis.tally import among, grouped, in_parts
from urlnorm_df.frames import with_keys
from urlnorm_df.rules import Profile
from urlnorm_df.rules.model import EVERYWHERE

_HARM = pl.col("false", "doubtful")


@dataclass
class Outcome:
    """What a rule does: it turns keys into fewer keys. The counters are by host."""

    joined: Counter[str] = field(default_factory=Counter)
    false_merges: Counter[str] = field(default_factory=Counter)
    doubtful: int = 0
    # Pages that have fewer keys with it, pages that it changes at all, and keys that it parts.
    pages: int = 0
    moved: int = 0
    parted: int = 0
    # The rows and keys that it changes, the results that were keys already, and the keys saved.
    rows: int = 0
    keys: int = 0
    bare: int = 0
    merges: int = 0
    # Two keys of one page that it joins.
    example: list[str] = field(default_factory=list)


class Trials:
    """Each row's key under the rules that were adopted so far."""

    def __init__(self, corpus: Corpus, witness: Witness, unseen: pl.Series | None = None) -> None:
        """The pages in `unseen`, which is sorted, take no part."""
        self.corpus, self.witness = corpus, witness
        self._keys, self._hosts = corpus.rows["key"].clone(), corpus.rows["host"].clone()
        self._pages = corpus.rows["page"]
        self._is_seen = self._pages.is_not_null() if unseen is None else ~among(self._pages, unseen)

    def moves(self, rules: Sequence[LearnedRule], profile: Profile) -> pl.DataFrame:
        """The rows whose `key` gives way to a `new` one under `profile`, and which `rule` did it.

        The rules are of one width, and no two reach the same host.
        """
        found: list[pl.DataFrame] = []
        for part in self.corpus.texts:
            part = part.select("row", "url", rule=self._rule_of(part["row"], rules))
            part = part.filter(self._is_seen.gather(part["row"])).drop_nulls("rule")
            part = with_keys(part, "url", keys=["n1hash", "url_host"], profile=profile)
            moved = part.select(
                "row",
                "rule",
                host=pl.col("url_host").hash(),
                page=self._pages.gather(part["row"]),
                key=self._keys.gather(part["row"]),
                new=pl.coalesce("n1hash", pl.col("url").hash().reinterpret(signed=True)),
            )
            found.append(moved.filter(pl.col("key") != pl.col("new")))
        return pl.concat(found)

    def _rule_of(self, rows: pl.Series, rules: Sequence[LearnedRule]) -> pl.Series:
        """The number of the rule that is for each row, under its first host or today's."""
        if rules[0].scope == EVERYWHERE:
            return pl.zeros(len(rows), pl.Int32, eager=True)
        scopes = pl.Series([rule.scope.removeprefix("*.") for rule in rules]).hash()
        place = self.corpus.rows["domain" if rules[0].is_wide else "host"].gather(rows)
        if not rules[0].is_wide:
            place = place.zip_with(place.is_in(scopes.implode()), self._hosts.gather(rows))
        return place.replace_strict(scopes, range(len(rules)), default=None, return_dtype=pl.Int32)

    def adopt(self, moves: pl.DataFrame) -> None:
        self._keys.scatter(moves["row"], moves["new"])
        self._hosts.scatter(moves["row"], moves["host"])

    def outcomes(
        self,
        rules: Sequence[LearnedRule],
        moves: pl.DataFrame,
        without: Profile,
        with_rules: Profile,
        *,
        undoing: bool = False,
    ) -> list[Outcome]:
        """If `undoing`, the moves are those of taking the rules away."""
        fine, coarse = ("new", "key") if undoing else ("key", "new")
        rows = self._with_neighbours(moves).select("row", "rule", "page", fine=fine, coarse=coarse)
        cells = grouped(rows, ["coarse", "fine", "page"], pl.col("row", "rule").max())
        fines = grouped(cells, "fine", pl.col("rule").max(), keys=pl.col("coarse").n_unique())
        merges = grouped(cells, "coarse", pl.col("row", "rule").max(), pl.col("fine").n_unique())
        # A key that took in no row that moved is no rule's doing.
        merges = merges.filter(pl.col("fine") > 1).drop_nulls("rule").drop("fine")
        cells = cells.drop("rule").join(merges.drop("row"), on="coarse")
        spell = partial(self.corpus.keyed, profile=without, keys=["n1url"])
        joined, harm = self.witness.judge(cells, spell)
        if rules[0].is_wide:
            merges = self.corpus.keyed(merges, with_rules, ["url_host"]).fill_null("")
        else:
            merges = merges.with_columns(url_host=pl.lit(""))
        joined, harm = joined.join(merges, on="coarse"), harm.join(merges, on="coarse")

        outcomes = [Outcome() for _ in rules]
        pages, by_host = pl.col("page").n_unique(), ["rule", "url_host"]
        for rule, count in moves.group_by("rule").agg(pages).rows():
            outcomes[rule].moved = count
        for rule, count in (
            fines.filter(pl.col("keys") > 1).group_by("rule").len().drop_nulls().rows()
        ):
            outcomes[rule].parted = count
        for rule, count in joined.group_by("rule").agg(pages).rows():
            outcomes[rule].pages = count
        for rule, host, count in joined.group_by(by_host).agg(pages).rows():
            outcomes[rule].joined[host] = count
        for rule, host, false, doubtful in harm.group_by(by_host).agg(_HARM.sum()).rows():
            outcomes[rule].false_merges[host] = false
            outcomes[rule].doubtful += doubtful
        if undoing:
            sizes = moves.group_by("rule").agg(pl.len(), pl.col(fine).n_unique())
            for rule, *counts in sizes.rows():
                outcomes[rule].rows, outcomes[rule].keys = counts
            is_bare = pl.col("fine") == pl.col("coarse")
            saved = pl.col("fine").n_unique() - pl.col("coarse").n_unique()
            sizes = cells.group_by("rule").agg(pl.col("coarse").filter(is_bare).n_unique(), saved)
            for rule, *counts in sizes.rows():
                outcomes[rule].bare, outcomes[rule].merges = counts
            is_harmed = pl.col("coarse").is_in(harm["coarse"].implode())
            chosen = joined.sort(is_harmed, "coarse").unique("rule", keep="first")
            keys = spell(cells.join(chosen, on="coarse", how="semi")).unique("fine")
            keys = keys.sort(pl.col("n1url").str.len_bytes(), "n1url")
            for rule, example in keys.group_by("rule").agg(pl.col("n1url").head(2)).rows():
                outcomes[rule].example = example
        return outcomes

    def _with_neighbours(self, moves: pl.DataFrame) -> pl.DataFrame:
        """The moves, and the rows that stay at any key that they leave or come to."""
        keys = pl.concat([moves["key"], moves["new"]])
        rows = (self._keys.is_in(keys.implode()) & self._is_seen).arg_true()
        rows = rows.filter(~rows.is_in(moves["row"].implode()))
        key = self._keys.gather(rows)
        stay = pl.DataFrame({"row": rows, "page": self._pages.gather(rows), "key": key, "new": key})
        return pl.concat([moves, stay], how="diagonal")

    def parts(self, name: str) -> Iterator[pl.DataFrame]:
        """Each `row` that takes part, its `key` and `host`, and this column of it as `page`.

        A page's rows come in one part.
        """
        columns = {"page": self.corpus.rows[name], "key": self._keys, "host": self._hosts}
        rows = pl.DataFrame({**columns, "is_seen": self._is_seen}).with_row_index("row")
        for part in in_parts(rows, "page"):
            yield part.filter("is_seen", pl.col("page").is_not_null()).drop("is_seen")
