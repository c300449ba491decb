"""`clean_url`: the link to hand to a person. It loses its trackers, and keeps all else."""

from urlnorm_df.definition import fragments, logins, query
from urlnorm_df.definition.browser import Url
from urlnorm_df.definition.page import Page, without_path_params
from urlnorm_df.definition.trackers import Judge


def clean(link: Url, page: Page) -> str:
    """`page` is what the link's keys are made of, and so it decides what is a tracker."""
    judge = Judge(page, in_link=True)
    cleaned = link._replace(
        path=without_path_params(link.path, page.rules.path_params),
        query=_clean_query(link.query.encode(), judge, page.rules.mend_queries).decode(),
        fragment=_clean_fragment(link.fragment, judge, page.rules.fragments),
    )
    return whole(link if judge.spares_link else cleaned, is_copy=link.host != page.given_host)


def whole(link: Url, *, is_copy: bool = True) -> str:
    """The link as it came, less the password of a URL inside it."""
    pieces = map(logins.without_after_slashes, link.query.split("&"))
    path = logins.without_in_path(link.path, is_copy=is_copy)
    fragment = logins.without_after_slashes(link.fragment)
    return str(link._replace(path=path, query="&".join(pieces), fragment=fragment))


def _clean_query(written: bytes, judge: Judge, mends: bool) -> bytes:
    pieces = judge.split_at_semicolons(query.mend(written) if mends else written).split(b"&")
    kept: list[bytes] = []
    start, kept_end, has_tracker = 0, None, False
    for piece in pieces:
        pair = query.read_pair(piece, "browser")
        if pair and judge.drops(pair):
            has_tracker = True
        elif pair:
            # A second `?` stays if both its neighbours do, since it may be part of a value.
            kept += [written[start - 1 : start] if kept_end == start - 1 else b"&", piece]
            kept_end = start + len(piece)
        start += len(piece) + 1
    if kept and not has_tracker:
        return written
    return query.without_leading_amps(b"".join(kept[1:]))


def _clean_fragment(fragment: str, judge: Judge, policy: str) -> str:
    # Where a key holds the fragment whole, the link must too.
    if policy == "keep" or (policy == "routes" and fragments.is_route(fragment)):
        return fragment
    seen, *directive = fragment.partition(fragments.DIRECTIVE)
    return fragments.without_trackers(seen, judge) + "".join(directive)
