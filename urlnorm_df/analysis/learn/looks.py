"""Whether two keys look like one page, for a column that has no labels."""

import re
from enum import IntEnum

import polars as pl

from urlnorm_df.analysis import vocabulary as words
from urlnorm_df.analysis.learn import edits, ids
from urlnorm_df.analysis.learn.edits import Edit, EditKind, Key

# A title has so many words. Without a second title to compare it with, it needs one more.
TITLE_WORDS = 3
# An id of so many digits must be a segment by itself. A shorter one is not taken for an id.
SHORT_ID = 4
# More values than this on one script, as on `/watch?v=`, or more titles under one id, are pages.
MAX_VALUES = 10

_OF_IDS = EditKind.ID, EditKind.SLUG, EditKind.SECTION
_IDLE = "|".join(sorted(words.EDITIONS | words.PAGE_ENDINGS | words.FILLERS))
_LONG_ID = rf"{ids.UUID}|[0-9a-f]{{10,}}|[0-9]{{{ids.LONG},}}"
_SHORT_ID = rf"/[0-9]{{{SHORT_ID}}}/"
# The pages of an article, and the parts of a series.
_NUMBERING = re.compile("(?:chapter|p|page|part|pg)?[0-9]*")
_CODE = re.compile(r"(?=[0-9A-Za-z]{,12}$)(?=.*[0-9].*[A-Za-z])(?=.*[a-z]).+[A-Z].*")
_TITLE = r"[-_+/](?:[A-Za-z%][^-_+/]*[-_+]){3}[A-Za-z%]"
_VERSION = re.compile(r"v[0-9.]+|[0-9]+[.][0-9.]+|(?:19|20)[0-9]{2}")


class Verdict(IntEnum):
    """Of several differences, the worst counts."""

    SAME = 0
    UNKNOWN = 1
    # As when one id has two unlike titles: a few pages are retitled, but not most.
    DOUBTFUL = 2
    DIFFERENT = 3


def likenesses(keys: pl.DataFrame) -> pl.DataFrame:
    """Two hashes of each `n1url` and `domain`. Keys that look like one page share one of them."""
    rest = keys["n1url"].str.splitn("/", 4).struct[3].str.splitn("?", 2).struct
    path, query = "/" + rest[0].fill_null("").str.to_lowercase(), rest[1]
    plain = path.str.replace_all(rf"[/.,](?:{_IDLE})(?-u:\b)", "")
    # Mirrors may be on other domains, but only a title can show that.
    domain = keys["domain"] * ~path.str.contains(_TITLE)
    id = path.str.extract_all(_LONG_ID).list.last()
    short = path.str.extract_all(_SHORT_ID).list.last()
    id = id.fill_null(short.set(short.str.contains("^/(?:19|20)").fill_null(False), None))
    parts = keys.select("domain", id=id, page=domain + plain.hash() + words.all_but_trackers(query))
    by_id = pl.when(pl.col("id").is_not_null()).then(pl.col("domain") + pl.col("id").hash(1))
    return parts.select("page", id=by_id)


def verdict(one: Key, other: Key, found: list[Edit] | None, among: int) -> Verdict:
    """`found` are the edits between them, and `among` how many keys are alike, these included."""
    if found is None:
        return Verdict.DIFFERENT
    verdicts = [_of_edit(edit, one, other, among) for edit in found]
    worst = max([_of_hosts(one, other), *verdicts])
    # A rule for an id puts it at the root, where it meets the bare address of its own section.
    return Verdict.UNKNOWN if worst > Verdict.UNKNOWN and _are_bare(one, other) else worst


def are_editions(host: str, other: str) -> bool:
    return {label.rstrip("0123456789") for label in _unlike_labels(host, other)} <= words.EDITIONS


def swapped_words(one: Key, other: Key, found: list[Edit]) -> frozenset[str]:
    """The words that tell two titles of an id apart, unless one only has some more."""
    has_id = any(edit.kind in _OF_IDS for edit in found)
    if not (forms := has_id and ids.forms(one.segments, other.segments)):
        return frozenset()
    few, many = sorted((form.words for form in forms), key=len)
    return frozenset(() if few and few <= many else few ^ many)


def _are_bare(one: Key, other: Key) -> bool:
    forms = ids.forms(one.segments, other.segments) or ()
    is_long = any(len(form.id) >= ids.LONG and not form.section for form in forms)
    return is_long and one.pairs == other.pairs and not any(form.title for form in forms)


def _unlike_labels(host: str, other: str) -> set[str]:
    return set(re.split("[.-]", host)) ^ set(re.split("[.-]", other))


