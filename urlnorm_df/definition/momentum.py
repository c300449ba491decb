"""The keys of `momentum`: what the Go library bs-url-normalizer returns, faults included."""

from contextlib import suppress

from urlnorm_df.definition import (
    app_stores,
    browser,
    clean_links,
    fragments,
    go_url,
    query,
    rewrites,
    sites,
    trackers,
    wrappers,
)
from urlnorm_df.definition.go_url import GoUrl
from urlnorm_df.definition.masks import Masker
from urlnorm_df.definition.outcome import Keys, NoKeysError, Trace, app_keys, no_trace
from urlnorm_df.definition.page import Page
from urlnorm_df.definition.query import Pair
from urlnorm_df.rules import RuleSet
from urlnorm_df.syntax import chars, escapes

WEB_SCHEMES = ("http", "https")
APP_SCHEME = "mobileapp"


def make_keys(text: str, rules: RuleSet, trace: Trace) -> Keys:
    url = _read(text, rules, trace)
    if url.scheme == APP_SCHEME:
        return app_keys(str(url), str(url), str(url), None)

    url = _with_normal_host(url, trace)
    page = _page(url, rules)
    target, candidate = _unwrap(url, page, trace) or (None, None)
    via = page.host if target and page.host else None
    page = page.edited()
    if changed := target or _rewrite(url, page, trace):
        url = _with_normal_host(changed, trace)
        page = _page(url, rules).edited()
    url = url._replace(fragment=fragments.key_fragment(url.fragment, page, trace))
    curl = str(url) or None
    link = _link(text, candidate, rules)
    clean_url = clean_links.clean(link, page) if link else curl
    if link and candidate and candidate.take.keep_link:
        clean_url = clean_links.whole(link)

    for prefix, app_id, found in app_stores.app_ids(page):
        app_key = prefix + escapes.text_or_replacements(app_id)
        trace("app store", str(url), app_key, found)
        return app_keys(app_key, str(url), clean_url or app_key, via)

    page.report(trace)
    masker = Masker(page, trace)
    pairs = masker.pairs(trackers.kept_pairs(page, trace))
    key = url._replace(
        scheme=APP_SCHEME if url.scheme == APP_SCHEME else "http",
        path=escapes.decode(masker.path(page.path)).removesuffix(b"/") + b"/",
        query=query.write_sorted(pairs).encode(),
        fragment=masker.fragment(url.fragment),
    )
    desktop = key._replace(host=page.desktop_host.encode() + _port(url))
    as_came = key._replace(host=page.host.encode() + _port(url))
    trace("write", str(url), str(desktop))
    return Keys(
        n1url=str(desktop),
        n2url=_site_key(desktop, page.desktop_host, page, pairs, trace),
        r1url=str(as_came),
        r2url=_site_key(as_came, page.host, page, pairs, no_trace),
        curl=curl,
        clean_url=clean_url or str(desktop),
        url_host=page.desktop_host or None,
        whole_host=page.whole_host or None,
        routes=page.routes,
        url_via=via,
    )


def _read(text: str, rules: RuleSet, trace: Trace) -> GoUrl:
    is_supported = text.lower().startswith(tuple(f"{s}:" for s in (*WEB_SCHEMES, APP_SCHEME)))
    if not is_supported and rules.guess_scheme:
        with suppress(NoKeysError):
            text, is_supported = browser.guess_scheme(text, rules, trace), True
    try:
        url = go_url.read(text.encode())
    except NoKeysError as error:
        if is_supported or error.reason == "invalid_escape":
            raise
    else:
        if is_supported:
            trace("parse", text, str(url))
            return url
    if not browser.trim(text):
        raise NoKeysError("empty")
    raise NoKeysError("unsupported_scheme" if browser.has_scheme(text) else "not_a_url")


def _link(text: str, candidate: wrappers.Candidate | None, rules: RuleSet) -> browser.Url | None:
    """The text that the page came from, as a browser reads it; None if it is no URL to one."""
    if candidate and not candidate.take.is_copy:
        text = escapes.text_or_escapes(candidate.text)
        if not (candidate.take.app or browser.has_scheme(text)):
            text = "http://" + text
    try:
        link = browser.read(text, rules)
    except NoKeysError:
        return None
    return None if isinstance(link, str) else link


