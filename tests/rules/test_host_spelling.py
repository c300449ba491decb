"""A rule's host must be spelled as a URL's is, or the rule would silently match nothing."""

import random

import pytest

from urlnorm_df.syntax import hosts

# Letters that map, vanish or change direction, and what a host cannot hold, in both widths.
PIECES = [*"例éßςİאب😀", "\u0301", "\u0338", "\u00ad", "\u200d", "\u3002", "\uff21", "\uff11"]
PIECES += [*"aZ1-_....", *"\0\t /:@#<[]*%", *"\uff0f\uff05\uff0a", "%41", "xn--", "0x", "http"]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("M.例え.JP", "m.xn--r8jz45g.jp"),
        ("例え\u3002jp.", "xn--r8jz45g.jp"),
        ("例え.%4Ap", "xn--r8jz45g.jp"),
        ("\uff11.2", "1.0.0.2"),
        ("例え.jp\0.example", None),
        ("例え.1", None),
        ("\uff48ttp", None),
        ("例." * 40 + "jp", None),
        ("\ud800.jp", None),
    ],
    ids=ascii,
)
def test_international_hosts(written, expected):
    assert hosts.parse_international(written) == hosts.parse(written) == expected


def test_random_international_hosts():
    rng = random.Random(3)
    names = [
        "".join(rng.choices(PIECES, k=rng.randint(1, 5))) + rng.choice(["", ".jp", ".例"])
        for _ in range(20_000)
    ]
    names = [name for name in names if not name.isascii()]
    expected = list(map(hosts.parse, names))
    assert list(map(hosts.parse_international, names)) == expected
    assert 1000 < expected.count(None) < len(names) - 1000
