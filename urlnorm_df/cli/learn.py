"""`urlnorm learn`."""

from functools import partial
from typing import Any

import click

from urlnorm_df.analysis.learn import MIN_HOSTS
from urlnorm_df.analysis.learn import learn as find_rules
from urlnorm_df.analysis.learn.search import MAX_FALSE_SHARE, MIN_SUPPORT
from urlnorm_df.cli._common import (
    OneLineCommand,
    base_options,
    friendly_errors,
    profile_option,
    read_options,
)
from urlnorm_df.cli._results import label_options, progress_bar, result_options, show
from urlnorm_df.errors import OptionError
from urlnorm_df.storage.guarding import refuse_overwriting
from urlnorm_df.storage.places import locate
from urlnorm_df.storage.publishing import refuse_existing


@click.command(cls=OneLineCommand)
@partial(label_options, required=False)
@profile_option
@click.option("-o", "--output", metavar="FILE", help="Write the rule file; - is stdout.")
@click.option("--overwrite", is_flag=True, help="Replace an output that exists.")
@click.option(
    "--min-support",
    type=click.IntRange(1),
    default=MIN_SUPPORT,
    show_default=True,
    metavar="N",
    help="How many pages a rule must join.",
)
@click.option(
    "--max-false-share",
    type=click.FloatRange(0, 1),
    default=MAX_FALSE_SHARE,
    show_default=True,
    metavar="SHARE",
    help="How many false merges a rule may make for each page that it joins.",
)
@click.option(
    "--min-hosts",
    type=click.IntRange(1),
    default=MIN_HOSTS,
    show_default=True,
    metavar="N",
    help="With labels, how many domains must support a rule for every host.",
)
@result_options
@base_options
@read_options
@friendly_errors
def learn(
    source: str, profile: str, output: str | None, overwrite: bool, as_json: bool, **options: Any
) -> None:
    """Find the rules that a profile lacks, from the URLs alone or by your labels.

    INPUT is a file, a glob, a folder, or - for stdin.
    """
    refuse_overwriting([output], inputs=[source], profiles=[profile])
    if output is not None:
        refuse_existing(locate(output), overwrite)
    elif overwrite:
        raise OptionError("--overwrite is for the rule file; give -o FILE")
    with progress_bar() as progress:
        result = find_rules(source, profile=profile, progress=progress, **options)
    if output is not None:
        result.write(output, overwrite=overwrite)
    show(result, source, as_json=as_json, err=output == "-")
