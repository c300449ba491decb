"""Made-up profiles that use every part of the rule format, on the hosts of the awkward URLs."""

import re
from base64 import urlsafe_b64encode
from urllib.parse import quote

from tests.support import awkward_urls
from urlnorm_df import Profile, RuleError
from urlnorm_df.rules import BUILT_IN

# fmt: off
HOSTS = [
    "example.com", "www.example.com", "a.example.com", "b.a.example.com", "www7.example.com",
    "例え.jp", "192.0.2.7", "[::1]", "localhost", "youtu.be", "m.youtube.com", "ameblo.jp",
    "github.com", "megalodon.jp", "m.wikipedia.org", "tabelog.com", "www.co.jp",
]
# What `host_labels` may take off a host. Rules for these would be refused.
LABELS = ["m", "amp", "x1"]
WILDCARDS = ["*.example.com", "*.a.example.com", "*.com", "*.jp", "*.m.wikipedia.org"]
LITERALS = ["a", "B", "watch", "app", "c", "~kim", "日本", "a b", "%2F", "a;b", "index.html", ""]
OPENINGS = ["", "", "", "id", "@"]
SHAPES = ["digits", "digits(2)", "hex(2-)", "letters(1-4)", "alnum", "code(3-)", "any(2-9)", "uuid"]
SHAPES += ["slug", "slug(1-2)", "host", "email", "jwt", "article", "name", "slug(4-)", "hex(12)"]
SUFFIXES = ["", "?", ":digits", ":alnum"] * 4 + [":" + shape for shape in SHAPES]
# What follows a placeholder inside its segment.
JOINTS = ["-", ".", "2", ".php", "@"]
SHAPED = [
    "12", "ab-cd", "a_b-c-12", "a-12.php", "0f8fad5b-d9cb-469f-a165-70867728950e", "a@example.com",
    "a-0f8fad5b-d9cb-469f-a165-70867728950e", "b%40example.com.", "a@2x.png", "eyJa.b.c", "eyJa.b",
    "é@例え.jp", "a.xn--p1ai", "xxh-0123456789abcdef", "u:p@example.com", "q%3D1", "a%2540b.jp",
    "Tea-USA-iPhone-aB-x1Y", "a_B_%C3%89c-d-e.HTML", "0123456789aB", "a--b-c",
    "n%31234%205-" * 6 + "6",
]
WORDS = ["a", "b", "About", "*.php", "*h", "12", "日本"]
NAMES = ["a", "b", "B", "id", "url", "q", "v", "cb", "utm_x", "a b", "名", "a;b", "long_name_1"]
PLAIN_NAMES = [name for name in NAMES if name not in ("a b", "a;b")]
PREFIXES = ["a", "u", "utm_", "long_name", "PHP", "名"]
EDITED = ["amp", "AMP", "a", "index.html", "日本", "x.php", ".amp", ""]
MARKS = [".amp", ".php", "-x", ".x.amp", "%20b", ".html"]
VALUES = ["", "1", "X y", "example.com"]
FRAGMENTS = ["top", "/a", "!/a?utm_x=1&b=", "id=1&cb=2", "a=1?v=2&", "t=1:~:text=a", "{}", "a/b"]
FRAGMENTS += ["@a", "0f8fad5b-d9cb-469f-a165-70867728950e"]
FRAGMENTS += ["utm_x=1&amp;id=2", "038;utm_x=1&#038;cb=&a", "utm_x=1&!/a", "/a?utm_x=1&amp;/b"]
FRAGMENTS += ["/a/12?id=ab-cd&v=1", "12", "cb=1;id=2", "/b=1;jsessionid=2#b=3", "@a@example.com"]
FRAGMENTS += ["/a@example.com/b?q=eyJa.b.c", "a\\b?v='#", "!/ab-cd"]
# fmt: on


def random_rules(rng):
    """A mapping that `Profile` accepts. `rng` is a random.Random."""
    while True:
        rules = _draft(rng)
        try:
            Profile(rules)
        except RuleError as error:
            # Entries that are each valid can still clash by chance.
            if not re.search("alias cycle|two targets|same path|is an alias", str(error)):
                raise
        else:
            return rules


