"""`urlnorm filter`."""

from dataclasses import asdict
from typing import Any

import click

from urlnorm_df.cli._common import OneLineCommand, base_options, friendly_errors
from urlnorm_df.cli._jobs import EXIT_CODES, job_options, parse_share, refuse_same_file, watched
from urlnorm_df.cli._matching import list_options, site_list, take_list_options
from urlnorm_df.errors import OptionError
from urlnorm_df.etl import filter_files
from urlnorm_df.formats import ReadOptions, WriteOptions
from urlnorm_df.sites import LIST_PROFILE


@click.command(cls=OneLineCommand, epilog=EXIT_CODES)
@click.argument("source", metavar="INPUT")
@click.option("-o", "--output", default="-", help="A file or a folder.  [default: stdout]")
@click.option(
    "--block", multiple=True, metavar="LIST", help="Drop the rows that it matches. May be repeated."
)
@click.option(
    "--allow", multiple=True, metavar="LIST", help="Keep only its pages' rows. May be repeated."
)
@click.option("--dropped", metavar="FILE", help="Write the dropped rows, with why, to this file.")
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="NAME",
    help="The column of URLs, or a struct's field.",
)
@base_options
@list_options
@click.option("--keys", "names", help="Key columns to add, as in `urlnorm keys`.  [default: none]")
@click.option(
    "--profile",
    metavar="NAME|FILE",
    help=f"The rules of the lists and of --keys.  [default: {LIST_PROFILE} for the lists]",
)
@click.option("--private-domains", is_flag=True, help="Let url_domain follow private suffixes too.")
@job_options
@friendly_errors
def filter(
    source: str,
    output: str,
    block: tuple[str, ...],
    allow: tuple[str, ...],
    columns: tuple[str, ...],
    names: str | None,
    max_invalid: str | None,
    read: ReadOptions,
    write: WriteOptions,
    summary_file: str | None,
    quiet: bool,
    **options: Any,
) -> None:
    """Keep the rows that block and allow lists let through.

    INPUT is a file, a glob in quotes, a folder, a URI such as s3://bucket/logs, or - for stdin.
    Where both kinds of list match, the more specific entry wins, and on a tie the block. A row that
    is not a URL stays, unless there is an allow list.
    """
    if len(columns) > 1:
        raise OptionError("rows are judged on one column, so give --column once")
    refuse_same_file(summary_file, options["dropped"])
    if [source, *block, *allow].count("-") > 1:
        raise OptionError("only one of the input and the lists can be stdin")
    of_lists = take_list_options(options) | {"profile": options["profile"] or LIST_PROFILE}
    reads = {"inputs": [source], "profiles": [options["profile"]], "site_lists": [*block, *allow]}
    with watched(output, summary_file, quiet, reads) as progress:
        filter_files(
            source,
            output,
            block=site_list(block, **of_lists),
            allow=site_list(allow, **of_lists),
            column=columns[0] if columns else None,
            keys=[] if names is None else [name.strip() for name in names.split(",")],
            max_invalid=parse_share(max_invalid),
            to=write.format,
            excel=write.excel,
            overwrite=write.overwrite,
            progress=progress,
            **asdict(read),
            **options,
        )
