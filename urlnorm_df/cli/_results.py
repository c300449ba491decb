"""What the commands that analyse a column share: their options, and how a result is printed."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from urlnorm_df.analysis.display import Result
from urlnorm_df.analysis.labels import MAX_PATHS, Progress
from urlnorm_df.cli._common import Command, say_notes

_BAR_STEPS = 1000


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


def label_options(command: Command, *, required: bool = True) -> Command:
    """Passes `label` and `max_paths`."""
    command = click.option(
        "--max-paths",
        type=click.IntRange(1),
        default=MAX_PATHS,
        show_default=True,
        metavar="N",
        help="A label on more paths or hosts than this is a stock label, and says nothing.",
    )(command)
    text = "The column that is equal for rows of one page, such as a title or a content hash."
    return click.option("--label", required=required, metavar="NAME", help=text)(command)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """On stderr, if that is a terminal."""
    with click.progressbar(
        length=_BAR_STEPS, file=sys.stderr, hidden=not sys.stderr.isatty(), show_eta=False
    ) as bar:
        yield lambda share: bar.update(max(round(share * _BAR_STEPS) - bar.pos, 0))


def show(result: Result, source: str, *, as_json: bool, err: bool = False) -> None:
    say_notes(source, result.notes)
    click.echo(json.dumps(result.to_dict(), indent=2) if as_json else str(result), err=err)
