"""What the definition gives: keys or a reason for none, and on request a trace of its steps."""

from typing import Any, NamedTuple, Protocol

from urlnorm_df.rules.model import Found, Route


class Keys(NamedTuple):
    """A row has all of its keys, or `url_error`."""

    n1url: str | None = None
    n2url: str | None = None
    r1url: str | None = None
    r2url: str | None = None
    curl: str | None = None
    clean_url: str | None = None
    url_host: str | None = None
    # `url_host` before the profile took a `www.` off it.
    whole_host: str | None = None
    url_via: str | None = None
    url_error: str | None = None
    # The profile's own routes for its host.
    routes: tuple[Route, ...] = ()
    # The rest is for site lists. The page's host as it came, with any `www.`.
    given_host: str = ""
    # The key's path before `path_edits`, and before a rewrite that keeps the host.
    unedited_path: str = ""
    ignores_case: bool = False


def app_keys(app_key: str, curl: str, clean_url: str, via: str | None) -> Keys:
    return Keys(app_key, app_key, app_key, app_key, curl, clean_url, url_via=via)


class NoKeysError(Exception):
    """A step refused the value. `reason` is one of `errors.REASONS`."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


class Trace(Protocol):
    """Told of each step, whether or not it changed anything, and of the rule behind it."""

    def __call__(
        self, step: str, before: str, after: str, rule: Found[Any] | None = None
    ) -> None: ...


def no_trace(step: str, before: str, after: str, rule: Found[Any] | None = None) -> None:
    """The trace that keeps nothing."""
