"""The short cut through TOML gives what tomli gives, and refuses what it refuses."""

import random

import pytest
import tomli

from urlnorm_df import Profile
from urlnorm_df.rules import flat_toml

LINES = [
    *("[a]", "[[a]]", "[b]", "[[b]]", "[[c]] # note", "[ a ]", "[a.b]", "[[a.b]]", '["a"]'),
    *('a = "x"', 'b="#"#"', '"a" = ""', '"" = "x"', '"a.b" = "例"', "a.b = 1", "'c' = 'x'"),
    *("c = 1", "d = 07", "e = true", "f = 1 # one", "g = {x = 1}", "h = [{x = 1}]", "i = 1.5"),
    *('j = ["x"]', 'k = [ "x" , "]" ]', 'l = [\n  "x", "y",\n]', "m = []", 'n = ["x" # "y"\n]'),
    *('o = "\\"\\u00e9"', 'p = """\n[a]\n"""', 'q = """x"""', 'r = [["x"]]', 's = ["x", 1]'),
    *('t = ["x",,]', 'u = ["x" "y"]', "v = [,]", "w =", "", "  # note", '\tx = "\t"'),
    *('a = ["x", "]', 'a = ["]#\\\\"]'),
    *("y = [", "]", '  "x"]', "value = 1", "z = [ # note\n  {x = 1}, # note\n]", "z = [\n[\n]]"),
    *("z = [\n1]\na = [\n]", "z = [\n'''\n]\n'''\n]", "z = [\n1]\n[[value]]\na = [\n]"),
]
MARKS = [*"\"'\\[]{}=,.# \t\n\r\x00\x1f\x7f\x85\u2028\ufeff0a", "\r\n", '"""']


def outcome(loads, text):
    """As text, which shows the order of keys, and tells `true` from 1."""
    try:
        return repr(loads(text))
    except tomli.TOMLDecodeError as error:
        return f"refused: {error}"


def made_up_document(rng):
    text = "\n".join(rng.choices(LINES, k=rng.randint(1, 5)))
    for _ in range(rng.choice([0, 0, 1, 2])):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice([*MARKS, ""]) + text[at + rng.randint(0, 1) :]
    return text


def test_it_agrees_with_tomli_on_every_pair_of_lines():
    for text in (f"{first}\n{second}" for first in LINES for second in LINES):
        assert outcome(flat_toml.loads, text) == outcome(tomli.loads, text), text


@pytest.mark.parametrize("count", [5_000, pytest.param(500_000, marks=pytest.mark.slow)])
def test_it_agrees_with_tomli_on_damaged_documents(count):
    rng = random.Random(count)
    for _ in range(count):
        text = made_up_document(rng)
        assert outcome(flat_toml.loads, text) == outcome(tomli.loads, text), text


def test_a_flat_file_takes_the_short_cut():
    text = """
        # Made-up rules.
        strip_www = false
        [aliases]
        "m.a.example" = "a.example"  # Mobile.
        [[sites]]
        hosts = [
          "a.example", "b.example",
        ]
        segments = 2
        [[sites]]
        hosts = ['c.example']
        unless = { name = ["about"] }"""
    assert flat_toml.read_flat(text) == {
        "strip_www": False,
        "aliases": {"m.a.example": "a.example"},
        "sites": [
            {"hosts": ["a.example", "b.example"], "segments": 2},
            {"hosts": ["c.example"], "unless": {"name": ["about"]}},
        ],
    }


@pytest.mark.parametrize("name", ["standard", "momentum", "web"])
def test_printed_rules_take_the_short_cut(name):
    text = Profile.load(name).to_toml()
    assert outcome(flat_toml.read_flat, text) == outcome(tomli.loads, text)


def test_a_file_of_other_values_goes_to_tomli_whole():
    text = "".join(f"a{number} = 'b'\n" for number in range(2000))
    assert flat_toml.read_flat(text) is None
    assert flat_toml.loads(text) == {f"a{number}": "b" for number in range(2000)}
