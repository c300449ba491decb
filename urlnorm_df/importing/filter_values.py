"""The value of `removeparam=`: a name, all but one name, or an expression that only lists names."""

import re
from contextlib import suppress

from urlnorm_df.importing.model import EVERY_PARAM, InexactError, Param, read_name

_LITERAL = r"(?>[A-Za-z0-9_-]|\\[.\[\]$/,-])"
# It is tried on `name=value`. Such as /^utm_/, /^(a|b)=/i or /^a=1$/.
_SIMPLE_EXPRESSION = re.compile(
    rf"/\^(?P<start>{_LITERAL}*+)"
    rf"(?:\((?:\?:)?(?P<choices>{_LITERAL}++(?>\|{_LITERAL}++)*+)\)(?P<end>{_LITERAL}*+))?"
    rf"(?:=(?P<value>{_LITERAL}++)\\?\$|(?P<equals>=)?(?:\.\*\$?)?)/(?P<ignore_case>i?)"
)
# Such as /^id\d?=/ or /.*_url=/.
_FIRST_LITERAL = re.compile(
    rf"/(?:\^?\.[*+]|(?P<start>\^))?(?P<text>(?>{_LITERAL}(?![?*{{]))++).*/i?"
)


def read_params(value: str) -> list[Param]:
    if not value:
        return [EVERY_PARAM]
    if value.lstrip("~").startswith("/"):
        return _read_expression(value)
    if "|" in value or "\\" in value:
        raise InexactError("not a plain parameter name")
    if value.startswith("~"):
        return [EVERY_PARAM._replace(but=frozenset([read_name(value[1:])]))]
    return [Param("name", read_name(value))]


def read_spared(value: str) -> tuple[list[Param], str]:
    """For an exception: its parameters or more, and a text that the query must hold, if known."""
    with suppress(InexactError):
        return read_params(value), ""
    found = _FIRST_LITERAL.fullmatch(value)
    if not found or "|" in value:
        return [EVERY_PARAM], ""
    text = found["text"].replace("\\", "").lower()
    return (
        ([Param("prefix", text, ignore_case=True)], "") if found["start"] else ([EVERY_PARAM], text)
    )


def _read_expression(written: str) -> list[Param]:
    found = _SIMPLE_EXPRESSION.fullmatch(written)
    if not found or not (found["start"] or found["choices"]):
        raise InexactError("a regular expression")
    ignore_case = bool(found["ignore_case"])
    parts = {key: text.replace("\\", "") for key, text in found.groupdict("").items()}
    if ignore_case:
        parts = {key: text.lower() for key, text in parts.items()}
    names = [parts["start"] + choice + parts["end"] for choice in parts["choices"].split("|")]
    if parts["value"]:
        return [Param("value", name, parts["value"], ignore_case) for name in names]
    return [Param("name" if parts["equals"] else "prefix", name, "", ignore_case) for name in names]
