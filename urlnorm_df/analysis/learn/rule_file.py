"""Learned rules as a frame, and as a rule file whose comments give their evidence."""

import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from urlnorm_df.analysis.display import MAX_CELL_CHARACTERS
from urlnorm_df.analysis.learn.rule import LearnedRule
from urlnorm_df.analysis.learn.trials import Outcome
from urlnorm_df.analysis.vocabulary import is_token
from urlnorm_df.errors import counted, printable
from urlnorm_df.errors.secrets import hide_secrets
from urlnorm_df.rules import Profile, writing

NO_RULES = "No rule has enough evidence."
INFERRED = "The rules are inferred from the URLs alone. Open their examples before you adopt them."
_WARNING = f"# {INFERRED}\n"


_FRAME: dict[str, Any] = {
    **dict.fromkeys(("kind", "what", "host"), pl.String),
    **dict.fromkeys(("pages", "hosts", "false_merges"), pl.Int64),
    "example": pl.List(pl.String),
    "toml": pl.String,
}


def frame(outcomes: Mapping[LearnedRule, Outcome]) -> pl.DataFrame:
    rows = [
        (
            *(rule.edit.kind.value, str(rule.edit), rule.scope),
            *(outcome.pages, len(outcome.joined), outcome.false_merges.total() + outcome.doubtful),
            *(outcome.example, entry(rule)),
        )
        for rule, outcome in outcomes.items()
    ]
    rules = pl.DataFrame(rows, _FRAME, orient="row")
    return rules.sort("pages", descending=True, maintain_order=True)


def entry(rule: LearnedRule) -> str:
    return writing.document(rule.document()).lstrip()


def extending(extends: str, rules: Mapping[LearnedRule, Outcome], *, inferred: bool) -> str:
    """A file that adds the rules to the profile of this name or path."""
    labels, aliases, entries = [], [], []
    for rule, outcome in rules.items():
        comment, document = _comment(outcome, inferred), rule.document()
        if "host_labels" in document:
            # The profile took the label, so it holds nothing to escape.
            labels += [f"  {line}\n" for line in [*comment.splitlines(), f'"{rule.edit.word}",']]
        elif "aliases" in document:
            aliases.append(f"{comment}{writing.pairs(document['aliases'])}\n")
        else:
            entries.append(comment + entry(rule))
    blocks = [
        _WARNING * inferred + writing.document({"extends": extends}),
        "" if rules else f"# {NO_RULES}\n",
        "".join(["host_labels = [\n", *labels, "]\n"]) if labels else "",
        "[aliases]\n" + "\n".join(aliases) if aliases else "",
        *entries,
    ]
    return "\n".join(filter(None, blocks))


def standing_alone(
    profile: Profile, rules: Mapping[LearnedRule, Outcome], *, inferred: bool
) -> str:
    """For a profile that no file holds: every rule in force, under the evidence for the new."""
    told = [
        _comment(outcome, inferred)
        + "".join(f"# {line}".rstrip() + "\n" for line in entry(rule).splitlines())
        for rule, outcome in rules.items()
    ]
    return _WARNING * inferred + "\n".join([*(told or [f"# {NO_RULES}\n"]), profile.to_toml()])


def _comment(outcome: Outcome, inferred: bool) -> str:
    pages, hosts = counted(outcome.pages, "page"), counted(len(outcome.joined), "host")
    against = outcome.false_merges.total() + outcome.doubtful
    false_merges = counted(against, "doubtful merge" if inferred else "false merge")
    examples = (printable(_without_tokens(key)[:MAX_CELL_CHARACTERS]) for key in outcome.example)
    lines = [f"Joins {pages} on {hosts}, with {false_merges}.", *(f"  {key}" for key in examples)]
    return "".join(f"# {line}\n" for line in lines)


def _without_tokens(key: str) -> str:
    """People commit rule files, and a parameter that comes and goes may be a session."""
    key = hide_secrets(key)
    return re.sub("(?<==)[^&#]+", lambda value: "***" if is_token(value[0]) else value[0], key)
