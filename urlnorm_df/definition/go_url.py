"""Read and write URLs as Go's net/url does, which is what `momentum` rests on.

Parts are bytes, because Go's strings need not be UTF-8.
"""

import re
from typing import NamedTuple

from urlnorm_df.definition.outcome import NoKeysError
from urlnorm_df.syntax import chars, escapes, punycode

_CONTROL = re.compile(rb"[\x00-\x1f\x7f]")
_SCHEME = re.compile(f"([A-Za-z]{chars.one_of(chars.SCHEME)}*+):".encode())
_HOST = re.compile(f"(?>{chars.one_of(chars.GO_HOST + '%')}|[^\\x00-\\x7f])*+".encode())
_ESCAPED_ASCII = re.compile(rb"%(?!25)[0-7]")
_OPTIONAL_PORT = re.compile(rb"(?::[0-9]*+)?")


class GoUrl(NamedTuple):
    scheme: str = ""
    opaque: bytes = b""
    credentials: str | None = None  # Already in their written form.
    host: bytes = b""  # Decoded, with its port.
    single_slash: bool = False
    path: bytes = b""  # Decoded.
    path_as_came: bytes = b""
    query: bytes = b""
    bare_query: bool = False
    fragment: str = ""  # Already in its written form.

    def __str__(self) -> str:
        text = self.scheme and self.scheme + ":"
        text += escapes.text_or_replacements(self.opaque) or self._hierarchy()
        if self.query or self.bare_query:
            text += "?" + escapes.text_or_replacements(self.query)
        return text + (self.fragment and "#" + self.fragment)

    def _hierarchy(self) -> str:
        if self.path == escapes.decode(self.path_as_came) and _is(
            self.path_as_came, chars.GO_PATH_AS_CAME
        ):
            path = self.path_as_came.decode()
        else:
            path = "*" if self.path == b"*" else escapes.encode(self.path, chars.PATH)

        authority = "" if self.credentials is None else self.credentials + "@"
        authority += escapes.encode(self.host, chars.GO_HOST)
        if self.host and path and not path.startswith("/"):
            path = "/" + path
        if authority or (self.scheme and path and not self.single_slash):
            return f"//{authority}{path}"
        if not self.scheme and ":" in path.partition("/")[0]:
            return "./" + path  # Else the first segment would read as a scheme.
        return path


def read(text: bytes) -> GoUrl:
    rest, _, fragment = text.partition(b"#")
    if _CONTROL.search(rest) or rest.startswith(b":"):
        raise NoKeysError("not_a_url")
    url = GoUrl()
    if scheme := _SCHEME.match(rest):
        url, rest = GoUrl(scheme[1].decode().lower()), rest[scheme.end() :]
    rest, mark, query = rest.partition(b"?")
    url = url._replace(query=query, bare_query=bool(mark) and not query)

    if url.scheme and not rest.startswith(b"/"):
        return url._replace(opaque=rest, fragment=_read_fragment(fragment))
    if b":" in rest.partition(b"/")[0]:
        raise NoKeysError("not_a_url")
    if rest.startswith(b"//") and (url.scheme or not rest.startswith(b"///")):
        authority, slash, rest = rest[2:].partition(b"/")
        rest = slash + rest
        credentials, at, host = authority.rpartition(b"@")
        url = url._replace(host=_read_host(host))
        url = url._replace(credentials=_read_credentials(credentials) if at else None)
    elif url.scheme:
        url = url._replace(single_slash=True)
    return url._replace(path=_decode(rest), path_as_came=rest, fragment=_read_fragment(fragment))


def split_port(host: bytes) -> tuple[bytes, bytes]:
    """The name, in its brackets if it has them, and the port's digits."""
    name, colon, port = host.rpartition(b":")
    return (name, port) if colon and _is(port, chars.DIGITS) else (host, b"")


def normalize_host(host: bytes) -> bytes:
    """Step 2 of `momentum`. Punycode comes first, so upper-case letters are not folded."""
    name, port = split_port(host)
    if not name:
        return host
    in_brackets = name.startswith(b"[") and name.endswith(b"]")
    text = punycode.ascii_host(escapes.text_or_replacements(name[1:-1] if in_brackets else name))
    if not in_brackets and text != "." and not text.endswith(".."):
        text = text.removesuffix(".")
    if ":" in text:
        text = f"[{text}]"
    return text.lower().encode() + (port and b":" + port)


def parse_plain_host(written: str) -> str | None:
    """The normal form of a host with no port, if it is written as it stands; otherwise None."""
    try:
        host = normalize_host(_read_host(written.encode())).decode()
    except NoKeysError:
        return None
    is_address = written[:1] + written[-1:] == "[]" and chars.holds_only(
        host, "0123456789abcdef:.[]"
    )
    is_name = ":" not in written and chars.holds_only(host, chars.HOST_NAME)
    return host if host and (is_address or is_name) else None


def _is(text: bytes, characters: str) -> bool:
    return chars.holds_only(text.decode("latin-1"), characters)


def _decode(text: bytes) -> bytes:
    if escapes.has_bad_escape(text):
        raise NoKeysError("invalid_escape")
    return escapes.decode(text)


def _read_host(host: bytes) -> bytes:
    if host.startswith(b"[") and b"]" in host:
        port = host[host.rindex(b"]") + 1 :]
    elif host.startswith(b"["):
        raise NoKeysError("invalid_host")
    else:
        port = host[host.rindex(b":") :] if b":" in host else b""
    if b"[" in host[1:] or not _OPTIONAL_PORT.fullmatch(port) or not _HOST.fullmatch(host):
        raise NoKeysError("invalid_host")
    if _ESCAPED_ASCII.search(host):
        raise NoKeysError("invalid_escape")
    return _decode(host)


def _read_credentials(credentials: bytes) -> str:
    if not _is(credentials, chars.GO_CREDENTIALS_ALLOWED):
        raise NoKeysError("invalid_host")
    parts = credentials.split(b":", 1)
    return ":".join(escapes.encode(_decode(part), chars.GO_CREDENTIALS) for part in parts)


def _read_fragment(fragment: bytes) -> str:
    decoded = _decode(fragment)
    if _is(fragment, chars.GO_FRAGMENT_AS_CAME):
        return fragment.decode()
    return escapes.encode(decoded, chars.GO_FRAGMENT)
