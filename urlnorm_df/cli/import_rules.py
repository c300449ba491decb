"""`urlnorm import-rules`."""

from collections.abc import Sequence

import click

from urlnorm_df import importing
from urlnorm_df.cli._common import OneLineCommand, friendly_errors, say
from urlnorm_df.rules import DEFAULT_PROFILE
from urlnorm_df.storage.guarding import refuse_overwriting
from urlnorm_df.storage.places import locate
from urlnorm_df.storage.publishing import publish, refuse_existing


@click.command("import-rules", cls=OneLineCommand)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("-o", "--output", default="-", help="The rule file to write.  [default: stdout]")
@click.option(
    "--extends",
    default=DEFAULT_PROFILE,
    show_default=True,
    metavar="PROFILE",
    help="A built-in name or a rule file.",
)
@click.option("--overwrite", is_flag=True, help="Replace an output that exists.")
@click.option("--skipped", "lists_skipped", is_flag=True, help="List each line that was left out.")
@friendly_errors
def import_rules(
    files: Sequence[str], output: str, extends: str, overwrite: bool, lists_skipped: bool
) -> None:
    """Make a rule file of published lists of trackers and redirectors.

    A FILE holds $removeparam filters of AdGuard or uBlock Origin, or is Brave's query filter,
    clean-urls or debounce list. Such lists drop some parameters that name content, so check the
    result with `urlnorm diff`.
    """
    place = locate(output)
    refuse_overwriting([place], inputs=files, profiles=[extends])
    refuse_existing(place, overwrite)
    imported = importing.import_rules(files, extends=extends)
    with publish(place, overwrite=overwrite) as file:
        file.write(imported.toml.encode())
    for each in imported.skipped if lists_skipped else ():
        say(f"{each.file}:{each.line}: {each.reason}{' (in part)' * each.in_part}: {each.text}")
    for line in str(imported).split("\n"):
        say(line)
