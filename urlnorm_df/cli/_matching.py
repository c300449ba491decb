"""The options that name site lists and apps, for `urlnorm keys` and `urlnorm filter`."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import click
import polars as pl

from urlnorm_df.cli._common import Command, say
from urlnorm_df.errors import redact
from urlnorm_df.sites import SiteList, require_usable_entries
from urlnorm_df.sites.files import Files

_EXAMPLES = 3
_OPTIONS: list[Callable[[Command], Command]] = [
    click.option(
        "--match-column", metavar="NAME", help="The column of entries, if a list is a table."
    ),
    click.option(
        "--match-aliases/--no-match-aliases",
        default=True,
        help="Let entries stand for their aliases too.  [default: on]",
    ),
    click.option(
        "--match-wrappers/--no-match-wrappers",
        default=True,
        help="Match wrapped URLs by their wrappers too.  [default: on]",
    ),
    click.option(
        "--bundle-column", metavar="NAME", help="A column of app ids, for the rows with no page."
    ),
    click.option("--os-column", metavar="NAME", help="The column of those apps' systems."),
]


def list_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def take_list_options(options: dict[str, Any]) -> dict[str, Any]:
    """Take SiteList's own out of a command's options."""
    taken = {name: options.pop(f"match_{name}") for name in ("column", "aliases", "wrappers")}
    return {**taken, "strict": options["strict"]}


def site_list(names: Sequence[str], **options: Any) -> SiteList | None:
    """One list of all these files, with what it cannot use said on stderr."""
    if not names:
        return None
    # The warning about rejected entries is said more fully below.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        sites = SiteList(Files(names), **options)
    rejected = sites.rejected
    if "list" not in rejected.columns:
        rejected = rejected.with_columns(list=pl.lit(names[0]))
    # Even under --quiet: an entry that is not used lets its site past the list.
    for rows in sorted(rejected.partition_by("list", "reason"), key=len, reverse=True):
        _say_cause(rows)
    require_usable_entries(sites)
    if not len(sites):
        say(f"{', '.join(names)}: it holds no entry, so no row will match")
    return sites


def _say_cause(rows: pl.DataFrame) -> None:
    name, reason = rows["list"][0], rows["reason"][0]
    shown = rows.select("position", "entry").head(_EXAMPLES).iter_rows()
    examples = [f"entry {position}, '{redact(entry or '')}'" for position, entry in shown]
    if len(rows) == 1:
        say(f"{name}: {examples[0]}, is not used: {reason}")
    else:
        say(f"{name}: {len(rows):,} entries are not used: {reason} ({'; '.join(examples)})")
