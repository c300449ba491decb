"""`urlnorm keys`."""

import json
import sys
import warnings
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict
from fractions import Fraction
from typing import Any

import click

from urlnorm_df.cli._common import (
    Exit,
    OneLineCommand,
    describe,
    exit_code,
    fail,
    friendly_errors,
    profile_option,
    read_options,
    say,
    write_options,
)
from urlnorm_df.cli._watching import Watcher
from urlnorm_df.definition import COLUMNS
from urlnorm_df.errors import InvalidURLError, redact
from urlnorm_df.etl import Summary, TooManyInvalidError, add_keys
from urlnorm_df.formats import (
    OptionError,
    Place,
    ReadOptions,
    WriteOptions,
    locate,
    refuse_overwriting,
)
from urlnorm_df.formats.places import identity
from urlnorm_df.formats.publishing import publish, refuse_existing
from urlnorm_df.rules import ProfileLike
from urlnorm_df.sites import SiteList

_EXIT_CODES = """\b
Exit codes:
  0    done
  1    failed: a broken or missing input, an existing output, --strict, a full disk
  2    a wrong option, or a choice that must be made
  3    more bad rows than --max-invalid allows
  130  interrupted
  141  stdout was closed
  143  terminated
"""


@click.command(cls=OneLineCommand, epilog=_EXIT_CODES)
@click.argument("source", metavar="INPUT")
@click.option("-o", "--output", default="-", help="A file or a folder.  [default: stdout]")
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="NAME[=PREFIX]",
    help="A column of URLs, or a struct's field. Repeat it with a prefix for each one's keys.",
)
@click.option(
    "--keys",
    "names",
    default="n1url,n2url",
    show_default=True,
    help=f"Columns to add, of {', '.join(COLUMNS)}.",
)
@profile_option
@click.option("--private-domains", is_flag=True, help="Let url_domain follow private suffixes too.")
@click.option("--match", metavar="LIST", help="Add site_match: each row's entry in this site list.")
@click.option("--match-column", metavar="NAME", help="The column of entries, if LIST is a table.")
@click.option("--strict", is_flag=True, help="Stop at the first bad row.")
@click.option("--max-invalid", metavar="SHARE", help="Fail if more rows than this, as 1%, are bad.")
@click.option("--replace-keys", is_flag=True, help="Replace key columns that the input has.")
@click.option("--resume", is_flag=True, help="Redo only the outputs that are missing or stale.")
@write_options
@read_options
@click.option("--threads", type=click.IntRange(1), help="Threads that make keys.  [default: all]")
@click.option("--summary", "summary_file", metavar="FILE", help="Write the figures as JSON.")
@click.option("-q", "--quiet", is_flag=True, help="Print only errors.")
@friendly_errors
def keys(
    source: str,
    output: str,
    columns: Sequence[str],
    names: str,
    match: str | None,
    match_column: str | None,
    max_invalid: str | None,
    read: ReadOptions,
    write: WriteOptions,
    summary_file: str | None,
    quiet: bool,
    **options: Any,
) -> None:
    """Add key columns to files.

    INPUT is a file, a glob in quotes, a folder, a URI such as s3://bucket/logs, or - for stdin.
    A folder is mirrored file by file.
    """
    summary_place = _summary_place(summary_file, output) if summary_file else None
    refuse_overwriting(
        [summary_place], inputs=[source], profiles=[options["profile"]], site_lists=[match]
    )
    with ExitStack() as stack:
        watcher = stack.enter_context(Watcher(quiet, bar=output != "-" or not sys.stdout.isatty()))
        try:
            add_keys(
                source,
                output,
                column=_prefixes(columns),
                keys=[name.strip() for name in names.split(",")],
                match=_site_list(match, match_column, options["profile"], options["strict"]),
                max_invalid=None if max_invalid is None else _share(max_invalid),
                to=write.format,
                excel=write.excel,
                overwrite=write.overwrite,
                progress=watcher.update,
                **asdict(read),
                **options,
            )
        except (Exception, KeyboardInterrupt) as error:
            stack.close()
            message, code = _explain(error, watcher)
            _write_summary(summary_place, watcher.summary, message, code)
            if isinstance(error, InvalidURLError | TooManyInvalidError):
                fail(message, code)
            raise
    _write_summary(summary_place, watcher.summary, None, 0)
    watcher.say_totals()


def _prefixes(columns: Sequence[str]) -> dict[str, str]:
    prefixes: dict[str, str] = {}
    for column in columns:
        name, prefix = column.rsplit("=", 1) if "=" in column else (column, "")
        if name in prefixes:
            raise OptionError(f"--column {name} is given twice")
        prefixes[name] = prefix
    return prefixes


def _site_list(
    path: str | None, column: str | None, profile: ProfileLike, strict: bool
) -> SiteList | None:
    if path is None:
        if column is not None:
            raise OptionError("--match-column needs --match")
        return None
    with warnings.catch_warnings(action="ignore"):
        sites = SiteList(path, profile=profile, column=column, strict=strict)
    # Even under --quiet: an entry that is not used lets its site past the list.
    for position, entry, reason in sites.rejected.iter_rows():
        say(f"{path}: entry {position}, '{redact(entry or '')}', is not used: {reason}")
    return sites


def _share(text: str) -> float:
    is_percent = text.endswith("%")
    try:
        share = Fraction(str(float(text.removesuffix("%")))) / (100 if is_percent else 1)
    except ValueError:
        share = Fraction(-1)
    # A bare 1 might mean 1% or all.
    if not (0 <= share < 1 or (is_percent and share == 1)):
        raise OptionError(f"--max-invalid takes a share such as 1% or 0.01, not {text!r}")
    return float(share)


def _explain(error: BaseException, watcher: Watcher) -> tuple[str, Exit]:
    if isinstance(error, InvalidURLError):
        return f"{watcher.current_input}: {error}", Exit.FAILED
    if isinstance(error, TooManyInvalidError):
        return str(error), Exit.TOO_MANY_INVALID
    return describe(error), exit_code(error)


def _summary_place(file: str, output: str) -> Place:
    place, written = locate(file), locate(output)
    if place.is_stream or written.is_stream:
        if place.is_stream and written.is_stream:
            raise OptionError("the output and --summary cannot both go to stdout")
    elif identity(place) == identity(written):
        raise OptionError(f"--summary {place.name} is the output")
    refuse_existing(place, overwrite=True)
    return place


def _write_summary(place: Place | None, run: Summary | None, error: str | None, code: int) -> None:
    if place is None:
        return
    outcome = {"status": "failed" if code else "ok", "exit_code": code, "error": error}
    text = json.dumps({**outcome, **(run.to_dict() if run else {})}, indent=2)
    # On a full disk, the run's own error is the one to show.
    with suppress(*[OSError] * bool(code)), publish(place, overwrite=True) as file:
        file.write(f"{text}\n".encode())