def url_for_rules(rng, depth=0):
    """A well-formed URL of the kind that those rules name."""

    def value():
        if depth < 2 and rng.random() < 0.3:
            return encoded(url_for_rules(rng, depth + 1))
        if rng.random() < 0.4:
            return rng.choice([*SHAPED, "http://example.com/a", "//u:p@localhost"])
        return rng.choice(["", "1", "2", "x+y", "example.com", "com.example.app", "/a"])

    def encoded(url):
        escaped = quote(url, safe="")
        dashes = escaped.replace("_", "%5F").replace("%2F", "_").replace("%", "-")
        base64 = urlsafe_b64encode(url.encode()).decode()
        return rng.choice(
            [escaped, escaped, dashes, base64, f"a1{base64.rstrip('=')}", f"{escaped}__"]
        )

    host = rng.choice([host for host in HOSTS if host.isascii() and host[0] != "["])
    segments = [*LITERALS, "12", "id12", "@Kim", "About", "x.php", "example.com", "a;jsessionid=1"]
    segments += [*EDITED, "s.amp.html", "s.x.amp.amp", "..amp", "a b.AMP", "index.amp.html"]
    segments += [*SHAPED, "http://u:p@example.com"]
    if rng.random() < 0.2 and not host[0].isdigit():
        host = ".".join([*_some(rng, [*LABELS, "www"]), host])
    path = "".join("/" + rng.choice(segments) for _ in range(rng.randrange(4)))
    joins = ["&", "&", "&", "?", "??", "&amp;", ";"]
    names = [*NAMES, "ID", "%42", "12", "ab-cd"]
    pairs = (f"{rng.choice(joins)}{rng.choice(names)}={value()}" for _ in range(rng.randrange(4)))
    query = "".join(pairs)[1:]
    fragment = "#" + rng.choice(FRAGMENTS) if rng.random() < 0.4 else ""
    return f"https://{host}{path}{query and '?' + query}{fragment}"


def mixed_urls(rng, count):
    makers = [url_for_rules, awkward_urls.awkward_url] * 3 + [awkward_urls.secretive_url]
    return [rng.choice(makers)(rng) for _ in range(count)]


def _draft(rng):
    choices = {
        "parser": ["browser", "go"],
        "fragments": ["drop", "routes", "ids", "ids", "keep"],
        "strip_www": [True, False],
        "guess_scheme": [True, False],
        "mend_queries": [True, True, False],
        "mend_urls": [True, True, False],
        "repeat_rules": [True, True, False],
        "home_keeps_label": [True, False],
        "host_labels": [LABELS, [*LABELS, "www"], ["www"]],
        "anchors": [["t"], ["id", "a"]],
        "tlds": [["com", "jp"], ["localhost"]],
        "index_pages": [["index.html"], ["a", "index.php", "日本"]],
        "path_params": [["jsessionid"], ["JSESSIONID", "b"]],
    }
    rules = {"extends": rng.choice(["none", "none", *BUILT_IN])}
    rules["lists"] = {"names": _some(rng, PLAIN_NAMES), "more": [{"list": "names"}, "si"]}
    rules |= {key: rng.choice(values) for key, values in choices.items() if rng.random() < 0.4}
    rules["aliases"] = dict(_alias(rng) for _ in range(rng.randrange(4)))
    for kind, action in ACTIONS.items():
        rules[kind] = [_entry(rng, action) for _ in range(rng.randrange(4))]
    return rules


def _some(rng, values, most=3):
    return rng.sample(values, rng.randint(1, most))


def _alias(rng):
    if rng.random() < 0.1:
        return (rng.choice([*WILDCARDS, "m.example.com"]),) * 2
    if rng.random() < 0.3:
        return rng.choice(WILDCARDS), rng.choice([*HOSTS, "*.example.org", "*.example.com"])
    return rng.choice(HOSTS), rng.choice(HOSTS)


def _entry(rng, action):
    entry = {"hosts": _some(rng, [*HOSTS, *WILDCARDS, "*", "*"])}
    holes = []
    if anchor := rng.choice([None, "path", *["path_starts"] * 2, "path_ends", "path_holds"]):
        holes = ["x", "y"][: rng.randrange(3)]
        entry[anchor] = [_pattern(rng, holes) for _ in range(rng.randint(1, 2))]
        if holes and rng.random() < 0.3:
            entry["unless"] = {rng.choice(holes): _some(rng, WORDS)}
    if action is _rewrite and rng.random() < 0.3:
        entry["params"] = {
            rng.choice([*NAMES, "*", "*"]): rng.choice(
                [_segment(rng, "p"), "/" + _segment(rng, "p")]
            )
        }
        holes.append("p")
    if action is _rewrite and rng.random() < 0.2:
        entry["fragment"] = rng.choice(["", "/", "!/", "/{g}/"]) + _segment(rng, "f")
        holes.append("f")
    suffix = rng.choice(["", "", "", ":lower", ":dotted", ":underscores:capital"])
    names = (*holes, *["label", "before"] * (rng.random() < 0.3), "rest", "match")
    return entry | action(rng, [f"{{{name}{suffix}}}" for name in names])


def _segment(rng, name):
    text = f"{rng.choice(OPENINGS)}{{{name}{rng.choice(SUFFIXES)}}}"
    if rng.random() < 0.2:
        text += f"{rng.choice(JOINTS)}{{{name}2{rng.choice(SUFFIXES)}}}"
    return text + rng.choice(JOINTS) * (rng.random() < 0.15)


def _value(rng, texts):
    return {"shape": rng.choice(SHAPES)} if rng.random() < 0.3 else rng.choice(texts)


def _pattern(rng, holes):
    segments = [_segment(rng, name) for name in holes]
    segments += _some(rng, LITERALS, 1) * (rng.random() < 0.6)
    rng.shuffle(segments)
    return "/" + "/".join(segments) + rng.choice(["", "", "/"])


