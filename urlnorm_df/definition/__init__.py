"""The definition of the keys: plain Python, one value in, every profile and every odd case.

The kernel must agree with it byte for byte, and hands it the rows that it is not sure of.
"""

from urlnorm_df.definition import browser, domains, momentum, standard
from urlnorm_df.definition.outcome import COLUMNS, Keys, NoKeysError, Trace, no_trace
from urlnorm_df.rules import RuleSet

__all__ = ["COLUMNS", "Keys", "make_keys"]


def make_keys(
    value: str | bytes,
    rules: RuleSet,
    trace: Trace = no_trace,
    *,
    private_domains: bool | None = False,
) -> Keys:
    """Every column of one value. `private_domains=None` spares the work of `url_domain`."""
    steps = momentum.make_keys if rules.parser == "go" else standard.make_keys
    try:
        keys = steps(browser.checked_text(value), rules, trace)
    except NoKeysError as error:
        return Keys(url_error=error.reason)
    if keys.url_host is None or private_domains is None:
        return keys
    suffixes = domains.suffix_index(private_domains)
    return keys._replace(url_domain=domains.registrable_domain(keys.url_host, suffixes))
