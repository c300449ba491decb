"""`urlnorm keys`."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import click

from urlnorm_df.cli._common import (
    OneLineCommand,
    base_options,
    friendly_errors,
    profile_option,
    read_options,
    say,
    write_options,
)
from urlnorm_df.cli._jobs import EXIT_CODES, parse_share, watched
from urlnorm_df.definition import COLUMNS
from urlnorm_df.errors import redact
from urlnorm_df.etl import add_keys
from urlnorm_df.formats import (
    OptionError,
    ReadOptions,
    WriteOptions,
)
from urlnorm_df.rules import ProfileLike
from urlnorm_df.sites import SiteList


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
@click.option("--match", metavar="LIST", help="Add site_match: each row's entry in this site list.")
@click.option("--match-column", metavar="NAME", help="The column of entries, if LIST is a table.")
@click.option("--strict", is_flag=True, help="Stop at the first bad row.")
@click.option("--max-invalid", metavar="SHARE", help="Fail if more rows than this, as 1%, are bad.")
@click.option("--replace-keys", is_flag=True, help="Replace key columns that the input has.")
@click.option("--resume", is_flag=True, help="Redo only the outputs that are missing or stale.")
@write_options
@read_options
@click.option("--threads", type=click.IntRange(1), help="Threads that make keys.  [default: all]")
@click.option("--summary", "summary_file", metavar="FILE", help="Write the figures as JSON.")
@click.option("-q", "--quiet", is_flag=True, help="Print only errors, and a guessed encoding.")
@friendly_errors
def keys(
    source: str,
    output: str,
    columns: Sequence[str],
    names: str,
    match: str | None,
    match_column: str | None,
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
            match=_site_list(match, match_column, options["profile"], options["strict"]),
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


def _site_list(
    path: str | None, column: str | None, profile: ProfileLike, strict: bool
) -> SiteList | None:
    if path is None:
        if column is not None:
            raise OptionError("--match-column needs --match")
        return None
    with warnings.catch_warnings(action="ignore"):
        sites = SiteList(path, profile=profile, column=column, strict=strict)
    # Even under --quiet: an entry that is not used lets its site past the list.
    for position, entry, reason in sites.rejected.iter_rows():
        say(f"{path}: entry {position}, '{redact(entry or '')}', is not used: {reason}")
    return sites
