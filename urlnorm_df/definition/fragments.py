"""Fragments: which of them name a page, and the trackers in them."""

import re

from urlnorm_df.definition.outcome import Trace, no_trace
from urlnorm_df.definition.page import Page
from urlnorm_df.definition.query import Pair
from urlnorm_df.definition.trackers import Judge
from urlnorm_df.rules import RuleSet
from urlnorm_df.syntax import chars, escapes
from urlnorm_df.syntax.shapes import DIGEST

# What follows this is for the browser, such as text to show, and the page never sees it.
DIRECTIVE = ":~:"

_DELIMITER = re.compile("([?&])")
# What is left of `&amp;` or `&#038;` when HTML was not unescaped. The first `#` opens the fragment.
_ESCAPE_LEFT = re.compile(r"\A(?>amp;|#?038;)++")
# JSON, an account as in `#@ann`, or a UUID.
_ID_START = re.compile(r"(?ai)[{\[@]|%7B|%5B|%40|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}")
# A parameter inside a route, as in `#/access_token=…` or `#/login#id_token=…`.
_IN_ROUTE = re.compile(rf"(?:(?<=[/!])|[#;])({chars.one_of(chars.UNRESERVED)}++)=")
_VALUE = re.compile("[^?&#;]*+")


def key_fragment(fragment: str, page: Page, trace: Trace = no_trace) -> str:
    policy, kept = page.rules.fragments, fragment
    if policy == "ids" and fragment:
        seen, _, directive = fragment.partition(DIRECTIVE)
        kept = without_trackers(seen, Judge(page, trace))
        fragment = kept + (directive and DIRECTIVE + directive)
        kept = kept.rstrip("?&")
        if not _carries_id(kept, page.rules):
            kept = ""
    elif policy == "drop" or (policy == "routes" and not is_route(fragment)):
        kept = ""
    trace("fragment", fragment and "#" + fragment, kept and "#" + kept)
    return kept


def seen_by_rewrites(fragment: str, page: Page) -> str:
    """Where rules repeat it has lost its trackers, as it will have when the key is read again."""
    if not (fragment and page.rules.repeat_rules):
        return fragment
    return without_trackers(fragment.partition(DIRECTIVE)[0], Judge(page)).rstrip("?&")


def is_route(fragment: str) -> bool:
    return len(fragment) > 1 and fragment[0] in "/!"


def without_trackers(fragment: str, judge: Judge) -> str:
    """What follows a tracker takes its place, and so its delimiter, unless that makes a route."""
    kept = ""
    pieces = ["", *_DELIMITER.split(fragment)]
    vacant = None
    for delimiter, piece in zip(pieces[::2], pieces[1::2], strict=True):
        bare = _ESCAPE_LEFT.sub("", piece)
        is_path = bare.startswith(("/", "!"))
        if vacant is not None:
            delimiter, piece = vacant or "&" * is_path, bare
        if not is_path and (ends := list(judge.tracker_ends(bare.encode(), in_fragment=True))):
            piece = bare = bare.encode()[ends[-1] + 1 :].decode()
        name, equals, value = map(escapes.decode_form, bare.encode().partition(b"="))
        if equals and not is_path and judge.drops(Pair(name, value), in_fragment=True):
            vacant = delimiter
        else:
            kept, vacant = kept + delimiter + piece, None
    return _without_path_params(kept, judge.rules.path_params) if judge.rules.mend_urls else kept


def _without_path_params(fragment: str, names: frozenset[str]) -> str:
    kept, start = [], 0
    for found in _IN_ROUTE.finditer(fragment):
        if found.start() >= start and found[1].lower() in names:
            kept.append(fragment[start : found.start()])
            start = _VALUE.match(fragment, found.end()).end()  # type: ignore[union-attr]
    return "".join([*kept, fragment[start:]])


def _carries_id(fragment: str, rules: RuleSet) -> bool:
    if len(fragment) < 2:
        return False
    if is_route(fragment) or _ID_START.match(fragment):
        return True
    if rules.masks and DIGEST.match(fragment.encode()):  # It stands for what was an id.
        return True
    pairs = (piece.partition("=") for piece in _DELIMITER.split(fragment)[::2])
    is_place = all(name in rules.anchors and "0" <= value[:1] <= "9" for name, _, value in pairs)
    return ("/" in fragment or "=" in fragment) and not is_place
