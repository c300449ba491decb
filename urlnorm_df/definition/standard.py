"""The keys of `standard` and the profiles on it: steps 6 to 14 (docs/reference/keys.md)."""

from dataclasses import dataclass
from typing import NamedTuple

from urlnorm_df.definition import (
    app_stores,
    browser,
    clean_links,
    fragments,
    logins,
    query,
    rewrites,
    sites,
    trackers,
    wrappers,
)
from urlnorm_df.definition.browser import Url
from urlnorm_df.definition.masks import Masker
from urlnorm_df.definition.outcome import Keys, NoKeysError, Trace, app_keys, no_trace
from urlnorm_df.definition.page import MAX_ROUNDS, Page
from urlnorm_df.definition.query import Pair
from urlnorm_df.rules import RuleSet
from urlnorm_df.rules.model import Take
from urlnorm_df.syntax import chars, escapes, hosts

MAX_UNWRAPPINGS = 8
# Both leave the keys under either scheme, since the keys merge the schemes.
DEFAULT_PORTS = ("80", "443")


@dataclass
class _Way:
    """What the columns need of the URLs that led to a page."""

    via: str | None = None
    # The outermost archive, cache or rewritten URL, which is a link in its own right.
    link: Url | None = None
    # It stays whole where its query is not the page's, as when a redirector inside it owns that.
    fixed_link: str | None = None
    # The URL before the rewrites that leave `curl` as it is.
    fetched: Url | None = None
    # The page before the rewrites that kept its host.
    first: Page | None = None


class _Rewritten(NamedTuple):
    url: Url
    keeps_curl: bool


def make_keys(text: str, rules: RuleSet, trace: Trace) -> Keys:
    url, way = browser.read(text, rules, trace), _Way()
    unwrappings = rewritings = 0
    while not isinstance(url, str):
        page = _page(url, rules)
        goes_on = rewritings < (MAX_ROUNDS if rules.repeat_rules else 1)
        if goes_on and (unwrapped := _unwrap(url, page, trace)):
            if unwrappings == MAX_UNWRAPPINGS:
                raise NoKeysError("too_deep")
            way = _into_wrapper(way, url, page, unwrapped[1])
            url, unwrappings = unwrapped[0], unwrappings + 1
            continue
        page = trackers.edited(page)
        if not way.first or way.first.host != page.host:
            way.first = page
        rewritten = goes_on and (_rewrite(url, page, trace) or _without_login(url, page, trace))
        if not rewritten:
            return _page_keys(url, page, way, trace)
        way.link = way.link or url
        way.fetched = (way.fetched or url) if rewritten.keeps_curl else None
        url, rewritings = rewritten.url, rewritings + 1
    return app_keys(url, url, clean_links.whole(way.link) if way.link else url, way.via)


def _into_wrapper(way: _Way, url: Url, page: Page, take: Take) -> _Way:
    link = way.link or (url if take.is_copy else None)
    if link and (take.keep_link or not take.is_copy):
        return _Way(way.via or page.host, link, clean_links.whole(link))
    return _Way(way.via or page.host, link, way.fixed_link)


def _page_keys(url: Url, page: Page, way: _Way, trace: Trace) -> Keys:
    via, link = way.via, way.link or url
    url = url._replace(fragment=fragments.key_fragment(url.fragment, page, trace))
    curl = str((way.fetched or url)._replace(fragment=url.fragment))
    clean_url = way.fixed_link or clean_links.clean(link, page)
    if app_key := _app_key(url, page, trace):
        return app_keys(app_key, curl, clean_url, via)

    port = url.port if page.has_port else ""
    trace("scheme", url.scheme, "http")
    trace("port", url.port, port)
    trace("path escapes", url.path, page.given_path)
    page.report(trace)
    path = logins.without_after_slashes(page.path) if page.rules.mend_urls else page.path
    trace("inner password", page.path, path)
    masker = Masker(page, trace)
    path, pairs = masker.path(path), masker.pairs(trackers.kept_pairs(page, trace))
    fragment = masker.fragment(url.fragment)
    key = Url("http", page.desktop_host, port, path, query.write_sorted(pairs), fragment)
    trace("query", url.query if pairs == page.pairs else "&".join(map(str, pairs)), key.query)
    as_came = key._replace(host=page.host)
    return Keys(
        n1url=str(_page_key(key, page, trace)),
        n2url=_site_key(key, page, pairs, trace),
        r1url=str(as_came),
        r2url=_site_key(as_came, page, pairs, no_trace),
        curl=curl,
        clean_url=clean_url,
        url_host=page.desktop_host,
        whole_host=page.whole_host,
        url_via=via,
        routes=page.routes,
        given_host=page.given_host,
        unedited_path=(way.first or page).unedited_path,
        ignores_case=page.ignores_case,
    )


