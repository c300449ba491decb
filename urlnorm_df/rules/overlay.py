"""How one host's rules of one kind combine: what overrides, adds up, clashes or is removed.

Lists of rules here start with those of the newest file.
"""

from typing import Any

from urlnorm_df.errors import suggest
from urlnorm_df.rules import entries
from urlnorm_df.rules.dump import dump_rule, dump_value
from urlnorm_df.rules.fields import Fields
from urlnorm_df.rules.model import Mask, NamedValue, PathEdit, Trackers
from urlnorm_df.rules.paths import ANY_PATH
from urlnorm_df.rules.where import read_path_tests

TRACKER_LISTS = ("drop", "drop_prefixes", "keep")
TRACKER_KEYS = (*TRACKER_LISTS, "drop_values")


def in_force(rules: list[Any]) -> tuple[Any, ...]:
    """The rules that no newer one overrides, in order of precedence."""
    if isinstance(rules[0], PathEdit | Mask):
        return _all_of(rules)
    combine = _merge_trackers if isinstance(rules[0], Trackers) else _newest_of_each_shape
    return tuple(sorted(combine(rules), key=lambda rule: rule.where.precedence))


def have_conflict(rules: list[Any]) -> bool:
    """Whether the order of one file's entries for the same path would decide a key."""
    if isinstance(rules[0], PathEdit | Mask):
        return False
    if not isinstance(rules[0], Trackers):
        return len(set(rules)) > len({rule.where.shape for rule in rules})
    for group in _tracker_groups(rules):
        if len({rule.fragment_too for rule in group if rule.drop_others}) > 1:
            return True
        keep: set[bytes] = set()
        for rule in group:
            keep |= rule.keep
        for rule in group:
            if keep & rule.drop or (rule.drop_others and keep != rule.keep):
                return True
            valued = {name for name, _ in rule.drop_values} & keep
            if valued and any(valued & other.keep for other in group if other != rule):
                return True
    return False


def without(entry: Fields, rules: list[Any]) -> list[Any]:
    """What a `remove` entry leaves of one host's rules."""
    shapes = {test.shape for test in read_path_tests(entry) if test is not ANY_PATH}
    chosen = {i for i, rule in enumerate(rules) if not shapes or rule.where.shape in shapes}
    if missing := shapes - {rules[index].where.shape for index in chosen}:
        known = sorted({" ".join(rule.where.shape) for rule in rules if rule.where is not ANY_PATH})
        wanted = " ".join(min(missing))
        entry.lacks(f"no rule has {wanted}; {suggest(wanted, known)}")
    if not any(key in entry for key in TRACKER_KEYS):
        return [rule for index, rule in enumerate(rules) if index not in chosen]

    left = list(rules)
    for key in TRACKER_LISTS:
        removed: dict[int, set[bytes]] = {i: set() for i in chosen}
        for name in sorted(entries.read_names(entry, key)):
            spelled = {i: name.lower() if rules[i].ignore_case else name for i in chosen}
            if not any(spelled[i] in getattr(rules[i], key) for i in chosen):
                known = sorted({word.decode() for i in chosen for word in getattr(rules[i], key)})
                entry.lacks(f"{key!r} has no {name.decode()!r}; {suggest(name.decode(), known)}")
                if key == "drop_prefixes":  # Its names may now stand one by one.
                    left = [_without_names_from(rule, name) for rule in left]
            for i in chosen:
                removed[i].add(spelled[i])
        for i, names in removed.items():
            left[i] = left[i]._replace(**{key: getattr(left[i], key) - names})
    for name, value in sorted(entries.read_values(entry), key=repr):
        given = name, value
        pair = {i: entries.lowered(given) if left[i].ignore_case else given for i in chosen}
        if not any(pair[i] in rules[i].drop_values for i in chosen):
            entry.lacks(f"'drop_values' has no {dump_value(value)!r} for {name.decode()!r}")
        for i in chosen:
            left[i] = left[i]._replace(drop_values=left[i].drop_values - {pair[i]})
    return [
        r for r in left if r.drop or r.drop_prefixes or r.drop_values or r.keep or r.drop_others
    ]


def _without_names_from(rule: Trackers, prefix: bytes) -> Trackers:
    return rule._replace(drop=frozenset(name for name in rule.drop if not name.startswith(prefix)))


def _all_of(rules: list[Any]) -> tuple[Any, ...]:
    """They add up, and their order decides nothing. This one is for the fingerprint's sake."""
    distinct = {repr(dump_rule(rule)): rule for rule in rules}
    return tuple(distinct[text] for text in sorted(distinct))


def _newest_of_each_shape(rules: list[Any]) -> list[Any]:
    newest: dict[tuple[str, ...], Any] = {}
    for rule in rules:
        newest.setdefault(rule.where.shape, rule)
    return list(newest.values())


def _tracker_groups(rules: list[Trackers]) -> list[list[Trackers]]:
    groups: dict[object, list[Trackers]] = {}
    for rule in rules:
        key = _rank(rule) if rule.where is ANY_PATH else (rule.where.shape, _rank(rule))
        groups.setdefault(key, []).append(rule)
    return list(groups.values())


def _rank(rule: Trackers) -> tuple[Any, ...]:
    """Orders one path's rules, so that an entry comes before those with fewer conditions."""
    conditions = not rule.needs, rule.needs, not rule.exceptions, rule.exceptions
    start = (
        *conditions,
        not rule.fragment_only,
        -entries.LINK_MODES.index(rule.clean_url),
        rule.ignore_case,
    )
    if not rule.where.unless:
        return *start, True
    names = rule.where.shared_names
    unless = sorted((names.index(name), *sorted(words)) for name, words in rule.where.unless)
    return *start, False, *unless


def _merge_trackers(rules: list[Trackers]) -> list[Trackers]:
    return sorted(map(_merge_group, _tracker_groups(rules)), key=_rank)


def _merge_group(group: list[Trackers]) -> Trackers:
    """Entries for one host and path add up. On each name the newest file has its way."""
    drop: set[bytes] = set()
    keep: set[bytes] = set()
    prefixes: set[bytes] = set()
    values: set[NamedValue] = set()
    used = []
    for rule in group:
        used.append(rule)
        values |= {pair for pair in rule.drop_values if pair[0] not in keep}
        keep |= rule.keep - drop
        drop |= rule.drop - keep
        prefixes |= rule.drop_prefixes
        if rule.drop_others:
            drop, prefixes = set(), set()
            values = {pair for pair in values if pair[0] in keep}
            break
    last = used[-1]
    where = last.where
    if where is not ANY_PATH:  # They differ at most in what their placeholders are called.
        where = min((rule.where for rule in group), key=lambda where: where.shared_names)
    return last._replace(
        where=where,
        drop=frozenset(drop),
        drop_prefixes=frozenset(prefixes),
        drop_values=frozenset(values),
        keep=frozenset(keep),
        merged_from=tuple(used),
    )
