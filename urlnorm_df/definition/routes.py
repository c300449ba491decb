"""Routes: a page key without its query, and with each id or title given as the name of its shape.

`url_route` is no key, so what counts as each shape here may improve.
"""

import re
from collections.abc import Sequence

from urlnorm_df.definition.outcome import Keys
from urlnorm_df.rules.model import Route
from urlnorm_df.syntax.shapes import DIGEST, ID_DIGITS, Shape, plain

_KEY = re.compile(r"(http://[^/?#]*)([^?#]*)[^#]*(?:(#!|#(?=/))([^?]*))?")
# It stays, as in `/{number}.html`.
_ENDING = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,4}\Z")
_DATE = re.compile(r"(?:19|20)\d\d([-_.])[01]\d(?:\1[0-3]\d)?|[0-3]\d([-_.])[0-3]\d\2(?:19|20)\d\d")
# Fewer characters than these, or no digit, may be a word.
_HASH = re.compile(r"(?=.*\d)[0-9A-Fa-f]{7,}|(?=(?:\D*\d){2})[0-9A-Za-z]{16,}")
_ID = re.compile(rf"(?=(?:\D*\d){{{ID_DIGITS}}})[0-9A-Za-z]+")
# A title in a script that has no spaces is known by its length.
_SLUGS = Shape("article"), Shape("any", 72)


def url_route(keys: Keys) -> str | None:
    found = _KEY.match(keys.n1url or "")
    if not found:
        return keys.n1url  # An app has no path.
    origin, path, mark, hash_path = found.groups("")
    return origin + _routed(path, keys.routes) + mark + (mark and _routed(hash_path, keys.routes))


def _routed(path: str, routes: Sequence[Route]) -> str:
    for route in routes:
        if (captures := route.where.match(path)) is not None:
            if route.is_whole:
                return route.text
            end = len(captures["match"].removesuffix("/"))
            first, slash, rest = path[end:].partition("/")
            return route.text + first + slash + _shaped(rest)
    return _shaped(path)


def _shaped(path: str) -> str:
    return "/".join(map(_segment, path.split("/")))


def _segment(segment: str) -> str:
    stem = _ENDING.sub("", segment)
    shape = _shape_of(stem)
    return f"{{{shape}}}{segment[len(stem) :]}" if shape else segment


def _shape_of(text: str) -> str | None:
    data = text.encode()
    if data.isdigit():
        return "number"
    if _DATE.fullmatch(text):
        return "date"
    if plain("uuid").fits(data):
        return "uuid"
    if _HASH.fullmatch(text) or DIGEST.fullmatch(data):
        return "hash"
    if _ID.fullmatch(text):
        return "id"
    return "slug" if any(shape.fits(data) for shape in _SLUGS) else None
