"""What a person sees of a job on stderr: a bar on a terminal, notes, and totals."""

import sys
from collections.abc import Mapping

import click

from urlnorm_df.cli._common import say, say_notes
from urlnorm_df.errors import counted
from urlnorm_df.etl.summary import FilterSummary, Summary, SummaryWithDrops

_BAR_STEPS = 1000


class Watcher:
    def __init__(self, quiet: bool, bar: bool) -> None:
        self.summary: Summary | None = None
        self._quiet = quiet
        hidden = quiet or not bar or not sys.stderr.isatty()
        self._bar = click.progressbar(length=_BAR_STEPS, file=sys.stderr, hidden=hidden)

    def __enter__(self) -> "Watcher":
        return self

    def __exit__(self, *_: object) -> None:
        if self.summary is None or self._quiet:
            return
        self._bar.render_finish()
        # A thousand files that were saved alike get one line.
        alike: dict[tuple[str, ...], list[str]] = {}
        for file in self.summary.files:
            alike.setdefault(tuple(file.notes), []).append(_shown(file.input))
        for notes, (first, *others) in alike.items():
            say_notes(first + f" and {counted(len(others), 'other file')}" * bool(others), notes)
        for note in self.summary.notes:
            say(f"Note: {note}")

    def update(self, summary: Summary) -> None:
        self.summary = summary
        self._bar.update(round(summary.share_done * _BAR_STEPS) - self._bar.pos)

    @property
    def current_input(self) -> str:
        files = self.summary.files if self.summary else []
        return next((_shown(file.input) for file in files if file.status == "unfinished"), "")

    def say_totals(self) -> None:
        if (run := self.summary) is None or self._quiet:
            return
        parts = [counted(run.rows, "row")]
        if isinstance(run, SummaryWithDrops):
            parts += [f"{run.rows_kept:,} kept", f"{run.rows_dropped:,} dropped"]
        if len(columns := run.by_column) > 1:
            parts += [_without_keys(reasons, f" in {name}") for name, reasons in columns.items()]
        else:
            parts.append(_without_keys(run.rows_without_keys, _fate(run)))
        if len(run.files) > 1 or run.files_skipped:
            parts.append(f"{counted(run.files_written, 'file')} written")
        if run.files_skipped:
            parts.append(f"{run.files_skipped:,} skipped as up to date")
        say(", ".join([*parts, f"{run.seconds:.2f} s"]))


def _fate(run: Summary) -> str:
    if not (isinstance(run, FilterSummary) and run.rows_not_urls):
        return ""
    return " among the kept" if run.keeps_non_urls else " among the dropped"


def _without_keys(reasons: Mapping[str, int], where: str) -> str:
    listed = ", ".join(f"{code} {count:,}" for code, count in reasons.items())
    return f"{sum(reasons.values()):,} without keys{where}" + (listed and f" ({listed})")


def _shown(name: str) -> str:
    return "stdin" if name == "-" else name