def _page(url: Url, rules: RuleSet) -> Page:
    path = escapes.canonical_path(url.path)
    has_port = url.port not in ("", *DEFAULT_PORTS)
    parts = url.host, path, url.query.encode()
    return Page(rules, *parts, has_port=has_port, add_slash=True, fragment=url.fragment)


def _unwrap(url: Url, page: Page, trace: Trace) -> tuple[Url | str, Take] | None:
    for candidate in wrappers.candidates(page, url.fragment.encode()):
        try:
            target = browser.read(escapes.text_or_escapes(candidate.text), page.rules)
        except NoKeysError:
            continue
        trace("unwrap", str(url), str(target), candidate.found)
        trace("target's fragment", "", candidate.fragment.decode())
        return target, candidate.take
    return None


def _rewrite(url: Url, page: Page, trace: Trace) -> _Rewritten | None:
    """None also if the first rewrite that matches changes nothing."""
    for change in rewrites.changes(page, url.path, fragments.seen_by_rewrites(url.fragment, page)):
        # A capture may spell anything, and only a name that stands as written will do.
        host = url.host if change.host is None else change.host.lower()
        if hosts.parse(host) != host:
            continue
        changed = url._replace(
            host=host,
            path=url.path if change.path is None else change.path,
            query=url.query if change.query is None else change.query,
            fragment=url.fragment if change.fragment is None else change.fragment,
        )
        if str(changed) == str(url):
            break
        rewritten = browser.parse(str(changed))
        trace("rewrite", str(url), str(rewritten), change.found)
        return _Rewritten(rewritten, change.found.rule.keep_curl)
    return None


def _without_login(url: Url, page: Page, trace: Trace) -> _Rewritten | None:
    """Where rules repeat, they must also see the path as the key will have it."""
    path = logins.without_after_slashes(page.path)
    if not (page.rules.repeat_rules and page.rules.mend_urls) or path == page.path:
        return None
    trace("inner password", page.path, path)
    return _Rewritten(url._replace(path=path), True)


def _app_key(url: Url, page: Page, trace: Trace) -> str | None:
    for prefix, app_id, found in app_stores.app_ids(page):
        text = app_id.decode("latin-1")
        if text and chars.holds_only(text, chars.APP_ID):
            trace("app store", str(url), prefix + text, found)
            return prefix + text
    return None


def _page_key(key: Url, page: Page, trace: Trace) -> Url:
    if key.path != "/" or key.query or key.fragment:
        return key
    trace("home page", key.host, page.home_host)
    return key._replace(host=page.home_host)


def _site_key(key: Url, page: Page, pairs: list[Pair], trace: Trace) -> str:
    site = key._replace(path="", query="", fragment="")
    found = sites.find(page, key.host, key.path)
    if found is None:
        return str(site)
    segments = list(filter(None, sites.after_skipped(key.path, found.rule).split("/")))
    path = "".join("/" + segment for segment in segments[: found.rule.segments])
    below_host = site._replace(
        path=escapes.lower_letters(path) if found.rule.lowercase else path,
        query=query.write_sorted(pair for pair in pairs if pair.name == found.rule.param),
    )
    trace("site", str(site), str(below_host), found)
    return str(below_host)
