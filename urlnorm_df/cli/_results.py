"""What `diff` and `report` share: their options, and how a result is printed."""

import json

import click

from urlnorm_df.analysis.diff import Diff
from urlnorm_df.analysis.report import Report
from urlnorm_df.cli._common import Command, say_notes


def result_options(command: Command) -> Command:
    """Passes `source`, `column`, `top` and `as_json`."""
    for option in (
        click.option("--json", "as_json", is_flag=True, help="Print the results as JSON."),
        click.option(
            "--top",
            type=click.IntRange(1),
            default=10,
            show_default=True,
            metavar="N",
            help="How many rows each ranking holds.",
        ),
        click.option("--column", metavar="NAME", help="The column of URLs; found if not given."),
        click.argument("source", metavar="INPUT"),
    ):
        command = option(command)
    return command


def show(result: Diff | Report, source: str, *, as_json: bool, err: bool = False) -> None:
    say_notes(source, result.notes)
    click.echo(json.dumps(result.to_dict(), indent=2) if as_json else str(result), err=err)
