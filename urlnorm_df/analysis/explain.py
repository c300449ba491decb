"""Why a URL got its keys: a trace of the definition, with the rule behind each step."""

import html
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from urlnorm_df.arrow.inputs import as_bytes
from urlnorm_df.definition import COLUMNS, columns, make_keys
from urlnorm_df.errors import REASONS, printable, redact
from urlnorm_df.errors.secrets import hide_secrets
from urlnorm_df.rules import DEFAULT_PROFILE, Profile, ProfileLike, RuleSet, rules_of
from urlnorm_df.rules.describe import describe_rule, describe_setting, describe_tracker
from urlnorm_df.rules.model import Found, Trackers
from urlnorm_df.syntax import escapes
from urlnorm_df.syntax.readable import readable

# The steps that a setting of the profile turns on.
_SETTINGS = {
    "guess scheme": "guess_scheme",
    "www": "strip_www",
    "host label": "host_labels",
    "home page": "home_keeps_label",
    "second ?": "mend_queries",
    "fragment": "fragments",
    "index page": "index_pages",
    "path parameter": "path_params",
    **dict.fromkeys(("app referrer", "escaped URL", "target's fragment"), "mend_urls"),
    **dict.fromkeys(("semicolon", "inner password"), "mend_urls"),
}
# The steps that no rule file changes.
_FIXED = {
    "trim": "white space at the ends, tabs and line breaks are no part of a URL",
    "app key": "an app key starts with mobileapp in lower case",
    "scheme": "http and https share a key",
    "port": "ports 80 and 443 leave the keys",
    "path escapes": "each byte of a path has one spelling",
    "final slash": "a key's path ends with /",
    "query": "parameters are sorted by name, and each byte has one spelling",
    "host": "a host is written in Punycode and lower case, with no final dot",
    "write": "a key has http, a final / and its sorted parameters",
    **dict.fromkeys(("mask", "path mask", "fragment mask"), "masks cover any user:password@"),
}
# A rule's line quotes the value apart from its name, where nothing shows that it is a secret.
_DROPPED_VALUE = re.compile(r'(drop_values = \{ [^{]*? = )".*" \}')
_PARSERS = {
    "browser": "read as a browser reads it (WHATWG URL Standard), less any credentials",
    "go": "read and written again as Go's net/url does",
}


class Step(NamedTuple):
    """One change on the way to the keys. `before` and `after` hold the part that changed.

    `rule` is one line that is the same for every URL that the rule changes.
    """

    name: str
    before: str
    after: str
    rule: str


@dataclass(frozen=True, repr=False)
class Explanation:
    """The steps that changed a URL, and its keys. Print it, or let a notebook show it.

    `keys` holds every column of `normalize`, exactly. Everywhere else a secret is `***`.
    """

    url: str | None
    profile: Profile
    steps: tuple[Step, ...]
    keys: Mapping[str, Any]

    @property
    def reason(self) -> str | None:
        """Why there are no keys, in words; None if there are."""
        if self.url is None:
            return "it is null"
        return REASONS.get(self.keys["url_error"] or "")

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return {
            "url": self.url,
            "profile": self.profile.name,
            "fingerprint": self.profile.fingerprint,
            "steps": [step._asdict() for step in self.steps],
            "keys": {**self.keys, **self._texts()},
            "reason": self.reason,
        }

    def _results(self) -> list[tuple[str, str]]:
        if self.reason:
            code = self.keys["url_error"]
            return [("no keys", self.reason + (f" ({code})" if code else ""))]
        texts = self._texts()
        shown = readable(texts["n1url"])
        return [*texts.items(), *[("readable", shown)] * (shown != texts["n1url"])]

    def _texts(self) -> dict[str, str]:
        texts = {name: key for name, key in self.keys.items() if isinstance(key, str)}
        return {name: hide_secrets(text) for name, text in texts.items()}

    def __repr__(self) -> str:
        rows = [("profile", self.profile.name)]
        for step in self.steps:
            rows += [(step.name, step.rule), ("", "- " + _shown(step.before))]
            if step.after:
                rows.append(("", "+ " + _shown(step.after)))
        rows += self._results()
        width = max(len(label) for label, _ in rows)
        lines = [_shown(self.url), *(f"  {label:{width}}  {text}" for label, text in rows)]
        return "\n".join(map(printable, lines))

    def _repr_html_(self) -> str:
        rows = [f"<tr>{''.join(_cell(title, tag='th') for title in Step._fields)}</tr>"]
        for name, before, after, rule in self.steps:
            cells = _cell(name, tag="th") + "".join(
                map(_cell, (_shown(before), _shown(after), rule))
            )
            rows.append(f"<tr>{cells}</tr>")
        for name, text in self._results():
            rows.append(f"<tr>{_cell(name, tag='th')}{_cell(text, columns=3)}</tr>")
        caption = _code(f"{_shown(self.url)} under {self.profile.name}")
        return f"<table><caption>{caption}</caption>{''.join(rows)}</table>"


