import pytest

from tests.support import agreed_keys

WATCH = "https://www.youtube.com/watch?v=Ab3dE6gH9jK&t=95"
ARCHIVE = "https://web.archive.org/web/2020/https://example.com/a"
SCANNED = "https://urldefense.com/v3/__https://a.jp/?utm_source=x&utm_campaign=A*B__;Kw!!Aa!b1$"
SCANNED_MAIL = "https://urldefense.com/v3/__https://a.jp/?q=A*B&elqTrackId=2__;Kw!!Aa!b1$"
EVERY_PROFILE = {
    "HTTPS://kim:pw@M.YouTube.com:8443/a b/../c?z=1&utm_id=2&a=%7e+#top": (
        "https://m.youtube.com:8443/c?z=1&a=%7e+#top"
    ),
    "https://例え.jp/頁?": "https://xn--r8jz45g.jp/%E9%A0%81",
    "https://example.com/index.html?utm_source=x&amp;b=1": "https://example.com/index.html?b=1",
    "https://example.com?a=1&&b": "https://example.com/?a=1&&b",
    "https://s.yimg.jp/?u=https%3A%2F%2Fa.jp%2Fb%3Fgclid%3D1%26c%3D2": "https://a.jp/b?c=2",
    "https://tabelog.com/a?sort=1&utm_source=x": "https://tabelog.com/a?sort=1",
    "https://live.nicovideo.jp/watch/1?a=2&gclid=3": "https://live.nicovideo.jp/watch/1?a=2",
    "https://apps.apple.com/app/id1?utm_source=x": "https://apps.apple.com/app/id1",
    "https://d.socdm.com/?sdktype=1&appbundle=a.b": "mobileapp::2-a.b",
    "mobileapp::1-2": "mobileapp::1-2",
    "-": None,
}
OWN = [
    ("standard", "example.com/#utm_source=x&a=1", "http://example.com/#a=1"),
    ("web", "https://youtu.be/Ab3?si=x&t=95", "https://youtu.be/Ab3?t=95"),
    ("web", "https://a.jp/b;JSESSIONID=1?PHPSESSID=2", "https://a.jp/b"),
    # `web` keeps a route whole in its key, so the link must too.
    ("web", "https://a.jp/#/b?utm_source=x", "https://a.jp/#/b?utm_source=x"),
    ("web", f"{ARCHIVE}?utm_source=x&b=1", f"{ARCHIVE}?b=1"),
    ("web", f"https://www.google.com/url?q={ARCHIVE}", ARCHIVE),
    ("web-2", f"{WATCH}&si=x", WATCH),
    ("web-2", f"{WATCH}?si=x#t=9", f"{WATCH}#t=9"),
    ("web-2", "https://a.jp/?to=b.php?id=3&utm_id=x", "https://a.jp/?to=b.php?id=3"),
    ("web-2", "https://a.jp/?a=1?utm_id=x?b=2??c=3", "https://a.jp/?a=1&b=2&c=3"),
    ("web-2", SCANNED, SCANNED),
    ("web-2", SCANNED_MAIL, SCANNED_MAIL),
    ("web-2", "https://m.a.jp/b/amp?amp=1&m=2", "https://m.a.jp/b/amp?m=2"),
    ("web-2", "https://a.jp/#/b?utm_source=x&c=1:~:text=d", "https://a.jp/#/b?c=1:~:text=d"),
    ("web-2", "https://github.com/Ann/Tea#xtor=1", "https://github.com/Ann/Tea"),
    ("web-2", "https://bing.com/ck/a?u=a1aHR0cHM6Ly9hLmpwLz9nY2xpZD0x", "https://a.jp/"),
]


@pytest.mark.parametrize("profile", ["standard", "web", "web-2", "web-3", "momentum"])
def test_under_every_profile(profile):
    rows = agreed_keys(list(EVERY_PROFILE), profile)
    assert [row["clean_url"] for row in rows] == list(EVERY_PROFILE.values())


@pytest.mark.parametrize(("profile", "url", "link"), OWN)
def test_under_one_profile(profile, url, link):
    assert agreed_keys([url], profile)[0]["clean_url"] == link
