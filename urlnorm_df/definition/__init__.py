"""The definition of the keys: plain Python, one value in, every profile and every odd case.

The kernel must agree with it byte for byte, and hands it the rows that it is not sure of.
"""

from urlnorm_df.definition import momentum, standard
from urlnorm_df.definition.outcome import COLUMNS, Keys, NoKeysError, Trace, no_trace
from urlnorm_df.rules import RuleSet

__all__ = ["COLUMNS", "MAX_URL_BYTES", "Keys", "make_keys"]

MAX_URL_BYTES = 65_536


def make_keys(value: str | bytes, rules: RuleSet, trace: Trace = no_trace) -> Keys:
    """Every key of one value, or the reason that it has none."""
    steps = momentum.make_keys if rules.parser == "go" else standard.make_keys
    try:
        return steps(_checked_text(value), rules, trace)
    except NoKeysError as error:
        return Keys(url_error=error.reason)


def _checked_text(value: str | bytes) -> str:
    if isinstance(value, str):
        value = value[: MAX_URL_BYTES + 1].encode(errors="surrogatepass")
    if len(value) > MAX_URL_BYTES:
        raise NoKeysError("too_long")
    try:
        return value.decode()
    except UnicodeDecodeError:
        raise NoKeysError("invalid_utf8") from None
