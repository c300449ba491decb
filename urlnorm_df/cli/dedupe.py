"""`urlnorm dedupe`."""

from dataclasses import asdict
from typing import Any, get_args

import click

from urlnorm_df.cli._common import (
    OneLineCommand,
    base_options,
    friendly_errors,
    profile_option,
)
from urlnorm_df.cli._jobs import EXIT_CODES, job_options, parse_share, refuse_same_file, watched
from urlnorm_df.duplicates.choice import KEYS, Keep
from urlnorm_df.errors import OptionError
from urlnorm_df.etl import dedupe_files
from urlnorm_df.formats import ReadOptions, WriteOptions


@click.command(cls=OneLineCommand, epilog=EXIT_CODES)
@click.argument("source", metavar="INPUT")
@click.option("-o", "--output", default="-", help="A file or a folder.  [default: stdout]")
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="NAME",
    help="The column of URLs, or a struct's field.",
)
@base_options
@click.option(
    "--on", default="n1url", show_default=True, metavar="KEY", help=f"One of {', '.join(KEYS)}."
)
@click.option(
    "--keep",
    type=click.Choice(get_args(Keep)),
    default="first",
    show_default=True,
    help="Which row of each key stays.",
)
@click.option(
    "--by",
    multiple=True,
    metavar="NAME",
    help="A column of numbers or times for --keep max or min. Repeat it to break ties.",
)
@click.option(
    "--within",
    multiple=True,
    metavar="NAME",
    help="A column that must be equal too, such as a day. May be repeated.",
)
@click.option("--count", metavar="NAME", help="Add this column: each key's number of rows.")
@click.option(
    "--against",
    multiple=True,
    metavar="PATH",
    help="Also drop rows whose key is in these files. May be repeated.",
)
@click.option("--against-column", metavar="NAME", help="Their column of keys or URLs.")
@click.option("--dropped", metavar="FILE", help="Write the dropped rows to this file.")
@click.option("--keys", "names", help="Key columns to add, as in `urlnorm keys`.  [default: none]")
@profile_option
@click.option("--private-domains", is_flag=True, help="Let url_domain follow private suffixes too.")
@job_options
@friendly_errors
def dedupe(
    source: str,
    output: str,
    columns: tuple[str, ...],
    against: tuple[str, ...],
    names: str | None,
    max_invalid: str | None,
    read: ReadOptions,
    write: WriteOptions,
    summary_file: str | None,
    quiet: bool,
    **options: Any,
) -> None:
    """Keep one row of each key, across all the files. Rows without a key all stay.

    INPUT is a file, a glob in quotes, a folder, a URI such as s3://bucket/logs, or - for stdin.
    A folder is mirrored file by file, and read in the order of its paths.
    """
    if len(columns) > 1:
        raise OptionError("rows are compared on one column, so give --column once")
    refuse_same_file(summary_file, options["dropped"])
    reads = {"inputs": [source, *against], "profiles": [options["profile"]]}
    with watched(output, summary_file, quiet, reads) as progress:
        dedupe_files(
            source,
            output,
            column=columns[0] if columns else None,
            against=against or None,
            keys=[] if names is None else [name.strip() for name in names.split(",")],
            max_invalid=parse_share(max_invalid),
            to=write.format,
            excel=write.excel,
            overwrite=write.overwrite,
            progress=progress,
            **asdict(read),
            **options,
        )
