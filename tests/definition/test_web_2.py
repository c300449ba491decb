"""The families that `web-2` joins, and those that it must keep apart. All the URLs are made up."""

import hashlib
import random
from importlib.resources import files

import pytest

import urlnorm_df as un
from tests.definition.support import check_invariants
from tests.rules.near import near_the_rules
from tests.support import agreed_keys, run_python
from urlnorm_df.rules.labels import frozen_suffixes
from urlnorm_df.syntax.suffixes import NODE, SUFFIX, registrable_domain

# Each page key without its `http://`, and addresses that get it. Users store these: never edit one.
PAGES = {
    "example.com/a/b/": """
        m.example.com/a/b  www.m.example.com/a/b  amp.mobile.www.example.com/a/b
        example.com/a/b/amp  example.com/a/b/AMP/amp.html  example.com/amp/a/b  example.com/a/amp/b
        example.com/.amp/a/b  example.com/amphtml/a/b  example.com/a/b.amp
        example.com/a/b/INDEX.ASP  example.com/a/b/index.php/amp
        example.com/a/b/Default.php  example.com/a/b?trk_msg=1&elq=2&irpid=3#gsc.tab=0
        bing.com/amp/s/example.com/a/b/amp  url.avanan.click/v2/r01/___https://example.com/a/b___.YX
        example.com/a/b/index.amp.html  example.com/a/b/amp/index.html
        example.com/a/b?amp  example.com/a/b?AMP=1&outputType=amp  example.com/a/b?view=AMP&m=1
        example.com/a/b?UTM_Source=x&hsa_cam=1&__cf_chl_tk=2  example.com/a/b???
        example.com/a/b#_=_  example.com/a/b?_GA=1&hsctatracking=2
        example.com/a/b#utm_source=rss&amp;utm_medium=rss  example.com/a/b?utm_id=1&#038;utm_term=2
        url.avanan.click/v2/___https://example.com/a/b___.YXAz
        pinterest.com/offsite/?url=http://example.com/a/b
        example.com/a/b#top?utm_medium=m  example.com/a/b#:~:text=a/b  example.com/a/b#page=2&zoom=9
        example.com/a/b#@  example.com/a/b#0f8fad5b-d9cb-469f-a165-70867728950
        example.com/a/b#tea-time-with-some-milk-and-biscuits
        example.com/a/b#amp_tf=From&aoh=1&csi=1&referrer=https%3A%2F%2Fwww.google.com
        www.google.co.th/url?q=https://example.com/a/b  images.google.fr/url??url=example.com/a/b
        google.de/amp/s/example.com/amp/a/b  google.com/amp/example.com/a/b
        bing.com/ck/a?!&&u=a1aHR0cDovL2V4YW1wbGUuY29tL2EvYg&ntb=1
        html.duckduckgo.com/l/?uddg=http%3A%2F%2Fexample.com%2Fa%2Fb
        r.search.yahoo.com/_ylt=x/RU=https%3a%2f%2fexample.com%2fa%2fb/RK=2/
        m.facebook.com/l.php?u=example.com/a/b  href.li/?https://example.com/a/b
        urldefense.proofpoint.com/v2/url?u=https-3A__example.com_a_b&d=1
        urldefense.com/v3/__https://example.com/a/b__;!!Ab!c$
        urldefense.com/v3/__https://example.com/a/b?utm_id=1__;!!Ab!c$
        secure-web.cisco.com/1a/https%3A%2F%2Fexample.com%2Fa%2Fb
        eu-west-1.protection.sophos.com/?d=example.com&u=aHR0cDovL2V4YW1wbGUuY29tL2EvYg==
    """,
    "example.com/a.html/?n=4": """
        example.com/a.amp.html?n=4  example.com/a.html?n=4?utm_source=x  example.com/a.html??n=4
    """,
    "example.com/#/a?id=1": """
        example.com/#/a?utm_source=x&id=1  example.com/#/a?id=1&gclid=2
        example.com/#/a?utm_source=x&amp;id=1
    """,
    "x.com/#&!/Ann": "x.com/#utm_source=x&!/Ann",
    "youtube.com/embed/videoseries/?list=L": "youtube.com/embed/videoseries&list=L",
    "youtube.com/playlist/?list=L": "youtu.be/playlist?list=L  youtube.com/playlist&list=L",
    "linkedin.com/in/ann/": "uk.linkedin.com/in/Ann",
    "facebook.com/ann/": "ja-jp.facebook.com/Ann  de-de.facebook.com/ann",
    "pinterest.com/ann/": "jp.pinterest.com/Ann  www.pinterest.co.uk/ann",
    "soundcloud.com/ann/tea/": "soundcloud.com/ann/tea?si=1&utm_source=clipboard",
    "mega.nz/#!F!a!b": "mega.nz/#F!a!b  mega.co.nz/#F!a!b",
    "t.me/ann/1/": "t.me/Ann/1",
    "ann.blogspot.com/": "ann.blogspot.co.uk/?m=0  www.ann.blogspot.com/?m=1",
    "youtube.com/watch/?v=Ab3": """
        youtube.com/shorts/Ab3  youtube.com/live/Ab3?si=1  www.youtube-nocookie.com/embed/Ab3?rel=0
        youtube.com/v/Ab3&hl=en  youtu.be/Ab3&feature=x  y2u.be/Ab3#t=9  youtube.com/watch?v=Ab3?a=1
        music.youtube.com/watch?v=Ab3&list=L  m.youtube.com/#/watch?v=Ab3
        youtube.com/attribution_link?u=%2Fwatch%3Fv%3DAb3  youtube.com/watch_popup?v=Ab3
        youtu.be/watch?v=Ab3  youtube.com/embed/watch&v=Ab3  jp.youtube.com/shorts/Ab3&t=3
        youtube.googleapis.com/v/Ab3&hl=en  youtube.com/watch?v=Ab3#action=share
        youtube.com/movie?v=Ab3&feature=x
    """,
    "x.com/ann/status/101/": """
        twitter.com/Ann/statuses/101?lang=en  mobile.x.com/ANN/status/101/photo/2/large
        twitter.com/#!/Ann/status/101  x.com/ann/status/101/video/1
    """,
    "x.com/i/status/101/": "twitter.com/i/web/status/101  twitter.com/statuses/101",
    "reddit.com/r/tea/comments/a1/": """
        np.reddit.com/r/Tea/comments/a1/a_title/?sort=new  amp.reddit.com/r/tea/comments/a1/amp
    """,
    "reddit.com/r/tea/comments/a1/comment/b2/": "old.reddit.com/r/Tea/comments/a1/hi/b2?context=3",
    "reddit.com/comments/a1/": "redd.it/a1  reddit.com/gallery/a1  reddit.com/comments/a1/hi/",
    "amazon.co.jp/dp/B000000001/": """
        www.amazon.co.jp/Tea/dp/B000000001/ref=sr_1?th=1  amazon.jp/gp/product/B000000001
        amazon.co.jp/-/en/gp/aw/d/B000000001  amazon.co.jp/exec/obidos/ASIN/B000000001/ann-22
        amazon.co.jp/Tea/dp/B000000001%3fSubscriptionId%3DA%26tag%3Dann-22
        amazon.jp/dp/B000000001&tag=ann-22?a=1
    """,
    "docs.google.com/spreadsheets/d/1Ab/": """
        docs.google.com/spreadsheets/d/1Ab/edit?usp=sharing#gid=0
        docs.google.com/a/example.com/spreadsheets/u/1/d/1Ab/preview
    """,
    "drive.google.com/open/?id=1Ab": """
        drive.google.com/file/d/1Ab/view  docs.google.com/uc?id=1Ab&export=download
    """,
    "drive.google.com/drive/folders/1Ab/": """
        drive.google.com/drive/u/1/folders/1Ab  drive.google.com/drive/mobile/folders/1Ab?usp=share
    """,
    "github.com/ann/tea/blob/Main/index.html/": "github.com/Ann/Tea/blob/Main/index.html",
}
# Each is its own page key.
UNTOUCHED = """
    mobile.de/  m.com.au/  amp.github.io/  www.gov.uk/  www2.example.com/  example.com/a//b/
    example.com/amp/  example.com/en/amp/  example.com/tag/amp/page/2/  example.com/wiki/AMP/
    example.com/summer-camp/  example.com/guitar-amp/  example.com/project/amp/  x.com/amp/
    instagram.com/ann.amp/  github.com/ann/amp/  git.example.com/a/b/-/blob/main/index.php/
    example.com/?m=202401  example.com/?template=invoice  example.com/?output=csv
    example.com/?q=amp  example.com/?cvid=1&hsa_id=2&ncid=3&ocid=4  example.com/?q=why%3F
    example.com/#issue/rec1  example.com/#uuid=1  example.com/#{%22a%22:1}  example.com/#page=about
    example.com/#/list?page=2  youtube.com/watch/?list=L  youtube.com/embed/videoseries/?list=L
    docs.google.com/document/d/e/2PACX/pub/  x.com/ann/status/101/likes/  t.me/+AbC/
    amp.tumblr.com/  m.u-tokyo.ac.jp/  example.org/docs/stable/amp.html/  ann.github.io/amp/setup/
    blog.livedoor.jp/amp/1/  raw.github.com/a/b/main/index.html/  x.com/ann/status/101/video/2/
    amazon.com/dp/product-description/B000000001/?a=1&b=2  example.com/?m=1&y=2024
    example.com/?m=1&year=2024  mobile.rakuten.co.jp/  amp.itch.io/  linkedin.com/in/amp/
    example.com/price/amp/  svn.example.org/a/trunk/index.php/  example.com/#gsc.tab=0&gsc.q=tea
    web.telegram.org/k/#@ann  example.com/#%40ann  example.com/#0f8fad5b-d9cb-469f-A165-70867728950e
"""
SITES = {
    "github.com/acme": "github.com/Acme/tea  github.com/orgs/Acme/people  github.com/sponsors/acme",
    "t.me/ann": "t.me/s/Ann/1  t.me/S/Ann  t.me/Ann",
    "bsky.app/profile/ann.example": "bsky.app/profile/Ann.example/post/1",
    "sites.google.com/a/example.com/tea": "sites.google.com/a/example.com/tea/home",
    "dev.to": "dev.to/t/python",
    "github.com": "github.com/orgs  github.com/trending",
    "facebook.com?id=7": "facebook.com/people/Ann/7  m.facebook.com/story.php?story_fbid=1&id=7",
    "x.com/ann": "twitter.com/intent/user?screen_name=Ann",
    "instagram.com/ann": "instagram.com/stories/Ann/1",
    "www.ne.jp/a/b/c": "www.ne.jp/a/b/c/d",
}


