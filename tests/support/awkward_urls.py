"""Made-up URLs built from the pieces that parsers and rules get wrong."""

from urllib.parse import quote

from hypothesis import strategies as st

# fmt: off
SCHEMES = ["http://"] * 8 + ["https://"] * 8 + [
    "", "", "//", "HTTPS://", "http:", "http:/", "http:\\\\", "http:///", " http://", "ht\ttp://",
    "ftp://", "\ufeffhttp://", "mobileapp::1-", "MobileApp::", "/", ":",
]
CREDENTIALS = [""] * 20 + ["@", "kim@", "kim:pw@", "a@b:%zz@"]
HOSTS = [
    "example.com", "www.example.com", "www.www.example.com", "www.com", "EXAMPLE.com", "a.3com",
    "example.com.", "example.com..", ".a.com", "a..com", "localhost", "http", "com.example.app",
    "jp.example.com", "a.xn--zz", "例え.jp", "ｅｘ。com",
    "ex%61mple.com", "%E4%BE%8B.jp", "a b.com",
    "192.0.2.7", "192.0.2.07", "192.0.2.256", "192.0.2.7.", "0x7f.1", "3.14", "[::1]", "[::1", "",
    "[A:b.]", "[a]", "a" * 250 + ".jp", "a" * 251 + ".jp", "s.ameblo.jp", "ameblo.jp", "ibbs.info",
    "www65.atwiki.jp", "wwwx.ne.jp", "www.ebbs.jp", "bannch.com", "s.tabelog.com", "www.msn.com",
    "touch.pixiv.net", "sp.nicovideo.jp", "live.nicovideo.jp", "dokuha.jp", "s.maho.jp",
    "enjoy.point.auone.jp", "www.chatwork.com", "itest.5ch.net", "apps.apple.com",
    "play.google.com", "megalodon.jp", "jbbs.shitaraba.net", "d.socdm.com",
    "pubads.g.doubleclick.net", "youtu.be", "m.youtube.com", "www.google.com", "github.com",
    "mobile.twitter.com", "en.m.m.wikipedia.org", "m.wikipedia.org", "a.cdn.ampproject.org",
    "web.archive.org", "old.reddit.com", "m.facebook.com",
]
PORTS = [""] * 24 + [":", ":80", ":443", ":080", ":0", ":8080", ":65536", ":x", ":1:2"]
PATHS = [
    "", "/", "//", "/a", "/B", "/.", "/..", "/%2e", "/.%2E", "/...", "/.a", "\\", "/~kim", "/%7Ek",
    "/%", "/%4", "/%2F", "/%3b", "/%25", "/a;b", "/日本",
    "/%82%A0", "/a b", "/*", "/'(|^`{\"", "\t",
    "/\0", "/\x7f", "/watch", "/watch/sm9", "/bookmark", "/gacha", "/g%61cha/", "/book/a/b", "/app",
    "/id12", "/idle", "/app/x/id3", "/store/apps/details", "/comicweb/viewer/comic/", "/Hawk",
    "/itest", "/test/read.cgi", "/b1/test/read.cgi/", "/index.html", "/index.php", "/url", "/@kim",
    ";jsessionid=1", "/..;JSESSIONID=", "/redirect", "/c/s", "/c", "/amp/s", "/web/2020", "/r",
    "/example.com", "/com.example.app", "/http://example.com", "/About", "/groups", "/x.php",
]
NAMES = [
    "a", "b", "B", "", "id", "id", "url", "url", "q", "v",
    "tp", "msid", "sdktype", "appbundle", "cb",
    "utm_x", "utm%5Fx", "_ga", "ei", "amp;a", "amp;amp;", "amp%3Ba", "a+b", "a%20b", "名", "%00",
    "a%00", "long_name_1", "long_name_0", "a;b", "%zz", "PHPSESSID", "si", "usqp",
]
VALUES = [
    "", "0", "1", "2", "a.b", "com.example.app", "x+y",
    "x y", "x%20y", "%2F", "%2f", "%41", "%4", "%",
    "%82%A0", "日本", "a;b", "=", "'\"<", "?",
    "example.com", "example.com:80", "a%0A", "%2B", "%7E",
    "%3A" * 11 + "a", "x" * 70,
]
ENDS = [""] * 12 + [
    "?", "#", "#top", "#/", "#/a b", "#!b", "#%2Fa%20é", "#%", "#a#b", " ", "\u3000",
]
# For `secretive_url`. Each secret holds the word in SECRET.
SECRET = "SECRET"
SECRET_TEXTS = [
    "SECRET@example.com", "a.SECRET%40shop.example", "eyJhbGciOiJub25lIn0.SECRET.",
    "%65yJa.SECRET.c", "to%3ASECRET%2540example.com", "v1.eyJa.SECRET.c", '{"token":"SECRET"}',
    "%7B%22a%22:1,%22api_key%22%20%3A%20%22SECRET%22%7D",
]
SECRET_PAIRS = [
    "password=SECRET", "Access_Token=SECRET", "token=SECRET", "user[password]=SECRET",
    "%74oken=SECRET", "jsessionid=SECRET", "session_id=SECRET", "session_id=SECRET0123456789",
    "X-Amz-Signature=SECRET1234", "sv=1&sig=SECRET1234", "next=http://kim:SECRET@localhost/",
    "mkt_tok=SECRET",
]
PLAIN_PIECES = [
    "id=1", "page=2", "t=", "utm_source=x", "ftag=1", "a", "logo@2x.png", "@kim", "!", "{}", "é=é",
    "token=xxh-0123456789abcdef",
]
# fmt: on


