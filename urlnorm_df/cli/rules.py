"""`urlnorm rules`."""

import json

import click

from urlnorm_df.cli._common import OneLineCommand, friendly_errors
from urlnorm_df.rules import DEFAULT_PROFILE, Profile


@click.command(cls=OneLineCommand)
@click.argument("profile", default=DEFAULT_PROFILE)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, not TOML.")
@click.option("--fingerprint", is_flag=True, help="Print only the fingerprint.")
@friendly_errors
def rules(profile: str, as_json: bool, fingerprint: bool) -> None:
    """Check a profile, and print the rules in force as a rule file.

    PROFILE is a built-in name (such as standard-2) or a rule file.
    """
    loaded = Profile.load(profile)
    if fingerprint:
        click.echo(loaded.fingerprint)
    elif as_json:
        click.echo(json.dumps(loaded.to_dict(), indent=2))
    else:
        # TOML is UTF-8, whatever the locale is.
        click.echo(loaded.to_toml().encode(), nl=False)
