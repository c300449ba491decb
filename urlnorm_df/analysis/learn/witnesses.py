"""Who says whether two keys are one page: a user's labels, or else the keys' own words."""

from collections.abc import Callable
from functools import cache
from itertools import groupby
from math import ceil
from operator import itemgetter
from typing import NamedTuple, Protocol

import polars as pl

from urlnorm_df.analysis import vocabulary
from urlnorm_df.analysis.learn import edits, looks
from urlnorm_df.analysis.learn.edits import Edit, EditKind, Key
from urlnorm_df.analysis.learn.looks import Verdict
from urlnorm_df.analysis.tally import grouped
from urlnorm_df.rules import RuleSet
from urlnorm_df.rules.model import EVERYWHERE
from urlnorm_df.syntax import escapes

# Unlike sites share some pages, such as "About" or a reprint, and mirrors share most.
MIN_MIRRORED_SHARE = 0.5
# Where neither labels nor the hosts' names vouch for a mirror, it must show more.
STRANGER_PAGES, STRANGER_SHARE = 10, 0.9
# Without labels, so many of a rule's merges are read, and so many keys of each.
READ_MERGES = 200
READ_KEYS = 12

# Gives a frame of `row`s their `n1url`.
Speller = Callable[[pl.DataFrame], pl.DataFrame]
_HARM = {"coarse": pl.Int64, "false": pl.Int64, "doubtful": pl.Int64}


class Testimony(NamedTuple):
    # Each `page` that a `coarse` key joins.
    joined: pl.DataFrame
    # How many of a `coarse` key's merges are `false`, and how many `doubtful`.
    harm: pl.DataFrame


class Witness(Protocol):
    def supports(self, one: Key, other: Key, found: list[Edit], among: int) -> bool:
        """Whether two keys that share a `page` or an `id` are evidence for what would join them."""

    def allows(self, edit: Edit, scope: str) -> bool: ...

    def is_mirror(self, host: str, other: str, shared: int, pages: int) -> bool:
        """`shared` of the host's `pages` are also on the other, which has as many or more."""

    def judge(self, cells: pl.DataFrame, spell: Speller) -> Testimony:
        """`cells` has a `row` for each `page` of each `fine` key that a `rule` makes `coarse`."""


class Labels:
    """Two keys are one page if they ever shared a label."""

    def supports(self, one: Key, other: Key, found: list[Edit], among: int) -> bool:
        if {one.extension, other.extension} & vocabulary.ASSET_ENDINGS:  # Copies lie everywhere.
            return False
        is_home = not (other.segments or one.pairs & other.pairs)
        if is_home and one[1:] != other[1:]:  # Wrong labels point there.
            return looks.verdict(one, other, found, among) == Verdict.SAME
        return True

    def allows(self, edit: Edit, scope: str) -> bool:
        if scope != EVERYWHERE or edit.kind not in (EditKind.PARAMETER, EditKind.VALUE):
            return True
        is_word = edit.kind == EditKind.VALUE and not vocabulary.is_choice(edit.other)
        return is_word or not vocabulary.names_content(edit.word)

    def is_mirror(self, host: str, other: str, shared: int, pages: int) -> bool:
        return shared >= MIN_MIRRORED_SHARE * pages

    def judge(self, cells: pl.DataFrame, spell: Speller) -> Testimony:
        cells = cells.with_columns(linked="page")
        while True:  # Until the least label has spread to all that it is linked with.
            spread = cells.with_columns(pl.col("linked").min().over("coarse", "fine"))
            spread = spread.with_columns(pl.col("linked").min().over("coarse", "page"))
            if spread["linked"].equals(cells["linked"]):
                break
            cells = spread
        pages = grouped(cells, ["coarse", "linked"], keys=pl.col("fine").n_unique())
        joined = pages.filter(pl.col("keys") > 1).select("coarse", page="linked")
        harm = grouped(pages, "coarse", false=pl.len().cast(pl.Int64) - 1)
        harm = harm.filter(pl.col("false") > 0).with_columns(doubtful=pl.lit(0, pl.Int64))
        return Testimony(joined, harm)