def _of_edit(edit: Edit, one: Key, other: Key, among: int) -> Verdict:
    if edit.kind == EditKind.VALUE:
        return _of_parameter(edit.word, edit.other, one, other, among)
    if edit.kind == EditKind.CASE:
        return _of_case(one.segments, other.segments)
    if edit.kind in _OF_IDS:
        forms = ids.forms(one.segments, other.segments)
        return _of_titles(*forms, among) if forms else Verdict.DIFFERENT
    if edit.kind in edits.REWRITES:
        return Verdict.DIFFERENT
    names = set(re.split(r"[-_.,]", edit.word)) - {""}
    if names and names <= words.EDITIONS | words.PAGE_ENDINGS and edit.word != "do":
        return (
            Verdict.SAME if edit.kind != EditKind.SEGMENT or _names_page(one) else Verdict.UNKNOWN
        )
    if edit.kind == EditKind.SEGMENT and edit.word in words.FILLERS:
        return Verdict.SAME if _has_title(one) else Verdict.DOUBTFUL
    return Verdict.DIFFERENT


def _of_hosts(one: Key, other: Key) -> Verdict:
    """Sites that are built alike share short paths, and a site's translations share their ids."""
    if one.host == other.host or are_editions(one.host, other.host):
        return Verdict.SAME
    labels = _unlike_labels(one.host, other.host)
    if any(words.is_language(label) or _VERSION.fullmatch(label) for label in labels):
        return Verdict.DIFFERENT
    return Verdict.SAME if _has_title(one) else Verdict.UNKNOWN


def _of_titles(one: ids.IdForm, other: ids.IdForm, among: int) -> Verdict:
    moved = set(one.section) ^ set(other.section)
    is_version = moved and all(map(_VERSION.fullmatch, moved))
    if is_version or moved & words.PARTS or any(map(words.is_language, moved)):
        return Verdict.DIFFERENT
    short, long = sorted([one, other], key=lambda form: len(form.words))
    shared, unlike = short.words & long.words, short.words ^ long.words
    if not short.title:
        is_alike = len(long.words) > TITLE_WORDS and not (moved and short.section)
    elif unlike and all(word in words.PARTS or _NUMBERING.fullmatch(word) for word in unlike):
        return Verdict.DIFFERENT
    elif unlike and (len(shared) < max(len(short.words) / 2, 2) or among > MAX_VALUES):
        return Verdict.DIFFERENT if ids.is_date(one.id) else Verdict.DOUBTFUL
    else:
        is_alike = len(long.words) >= TITLE_WORDS
    is_segment = f"/{ids.SHORT}/" in f"{long.pattern}/"
    is_id = len(one.id) >= (SHORT_ID if is_segment else ids.LONG)
    return Verdict.SAME if is_alike and is_id and not ids.is_date(one.id) else Verdict.UNKNOWN


def _of_parameter(name: str, value: str, one: Key, other: Key, among: int) -> Verdict:
    if words.names_edition(name):
        return Verdict.SAME
    if not name or words.names_content(name):
        return Verdict.DIFFERENT
    is_optional = not all(any(p.startswith(f"{name}=") for p in key.pairs) for key in (one, other))
    if words.names_tracking(name):
        return Verdict.SAME if is_optional or words.is_token(value) else Verdict.UNKNOWN
    is_alone = not (is_optional or one.pairs & other.pairs)
    if not _names_page(one) and (among > MAX_VALUES or is_alone):
        return Verdict.DIFFERENT
    if words.is_choice(value):
        return Verdict.DOUBTFUL if len(value) >= ids.LONG else Verdict.DIFFERENT
    if words.names_source(name) or words.is_channel(value) or words.is_token(value):
        return Verdict.SAME if is_optional else Verdict.UNKNOWN
    return Verdict.DOUBTFUL


def _of_case(one: tuple[str, ...], other: tuple[str, ...]) -> Verdict:
    """A wiki tells `Red_meat` from `Red_Meat`, and a shortener `aB3x` from `Ab3x`."""
    unlike = [pair for pair in zip(one, other, strict=True) if pair[0] != pair[1]]
    if any(_CODE.fullmatch(name) for pair in unlike for name in pair):
        return Verdict.DIFFERENT
    if one[:-1] != other[:-1]:
        return Verdict.SAME
    if not any(name.islower() or name.isupper() for name in unlike[0]):
        return Verdict.DOUBTFUL
    return Verdict.SAME if re.search("[-_.]", one[-1]) else Verdict.UNKNOWN


def _has_title(key: Key) -> bool:
    return any(re.search(_TITLE, f"/{segment}") for segment in key.segments)


def _names_page(key: Key) -> bool:
    """Whether its path is more than the name of a script or a list, such as `/watch`."""
    return _has_title(key) or any(re.search("[0-9-]", name) for name in key.segments[-1:])
