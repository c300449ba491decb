import tomllib

from tests.support import agreed_keys
from urlnorm_df import Profile


def check(rules, expected, key="n1url"):
    """`expected` maps URLs to keys, both without `http://`."""
    profile = rules if isinstance(rules, Profile) else Profile(tomllib.loads(rules))
    rows = agreed_keys(["http://" + url for url in expected], profile)
    keys = [(row[key] or row["url_error"]).removeprefix("http://") for row in rows]
    assert dict(zip(expected, keys, strict=True)) == expected
