"""Star out what a URL may give away: credentials, e-mail addresses, JWTs and secret parameters.

Each wrapper around a URL escapes it once more, so secrets are sought in a copy with every escape
undone. No pattern rescans text, which keeps the time linear. In doubt, it hides too much.
"""

import re
from collections.abc import Iterator
from string import hexdigits

# From this length on, a value is taken to be machine-made.
_LONG = 16

_ENDINGS = (
    "token|secret|password(?:_?confirm(?:ation)?)?|passwd|pwd|passphrase|signature|credentials?|nonce|sessid|session[_-]?id"
    "|(?:api|access|auth|secret|private)[_-]?key|access[_-]?key[_-]?id"
)
_WORDS = (
    "pass|pw|passcode|otp|auth|authorization|jwt|bearer|hmac|token_hash|token_?id|resourcekey|rlkey"
    "|mkt_tok|hsenc|mc_eid|kx|cfid|oscsid|zenid|aspsessionid[a-z]{0,32}|googleaccessid|key-pair-id"
    "|policy|subscription-key|sig|token_hint"
)
_WORDS_IF_LONG = "sid|session|key|code|ticket"
# A word counts in `user[pass]` and `user_pass`, but not in `bypass`. JSON has `":"` for `=`.
_NAME = re.compile(
    rf"(?:{_ENDINGS}|(?<![a-z])(?:{_WORDS}|(?P<if_long>{_WORDS_IF_LONG})))"
    r'[][0-9]{0,8}(?:=|"[ +]*+:[ +]*+")',
    re.IGNORECASE,
)
_DIGEST = re.compile("xxh-[0-9a-f]{16}")
_PATH = re.compile("[^/?#&=]*+/[^?#&]*+")
_JWT = re.compile(r"(?<![a-z0-9])eyJ[\w-]*+(?P<rest>(?:\.[\w-]*+){2,4})?", re.IGNORECASE | re.ASCII)

_LETTER = r"a-z\x80-\U0010ffff"
# What follows the `@` of `logo@2x.png`, `pkg@1.2.3.js` or `icon@dark.svg` is no domain.
_DOMAIN = (
    rf"(?!\d[\d.]*+x(?![\w.-])|v?\d++\.\d)(?:[{_LETTER}\d-]++\.)+"
    rf"(?!(?:png|jpe?g|gif|svg|webp|avif|js|css|html?|php)\b)[{_LETTER}]{{2,}}"
)
_EMAIL = re.compile(rf"(?<![{_LETTER}\d_.+-])[{_LETTER}\d_.+-]++(@){_DOMAIN}", re.IGNORECASE)
_AUTHORITY = re.compile(r"\A\s*+https?:[/\\]*+|:[/\\]++|\A[/\\]{2,}+", re.IGNORECASE)
_AT_HOST = rf"@(?:{_DOMAIN}|\d++(?:\.\d++){{3}}|\[|(?<!/@)[a-z][\w-]*+(?![^/?#:&\s]))"
# With no scheme, or with a `/` in the password, nothing marks the authority. So a password runs
# from a colon that starts no port to a host, unless a parameter or another URL comes first.
_LOOSE_PASSWORD = re.compile(
    rf":(?![/\\]{{2}}|\d{{1,5}}[/?#&])((?>(?!{_AT_HOST}|[?#&][^?#&=@]*+=|://).)*+)(?=(@)|)",
    re.IGNORECASE | re.DOTALL,
)

_Span = tuple[int, int]


def hide_secrets(text: str) -> str:
    """The text with `***` for each secret. The rest keeps its spelling, and so does a digest.

    >>> hide_secrets("http://kim:pw@a.example/@kim?to=ann%40shop.example&u=%2F%3Fotp%3D1%26p%3D2")
    'http://kim:***@a.example/@kim?to=***&u=%2F%3Fotp%3D***%26p%3D2'
    """
    plain = _Unescaped(text)
    spans = [*_credentials(plain)]
    # In `kim:pw@a.example`, what looks like an address ends in a host that is worth showing.
    before_hosts = {end for _, end in spans}
    spans += [e.span() for e in _EMAIL.finditer(plain.text) if e.start(1) not in before_hosts]
    spans += [found.span() for found in _JWT.finditer(plain.text) if found["rest"]]
    spans += _values(plain)

    shown: list[str] = []
    position = 0
    for start, end in sorted(spans):  # They may overlap.
        if plain.starts[start] > position or not shown:
            shown.append(text[position : plain.starts[start]])
        position = max(position, plain.starts[end])
    return "***".join([*shown, text[position:]])


class _Unescaped:
    """Text with no escape left, and for each character its place and how often it was escaped."""

    def __init__(self, text: str) -> None:
        chars: list[str] = []
        self.starts: list[int] = []
        self.depths: list[int] = []
        for start, char in enumerate(text):
            if char in "\t\r\n":  # A browser skips them.
                continue
            depth = 0
            while chars[-2:-1] == ["%"] and chars[-1] in hexdigits and char in hexdigits:
                char = chr(int(chars[-1] + char, 16))
                start, depth = self.starts[-2], self.depths[-2] + 1
                del chars[-2:], self.starts[-2:], self.depths[-2:]
            chars.append(char)
            self.starts.append(start)
            self.depths.append(depth)
        self.starts.append(len(text))
        self.text = "".join(chars)

    def end_of_part(self, start: int, delimiters: str) -> int:
        """A delimiter is data if it is escaped more often than the one before `start`."""
        for place in range(start, len(self.text)):
            char, deeper = self.text[place], self.depths[place] - self.depths[start - 1]
            if (char in delimiters and deeper <= 0) or (char == "&" and deeper < 0):
                return place
        return len(self.text)


def _credentials(plain: _Unescaped) -> Iterator[_Span]:
    end = 0
    while found := _AUTHORITY.search(plain.text, end):
        start, end = found.end(), plain.end_of_part(found.end(), "/\\?#")
        if (at := plain.text.rfind("@", start, end)) > start:
            colon = plain.text.find(":", start, at)
            # A user's name that is long, or has no password, may itself be a token.
            yield (colon + 1 if start <= colon < start + _LONG else start), at
    yield from (found.span(1) for found in _LOOSE_PASSWORD.finditer(plain.text) if found[2])


def _values(plain: _Unescaped) -> Iterator[_Span]:
    text, position = plain.text, 0
    path_end = path.end() if (path := _PATH.match(text)) else 0
    while name := _NAME.search(text, position):
        start = position = name.end()
        # In a path, as after `;jsessionid=`, a value ends with its segment.
        end = plain.end_of_part(start, "/;?#&" if start <= path_end else "#&")
        is_short = end - start < (_LONG if name["if_long"] else 1)
        if not is_short and not _DIGEST.fullmatch(text, start, end):
            yield start, end
            position = end
