"""What the file commands share: a run is watched, and ends with a summary and an exit code."""

import json
import posixpath
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from typing import Any

import click

from urlnorm_df.cli._common import (
    Command,
    Exit,
    describe,
    exit_code,
    fail,
    read_options,
    write_options,
)
from urlnorm_df.cli._watching import Watcher
from urlnorm_df.errors import InvalidURLError, OptionError, masked
from urlnorm_df.etl import Summary, TooManyInvalidError
from urlnorm_df.storage.guarding import refuse_overwriting
from urlnorm_df.storage.places import Place, identity, locate
from urlnorm_df.storage.publishing import publish, refuse_existing

EXIT_CODES = """\b
Exit codes:
  0    done
  1    failed: a broken or missing input, an existing output, --strict, a full disk
  2    a wrong option, or a choice that must be made
  3    more bad rows than --max-invalid allows
  130  interrupted
  141  stdout was closed
  143  terminated
"""


_OPTIONS: list[Callable[[Command], Command]] = [
    click.option("--strict", is_flag=True, help="Stop at the first bad row."),
    click.option(
        "--max-invalid", metavar="SHARE", help="Fail if more rows than this, as 1%, are bad."
    ),
    click.option("--replace-keys", is_flag=True, help="Replace key columns that the input has."),
    click.option("--resume", is_flag=True, help="Redo only the outputs that are missing or stale."),
    write_options,
    read_options,
    click.option(
        "--threads",
        type=click.IntRange(1),
        help="Files or threads at work at once.  [default: all]",
    ),
    click.option("--summary", "summary_file", metavar="FILE", help="Write the figures as JSON."),
    click.option("-q", "--quiet", is_flag=True, help="Print only errors."),
]


def job_options(command: Command) -> Command:
    """For bad rows, outputs, reading and what is told."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@contextmanager
def watched(
    output: str, summary_file: str | None, quiet: bool, reads: Mapping[str, Any]
) -> Iterator[Callable[[Summary], None]]:
    """Around a job, which takes the `progress` given. `reads` is for `refuse_overwriting`."""
    summary_place = _summary_place(summary_file, output) if summary_file else None
    refuse_overwriting([summary_place], **reads)

    def update(run: Summary) -> None:
        nonlocal summary_place
        # A mirror's files are known at the first report, which comes before the first write.
        if watcher.summary is None and summary_place and _is_output(summary_place, run):
            summary_place = None
            raise OptionError(f"--summary {summary_file} is one of the outputs")
        watcher.update(run)

    with ExitStack() as stack:
        watcher = stack.enter_context(Watcher(quiet, bar=output != "-" or not sys.stdout.isatty()))
        try:
            yield update
        except (Exception, KeyboardInterrupt) as error:
            stack.close()
            message, code = _explain(error, watcher)
            _write_summary(summary_place, watcher.summary, message, code)
            if isinstance(error, InvalidURLError | TooManyInvalidError):
                fail(message, code)
            raise
    _write_summary(summary_place, watcher.summary, None, 0)
    watcher.say_totals()


def refuse_same_file(summary_file: str | None, dropped: str | None) -> None:
    if summary_file and dropped:
        places = [locate(summary_file), locate(dropped)]
        if len({"-" if place.is_stream else identity(place) for place in places}) == 1:
            raise OptionError("--dropped and --summary name the same file")


def parse_share(text: str | None) -> float | None:
    if text is None:
        return None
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
        return f"{masked(watcher.current_input)}: {error}", Exit.FAILED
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


def _is_output(place: Place, run: Summary) -> bool:
    if place.is_stream:
        return False
    name = posixpath.basename(place.path)
    namesakes = (locate(file.output) for file in run.files if name in file.output)
    return identity(place) in map(identity, namesakes)


def _write_summary(place: Place | None, run: Summary | None, error: str | None, code: int) -> None:
    if place is None:
        return
    outcome = {"status": "failed" if code else "ok", "exit_code": code, "error": error}
    text = json.dumps({**outcome, **(run.to_dict() if run else {})}, indent=2)
    # On a full disk, the run's own error is the one to show.
    with suppress(*[OSError] * bool(code)), publish(place, overwrite=True) as file:
        file.write(f"{text}\n".encode())
