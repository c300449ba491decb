"""Rules in one line of plain text each, for people: what the rule says, and where it stands."""

from typing import Any

from urlnorm_df.rules import writing
from urlnorm_df.rules.dump import Table, dump_path_test, dump_rule, dump_value
from urlnorm_df.rules.model import (
    EVERYWHERE,
    Alias,
    AppStore,
    Found,
    Mask,
    PathEdit,
    Rewrite,
    RuleSet,
    Site,
    Trackers,
    Wrapper,
)

_KIND_NAMES = {
    Wrapper: "wrappers",
    Rewrite: "rewrites",
    AppStore: "app_stores",
    PathEdit: "path_edits",
    Trackers: "trackers",
    Mask: "masks",
    Site: "sites",
}
_SHOWN_ITEMS = 6


def describe_rule(found: Found[Any]) -> str:
    host, rule = found
    if isinstance(rule, Alias):
        return f"aliases: {_pairs({host: rule.to})} ({rule.origin})"
    return _line(found, dump_rule(rule))


def describe_tracker(found: Found[Trackers], name: bytes, value: bytes) -> str:
    """Only the part of the rule that drops this parameter, and the file that holds that part."""
    entries = found.rule.merged_from or (found.rule,)
    if not any(entry.drops(name, value) for entry in entries):  # The server ignores case.
        name = name.lower()
    rule = next(entry for entry in entries if entry.drops(name, value))
    if rule.ignore_case:
        name, value = name.lower(), value.lower()
    table = dump_path_test(rule.where)
    if (listed := rule.value_that_drops(name, value)) is not None:
        table["drop_values"] = {name.decode(): dump_value(listed)}
    elif rule.drop_others:
        table = dump_rule(rule)
    elif name in rule.drop:
        table["drop"] = name.decode()
    elif prefixes := [prefix for prefix in rule.drop_prefixes if name.startswith(prefix)]:
        table["drop_prefixes"] = min(prefixes).decode()
    elif wild := rule.wildcard_that_drops(name, value):
        table["drop_values"] = {wild[0].decode(): dump_value(wild[1])}
    if rule.needs:
        table["needs"] = [needed.decode() for needed in rule.needs]
    table |= {key: True for key in ("ignore_case", "fragment_only") if getattr(rule, key)}
    return _line(Found(found.host, rule), table)


def describe_setting(rules: RuleSet, key: str) -> str:
    value, origins = getattr(rules, key), rules.origins[key]
    if isinstance(value, frozenset):
        return f"{_pairs({key: sorted(value)})} ({', '.join(origins)})"
    return f"{_pairs({key: value})} ({origins[-1] if origins else 'the default'})"


def _line(found: Found[Any], table: Table) -> str:
    host = "every host" if found.host == EVERYWHERE else found.host
    return f"{_KIND_NAMES[type(found.rule)]} for {host}: {_pairs(table)} ({found.rule.origin})"


def _pairs(table: Table) -> str:
    return writing.pairs(table, _SHOWN_ITEMS)
