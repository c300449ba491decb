"""`urlnorm score`."""

from typing import Any

import click

from urlnorm_df.analysis.score import score as make_score
from urlnorm_df.cli._common import OneLineCommand, base_options, friendly_errors, read_options
from urlnorm_df.cli._results import label_options, progress_bar, result_options, show
from urlnorm_df.rules import DEFAULT_PROFILE


@click.command(cls=OneLineCommand)
@label_options
@click.option(
    "--profile",
    "profiles",
    multiple=True,
    default=[DEFAULT_PROFILE],
    show_default=True,
    help="A built-in name or a rule file. Repeat it to compare several.",
)
@result_options
@base_options
@read_options
@friendly_errors
def score(source: str, profiles: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Count the pages that a profile splits and merges, by your labels.

    INPUT is a file, a glob, a folder, or - for stdin.
    """
    with progress_bar() as progress:
        result = make_score(source, profile=profiles, progress=progress, **options)
    show(result, source, as_json=as_json)
