"""Made-up URLs from a profile's own hosts, paths and parameters, bent a little."""

from urllib.parse import quote

import urlnorm_df as un
from tests.rules.generated import FRAGMENTS
from urlnorm_df.rules import paths, rules_of

_WORDS = """
    Ann 101 amp index.html e i product a.amp a.json a&b People Statuses comments status d dp watch
    a;jsessionid=1 videoseries&list=1 watch&v=1 index.php 2020 05 1 1234567 B0TEA00001 0123456789ab
    Tea-Is-Short-Again tea-is-short-again.html Page.aspx a_b a%20b a%2Fb ann@example.com example.com
    0f8fad5b-d9cb-469f-a165-70867728950e 0123456789abcdef01234567 (S(ab)) m s t u p user Share
"""
_NAMES = "screen_name key v id u url q t s amp utm_source list ref usqp from to m y ID Sig"
WORDS, NAMES = [*_WORDS.split(), ""], _NAMES.split()
VALUES = ["", "1", "Tea", "a.jp/b"]


def near_the_rules(rng, count, profile):
    rules = rules_of(un.Profile.load(profile))
    tables = [rules.wrappers, rules.rewrites, rules.path_edits, rules.trackers, rules.sites]
    places = {}
    for host, in_force in (item for table in tables for item in table.items()):
        for rule in in_force:
            places.setdefault(id(rule), (host.replace("*.", "a.").replace("*", "a.jp"), rule))
    places = list(places.values())

    def filled(pattern):
        def word(hole):
            shape = paths.shape_of(hole.kind)
            fitting = [word for word in WORDS if shape.fits(word.encode())]
            return rng.choice(fitting if fitting and rng.random() < 0.9 else WORDS)

        return "".join(part if isinstance(part, str) else word(part) for part in pattern)

    def path_near(where, depth):
        segments = filled(rng.choice(where.patterns)).split("/")[1:]
        for _ in range(rng.choice([0, 0, 1, 2])):
            segments.insert(rng.choice([len(segments), 0, 1]), rng.choice(WORDS))
        path = "/".join(s.title() if rng.random() < 0.1 else s for s in segments)
        if depth < 2 and rng.random() < 0.2:
            path += rng.choice(["", "/"]) + url(depth + 1)
        return path

    def query_near(rule, depth):
        own = sorted(
            name.decode().lstrip("#") for key in ("needs", "keep") for name in _names(rule, key)
        )
        values = [*VALUES, quote(url(depth + 1), safe="")] if depth < 1 else VALUES
        pairs = [
            f"{rng.choice(NAMES + own * 4)}={rng.choice(values)}" for _ in range(rng.randrange(4))
        ]
        pairs += [
            f"{name.decode()}={filled(value)}".removeprefix("*=")
            for name, value in rule.where.params
        ]
        rng.shuffle(pairs)
        return "".join(rng.choice("&&&?" if n else "?") + pair for n, pair in enumerate(pairs))

    def url(depth):
        host, rule = rng.choice(places)
        fragment = rng.choice(FRAGMENTS) if rng.random() < 0.3 else ""
        if rule.where.fragment:
            pieces = [filled(rule.where.fragment), *["utm_id=1"] * rng.randrange(2)]
            fragment = "&".join(rng.sample(pieces, len(pieces)))
        tail = (
            path_near(rule.where, depth) + query_near(rule, depth) + (fragment and "#" + fragment)
        )
        return f"https://{rng.choice(['', '', 'www.', 'm.'])}{host}/{tail}"

    return [url(0) for _ in range(count)]


def _names(rule, key):
    return [name for name in getattr(rule, key, ()) if isinstance(name, bytes)]