@pytest.mark.parametrize(
    ("column", "key", "urls"),
    [*(("n1url", *row) for row in PAGES.items()), *(("n2url", *row) for row in SITES.items())],
    ids=[*PAGES, *SITES],
)
def test_addresses_that_share_a_key(column, key, urls):
    urls = ["https://" + url for url in urls.split()]
    found = {url: row[column] for url, row in zip(urls, agreed_keys(urls, "web-2"), strict=True)}
    assert found == dict.fromkeys(urls, "http://" + key)


def test_what_stays_as_it_is():
    urls = ["http://" + url for url in UNTOUCHED.split()]
    assert [row["n1url"] for row in agreed_keys(urls, "web-2")] == urls


def test_a_platform_s_own_address_stays_a_link():
    links = ["https://youtu.be/Ab3&t=95", "https://twitter.com/?lang=ja#!/Ann"]
    assert [row["clean_url"] for row in agreed_keys(links, "web-2")] == links


def test_a_url_inside_a_query_keeps_its_own_query():
    urls = ["google.com/url?q=example.com?id=1", "example.com/?next=/a?id=1"]
    assert [row["n1url"] for row in agreed_keys(urls, "web-2")] == [
        "http://example.com/?id=1",
        "http://example.com/?next=%2Fa%3Fid%3D1",
    ]


