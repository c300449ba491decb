"""`urlnorm report`."""

import click

from urlnorm_df.analysis.report import report as make_report
from urlnorm_df.cli._common import (
    OneLineCommand,
    base_options,
    friendly_errors,
    profile_option,
    read_options,
)
from urlnorm_df.cli._results import result_options, show
from urlnorm_df.formats import ReadOptions


@click.command(cls=OneLineCommand)
@result_options
@base_options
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
    **base: str | None,
) -> None:
    """Count URLs, pages and sites, and look for missing rules.

    INPUT is a file, a glob, a folder, or - for stdin.
    """
    show(
        make_report(source, column, profile=profile, top=top, read=read, **base),
        source,
        as_json=as_json,
    )
