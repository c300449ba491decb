"""`urlnorm explain`."""

import json
import sys
from collections.abc import Iterator

import click

from urlnorm_df.analysis.explain import explain as explain_url
from urlnorm_df.cli._common import OneLineCommand, friendly_errors, profile_option
from urlnorm_df.rules import Profile


@click.command(cls=OneLineCommand)
@click.argument("urls", metavar="URL...", nargs=-1, required=True)
@profile_option
@click.option("--private-domains", is_flag=True, help="Count private suffixes in url_domain.")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each URL.")
@friendly_errors
def explain(urls: tuple[str, ...], profile: str, private_domains: bool, as_json: bool) -> None:
    """Show the steps and rules that give each URL its keys.

    A URL of - reads one URL a line from standard input.
    """
    loaded = Profile.load(profile)
    for number, url in enumerate(_values(urls)):
        explanation = explain_url(url, profile=loaded, private_domains=private_domains)
        if as_json:
            click.echo(json.dumps(explanation.to_dict()))
        else:
            text = "\n" * bool(number) + str(explanation)
            encoding = sys.stdout.encoding or "utf-8"
            click.echo(text.encode(encoding, "backslashreplace").decode(encoding))


def _values(urls: tuple[str, ...]) -> Iterator[bytes]:
    for url in urls:
        if url == "-":
            yield from (line.rstrip(b"\r\n") for line in sys.stdin.buffer)
        else:
            yield url.encode(errors="surrogateescape")
