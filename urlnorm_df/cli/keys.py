"""`urlnorm keys`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import click

from urlnorm_df.cli._common import (
    OneLineCommand,
    base_options,
    friendly_errors,
    profile_option,
)
from urlnorm_df.cli._jobs import EXIT_CODES, job_options, parse_share, watched
from urlnorm_df.cli._matching import match_options, site_list
from urlnorm_df.definition import COLUMNS
from urlnorm_df.errors import OptionError
from urlnorm_df.etl import add_keys
from urlnorm_df.formats import ReadOptions, WriteOptions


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
@click.option(
    "--keys",
    "names",
    default="n1url,n2url",
    show_default=True,
    help=f"Columns to add, of {', '.join(COLUMNS)}.",
)
@profile_option
@click.option("--private-domains", is_flag=True, help="Let url_domain follow private suffixes too.")
@match_options
@job_options
@friendly_errors
def keys(
    source: str,
    output: str,
    columns: Sequence[str],
    names: str,
    match: str | None,
    match_column: str | None,
    match_aliases: bool,
    match_wrappers: bool,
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
    reads = {"inputs": [source], "profiles": [options["profile"]], "site_lists": [match]}
    with watched(output, summary_file, quiet, reads) as progress:
        add_keys(
            source,
            output,
            column=_prefixes(columns),
            keys=[name.strip() for name in names.split(",")],
            match=site_list(
                match,
                column=match_column,
                aliases=match_aliases,
                wrappers=match_wrappers,
                profile=options["profile"],
                strict=options["strict"],
            ),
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
