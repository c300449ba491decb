"""What the commands share: options for files and profiles, and how a run ends.

@click.command()
@read_options       # Passes `read`, a ReadOptions.
@write_options      # Passes `write`, a WriteOptions.
@profile_option     # Passes `profile`, a name or a path.
@friendly_errors    # Last, next to the function.
def name(read: ReadOptions, write: WriteOptions, profile: str) -> None: ...
"""

import os
import signal
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from enum import IntEnum
from functools import wraps
from typing import Any, NoReturn

import click
import pyarrow as pa

from urlnorm_df.errors import OptionError, RuleError, masked, printable
from urlnorm_df.formats import READ_FORMATS, WRITE_FORMATS, ReadOptions, WriteOptions
from urlnorm_df.rules import DEFAULT_PROFILE

Command = Callable[..., Any]

_DELIMITER_NAMES = {"tab": "\t", r"\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
_AS_GIVEN = ("encoding", "allow_broken_bytes", "header", "skip_lines", "quotes", "sheet")
_LONGEST_MESSAGE = 1000


class Exit(IntEnum):
    FAILED = 1
    USAGE = 2
    TOO_MANY_INVALID = 3
    INTERRUPTED = 130
    CLOSED_PIPE = 141
    TERMINATED = 143


class _Terminated(KeyboardInterrupt):
    """SIGTERM, with which a scheduler stops a job."""


class OneLineCommand(click.Command):
    """For `@click.command(cls=...)`: a mistake in the arguments gets one line, as others do."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            *_, given = self.make_parser(ctx).parse_args(list(args))
            for option, count in Counter(given).items():
                # click would take the last, and say nothing.
                is_plain_flag = getattr(option, "is_flag", False) and not option.secondary_opts
                if count > 1 and not (option.multiple or is_plain_flag):
                    names = " / ".join([*option.opts, *option.secondary_opts])
                    raise click.UsageError(f"{names} is given {count} times; give it once.")
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            fail(f"{error.format_message()} See '{ctx.command_path} --help'.", Exit.USAGE)


_EXPECTED_ERRORS = OSError, ValueError, ModuleNotFoundError, pa.ArrowException, KeyboardInterrupt
_EXIT_CODES = {
    OptionError: Exit.USAGE,
    RuleError: Exit.USAGE,
    _Terminated: Exit.TERMINATED,
    KeyboardInterrupt: Exit.INTERRUPTED,
    BrokenPipeError: Exit.CLOSED_PIPE,
}


profile_option = click.option(
    "--profile", default=DEFAULT_PROFILE, show_default=True, help="A built-in name or a rule file."
)


in_text_option = click.option(
    "--in-text", is_flag=True, help="The column holds text, such as posts: find its links."
)


def base_options(command: Command) -> Command:
    """Passes `base` and `base_column`."""
    by_row = click.option("--base-column", metavar="NAME", help="The same, from this column.")
    fixed = click.option("--base", metavar="URL", help="The host or page that paths are on.")
    return fixed(by_row(command))


def read_options(command: Command) -> Command:
    @click.option(
        "--format", "format_", type=click.Choice(READ_FORMATS), help="The input's format."
    )
    @click.option("--encoding", metavar="NAME", help="Such as cp932 or cp1252.  [default: utf-8]")
    @click.option("--allow-broken-bytes", is_flag=True, help="Go on past bytes that do not decode.")
    @click.option("--delimiter", metavar="CHAR", help="What splits cells: a character, or 'tab'.")
    @click.option("--header/--no-header", default=None, help="Whether a row names the columns.")
    @click.option(
        "--skip-lines", type=click.IntRange(0), metavar="N", help="Lines above the table."
    )
    @click.option("--quotes/--no-quotes", default=None, help="Whether quotes enclose cells.")
    @click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
    @friendly_errors
    @wraps(command)
    def with_options(*arguments: Any, **given: Any) -> Any:
        delimiter = given.pop("delimiter")
        read = ReadOptions(
            format=given.pop("format_"),
            delimiter=_DELIMITER_NAMES.get(delimiter, delimiter),
            **{name: given.pop(name) for name in _AS_GIVEN},
        )
        return command(*arguments, read=read, **given)

    return with_options


def write_options(command: Command) -> Command:
    @click.option("--to", type=click.Choice(WRITE_FORMATS), help="The output's format.")
    @click.option("--excel", is_flag=True, help="Write CSV for Excel, with formulas made text.")
    @click.option("--overwrite", is_flag=True, help="Replace an output that exists.")
    @wraps(command)
    def with_options(*arguments: Any, to: str, excel: bool, overwrite: bool, **given: Any) -> Any:
        write = WriteOptions(format=to, excel=excel, overwrite=overwrite)
        return command(*arguments, write=write, **given)

    return with_options


def friendly_errors(command: Command) -> Command:
    """End a user's mistake with one line and its exit code, and a closed pipe with no word."""

    @wraps(command)
    def guarded(*arguments: Any, **given: Any) -> Any:
        try:
            with _stopping_gently():
                result = command(*arguments, **given)
            sys.stdout.flush()
        except BrokenPipeError as error:
            # Python flushes stdout again as it exits, and would complain.
            with suppress(OSError, ValueError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(exit_code(error))
        except _EXPECTED_ERRORS as error:
            fail(describe(error), exit_code(error))
        return result

    return guarded


@contextmanager
def _stopping_gently() -> Iterator[None]:
    """Let Ctrl-C end a wait on a pipe or a terminal, and SIGTERM clean up as Ctrl-C does."""

    def stop(*_: object) -> NoReturn:
        raise _Terminated

    if sys.platform != "win32":
        # Polars installs a handler under which the system resumes an interrupted read or write.
        signal.siginterrupt(signal.SIGINT, True)
    with ExitStack() as stack:
        with suppress(ValueError):  # Only the main thread may handle signals.
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, stop))
        yield


def exit_code(error: BaseException) -> Exit:
    return next(
        (code for kind, code in _EXIT_CODES.items() if isinstance(error, kind)), Exit.FAILED
    )


def describe(error: BaseException) -> str:
    text = "interrupted" if isinstance(error, KeyboardInterrupt) else str(error)
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return masked(text.strip())[:_LONGEST_MESSAGE]


def say(message: str) -> None:
    """One line on stderr, and no secret, whatever the message holds."""
    click.echo(printable(masked(message)), err=True)


def say_notes(name: str, notes: Iterable[str]) -> None:
    """Tell what was detected in a source."""
    if told := "; ".join(notes):
        say(f"{name}: {told}")


def fail(message: str, code: Exit = Exit.FAILED) -> NoReturn:
    say(f"Error: {message}")
    sys.exit(code)
