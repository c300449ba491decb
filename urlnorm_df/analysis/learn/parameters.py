"""The parameters among the rules that were found, as `report` shows them."""

from collections.abc import Mapping

import polars as pl

from urlnorm_df.analysis.learn import rule_file
from urlnorm_df.analysis.learn.corpus import Corpus
from urlnorm_df.analysis.learn.edits import EditKind
from urlnorm_df.analysis.learn.rule import LearnedRule
from urlnorm_df.analysis.learn.trials import Outcome
from urlnorm_df.analysis.vocabulary import is_token
from urlnorm_df.frames import with_keys
from urlnorm_df.rules.model import EVERYWHERE

_FRAME = {
    **dict.fromkeys(("parameter", "host", "kind"), pl.String),
    **dict.fromkeys(("rows", "pages", "values", "bare", "merges"), pl.Int64),
    **dict.fromkeys(("example", "toml"), pl.String),
}


def frame(
    corpus: Corpus, found: Mapping[LearnedRule, Outcome], top: int
) -> tuple[pl.DataFrame, int]:
    """The `top` that merge most, and how many there are in all."""
    rules = [rule for rule in found if rule.edit.kind in (EditKind.PARAMETER, EditKind.VALUE)]
    rules.sort(key=lambda rule: (-found[rule].merges, -found[rule].rows, rule.edit, rule.scope))
    rows = []
    for rule, values in _values(corpus, rules[:top]).items():
        outcome, name = found[rule], rule.edit.word
        example = outcome.example[-1]
        is_click = is_token(example.rpartition(f"{name}=")[2].partition("&")[0])
        counts = outcome.rows, outcome.keys, values, outcome.bare, outcome.merges
        kind = "click id" if is_click else "source label"
        rows.append((name, rule.scope, kind, *counts, example, rule_file.entry(rule)))
    return pl.DataFrame(rows, _FRAME, orient="row"), len(rules)


def _values(corpus: Corpus, rules: list[LearnedRule]) -> dict[LearnedRule, int]:
    """How many distinct values each has, counted on each host."""
    found: dict[LearnedRule, list[pl.Series]] = {rule: [] for rule in rules}
    starts = [f"{sign}{rule.edit.word}=" for rule in rules for sign in "?&"]
    for part in corpus.texts if rules else ():
        part = with_keys(part.drop("n1hash"), "url", keys="n1url", profile=corpus.base)
        part = part.filter(pl.col("n1url").str.contains_any(starts))
        part = part.hstack(corpus.rows.select("domain", "host")[part["row"]])
        for rule in rules:
            place = pl.col("domain" if rule.is_wide else "host")
            scope = pl.Series([rule.scope.removeprefix("*.")]).hash()[0]
            pattern = f"[?&]{pl.escape_regex(rule.edit.word)}=([^&#]*)"
            rows = part if rule.scope == EVERYWHERE else part.filter(place == scope)
            rows = rows.select("host", pl.col("n1url").str.extract(pattern)).drop_nulls()
            found[rule].append(rows.hash_rows())
    return {
        rule: pl.concat(hashes).n_unique() if rule.edit.kind == EditKind.PARAMETER else 1
        for rule, hashes in found.items()
    }
