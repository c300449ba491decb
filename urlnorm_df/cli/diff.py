"""`urlnorm diff`."""

from dataclasses import asdict

import click

from urlnorm_df.analysis.diff import diff as make_diff
from urlnorm_df.cli._common import (
    OneLineCommand,
    base_options,
    friendly_errors,
    read_options,
    write_options,
)
from urlnorm_df.cli._results import result_options, show
from urlnorm_df.errors import OptionError
from urlnorm_df.formats import ReadOptions, WriteOptions
from urlnorm_df.formats.writing import output_format
from urlnorm_df.rules import DEFAULT_PROFILE
from urlnorm_df.storage.guarding import refuse_overwriting
from urlnorm_df.storage.places import locate
from urlnorm_df.storage.publishing import refuse_existing


@click.command(cls=OneLineCommand)
@click.option(
    "--profile", default=DEFAULT_PROFILE, show_default=True, help="The profile of the old keys."
)
@click.option("--against", required=True, help="The profile of the new keys.")
@click.option("-o", "--output", metavar="FILE", help="Write the old-to-new key table; - is stdout.")
@result_options
@base_options
@write_options
@read_options
@friendly_errors
def diff(
    source: str,
    column: str | None,
    top: int,
    as_json: bool,
    profile: str,
    against: str,
    output: str | None,
    read: ReadOptions,
    write: WriteOptions,
    **base: str | None,
) -> None:
    """Show what a change of profile does to the keys.

    INPUT is a file, a glob, a folder, or - for stdin. A profile is a built-in name or a rule file.
    """
    refuse_overwriting([output], inputs=[source], profiles=[profile, against])
    _check_output(output, write)
    result = make_diff(source, column, profile=profile, against=against, top=top, read=read, **base)
    if output is not None:
        result.write_key_table(output, **asdict(write))
    show(result, source, as_json=as_json, err=output == "-")


def _check_output(output: str | None, write: WriteOptions) -> None:
    """Refuse now what would otherwise fail after the whole input was read."""
    if output is None:
        if write != WriteOptions():
            raise OptionError("--to, --excel and --overwrite are for the key table; give -o FILE")
        return
    place = locate(output)
    output_format(place, write, None)
    refuse_existing(place, write.overwrite)
