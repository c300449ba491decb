"""The keys at the top of a rule file, which hold for every host."""

from collections.abc import Callable

from urlnorm_df.syntax import chars, escapes, hosts


def _segment(word: str) -> str | None:
    return None if "/" in word else escapes.canonical_path(word)


def _path_parameter(word: str) -> str | None:
    name = escapes.canonical_path(word).lower()
    return None if {*"/;="} & {*name} else name


def _label(word: str) -> str | None:
    label = hosts.parse(word)
    return label if label and not {*".:"} & {*label} else None


def _anchor(word: str) -> str | None:
    return word if chars.holds_only(word, chars.UNRESERVED) else None


# The first value of each is its default.
CHOICES = {"parser": ("browser", "go"), "fragments": ("drop", "routes", "ids", "keep")}
# Go's parser is there to match the Go library, which knows nothing of these.
BROWSER_SWITCHES = ("mend_urls", "repeat_rules", "home_keeps_label")
SWITCHES = ("strip_www", "guess_scheme", "mend_queries", *BROWSER_SWITCHES)
# Each list of words, and how its words are spelled: None for one that cannot be in it.
WORD_LISTS: dict[str, Callable[[str], str | None]] = {
    "index_pages": _segment,
    "path_params": _path_parameter,
    "tlds": _label,
    "host_labels": _label,
    "anchors": _anchor,
}
SETTINGS = ("name", "extends", *CHOICES, *SWITCHES, *WORD_LISTS)
