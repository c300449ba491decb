"""The definition of the keys: plain Python, one value in, every profile and every odd case.

The kernel must agree with it byte for byte, and hands it the rows that it is not sure of.
"""

from urlnorm_df.definition import browser, momentum, standard
from urlnorm_df.definition.columns import COLUMNS
from urlnorm_df.definition.outcome import Keys, NoKeysError, Trace, no_trace
from urlnorm_df.rules import RuleSet

__all__ = ["COLUMNS", "Keys", "make_keys"]


def make_keys(value: str | bytes, rules: RuleSet, trace: Trace = no_trace) -> Keys:
    """What every column of one value is read from."""
    steps = momentum.make_keys if rules.parser == "go" else standard.make_keys
    try:
        return steps(browser.checked_text(value), rules, trace)
    except NoKeysError as error:
        return Keys(url_error=error.reason)
