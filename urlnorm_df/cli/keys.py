"""`urlnorm keys`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import click
from click.core import ParameterSource

from urlnorm_df.cli._common import (
    OneLineCommand,
    base_options,
    friendly_errors,
    in_text_option,
    profile_option,
)
from urlnorm_df.cli._jobs import EXIT_CODES, job_options, parse_share, watched
from urlnorm_df.cli._matching import list_options, site_list, take_list_options
from urlnorm_df.definition import COLUMNS
from urlnorm_df.errors import OptionError
from urlnorm_df.etl import add_keys
from urlnorm_df.formats import ReadOptions, WriteOptions
from urlnorm_df.rules import Profile
from urlnorm_df.sites import LIST_PROFILE, profile_for_lists


@click.command(cls=OneLineCommand, epilog=EXIT_CODES)
@click.argument("source", metavar="INPUT")
@click.option("-o", "--output", default="-", help="A file or a folder.  [default: stdout]")
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="NAME[=PREFIX]",
    help="A column of URLs, or a struct's field. Repeat it with a prefix for each one's keys.",
)
@base_options
@in_text_option
@click.option(
    "--keys",
    "names",
    default="n1url,n2url",
    show_default=True,
    help=f"Columns to add, of {', '.join(COLUMNS)}.",
)
@profile_option
@click.option("--private-domains", is_flag=True, help="Let url_domain follow private suffixes too.")
@click.option(
    "--match",
    multiple=True,
    metavar="LIST",
    help="Add site_match: each row's entry in these site lists. `shorteners` is built in.",
)
@click.option(
    "--match-label",
    is_flag=False,
    flag_value="",
    metavar="[NAME]",
    help="Add site_label too: the entry's value in this column, or else its list's name.",
)
@click.option(
    "--match-profile",
    metavar="NAME|FILE",
    help=f"The lists' rules.  [default: {LIST_PROFILE}, or --profile if that is a file]",
)
@list_options
@job_options
@friendly_errors
def keys(
    source: str,
    output: str,
    columns: Sequence[str],
    names: str,
    match: Sequence[str],
    match_label: str | None,
    match_profile: str | None,
    max_invalid: str | None,
    read: ReadOptions,
    write: WriteOptions,
    summary_file: str | None,
    quiet: bool,
    **options: Any,
) -> None:
    """Add key columns to files.

    INPUT is a file, a glob in quotes, a folder, a URI such as s3://bucket/logs, or - for stdin.
    A folder is mirrored file by file.
    """
    given_by = click.get_current_context().get_parameter_source
    for name in () if match else ("column", "label", "profile", "aliases", "wrappers"):
        if given_by(f"match_{name}") != ParameterSource.DEFAULT:
            raise OptionError(f"--match-{name} needs --match")
    of_lists = take_list_options(options) | {"label": match_label or None}
    profiles = [options["profile"], match_profile]
    reads = {"inputs": [source], "profiles": profiles, "site_lists": match}
    with watched(output, summary_file, quiet, reads) as progress:
        of_lists["profile"] = match_profile or profile_for_lists(Profile.load(options["profile"]))
        add_keys(
            source,
            output,
            column=_prefixes(columns),
            keys=[name.strip() for name in names.split(",")],
            match=site_list(match, **of_lists),
            match_label=match_label is not None,
            max_invalid=parse_share(max_invalid),
            to=write.format,
            excel=write.excel,
            overwrite=write.overwrite,
            progress=progress,
            **asdict(read),
            **options,
        )


def _prefixes(columns: Sequence[str]) -> dict[str, str]:
    prefixes: dict[str, str] = {}
    for column in columns:
        name, prefix = column.rsplit("=", 1) if "=" in column else (column, "")
        if name in prefixes:
            raise OptionError(f"--column {name} is given twice")
        prefixes[name] = prefix
    return prefixes
