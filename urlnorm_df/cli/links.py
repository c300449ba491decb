"""`urlnorm links`."""

from contextlib import suppress

import click

from urlnorm_df.cli._common import (
    OneLineCommand,
    friendly_errors,
    read_options,
    say,
    say_notes,
    write_options,
)
from urlnorm_df.cli._groups import MaskingGroup
from urlnorm_df.errors import counted
from urlnorm_df.formats import ReadOptions, WriteOptions
from urlnorm_df.links import LinkTable, files
from urlnorm_df.links.columns import MAX_ID
from urlnorm_df.links.table import SCHEMES
from urlnorm_df.tables import find_files

_table = click.argument("path", metavar="TABLE")
_source = click.argument("source", metavar="INPUT")
_output = click.option("-o", "--output", default="-", help="The file to write.  [default: stdout]")
_column = click.option("--column", help="The column to read.  [default: the one of URLs]")
_base = click.option("--base", metavar="URL", help="What comes before a code in a short URL.")


@click.group(cls=MaskingGroup)
def links() -> None:
    """Make, expand, serve and count short links.

    TABLE is a SQLite file, which `shorten` makes.
    """


links.command_class = OneLineCommand


@links.command()
@_table
@_source
@_output
@_column
@_base
@click.option("--scheme", type=click.Choice(SCHEMES), help="For a new table.  [default: counter]")
@click.option(
    "--start", type=click.IntRange(0, MAX_ID), metavar="ID", help="A new table's first id."
)
@click.option("--per-page", is_flag=True, help="In a new table, give one code to each n1url.")
@click.option("--prefix", default="", help="Put this before the names of the new columns.")
@click.option("--strict", is_flag=True, help="Stop at the first value that gets no code.")
@read_options
@write_options
@friendly_errors
def shorten(
    path: str,
    source: str,
    output: str,
    column: str | None,
    base: str | None,
    scheme: str | None,
    start: int | None,
    per_page: bool,
    prefix: str,
    strict: bool,
    read: ReadOptions,
    write: WriteOptions,
) -> None:
    """Add a code for each http(s) URL, and with a base its short URL."""
    listing = find_files(source)  # First, so that a mistyped name leaves no new table.
    table = LinkTable(path, scheme=scheme, start=start, per_page=per_page or None, base=base)
    run = files.shorten_file(
        table, listing, output, column=column, prefix=prefix, strict=strict, read=read, write=write
    )
    say_notes(source, run.notes)
    say(f"{counted(run.rows, 'row')}, {run.rows - run.links:,} without a code")


@links.command()
@_table
@_source
@_output
@_column
@_base
@click.option("--into", metavar="NAME", help="Add this column, and keep the one that is read.")
@click.option("--no-bare-codes", is_flag=True, help="Expand only short URLs under the base.")
@read_options
@write_options
@friendly_errors
def expand(
    path: str,
    source: str,
    output: str,
    column: str | None,
    base: str | None,
    into: str | None,
    no_bare_codes: bool,
    read: ReadOptions,
    write: WriteOptions,
) -> None:
    """Replace codes and short URLs with their targets."""
    table = LinkTable(path, base=base, create=False)
    run = files.expand_file(
        table,
        source,
        output,
        column=column,
        into=into,
        bare_codes=not no_bare_codes,
        read=read,
        write=write,
    )
    say_notes(source, run.notes)
    if not table.base:
        say(f"{path} has no base, so only bare codes were expanded; give --base for short URLs")
    say(f"{counted(run.rows, 'row')}, {run.links:,} expanded")


@links.command()
@_table
@_output
@write_options
@friendly_errors
def clicks(path: str, output: str, write: WriteOptions) -> None:
    """Write each link's code, URL and clicks, most clicked first."""
    run = files.write_clicks(LinkTable(path, create=False), output, write=write)
    say(f"{counted(run.rows, 'link')}, {run.links:,} clicked")


@links.command()
@_table
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 is any free."
)
@click.option("--permanent", is_flag=True, help="Answer 301: browsers then skip later clicks.")
@friendly_errors
def serve(path: str, host: str, port: int, permanent: bool) -> None:
    """Redirect GET /CODE to its target, and count the clicks."""
    from urlnorm_df.links import server

    with suppress(KeyboardInterrupt):  # The usual way to stop it, after the counts are written.
        server.serve(
            LinkTable(path, create=False),
            host=host,
            port=port,
            permanent=permanent,
            on_listening=lambda url: say(f"Serving {path} at {url}"),
        )
