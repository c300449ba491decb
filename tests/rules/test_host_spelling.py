"""A rule's host must be spelled as a URL's is, or the rule would silently match nothing."""

import pytest

from urlnorm_df import Profile, RuleError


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
    rules = {"extends": "none", "sites": [{"hosts": written, "segments": 1}]}
    if expected is None:
        with pytest.raises(RuleError, match=r"is not a host|not valid Unicode"):
            Profile(rules)
    else:
        assert Profile(rules).to_dict()["sites"][0]["hosts"] == [expected]
