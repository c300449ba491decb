"""The `urlnorm` command: parse arguments, call the library, print."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

from urlnorm_df import kernel
from urlnorm_df.cli._groups import MaskingGroup
from urlnorm_df.definition import domains
from urlnorm_df.version import __version__

_KERNEL = (
    "in use" if kernel.LOADED else f"NOT in use (keys are the same, but slow): {kernel.FAILURE}"
)


class _Commands(MaskingGroup):
    """Each public module here holds the command of its name, and is imported only to run it."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        # On Windows click would expand a glob, even one in quotes.
        options["windows_expand_args"] = False
        return super().main(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (module.name for module in iter_modules(__path__))
        return [name.replace("_", "-") for name in names if name[0] != "_"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        name = cmd_name.replace("-", "_")
        command: click.Command = getattr(import_module(f"{__name__}.{name}"), name)
        return command


def _show_version(ctx: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked:
        click.echo(f"urlnorm-df {__version__}")
        click.echo(f"compiled kernel: {_KERNEL}")
        click.echo(f"Public Suffix List: {domains.list_date()}")
        ctx.exit()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the versions that results rest on, and exit.",
)
def main() -> None:
    """Turn URLs into page keys (n1url) and site keys (n2url)."""
