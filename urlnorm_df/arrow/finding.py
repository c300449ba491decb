"""The links in text. Polars' regular expressions find them, in linear time.

Those cannot look behind, so a candidate takes in the marks around its host. Those show whether it
is a link, or part of an e-mail address or of a file's path.
"""

from functools import cache

import polars as pl
import pyarrow as pa

from urlnorm_df.arrow.inputs import as_chunks, as_strings
from urlnorm_df.rules import Profile, rules_of

FOUND_COLUMN = "urls"

# Thai, Japanese, Chinese and Korean, whose words may follow a link with no space.
_UNSPACED = (
    r"\u0E00-\u0E7F\u3005-\u3007\u3041-\u30FF\u3400-\u9FFF\uAC00-\uD7AF\U00020000-\U0002FFFF"
)
_PARTICLES = "はがにでとのへもやかよ"
# The letters of the scripts that have spaces, without their punctuation.
_LETTER = r"0-9A-Za-z\u00C0-\u00D6\u00D8-\u05FF\u0620-\u0963\u0966-\u0DFF\u10A0-\u10FF\u1E00-\u1FFF"
# Such text is part of a link only from a delimiter on, and not where it starts as a particle does.
_WORDS = rf"[{_UNSPACED}--を{_PARTICLES}][{_UNSPACED}{_LETTER}--を]*"
# Or where more of a URL plainly follows it.
_WORDS_WITHIN = (
    rf"/?[{_UNSPACED}--を][{_UNSPACED}{_LETTER}_\x2D--を]*(?:/[A-Za-z]|[?&][0-9A-Za-z_]+=)"
)

_LABEL = rf"[{_LETTER}_-]*[{_LETTER}]"
_ANY_LABEL = rf"(?:{_LABEL}|{_WORDS})"
_PORT = r"(?::[0-9]{1,5})?"
_SCHEME = r"(?i-u:https?|\bftp)://"
_MIXED = rf"[{_UNSPACED}{_LETTER}_\x2D--を]+"
_HOST = rf"(?:{_MIXED}\.(?:(?:{_ANY_LABEL})-*\.)*{_ANY_LABEL}|{_LABEL}|\[[0-9A-Fa-f:.]+\])"
_LOGIN = r"(?:[0-9A-Za-z_.~%+-]*(?::[!$-.0-;=@-Z^-z~]*)?@)?"


def _part(inside: str) -> str:
    """A path or a query. It ends with no punctuation, and holds only brackets that it closes."""
    anything = rf"[{_LETTER}{_UNSPACED}!#$%&'*+,./:;=?@^_|~\u2013-]"
    bracketed = anything
    for _ in range(2):
        bracketed = rf"(?:{anything}|\({bracketed}*\)|\[{bracketed}*\]|\{{{bracketed}*\}})"
    pairs = rf"\({bracketed}*\)|\[{bracketed}*\]|\{{{bracketed}*\}}"
    # The last is a mark that Markdown has escaped.
    letter = rf"[{_LETTER}#$%+/=@_-]|'[{_LETTER}-]|\\[_()]"
    ending = rf"{_WORDS_WITHIN}|[/=#&_+:-]{_WORDS}|{letter}|{pairs}"
    return rf"(?:[!&*,.:;^~\u2013{inside}]*(?:{ending}))*"


# A `|` in a path is more likely the edge of a table's cell.
_QUERY = rf"(?:\?(?:{_WORDS})?{_part('?|')})?"
_TAIL = rf"(?:(?:[/#](?:{_WORDS})?){_part('')})?{_QUERY}"
_URL = rf"{_SCHEME}{_LOGIN}{_HOST}{_PORT}{_TAIL}"
_CANDIDATE = (
    rf"_*{_URL}"
    rf"|(?::?[@/\\]{{1,2}})?(?:(?i-u:www)(?:\.{_ANY_LABEL})+|{_LABEL}(?:\.{_LABEL})+)"
    rf"(?:@[{_LETTER}_.-]*)?{_PORT}{_TAIL}"
)
# These end a link though a URL may hold them: HTML's and Markdown's marks, and the next link.
_BREAK = (
    r"&(?:quot|apos|lt|gt|nbsp|hellip|[lr][sd]quo|#0?3[49]|#x27|#82[0-9]{2});|\*\*"
    rf"|(?:([0-9A-Za-z.,;|-])|[{_UNSPACED}]+)((?i-u:https?)://)"
)
_WWW = r"^(?://)?(?i-u:www)(?:\.[^./?#@]+){2,}(?:[/?#]|$)"
_TLD_BEFORE_PATH = r"^(?://)?(?:[^./?#@:\\]+\.)+([^./?#@:\\]+)(?::[0-9]+)?/"
# These top-level domains more often end a file's name.
_FILE = r"(?i)^[^./]+\.(?:(?:py|md|zip|mov)/|(?:sh|cc|so|pl|rs)/[^/]+\.[a-z]{1,2}$)|^asp\.net/"


def links_in(text: pl.Expr) -> pl.Expr:
    """For a column of String."""
    word = pl.element()
    # Markdown's emphasis. Elsewhere a `_` may end a link.
    word = pl.when(word.str.starts_with("_")).then(word.str.strip_chars("_")).otherwise(word)
    word = word.str.strip_suffix("?").str.strip_suffix("&amp")
    has_path = word.str.extract(_TLD_BEFORE_PATH).is_in(_tlds()) & ~word.str.contains(_FILE)
    is_link = word.str.contains(f"^{_SCHEME}|{_WWW}") | has_path.fill_null(False)
    # What is no link may still run on into one.
    link = pl.when(is_link).then(word).otherwise(pl.when(~is_link).then(word).str.extract(_URL, 0))
    candidates = text.str.replace_all(_BREAK, "${1} ${2}").str.extract_all(_CANDIDATE)
    return candidates.list.eval(link).list.drop_nulls()


@cache
def _tlds() -> list[str]:
    """In one letter case, since `the end.It/they` is no link."""
    tlds = sorted(rules_of(Profile.load("standard")).tlds)
    return [*tlds, *map(str.upper, tlds)]


def find_urls(values: object) -> pa.ChunkedArray:
    """`urlnorm_df.find_urls` for what `normalize` takes."""
    found = pl.select(links_in(pl.lit(pl.Series(as_strings(as_chunks(values))))))
    return found.to_arrow().column(0).cast(pa.large_list(pa.large_string()))
