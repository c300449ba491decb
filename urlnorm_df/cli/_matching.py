"""The `--match` options of `urlnorm keys`."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import polars as pl

from urlnorm_df.cli._common import say
from urlnorm_df.errors import FormatError, OptionError, redact
from urlnorm_df.rules import ProfileLike
from urlnorm_df.sites import SiteList
from urlnorm_df.sites.shorteners import SHORTENERS

_EXAMPLES = 3
_OPTIONS = (
    click.option(
        "--match",
        metavar="LIST",
        help="Add site_match: each row's entry in this site list. `shorteners` is built in.",
    ),
    click.option(
        "--match-column", metavar="NAME", help="The column of entries, if LIST is a table."
    ),
    click.option("--match-aliases", is_flag=True, help="Let entries stand for their aliases too."),
    click.option(
        "--match-wrappers", is_flag=True, help="Match wrapped URLs by their wrappers too."
    ),
)


def match_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def site_list(
    name: str | None, *, profile: ProfileLike, strict: bool, **options: Any
) -> SiteList | None:
    """`options` are those of SiteList that have a `--match-` flag."""
    if name is None:
        if given := [option for option, value in options.items() if value not in (None, False)]:
            raise OptionError(f"--match-{given[0]} needs --match")
        return None
    entries = SHORTENERS if name == "shorteners" and not Path(name).is_file() else name
    # The warning about rejected entries is said more fully below.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        sites = SiteList(entries, profile=profile, strict=strict, **options)
    if len(sites.rejected):
        # Even under --quiet: an entry that is not used lets its site past the list.
        causes = _causes(sites.rejected)
        for reason, rows in causes:
            _say_cause(name, reason, rows)
        if not len(sites):
            raise FormatError(f"{name}: none of its entries can be used: {causes[0][0]}")
    elif not len(sites):
        say(f"{name}: it holds no entry, so no row will match")
    return sites


def _causes(rejected: pl.DataFrame) -> list[tuple[str, pl.DataFrame]]:
    """The commonest first. Advice that quotes its own entry does not make a cause of its own."""
    cause = pl.col("reason").str.replace(r": write mobileapp::.*", "").alias("cause")
    groups = rejected.with_columns(cause).partition_by("cause")
    return [(rows["reason"][0], rows) for rows in sorted(groups, key=len, reverse=True)]


def _say_cause(name: str, reason: str, rows: pl.DataFrame) -> None:
    shown = rows.select("position", "entry").head(_EXAMPLES).iter_rows()
    examples = [f"entry {position}, '{redact(entry or '')}'" for position, entry in shown]
    if len(rows) == 1:
        say(f"{name}: {examples[0]}, is not used: {reason}")
    else:
        say(f"{name}: {len(rows):,} entries are not used: {reason} ({'; '.join(examples)})")
