"""The rule behind a change of key, found by explaining one URL under both profiles."""

import re
from typing import Literal

from urlnorm_df.analysis.explain import Explanation, Step, explain
from urlnorm_df.rules import Profile, rules_of

Key = Literal["n1url", "n2url"]
# A part of a key, and in the query the name of a parameter.
Difference = tuple[str, str]

# Steps that only spell what the others left, so that they differ whenever those do.
_SPELLING = {
    *("trim", "app key", "parse", "scheme", "host", "port"),
    *("path escapes", "final slash", "query", "write"),
}
# Steps that put another URL in the place of the one that came. What follows is not comparable.
_REPLACING = ("app referrer", "escaped URL", "guess scheme", "unwrap", "rewrite", "app store")
# The parts of a key that each of the other steps can change.
_REACH = {
    "www": {"host"},
    "alias": {"host"},
    "host label": {"host"},
    "path edit": {"path"},
    "home page": {"host"},
    "names": {"query"},
    "second ?": {"query"},
    "fragment tracker": {"fragment"},
    "path parameter": {"path"},
    "index page": {"path"},
    "site": {"path", "query"},
    "fragment": {"fragment"},
    "target's fragment": {"fragment"},
    "semicolon": {"query", "fragment"},
    "inner password": {"path"},
    "mask": {"query"},
    "path mask": {"path", "fragment"},
    "fragment mask": {"fragment"},
}
# How the Go parser can differ from a browser's in each part.
_GO_HABITS = {
    "scheme": "keeps a scheme and its slashes as they came",
    "credentials": "keeps credentials",
    "host": "maps no host name or address to its usual form",
    "port": "keeps every port",
    "path": "has its own escapes for a path, and keeps dot segments and backslashes",
    "query": "loses a parameter with ; (as after &amp;) or a bad escape, and keeps a bare ?",
    "fragment": "has its own escapes for a fragment",
}
_PARTS = re.compile(
    r"(?P<scheme>[^:]*:/*)?(?:(?P<credentials>[^/?#]*)@)?(?P<host>[^/?#]*?)(?P<port>:[0-9]*)?"
    r"(?P<path>/[^?#]*)?(?P<query>\?[^#]*)?(?P<fragment>#.*)?",
    re.DOTALL,
)


def cause(url: bytes, key: Key, old: Profile, new: Profile) -> str:
    """One line on why this key of the URL differs, the same for URLs that differ alike."""
    before, after = explain(url, profile=old), explain(url, profile=new)
    only = [("old", step) for step in _own_steps(before, after)]
    only += [("new", step) for step in _own_steps(after, before)]

    old_key, new_key = before.keys[key], after.keys[key]
    if old_key is None or new_key is None:
        side, refused = ("old", before) if old_key is None else ("new", after)
        refusal = f"{side}: no keys, as {refused.reason} ({refused.keys['url_error']})"
        return "; ".join([refusal, *_lines(_first_replacing(only))])

    differences = _differences(old_key, new_key)
    if {part for part, _ in differences} == {"host"}:
        only = [(side, step) for side, step in only if not _keeps_host(step)]
    if replacing := _first_replacing(only):
        return "; ".join(_lines(replacing))
    steps = [(side, step) for side, step in only if _reach(step, key, differences)]
    left = differences.difference(*(_reach(step, key, differences) for _, step in steps))
    unexplained = [part for part in _GO_HABITS if any(part == name for name, _ in left)]
    lines = _lines(steps)
    parsers = rules_of(old).parser, rules_of(new).parser
    if unexplained and parsers[0] != parsers[1]:
        side = "old" if parsers[0] == "go" else "new"
        lines += [f'{side}: parser = "go" {_GO_HABITS[part]}' for part in unexplained]
    return "; ".join(lines or _lines(only))


def _own_steps(one: Explanation, other: Explanation) -> list[Step]:
    """The steps by rule that `other` did not take, whichever file either rule stands in."""
    same_change = {step[:3] for step in other.steps}
    same_rule = {(step.name, step.rule) for step in other.steps}
    return [
        step
        for step in one.steps
        if step.name not in _SPELLING
        and step[:3] not in same_change
        and (step.name, step.rule) not in same_rule
    ]


def _first_replacing(steps: list[tuple[str, Step]]) -> list[tuple[str, Step]]:
    for name in _REPLACING:
        if found := [(side, step) for side, step in steps if step.name == name]:
            return found
    return []


def _keeps_host(step: Step) -> bool:
    return step.name == "rewrite" and ("host", "") not in _differences(step.before, step.after)


def _reach(step: Step, key: Key, differences: set[Difference]) -> set[Difference]:
    """The differences that this step can account for."""
    if step.name == "tracker":
        return differences & {("query", step.before.partition("=")[0])}
    if step.name == "site" and key != "n2url":
        return set()
    parts = _REACH.get(step.name, _GO_HABITS)
    return {difference for difference in differences if difference[0] in parts}


def _differences(old_key: str, new_key: str) -> set[Difference]:
    old, new = _PARTS.fullmatch(old_key), _PARTS.fullmatch(new_key)
    assert old  # Every part is optional.
    assert new
    found = {(part, "") for part in _PARTS.groupindex if old[part] != new[part]}
    old_pairs, new_pairs = ({*(parts["query"] or "")[1:].split("&")} for parts in (old, new))
    if parameters := {("query", pair.partition("=")[0]) for pair in old_pairs ^ new_pairs if pair}:
        return found - {("query", "")} | parameters
    return found


def _lines(steps: list[tuple[str, Step]]) -> list[str]:
    return list(dict.fromkeys(f"{side}: {step.rule}" for side, step in steps))
