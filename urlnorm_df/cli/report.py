"""`urlnorm report`."""

from typing import Any

import click

from urlnorm_df.analysis.report import report as make_report
from urlnorm_df.cli._common import (
    OneLineCommand,
    base_options,
    friendly_errors,
    in_text_option,
    profile_option,
    read_options,
)
from urlnorm_df.cli._results import result_options, show
from urlnorm_df.formats import ReadOptions


@click.command(cls=OneLineCommand)
@result_options
@base_options
@in_text_option
@click.option("--weight", metavar="NAME", help="Rank by this column of numbers, and not by rows.")
@profile_option
@read_options
@friendly_errors
def report(
    source: str,
    column: str | None,
    top: int,
    as_json: bool,
    profile: str,
    read: ReadOptions,
    **options: Any,
) -> None:
    """Count URLs, pages and sites, and look for missing rules.

    INPUT is a file, a glob, a folder, or - for stdin.
    """
    show(
        make_report(source, column, profile=profile, top=top, read=read, **options),
        source,
        as_json=as_json,
    )