def _try_read(text: bytes) -> GoUrl | None:
    try:
        return go_url.read(text)
    except NoKeysError:
        return None


def _port(url: GoUrl) -> bytes:
    """The port with its colon."""
    return url.host[len(go_url.split_port(url.host)[0]) :]


def _with_normal_host(url: GoUrl, trace: Trace) -> GoUrl:
    host = go_url.normalize_host(url.host)
    trace("host", escapes.text_or_replacements(url.host), host.decode())
    return url._replace(host=host)


def _page(url: GoUrl, rules: RuleSet) -> Page:
    name, port = go_url.split_port(url.host)
    path = escapes.encode(url.path, chars.PATH)
    return Page(rules, name.decode(), path, url.query, has_port=bool(port), add_slash=False)


def _unwrap(url: GoUrl, page: Page, trace: Trace) -> tuple[GoUrl, wrappers.Candidate] | None:
    for candidate in wrappers.candidates(page, url.fragment.encode()):
        target = _read_target(candidate)
        if target is not None:
            trace("unwrap", str(url), str(target), candidate.found)
            return target, candidate
    return None


def _read_target(candidate: wrappers.Candidate) -> GoUrl | None:
    text, mode = candidate.text, candidate.take.read
    if mode == "as-is-unless-empty" and not text:
        return None
    as_is = _try_read(text)
    if mode != "repaired" or candidate.take.app:
        return as_is

    prefixed = _try_read(b"http://" + text)
    if as_is is None:
        return prefixed if _is_host_and_port(text) else None
    if as_is.scheme in WEB_SCHEMES:
        return as_is
    if prefixed is None:
        return as_is if as_is.scheme else None
    name, port = go_url.split_port(prefixed.host)
    if not as_is.scheme:
        return prefixed if prefixed.path or b"." in name.strip(b".") else None
    return prefixed if not as_is.host and port and name == as_is.scheme.encode() else as_is


def _is_host_and_port(text: bytes) -> bool:
    host, _, rest = text.rpartition(b":")
    if host.startswith(b"[") and host.endswith(b"]"):
        host = host[1:-1].replace(b":", b".")
    return bool(host and rest) and b":" not in host and not {*b"[]"} & {*host, *rest}


def _rewrite(url: GoUrl, page: Page, trace: Trace) -> GoUrl | None:
    for change in rewrites.changes(page, escapes.encode(url.path, chars.PATH), url.fragment):
        rewritten = url._replace(
            host=url.host if change.host is None else escapes.decode(change.host) + _port(url),
            path=url.path if change.path is None else escapes.decode(change.path),
            query=url.query if change.query is None else change.query.encode(),
            fragment=url.fragment if change.fragment is None else change.fragment,
        )
        if change.host is None or _try_read(str(rewritten).encode()):
            trace("rewrite", str(url), str(rewritten), change.found)
            return rewritten
    return None


def _site_key(key: GoUrl, name: str, page: Page, pairs: list[Pair], trace: Trace) -> str:
    site = f"{key.scheme}://{key.host.decode()}"
    # The library looks for `~` at the second byte even where the first is not a slash.
    found = sites.find(page, name, "/" + escapes.encode(key.path[1:], chars.PATH))
    if found is None:
        return site
    below = sites.after_skipped(escapes.encode(key.path, chars.PATH), found.rule)
    first, *others = escapes.decode(below).split(b"/")
    segments = [first, *others[:-1]] if first else others[:-1]
    path = b"/".join(segments[: found.rule.segments]) if others[0] else b""
    if found.rule.lowercase:
        path = escapes.decode(escapes.lower_letters(escapes.encode(path, chars.PATH)))
    named = query.write_sorted(pair for pair in pairs if pair.name == found.rule.param)
    below_host = str(key._replace(path=path, query=named.encode(), fragment=""))
    trace("site", site, below_host, found)
    return below_host
