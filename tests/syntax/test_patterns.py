"""Regular expressions must match alike on every supported Python.

Early releases of 3.11, such as Debian 12's, can keep the text that a failed pass of `(?:...)*+`
consumed. They get `(?>...)*+` right, and it means the same.
"""

import importlib
import pkgutil
import re
from re import _parser

import urlnorm_df

ONE_STEP = {"LITERAL", "NOT_LITERAL", "IN", "ANY", "ATOMIC_GROUP"}


def is_unsafe(node):
    if not isinstance(node, tuple | list | _parser.SubPattern):
        return False
    if len(node) == 2 and node[0] is _parser.POSSESSIVE_REPEAT:
        *_, body = node[1]
        if len(body) > 1 or str(body[0][0]) not in ONE_STEP:
            return True
    return any(map(is_unsafe, node))


def unsafe(patterns):
    return [p.pattern for p in patterns if is_unsafe(_parser.parse(p.pattern, p.flags))]


def test_the_check_finds_a_plain_group():
    patterns = map(re.compile, ["x|((?:ab)*+)", "(?>ab)*+", "[ab]++"])
    assert unsafe(patterns) == ["x|((?:ab)*+)"]


def test_every_possessive_group_is_atomic():
    patterns = []
    for module in pkgutil.walk_packages(urlnorm_df.__path__, "urlnorm_df."):
        if not module.name.startswith(("urlnorm_df.engines.", "urlnorm_df.cli.__main__")):
            names = vars(importlib.import_module(module.name))
            patterns += [value for value in names.values() if isinstance(value, re.Pattern)]
    assert len(patterns) > 20
    assert unsafe(patterns) == []
