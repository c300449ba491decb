"""Host names as a browser reads them, within the limits that a key sets."""

import re

from urlnorm_df.syntax import chars

MAX_NAME_BYTES = 253
# IDNA takes quadratic time, so a host is measured as written, before it is parsed.
MAX_WRITTEN_BYTES = 1024
# What a doubled scheme (`http://http://example.com`) leaves as the host.
SCHEME_NAMES = ("http", "https")

_LABEL = chars.one_of(chars.HOST_NAME.replace(".", "")) + "++"
_NAME = re.compile(rf"(?>{_LABEL}\.)*+{_LABEL}")
_ENDS_WITH_WORD = re.compile(rf"(?>{_LABEL}\.)*+(?=[a-z]){_LABEL}")
_NOT_IN_HOST = re.compile(chars.one_of(chars.ENDS_AUTHORITY + "@" + chars.REMOVED))


def accept(parsed: str) -> str | None:
    """The URL Standard's host without its final dot, or None if no key may hold it."""
    if parsed.startswith("["):
        return parsed
    name = parsed.removesuffix(".")
    if len(name) > MAX_NAME_BYTES or name in SCHEME_NAMES or not _NAME.fullmatch(name):
        return None
    return name


def parse(written: str) -> str | None:
    """Read a host that stands alone, with no port. None if it is not valid."""
    if len(written) > MAX_WRITTEN_BYTES or _NOT_IN_HOST.search(written):
        return None
    if _ENDS_WITH_WORD.fullmatch(written):
        return accept(written)
    if not written or ":" in written.rpartition("]")[2]:
        return None

    import ada_url  # Most columns never need it, and it is slow to import.

    try:
        return accept(ada_url.parse_url(f"http://{written}/", ("hostname",))["hostname"])
    except ValueError:
        return None


def without_www(host: str) -> str:
    """Take off each leading `www.` that leaves two labels or more."""
    start = 0
    while host.startswith("www.", start) and host.find(".", start + 4) >= 0:
        start += 4
    return host[start:]
