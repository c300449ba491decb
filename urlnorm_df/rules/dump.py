"""A RuleSet as a rule document again, in one canonical form.

The fingerprint hashes this form, so it must never change for rules that exist today. Defaults
are left out, which lets the format gain options without moving any fingerprint.
"""

from collections.abc import Iterable
from typing import Any

from urlnorm_df.rules import entries, paths
from urlnorm_df.rules.model import (
    AppStore,
    Mask,
    NamedValue,
    PathEdit,
    Rewrite,
    Route,
    RuleSet,
    Site,
    Take,
    Trackers,
    Wrapper,
)
from urlnorm_df.rules.settings import CHOICES, SWITCHES, WORD_LISTS
from urlnorm_df.rules.sharing import once_per_list
from urlnorm_df.syntax.shapes import Shape

Table = dict[str, Any]


def dump(rules: RuleSet) -> Table:
    document = {key: value for key in CHOICES if (value := getattr(rules, key)) != CHOICES[key][0]}
    document |= {key: getattr(rules, key) for key in SWITCHES}
    document |= {key: sorted(getattr(rules, key)) for key in WORD_LISTS}
    document["aliases"] = {host: rules.aliases[host].to for host in sorted(rules.aliases)}
    dump_rules = once_per_list(_dump_rules)
    for kind in entries.KINDS:
        # Hosts with equal rules share entries, which keeps each host's rules in their order.
        groups: dict[str, tuple[list[str], list[Table]]] = {}
        by_host = getattr(rules, kind)
        for host in sorted(by_host):
            text, tables = dump_rules(by_host[host])
            groups.setdefault(text, ([], tables))[0].append(host)
        document[kind] = [
            {"hosts": hosts, **table} for hosts, tables in groups.values() for table in tables
        ]
    return _without_defaults(document)


def _dump_rules(rules: tuple[Any, ...]) -> tuple[str, list[Table]]:
    """One host's entries, after a text by which equal ones can be found."""
    tables = [dump_rule(rule) for rule in rules]
    return repr(tables), tables


def dump_path_test(where: paths.PathTest) -> Table:
    table = {} if where[:2] == paths.ANY_PATH[:2] else _dump_paths(where)
    if where.params:
        table["params"] = {name.decode(): paths.join(pattern) for name, pattern in where.params}
    if where.fragment:
        table["fragment"] = paths.join(where.fragment)
    return table


def _dump_paths(where: paths.PathTest) -> Table:
    patterns = [paths.join(pattern) for pattern in where.patterns]
    if where.anchor in ("path", "path_ends") and patterns[0][-1:] in ("", "/"):
        patterns[0] += "/"
    table: Table = {where.anchor: patterns if len(patterns) > 1 else patterns[0]}
    if where.unless:
        table["unless"] = {name: sorted(words) for name, words in where.unless}
    return table


def dump_rule(
    rule: Wrapper | Rewrite | AppStore | PathEdit | Trackers | Mask | Site | Route,
) -> Table:
    """One rule's entry, without its hosts."""
    table = dump_path_test(rule.where)
    match rule:
        case Wrapper():
            table["take"] = [_dump_take(take) for take in rule.take]
            optional: Table = {"drop": _names(rule.drop)}
        case AppStore():
            optional = {"take": _dump_source(rule.take), "app": rule.take.app}
        case Rewrite():
            for key in entries.TEMPLATES:
                if (template := getattr(rule, key)) is not None:
                    table[key] = paths.join(template)
            optional = {"drop_segments": rule.drop_segments, "keep_curl": rule.keep_curl}
        case PathEdit():
            optional = {key: sorted(getattr(rule, key)) for key in entries.EDIT_LISTS}
            optional["lower_words"] = list(map(str, rule.lower_words))
            optional["ignore_case"] = rule.ignore_case
        case Trackers():
            if rule.drop_others:
                table["keep_only"] = _names(rule.keep)
            optional = {
                "drop": _names(rule.drop),
                "drop_prefixes": _names(rule.drop_prefixes),
                "drop_values": _values(rule.drop_values),
                "keep": not rule.drop_others and _names(rule.keep),
                "ignore_case": rule.ignore_case,
                "needs": rule.needs[0].decode() if len(rule.needs) == 1 else _names(rule.needs),
                "except": list(rule.exceptions),
                "fragment_too": rule.fragment_too,
                "fragment_only": rule.fragment_only,
                "clean_url": rule.clean_url != entries.LINK_MODES[0] and rule.clean_url,
            }
        case Mask():
            optional = {"names": _names([*rule.names, *(b"*" + end for end in rule.endings)])}
            if rule.shapes != entries.ANY_VALUE or not optional["names"]:
                optional["shapes"] = list(map(str, rule.shapes))
        case Route():
            optional = {"route": rule.is_whole and rule.text}
        case Site():
            table["segments"] = rule.segments
            optional = {"param": rule.param and rule.param.decode(), "lowercase": rule.lowercase}
            optional["skip"] = rule.skip
    return table | _without_defaults(optional)


def _dump_take(take: Take) -> str | Table:
    options = {
        "app": take.app,
        "when": {name.decode(): dump_value(value) for name, value in take.when},
        "read": take.read != entries.READ_MODES[0] and take.read,
        "after": take.after.decode(),
        "until": _names(take.until),
        "decode": take.decode,
        "prepend": take.prepend.decode(),
        "keep_link": take.keep_link,
    }
    options = _without_defaults(options)
    return {"from": _dump_source(take), **options} if options else _dump_source(take)


def _dump_source(take: Take) -> str:
    return take.source.decode() if isinstance(take.source, bytes) else paths.join(take.source)


def _names(names: Iterable[bytes]) -> list[str]:
    return sorted(name.decode() for name in names)


def dump_value(value: bytes | Shape) -> str | Table:
    return value.decode() if isinstance(value, bytes) else {"shape": str(value)}


def _values(pairs: Iterable[NamedValue]) -> dict[str, list[str | Table]]:
    values: dict[str, list[str | Table]] = {}
    for name, value in sorted(pairs, key=lambda pair: (pair[0], isinstance(pair[1], Shape), pair)):
        values.setdefault(name.decode(), []).append(dump_value(value))
    return values


def _without_defaults(table: Table) -> Table:
    return {key: value for key, value in table.items() if value}
