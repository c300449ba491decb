"""The `user:password@` of a URL that stands inside another, as in an archive's address."""

import re

from urlnorm_df.syntax import chars
from urlnorm_df.syntax.shapes import Shape

_INSIDE = chars.none_of(chars.ENDS_AUTHORITY)
_LOGIN = re.compile(
    rf"(?<!{_INSIDE}){chars.none_of(chars.ENDS_AUTHORITY + ':')}*+:{_INSIDE}*@"
    rf"(?=(?P<host>{chars.one_of(chars.APP_ID)}*+)(?P<path>(:[0-9]*+)?/)?)"
)
_HOST = Shape("host")


def _follows_slashes(login: re.Match[str]) -> bool:
    return login.string.endswith("//", 0, login.start())


def _precedes_host(login: re.Match[str]) -> bool:
    return _HOST.fits(login["host"].encode())


def holds_login(text: str) -> bool:
    return any(_follows_slashes(login) or _precedes_host(login) for login in _LOGIN.finditer(text))


def without_after_slashes(text: str) -> str:
    """Only what is sure to be a login goes, and only if a host is left."""

    def kept(login: re.Match[str]) -> str:
        return "" if _follows_slashes(login) and login["host"].strip(".") else login[0]

    return _LOGIN.sub(kept, text)


def without_in_path(path: str, *, is_copy: bool) -> str:
    """A cache may write no scheme. Elsewhere, a last `owner:ann@example.com` is no login."""

    def kept(login: re.Match[str]) -> str:
        return "" if _precedes_host(login) and (login["path"] or is_copy) else login[0]

    return _LOGIN.sub(kept, without_after_slashes(path))
