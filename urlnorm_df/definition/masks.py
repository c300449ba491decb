"""Masks: a digest takes the place of text that may be secret, and yet may name the page."""

import re
from collections.abc import Iterable, Iterator
from itertools import product

from xxhash import xxh64_hexdigest

from urlnorm_df.definition.logins import holds_login
from urlnorm_df.definition.outcome import Trace
from urlnorm_df.definition.page import Page
from urlnorm_df.definition.query import Pair
from urlnorm_df.rules.model import Found, Mask
from urlnorm_df.syntax import chars, escapes
from urlnorm_df.syntax.shapes import DIGEST

# Each URL around a secret escapes it once more.
MAX_DECODINGS = 8

_IN_NAME, _IN_VALUE = chars.none_of(chars.STARTS_NAME), chars.none_of(chars.ENDS_VALUE)
_PAIR = re.compile(rf"(?<!{_IN_NAME})({_IN_NAME}*+)=(?=({_IN_VALUE}*+))".encode())
_WORD = re.compile(rf"[{re.escape(chars.WORD)}\x80-\xff]++".encode())
_JSON_MEMBER = re.compile(rb'"(?=([^"]*+)"[ +]*+:[ +]*+"([^"]*+))')
_JWT_IN_WORD = re.compile(rb"[-._](eyJ.*+)", re.DOTALL)
_FRAGMENT_PIECE = re.compile("[^?&]++")
_BEFORE_NAME = re.compile(chars.one_of(chars.STARTS_NAME).encode())


class Masker:
    def __init__(self, page: Page, trace: Trace) -> None:
        self._applying = [found for found, _ in page.matches(page.rules.masks, page.desktop_host)]
        self._trace = trace

    def path(self, path: str) -> str:
        if not self._applying:
            return path
        segments = path.split("/")
        return "/".join(self._digest("path mask", None, escapes.decode(s)) or s for s in segments)

    def pairs(self, pairs: Iterable[Pair]) -> list[Pair]:
        return [
            Pair(
                self._digest("mask", None, name).encode() or name,
                self._digest("mask", name, value).encode() or value,
            )
            for name, value in pairs
        ]

    def fragment(self, fragment: str) -> str:
        """Each piece of it is a path, perhaps with `=` and a value after that."""

        def masked(piece: re.Match[str]) -> str:
            head, equals, value = piece[0].partition("=")
            name, text = (escapes.decode_form(part.encode()) for part in (head, value))
            digest = self._digest("fragment mask", name, text)
            return self.path(head) + equals + (digest or value)

        return _FRAGMENT_PIECE.sub(masked, fragment) if self._applying else fragment

    def _digest(self, step: str, name: bytes | None, text: bytes) -> str:
        """Empty unless the text, which is this parameter's value if there is a name, is masked."""
        if not (self._applying and text) or DIGEST.fullmatch(text):
            return ""
        for found in self._rules_covering(name, text):
            digest = "xxh-" + xxh64_hexdigest(text)
            start = "" if name is None else escapes.encode_form(name) + "="
            self._trace(step, start + escapes.encode_form(text), start + digest, found)
            return digest
        return ""

    def _rules_covering(self, name: bytes | None, text: bytes) -> Iterator[Found[Mask] | None]:
        """None stands for a login, which every mask covers."""
        inner = text
        for _ in range(MAX_DECODINGS):
            inner = escapes.decode(inner)
        # In `a;token=1` or `/a/token=1`, the name that counts is `token`.
        parts: list[tuple[bytes | None, bytes]]
        parts = [] if name is None else [(_BEFORE_NAME.split(name)[-1], text)]
        parts += [*_PAIR.findall(inner), *_JSON_MEMBER.findall(inner)]
        for word in _WORD.findall(inner):
            parts += [(None, each) for each in (word, *_JWT_IN_WORD.findall(word))]
        for part, (host, rule) in product(parts, self._applying):
            if covering := rule.part_that_covers(*part):
                yield Found(host, covering)
        if holds_login(inner.decode("latin-1")):
            yield None
