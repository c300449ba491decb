"""The rule behind a change of key, found by explaining one URL under both profiles."""

import re
from typing import Literal

from urlnorm_df.analysis.explain import Explanation, Step, explain
from urlnorm_df.rules import Profile, rules_of

Key = Literal["n1url", "n2url"]

# Steps that only spell what the others left, so that they differ whenever those do.
_SPELLING = {
    *("trim", "app key", "parse", "scheme", "host", "port"),
    *("path escapes", "final slash", "query", "write"),
}
# Steps that put another URL in the place of the one that came. What follows is not comparable.
_REPLACING = ("guess scheme", "unwrap", "rewrite", "app store")
# The parts of a key that each of the other steps can change.
_REACH = {
    "www": {"host"},
    "alias": {"host"},
    "path parameter": {"path"},
    "index page": {"path"},
    "tracker": {"query"},
    "fragment": {"fragment"},
}
# How the Go parser can differ from a browser's in each part.
_GO_HABITS = {
    "scheme": "keeps a scheme and its slashes as they came",
    "credentials": "keeps credentials",
    "host": "maps no host name or address to its usual form",
    "port": "keeps every port",
    "path": "decodes %2F in a path, and leaves its dot segments, backslashes and spaces",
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

    parts = _differing_parts(old_key, new_key)
    if replacing := _first_replacing(only):
        return "; ".join(_lines(replacing))
    steps = [(side, step) for side, step in only if _reaches(step, key, parts)]
    lines = _lines(steps)
    reached = {part for _, step in steps for part in _REACH.get(step.name, parts)}
    unexplained = [part for part in parts if part not in reached]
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


def _reaches(step: Step, key: Key, parts: list[str]) -> bool:
    if step.name == "site":
        return key == "n2url" and parts != ["host"]
    return not _REACH.get(step.name, set(parts)).isdisjoint(parts)


def _differing_parts(old_key: str, new_key: str) -> list[str]:
    old, new = _PARTS.fullmatch(old_key), _PARTS.fullmatch(new_key)
    assert old  # Every part is optional.
    assert new
    return [part for part in _PARTS.groupindex if old[part] != new[part]]


def _lines(steps: list[tuple[str, Step]]) -> list[str]:
    return list(dict.fromkeys(f"{side}: {step.rule}" for side, step in steps))