def explain(
    url: str | bytes | None,
    *,
    profile: ProfileLike = DEFAULT_PROFILE,
    private_domains: bool = False,
) -> Explanation:
    """Each step that changed the URL, the rule behind it, and the keys or the reason for none.

    >>> explanation = explain("http://example.com/a/?utm_source=mail")
    >>> explanation.keys["n1url"]
    'http://example.com/a/'
    >>> explanation.steps[0].rule
    'trackers for every host: drop_prefixes = "utm_" (built-in common.toml)'
    """
    loaded = Profile.load(profile)
    rules, value = rules_of(loaded), as_bytes(url)
    changes: list[Step] = []

    def trace(step: str, before: str, after: str, rule: Found[Any] | None = None) -> None:
        if before != after:
            changes.append(Step(step, before, after, _describe(step, before, rule, rules)))

    made = make_keys(value or b"", rules, trace)
    chosen = columns.choose(COLUMNS, private_domains=private_domains)
    keys: dict[str, Any] = {column.name: column.value(made) for column in chosen}
    if value is None:
        return Explanation(None, loaded, (), dict.fromkeys(keys))
    # A value with no keys may be of any length, so it is cut too.
    hide = redact if keys["url_error"] else hide_secrets
    steps = tuple(s._replace(before=hide(s.before), after=hide(s.after)) for s in changes)
    return Explanation(hide(value.decode(errors="backslashreplace")), loaded, steps, keys)


def _describe(step: str, before: str, found: Found[Any] | None, rules: RuleSet) -> str:
    if found is None:
        if step in _SETTINGS:
            return describe_setting(rules, _SETTINGS[step])
        return _PARSERS[rules.parser] if step == "parse" else _FIXED.get(step, step)
    if isinstance(found.rule, Trackers):
        name, _, value = map(escapes.decode_form, before.encode().partition(b"="))
        line = describe_tracker(found, name, value)
        return line if hide_secrets(before) == before else _DROPPED_VALUE.sub(r'\1"***" }', line)
    return describe_rule(found)


def _shown(text: str | None) -> str:
    """Quotes show white space at the ends, and text that is empty."""
    if text is None:
        return "null"
    return text if text and text == text.strip() else f'"{text}"'


def _code(text: str) -> str:
    # In <code>, a notebook does not typeset what stands between two dollar signs.
    return f"<code>{html.escape(printable(text))}</code>"


def _cell(text: str, *, tag: str = "td", columns: int = 1) -> str:
    wrap = "overflow-wrap: break-word; max-width: 24em" if tag == "td" else "white-space: nowrap"
    style = f"text-align: left; vertical-align: top; padding: 0.2em 0.6em; {wrap}"
    content = _code(text) if tag == "td" else html.escape(text)
    return f'<{tag} colspan="{columns}" style="{style}">{content}</{tag}>'
