"""Learned rules as a rule file, each under a comment that gives its evidence."""

from collections.abc import Mapping

from urlnorm_df.analysis.display import MAX_CELL_CHARACTERS
from urlnorm_df.analysis.learn.rule import Rule
from urlnorm_df.analysis.learn.trials import Outcome
from urlnorm_df.errors import counted, printable
from urlnorm_df.errors.secrets import hide_secrets
from urlnorm_df.rules import Profile, writing

NO_RULES = "No rule has enough evidence."


def entry(rule: Rule) -> str:
    return writing.document(rule.document()).lstrip()


def extending(extends: str, rules: Mapping[Rule, Outcome]) -> str:
    """A file that adds the rules to the profile of this name or path."""
    labels, aliases, entries = [], [], []
    for rule, outcome in rules.items():
        comment, document = _comment(outcome), rule.document()
        if "host_labels" in document:
            # The profile took the label, so it holds nothing to escape.
            labels += [f"  {line}\n" for line in [*comment.splitlines(), f'"{rule.edit.word}",']]
        elif "aliases" in document:
            aliases.append(f"{comment}{writing.pairs(document['aliases'])}\n")
        else:
            entries.append(comment + entry(rule))
    blocks = [
        writing.document({"extends": extends}),
        "" if rules else f"# {NO_RULES}\n",
        "".join(["host_labels = [\n", *labels, "]\n"]) if labels else "",
        "[aliases]\n" + "\n".join(aliases) if aliases else "",
        *entries,
    ]
    return "\n".join(filter(None, blocks))


def standing_alone(profile: Profile, rules: Mapping[Rule, Outcome]) -> str:
    """For a profile that no file holds: every rule in force, under the evidence for the new."""
    told = [
        _comment(outcome)
        + "".join(f"# {line}".rstrip() + "\n" for line in entry(rule).splitlines())
        for rule, outcome in rules.items()
    ]
    return "\n".join([*(told or [f"# {NO_RULES}\n"]), profile.to_toml()])


def _comment(outcome: Outcome) -> str:
    pages, hosts = counted(outcome.pages, "page"), counted(len(outcome.joined), "host")
    false_merges = counted(outcome.false_merges.total(), "false merge")
    examples = (printable(hide_secrets(key)[:MAX_CELL_CHARACTERS]) for key in outcome.example)
    lines = [f"Joins {pages} on {hosts}, with {false_merges}.", *(f"  {key}" for key in examples)]
    return "".join(f"# {line}\n" for line in lines)