def _source(rng, captures):
    if rng.random() < 0.6:
        return rng.choice(NAMES)
    start = rng.choice(["", "", "https://", "http://example.com/"])
    return start + rng.choice([*captures, "{match}{rest}", "".join(captures[:-1])])


def _wrapper(rng, captures):
    def take():
        options = {
            "app": rng.choice(["ios", "android"]),
            "when": {rng.choice(NAMES): _value(rng, ["", "1"])},
            "read": rng.choice(["repaired", "as-is", "as-is-unless-empty"]),
        }
        chosen = {key: value for key, value in options.items() if rng.random() < 0.2}
        steps = {
            "after": rng.choice(["a1", "/", "=", "#"]),
            "until": _some(rng, ["__", "&", "/a", "?"]),
            "decode": rng.choice(["percent", "base64", "dashes"]),
            "prepend": rng.choice(["https://", "http://example.com/", "é"]),
            "keep_link": True,
        }
        if "app" not in chosen:
            chosen |= {key: value for key, value in steps.items() if rng.random() < 0.15}
        return {"from": _source(rng, captures), **chosen}

    entry = {"take": [take() for _ in range(rng.randint(1, 3))]}
    return entry | ({"drop": _some(rng, NAMES)} if rng.random() < 0.3 else {})


def _rewrite(rng, captures):
    a, b = rng.choice(captures), rng.choice(captures)
    options = {
        "to_host": rng.choice([*HOSTS, f"{a}.example.com", a]),
        "to_path": rng.choice(
            ["", "/", "/a", "{match}", f"/{a}", f"/p/{a}/{b}", "{before}/n{rest}"]
        ),
        "to_query": rng.choice(["", f"v={a}", f"b=1&a={a}{b}", "名=x y"]),
        "to_fragment": rng.choice(["", f"/{a}", f"id={a}&é"]),
    }
    entry = {key: options[key] for key in _some(rng, list(options))}
    if "to_path" not in entry and rng.random() < 0.4:
        entry["drop_segments"] = rng.randint(1, 3)
    if not {"to_host", "to_fragment"} & {*entry} and "{f" not in "".join(captures):
        entry["keep_curl"] = rng.random() < 0.6
    return entry


def _app_store(rng, captures):
    return {"take": rng.choice([*NAMES[:4], *captures]), "app": rng.choice(["ios", "android"])}


def _path_edit(rng, captures):
    if rng.random() < 0.2:
        return {"keep": _some(rng, [*EDITED, *MARKS, "*"])}
    if rng.random() < 0.3:
        return rng.choice([{"ignore_case": True}, {"lower_words": _some(rng, [*SHAPES, "any"])}])
    words = {"drop": EDITED, "drop_last": EDITED, "drop_marks": MARKS}
    entry = {key: _some(rng, words[key]) for key in _some(rng, list(words))}
    return entry | ({"unless_after": _some(rng, LITERALS)} if rng.random() < 0.4 else {})


def _trackers(rng, captures):
    entry = {"ignore_case": rng.random() < 0.3}
    if rng.random() < 0.3:
        valued = _some(rng, [*NAMES, "*", "*:letters"])
        entry["drop_values"] = {name: [_value(rng, VALUES), _value(rng, VALUES)] for name in valued}
    if rng.random() < 0.2:
        entry["needs"] = _some(rng, [*NAMES, "#id", "#utm_x"], 2)
    if rng.random() < 0.2:
        entry["except"] = _some(
            rng, ["/A", "/a/", "//a.", ".jp/*/*.", "index.", "%E9*/", ";", "b?", "?*id=", "%2"], 2
        )
    if rng.random() < 0.3:
        entry["clean_url"] = rng.choice(["keep", "whole"])
    names = _some(rng, [name for name in NAMES if name != "b"], 4)
    if rng.random() < 0.25:
        return entry | {"keep_only": names[1:], "fragment_too": rng.random() < 0.5}
    options = {
        "keep": names[:1],
        "drop": names[1:] or ["si"],
        "drop_prefixes": _some(rng, PREFIXES),
    }
    entry["fragment_only"] = rng.random() < 0.2
    return entry | {key: options[key] for key in _some(rng, list(options))}


def _mask(rng, captures):
    names = _some(rng, [*PLAIN_NAMES, "*d", "*me_1", {"list": "more"}])
    options = {"names": names, "shapes": _some(rng, [*SHAPES, *["email", "jwt"] * 9], 2)}
    return {key: options[key] for key in _some(rng, list(options), 2)}


def _site(rng, captures):
    entry = {"segments": rng.randrange(4), "lowercase": rng.random() < 0.3}
    entry["skip"] = rng.choice([0, 0, 1, 2])
    return entry | ({"param": rng.choice(NAMES)} if rng.random() < 0.3 else {})


ACTIONS = {
    "wrappers": _wrapper,
    "rewrites": _rewrite,
    "app_stores": _app_store,
    "path_edits": _path_edit,
    "trackers": _trackers,
    "masks": _mask,
    "sites": _site,
    "routes": lambda rng, captures: {"route": rng.choice(["/{any}", "/é/*"])},
}