class Looks:
    """Two keys are one page if they look it."""

    def __init__(self, base: RuleSet) -> None:
        self._base = base
        # A merge is judged when its rule is tried, and again when that is taken away.
        self._verdicts = cache(_verdicts)
        self._swaps: set[tuple[str, frozenset[str]]] = set()

    def supports(self, one: Key, other: Key, found: list[Edit], among: int) -> bool:
        """Titles that swap the same words under many ids, as `sale` and `rent`, count once."""
        if looks.verdict(one, other, found, among) != Verdict.SAME:
            return False
        swap = one.host, looks.swapped_words(one, other, found)
        is_new = not swap[1] or swap not in self._swaps
        self._swaps.add(swap)
        return is_new

    def is_mirror(self, host: str, other: str, shared: int, pages: int) -> bool:
        if looks.are_editions(host, other):
            return shared >= MIN_MIRRORED_SHARE * pages
        return shared >= max(STRANGER_PAGES, STRANGER_SHARE * pages)

    def allows(self, edit: Edit, scope: str) -> bool:
        """Only a name that says so is a tracker on many hosts, and none that a rule keeps."""
        if scope.startswith(EVERYWHERE):
            is_named = len(edit.word) > 3 and vocabulary.names_tracking(edit.word)
            if edit.kind != EditKind.PARAMETER or not is_named:
                return False
        elif edit.kind not in (EditKind.PARAMETER, EditKind.VALUE):
            return True
        name = escapes.decode_form(edit.word.encode())
        found = (each.rule for each in self._base.find(self._base.trackers, scope))
        plain = (rule for rule in found if not rule.needs and not any(rule.where.patterns))
        return all(rule.drops(name) is not False for rule in plain)

    def judge(self, cells: pl.DataFrame, spell: Speller) -> Testimony:
        keys = grouped(cells, ["coarse", "fine"], pl.col("row").min(), pl.col("rule").first())
        # The least of many hashes is small, so the largest merges are the likeliest to be read.
        keys = keys.sort("fine").with_columns(size=pl.len().over("coarse"))
        merges = keys.unique("coarse", keep="first", maintain_order=True).select(
            "coarse", "rule", total=pl.len().over("rule"), turn=pl.int_range(pl.len()).over("rule")
        )
        read = merges.filter(pl.col("turn") < READ_MERGES).select("coarse", "total")
        keys = keys.join(read, on="coarse").sort("fine")
        is_target = pl.col("fine") == pl.col("coarse")
        keys = keys.filter((pl.int_range(pl.len()).over("coarse") < READ_KEYS) | is_target)
        harm = self._read(spell(keys).sort("coarse", "n1url"))
        # Each merge that was read stands for those that come whole rounds after it.
        merges = merges.with_columns(pl.col("turn") % READ_MERGES)
        joined = merges.join(merges.join(harm, on="coarse"), on=["rule", "turn"], how="anti")
        return Testimony(joined.select("coarse", page=pl.col("coarse").hash()), harm)

    def _read(self, keys: pl.DataFrame) -> pl.DataFrame:
        """The harm of each merge. Doubts that prevail in a folder are no longer exceptions."""
        found = []
        rows = keys.select("coarse", "rule", "size", "total", "n1url").fill_null("").rows()
        for (coarse, rule, size, total), group in groupby(rows, itemgetter(0, 1, 2, 3)):
            texts = tuple(row[-1] for row in group)
            verdicts = self._verdicts(texts, size)
            scale = max(total / READ_MERGES, 1) * (size - 1) / len(verdicts)
            counts = (
                ceil(verdicts.count(v) * scale) for v in (Verdict.DIFFERENT, Verdict.DOUBTFUL)
            )
            found.append((coarse, *counts, f"{rule} {max(texts, key=len).split('/')[2:4]}"))
        false, doubtful = pl.col("false"), pl.col("doubtful")
        doubted = (doubtful > 0).sum().over("folder")
        prevails = (doubted > 1) & (2 * doubted > pl.len().over("folder"))
        harm = pl.DataFrame(found, {**_HARM, "folder": pl.String}, orient="row").select(
            "coarse", false=false + doubtful * prevails, doubtful=doubtful * ~prevails
        )
        return harm.filter(false + doubtful > 0)


def _verdicts(group: tuple[str, ...], size: int) -> list[Verdict]:
    """Each key against the one with the fewest parameters, and of those the fullest path."""
    keys = list(filter(None, map(edits.split, group)))
    keys.sort(key=lambda key: (len(key.pairs), -len("".join(key.segments))))
    pairs = ((key, keys[0]) for key in keys[1:])
    verdicts = [looks.verdict(*pair, edits.between(*pair), size) for pair in pairs]
    return verdicts or [Verdict.DIFFERENT]