def test_keys_are_their_own_keys_near_every_rule(pytestconfig):
    count = 15_000 if pytestconfig.option.thorough else 2000
    urls = near_the_rules(random.Random(1), count, "web-2")
    # A fault that is frozen with the profile: the link keeps what a second `?` joins to `usqp`.
    check_invariants([url for url in urls if "?" not in url.partition("usqp=")[2]], "web-2")


def test_the_frozen_suffixes_never_change():
    text = (files("urlnorm_df.rules") / "profiles/suffixes.txt").read_text("ascii")
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == "2ab2adda774125d9"


def test_a_label_goes_only_where_a_domain_remains_near_every_suffix(pytestconfig):
    nodes = frozen_suffixes()
    odd = [name for name in nodes if nodes[name] != NODE | SUFFIX]
    names = list(nodes) if pytestconfig.option.thorough else odd
    hosts = [f"{before}{name}" for name in names for before in ("", "a.", "b.a.")]
    profile = un.Profile({"host_labels": ["mobile"]})
    rows = agreed_keys([f"http://mobile.{host}" for host in hosts], profile)
    for host, row in zip(hosts, rows, strict=True):
        assert row["url_host"].startswith("mobile.") == (registrable_domain(host, nodes) is None)


def test_only_host_labels_load_the_suffixes_and_not_the_installed_list():
    code = """
import sys, urlnorm_df as un
from urlnorm_df.rules.labels import frozen_suffixes
for profile in "web", "web-2":
    un.normalize(["m.example.com"], profile=profile)
    print(frozen_suffixes.cache_info().currsize, "publicsuffixlist" in sys.modules)
"""
    assert run_python(code).stdout.split() == ["0", "False", "1", "False"]