def awkward_url(rng, depth=0):
    """`rng` is a random.Random."""

    def value():
        if depth < 3 and rng.random() < 0.15:
            return quote(awkward_url(rng, depth + 1), safe=rng.choice(["", ":/"]))
        return rng.choice(VALUES)

    def pair():
        return rng.choice(NAMES) + ("=" + value() if rng.random() < 0.9 else "")

    authority = "".join(map(rng.choice, [SCHEMES, CREDENTIALS, HOSTS, PORTS]))
    path = "".join(rng.choice(PATHS) for _ in range(rng.randrange(4)))
    query = "&".join(pair() for _ in range(rng.choice([0, 0, 1, 2, 3, 6])))
    return authority + path + (query and "?" + query) + rng.choice(ENDS)


def secretive_url(rng, depth=0):
    """A well-formed URL with secrets wherever one can stand."""

    def piece():
        if depth < 2 and rng.random() < 0.15:
            return "next=" + quote(secretive_url(rng, depth + 1), safe="")
        text = rng.choice(SECRET_TEXTS)
        return rng.choice(
            [*SECRET_PAIRS, *PLAIN_PIECES, *PLAIN_PIECES, text, f"to={text}", f"{text}="]
        )

    def pieces(*joints):
        return "".join(rng.choice(joints) + piece() for _ in range(rng.randrange(4)))[1:]

    segments = [*SECRET_TEXTS, "a", "~kim", "unsubscribe", "a;api_key=SECRET", "token=SECRET"]
    segments += ["http://kim:SECRET@example.com", "kim:SECRET@example.com/a", "@kim", "B"]
    path = "".join("/" + rng.choice(segments) for _ in range(rng.randrange(3)))
    start = rng.choice(["example.com", "ameblo.jp", "megalodon.jp/?url=http://example.com"])
    query, fragment = pieces("&", "&", "&amp;", ";"), pieces("&", "?", "/", ";", "#")
    fragment = rng.choice(["", "", "", "#" + fragment, "#/" + fragment])
    return f"https://{start}{path or '/'}{query and '?' + query}{fragment}"


@st.composite
def awkward_urls(draw):
    """Such a URL, with any text perhaps spliced into it."""
    url = awkward_url(draw(st.randoms(use_true_random=True)))
    cut = draw(st.integers(0, len(url)))
    return (
        url[:cut]
        + draw(st.just("") | st.text(max_size=3) | st.text("/%.:@\\#?", max_size=2))
        + url[cut:]
    )
