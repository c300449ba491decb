"""The `urlnorm` command: parse arguments, call the library, print."""

import click

from urlnorm_df import kernel
from urlnorm_df.cli.keys import keys
from urlnorm_df.version import __version__

_KERNEL = "in use" if kernel.LOADED else "NOT in use: keys are the same, but slow"


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message=f"urlnorm-df %(version)s\ncompiled kernel: {_KERNEL}")
def main() -> None:
    """Turn URLs into page keys (n1url) and site keys (n2url)."""


main.add_command(keys)
