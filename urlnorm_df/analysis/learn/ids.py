"""The id in a path, and the title and the section that stand around it."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from urlnorm_df.analysis.vocabulary import PAGE_ENDINGS
from urlnorm_df.syntax.shapes import Shape

UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# A shorter number may be a year, or the id of something else in another section.
LONG = 5
SHORT = "{id:digits}"
# Stands for any folders at the start of a pattern.
ANY_SECTION = "*"

_IDS = re.compile(rf"%..|(?<![0-9A-Za-z])(?:{UUID}|[0-9a-f]{{10,}})(?![0-9A-Za-z])|[0-9]+")
_YEAR, _MONTH, _DAY = "(?:19|20)[0-9]{2}", "(?:0[1-9]|1[0-2])", "(?:0[1-9]|[12][0-9]|3[01])"
_DATE = re.compile(
    f"{_YEAR}(?:{_MONTH})?|(?:19|20)?[0-9]{{2}}{_MONTH}{_DAY}"
    f"|(?:{_MONTH}{_DAY}|{_DAY}{_MONTH})(?:19|20)?[0-9]{{2}}"
)
_ENDING = re.compile(rf"(.*?)((?:\.(?:{'|'.join(PAGE_ENDINGS)}))?)", re.DOTALL)
_BEFORE_ID = re.compile(r"(.+?)([-_.+,~][A-Za-z]{0,2})")
_AFTER_ID = re.compile(r"([-_.+,~])(.+)")
# The narrowest first. Fewer words may name a part of a page, as `user-reviews` does.
_TITLES = Shape("slug", 3), Shape("article"), Shape("slug", 2)
# Chinese, Japanese and Korean count by the character.
_WORDS = re.compile(r"[\u2e80-\ud7af]|[^\W_\u2e80-\ud7af]+")


class IdForm(NamedTuple):
    """`/world/some-title-6224428/story` has the section `world`, and the core `/{id}/story`."""

    id: str
    section: tuple[str, ...]
    title: str
    # What follows the section, as a rule's pattern; and that without the title, as its template.
    pattern: str
    core: str

    @property
    def folder(self) -> str:
        return "".join(f"/{segment}" for segment in self.section)

    @property
    def words(self) -> set[str]:
        return set(_WORDS.findall(unquote(self.title).lower()))


def is_date(number: str) -> bool:
    return bool(_DATE.fullmatch(number))


@lru_cache(16)  # Each edit of a pair asks again.
def forms(one: tuple[str, ...], other: tuple[str, ...]) -> tuple[IdForm, IdForm] | None:
    """Two paths around their likeliest common id, if only their titles and sections differ."""
    ours, theirs = _places(one), _places(other)
    shared = [id for id in reversed(ours) if id in theirs]
    if not shared:
        return None
    id = max(shared, key=lambda id: (len(id) >= LONG and not is_date(id), len(id)))
    first, second = _form(one, id, *ours[id]), _form(other, id, *theirs[id])
    return (first, second) if first.core == second.core else None


def form(segments: tuple[str, ...], id: str) -> IdForm | None:
    place = _places(segments).get(id)
    return _form(segments, id, *place) if place else None


def _places(segments: tuple[str, ...]) -> dict[str, tuple[int, int]]:
    """Each number or code, with the segment and the offset at which it stands."""
    return {
        found[0]: (place, found.start())
        for place, segment in enumerate(segments)
        for found in _IDS.finditer(segment)
        if found[0][0] != "%"
    }


def _form(segments: tuple[str, ...], id: str, place: int, start: int) -> IdForm:
    section, after = segments[:place], segments[place + 1 :]
    head, (tail, ending) = segments[place][:start], _split(segments[place][start + len(id) :])
    number = f"{{id:{_shape_of_id(id)}}}"
    pattern, core, title = f"/{head}{number}{tail}{ending}", f"/{head}{{id}}{tail}", ""
    if (found := _BEFORE_ID.fullmatch(head)) and (slug := _placeholder(found[1])):
        pattern, core, title = (
            f"/{slug}{found[2]}{number}{tail}{ending}",
            f"/{{id}}{tail}",
            found[1],
        )
    elif (found := _AFTER_ID.fullmatch(tail)) and (slug := _placeholder(found[2])):
        pattern, core, title = (
            f"/{head}{number}{found[1]}{slug}{ending}",
            f"/{head}{{id}}",
            found[2],
        )
    for segment in after:
        name, ending = _split(segment)
        if not title and (slug := _placeholder(name)):
            pattern, title = f"{pattern}/{slug}{ending}", name
        else:
            pattern, core = f"{pattern}/{segment}", f"{core}/{name}"
    if not title and section and (slug := _placeholder(section[-1])):
        return IdForm(id, section[:-1], section[-1], f"/{slug}{pattern}", core)
    return IdForm(id, section, title, pattern, core)


def _split(segment: str) -> tuple[str, str]:
    found = _ENDING.fullmatch(segment)
    assert found  # Both parts are optional.
    return found[1], found[2]


def _shape_of_id(id: str) -> str:
    if id.isdigit():
        return f"digits({LONG}-)" if len(id) >= LONG else "digits"
    return "uuid" if "-" in id else "hex(10-)"


def _placeholder(title: str) -> str | None:
    if not re.search("[-_+%]", title) or re.fullmatch("[0-9a-f_-]*", title):
        return None
    if shape := next((shape for shape in _TITLES if shape.fits(title.encode())), None):
        return f"{{title:{shape}}}"
    return "{title}" if len(_WORDS.findall(unquote(title))) > 1 else None
