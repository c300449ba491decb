"""`clean_url`: the link to hand to a person. It loses its trackers, and keeps all else."""

from urlnorm_df.definition import fragments, query
from urlnorm_df.definition.browser import Url
from urlnorm_df.definition.page import Page, without_path_params
from urlnorm_df.definition.trackers import Judge


def clean(link: Url, page: Page) -> str:
    """`page` is what the link's keys are made of, and so it decides what is a tracker."""
    judge = Judge(page, in_link=True)
    return str(
        link._replace(
            path=without_path_params(link.path, page.rules.path_params),
            query=_clean_query(link.query.encode(), judge, page.rules.mend_queries).decode(),
            fragment=_clean_fragment(link.fragment, judge, page.rules.fragments),
        )
    )


def _clean_query(written: bytes, judge: Judge, mends: bool) -> bytes:
    pieces = (query.mend(written) if mends else written).split(b"&")
    pairs = [(piece, pair) for piece in pieces if (pair := query.read_pair(piece, "browser"))]
    kept = [piece for piece, pair in pairs if not judge.drops(pair)]
    if len(kept) == len(pairs) > 0:
        return written
    return query.without_leading_amps(b"&".join(kept))


def _clean_fragment(fragment: str, judge: Judge, policy: str) -> str:
    # Where a key holds the fragment whole, the link must too.
    if policy == "keep" or (policy == "routes" and fragments.is_route(fragment)):
        return fragment
    seen, *directive = fragment.partition(fragments.DIRECTIVE)
    return fragments.without_trackers(seen, judge) + "".join(directive)
