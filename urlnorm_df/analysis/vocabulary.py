"""What a parameter's name and values say of it.

Counts alone cannot tell `?tab=reviews` from `?feature=share`: both take a few values, on pages
that are also seen without them. Only the words can.
"""

import polars as pl


def _any_word(words: str) -> str:
    return f"(?:^|[^a-z])(?:{'|'.join(words.split())})(?:[^a-z]|$)"


# A name with one of these words chooses what the page shows, whatever the counts say.
_CONTENT_WORDS = """
    action album alt app article author board book brand cat category chapter city code color
    colour comment company content country currency date day dir doc document edition episode feed
    file filter format forum gl group hash hl image img index isbn item key keyword keywords lang
    language limit list locale mode model month name network no number offset order output p page
    path photo platform playlist post product provider q query region rev revision s search section
    service show size sku slug sort start step story tab tag term thread time title topic track
    type uri url user v variant version video view year
"""
_ID_WORDS = ("id", "ids", "guid", "uuid")
CONTENT_NAMES = frozenset([*_CONTENT_WORDS.split(), *_ID_WORDS])
_CONTENT = _any_word(_CONTENT_WORDS)
_PLAIN_ID = f"^_*(?:{'|'.join(_ID_WORDS)})$"
_CLICK = r"click|clk|clid"
_TRACKING = "affiliat|campaign|referer|referr|sess(?:ion)?_?id|tracker|tracking|visitor"
_SHORT_TRACKING = _any_word("aff affid cmp cmpid ref refsrc trk utm")
# Too common to drop on every host, like any name of three letters or fewer.
_AMBIGUOUS = _any_word("from origin referer referrer source")
_CHANNEL = _any_word("""
    affiliate banner cpc email embedded facebook fb feed homepage instagram linkedin mail
    newsletter notification pinterest push recommended reddit related rss share shared social tweet
    twitter twt whatsapp
""")
_CHOICE = r"^(?:v?[0-9.,_+-]*|true|false|yes|no|on|off|all|main|master|develop|head)$"


def _words(name: pl.Expr) -> pl.Expr:
    return name.str.replace_all("([a-z])([A-Z])", "${1}_${2}").str.to_lowercase()


def names_content(name: pl.Expr) -> pl.Expr:
    return _words(name).str.contains(f"{_CONTENT}|{_PLAIN_ID}")


def names_click(name: pl.Expr) -> pl.Expr:
    return _words(name).str.contains(_CLICK)


def names_tracking(name: pl.Expr) -> pl.Expr:
    return _words(name).str.contains(f"{_CLICK}|{_TRACKING}|{_SHORT_TRACKING}")


def is_ambiguous(name: pl.Expr) -> pl.Expr:
    return (name.str.len_bytes() <= 3) | _words(name).str.contains(_AMBIGUOUS)


def is_token(value: pl.Expr) -> pl.Expr:
    """Made by a machine: a long run of letters and digits, with both, and no escaped text."""
    has = value.str.contains
    return has("[A-Za-z0-9]{8}") & has("[0-9][A-Za-z]") & ~has("%[89A-F]|[+]")


def is_channel(value: pl.Expr) -> pl.Expr:
    """Says where a visitor came from."""
    return value.str.to_lowercase().str.contains(_CHANNEL)


def is_choice(value: pl.Expr) -> pl.Expr:
    """A number, a switch or a branch."""
    return value.str.to_lowercase().str.contains(_CHOICE)
