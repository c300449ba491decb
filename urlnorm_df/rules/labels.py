"""The labels that may leave the front of a host, and the frozen suffixes that guard them."""

from collections.abc import Collection
from functools import cache
from pathlib import Path

from urlnorm_df.syntax import hosts, suffixes


@cache
def frozen_suffixes() -> suffixes.Nodes:
    """Keys must not follow the installed list. Only a profile with `host_labels` loads this one."""
    return suffixes.read_nodes((Path(__file__).parent / "profiles/suffixes.txt").read_text("ascii"))


def without_label(host: str, labels: Collection[str]) -> str:
    """The host less its first label, if that is one of these and a registrable domain remains."""
    label, _, rest = host.partition(".")
    if label not in labels or len(host) > hosts.MAX_NAME_BYTES:
        return host
    return rest if suffixes.registrable_domain(rest, frozen_suffixes()) else host


def key_host(host: str, strip_www: bool, labels: Collection[str]) -> str:
    """The host as keys spell it, before any alias."""
    if not strip_www:
        return host
    if "www" not in labels:
        return hosts.without_www(host)
    while (rest := without_label(host, ("www",))) != host:
        host = rest
    return host
