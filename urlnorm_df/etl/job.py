"""Run the plan: for each output, skip it, or read, key and write it as three stages at once."""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

import pyarrow as pa

from urlnorm_df.errors import MaskedError, OptionError, counted
from urlnorm_df.etl import receipts
from urlnorm_df.etl.added import AddedColumns
from urlnorm_df.etl.plan import Task, leftovers, plan, warnings
from urlnorm_df.etl.summary import FileSummary, Summary
from urlnorm_df.formats import (
    WRITE_FORMATS,
    ReadOptions,
    Source,
    WriteOptions,
    open_file,
    open_source,
    refuse_overwriting,
    write_batches,
)
from urlnorm_df.formats.changes import refuse_changed
from urlnorm_df.formats.parquet import RECEIPT_KEY
from urlnorm_df.formats.provenance import Origin, last_run
from urlnorm_df.formats.writing import output_format
from urlnorm_df.rules import BUILT_IN, Profile, ProfileLike
from urlnorm_df.sites import file_of
from urlnorm_df.storage.names import parse_name
from urlnorm_df.storage.places import Listing, Place
from urlnorm_df.storage.publishing import clear_partials, refuse_existing

Batches = Iterator[pa.RecordBatch]


class TooManyInvalidError(MaskedError):
    """An output's share of bad rows is over `max_invalid`, so it was not published."""


@dataclass(kw_only=True)
class Job:
    command: ClassVar[str] = "keys"
    added: AddedColumns
    read: ReadOptions
    write: WriteOptions
    resume: bool
    max_invalid: float | None
    progress: Callable[[Summary], None]
    rule_file: ProfileLike | None = None
    _last_column: str | None = None
    _started: float = field(default_factory=time.perf_counter)

    def __post_init__(self) -> None:
        if self.max_invalid is not None and not 0 <= self.max_invalid <= 1:
            raise OptionError(f"max_invalid is a share from 0 to 1, not {self.max_invalid}")

    def run(self, listing: Listing, destination: Place) -> Summary:
        tasks = plan(listing, destination, self.write)
        refuse_overwriting(
            [task.output for task in tasks],
            profiles=[self.rule_file],
            site_lists=[None if self.added.sites is None else file_of(self.added.sites)],
        )
        if self.resume and not all(map(_can_resume, tasks)):
            raise OptionError("--resume needs files, not a pipe, as both input and output")
        # Every refusal comes before the first write.
        found = [self._existing_receipt(task) for task in tasks]
        kept, superseded = leftovers(listing, destination, tasks)
        for output in [] if self.write.overwrite else superseded:
            other = receipts.other_command(receipts.find(output), self.command)
            if other or not self.resume:
                remedy = "--overwrite" if other else "--resume"
                raise FileExistsError(
                    f"{output.name} is from an earlier version of the table; {remedy} removes it"
                )
        outputs = [task.output for task in tasks if is_file(task.output)]
        with suppress(OSError):  # One may be allowed to write where one cannot list.
            clear_partials(outputs + list(map(receipts.sidecar, outputs)))

        summary = self._start(tasks)
        summary.notes, files = warnings(listing, tasks, kept), summary.files

        def report(share_of_file: float) -> None:
            self._report(summary, (done + min(share_of_file, 1)) / len(tasks))

        for done, (task, receipt) in enumerate(zip(tasks, found, strict=True)):
            files[done].status = "unfinished"
            report(0)
            stamp = self._stamp(task, self.added)
            if skipped := self._still_good(receipt, stamp, files[done]):
                files[done] = skipped
                self._last_column = next(iter(skipped.invalid), self._last_column)
            else:
                files[done].notes = self._profile_notes(task, receipt) if receipt else []
                self._make(task, stamp, files[done], report, replaces=receipt is not None)
                files[done].status = "written"
            report(1)
        for output in superseded:
            receipts.remove(output)
        if superseded:
            removed = counted(len(superseded), "output")
            summary.notes.append(f"removed {removed} of files that the table has dropped")
        if not tasks:
            self._report(summary, 1)
        return summary

    def _start(self, tasks: list[Task]) -> Summary:
        profile = self.added.options.profile
        files = [FileSummary(task.input_name, task.output.name) for task in tasks]
        return Summary(profile.name, profile.fingerprint, files)

    def _report(self, summary: Summary, share: float) -> None:
        summary.share_done, summary.seconds = share, time.perf_counter() - self._started
        self.progress(summary)

    def _existing_receipt(self, task: Task) -> receipts.Receipt | None:
        output = task.output
        if not task.mirrored:
            output_format(output, self.write, None)
        if output.is_stream:
            return None
        refuse_existing(output, self.write.overwrite or self.resume)
        if not (self.resume and output.exists()):
            return None
        receipt = receipts.find(output)
        other = receipt and (
            receipts.other_input(receipt, task.inputs)
            or receipts.other_command(receipt, self.command)
        )
        if receipt is not None and not other:
            return receipt
        if not self.write.overwrite:
            whose = f"was made {other}" if other else "is not known to be from this job"
            raise FileExistsError(
                f"{output.name} already exists, and {whose}; --overwrite replaces it"
            )
        return None

    def _stamp(self, task: Task, added: AddedColumns) -> str:
        if not _can_resume(task):
            return ""
        for place in task.inputs.files.values():
            refuse_changed(place)
        written_as = self.write.format or parse_name(task.output.path).format
        settings = [added.settings(), self.read.settings(), written_as, self.write.excel]
        return receipts.stamp(task.inputs.files.values(), settings)

    def _still_good(
        self, receipt: receipts.Receipt | None, stamp: str, figures: FileSummary
    ) -> FileSummary | None:
        """The figures of an output that this run would make again, and would let pass."""
        if not receipt or not receipts.holds(receipt, stamp):
            return None
        earlier = replace(figures, status="skipped", **receipt["figures"])
        limit = 0 if self.added.options.strict else self.max_invalid
        return None if _excess(earlier, limit) else earlier

    def _profile_notes(self, task: Task, receipt: receipts.Receipt) -> list[str]:
        """For an output that is redone. Its new keys may no longer join those stored elsewhere."""
        ours, theirs = Origin.of(self.added.options.profile), self._made_by(task, receipt)
        if theirs is None:
            return [f"redone under the profile {ours}; its old receipt names no profile"]
        if theirs.fingerprint == ours.fingerprint:
            return []
        change = f"redone, as the profile changed from {theirs} to {ours}"
        return [f"{change}; for the earlier keys, {theirs.way_back()}"]

    def _made_by(self, task: Task, receipt: receipts.Receipt) -> Origin | None:
        if "fingerprint" in receipt:
            return Origin(receipt.get("profile", ""), receipt["fingerprint"])
        # Up to 0.2.0 a receipt named no profile. The footer does, if the job added keys.
        if self.added.options.keys and self._format(task, "csv") in ("parquet", "arrow"):
            with suppress(ValueError, OSError), open_file(task.output) as output:
                return last_run({**(output.schema.metadata or {}), **output.footer})
        # Or else the stamp does, if the profile is all that changed.
        same = (
            a for a in self._under_likely_profiles if self._stamp(task, a) == receipt.get("stamp")
        )
        return next((Origin.of(added.options.profile) for added in same), None)

    @cached_property
    def _under_likely_profiles(self) -> list[AddedColumns]:
        return [self.added, *(self.added.under(Profile.load(name)) for name in BUILT_IN)]

    def _make(
        self,
        task: Task,
        stamp: str,
        figures: FileSummary,
        report: Callable[[float], None],
        replaces: bool,
    ) -> None:
        with ExitStack() as stack:
            source = stack.enter_context(
                open_source(
                    self._inputs(task),
                    self.read,
                    wanted=self.added.wanted,
                    verbatim=self._format(task, "jsonl") == "jsonl",
                )
            )
            source.notes[:0] = figures.notes
            figures.notes = source.notes
            schema, rewrite = self._rewriter(task, source, figures)
            kind = self._format(task, source.format)

            def staged(batches: Batches) -> Batches:
                # A thread that waits on a pipe could not be stopped.
                if not all(map(is_file, task.inputs.files.values())):
                    return batches
                return _ahead(batches, stack.enter_context(ThreadPoolExecutor(1, "urlnorm-stage")))

            def receipt() -> receipts.Receipt:
                origin = Origin.of(self.added.options.profile)
                return receipts.make(self.command, stamp, task.inputs, figures, origin)

            def finish(partial: Place) -> None:
                for place in task.inputs.files.values():
                    refuse_changed(place)
                if stamp and (kind != "parquet" or parse_name(task.output.path).codec):
                    receipts.keep_beside(task.output, partial, receipt(), lone=not task.mirrored)

            keyed = staged(rewrite(staged(source.batches)))
            write_batches(
                task.output,
                schema,
                self._watched(keyed, source, figures, report),
                replace(self.write, format=kind, overwrite=self.write.overwrite or replaces),
                like=source,
                hold_stdout=self.max_invalid is not None,
                footer=lambda: {RECEIPT_KEY: json.dumps(receipt())},
                before_publishing=finish,
            )

    def _inputs(self, task: Task) -> Listing:
        return task.inputs

    def _bind(self, source: Source) -> AddedColumns:
        bound = self.added.bind(source, self._last_column)
        self._last_column = next(iter(bound.prefixes))
        return bound

    def _rewriter(
        self, task: Task, source: Source, figures: FileSummary
    ) -> tuple[pa.Schema, Callable[[Batches], Batches]]:
        """The output's schema, and what turns the input's batches into the output's."""
        bound = self._bind(source)
        schema = bound.schema(source)
        return schema, lambda batches: bound.add_to(batches, schema, figures)

    def _format(self, task: Task, source_format: str) -> str:
        if task.mirrored and not (self.write.format or parse_name(task.output.path).format):
            return source_format if source_format in WRITE_FORMATS else "csv"
        return output_format(task.output, self.write, source_format)

    def _watched(
        self, keyed: Batches, source: Source, figures: FileSummary, report: Callable[[float], None]
    ) -> Batches:
        for batch in keyed:
            yield batch
            report(source.share_read())
        if excess := _excess(figures, self.max_invalid):
            raise TooManyInvalidError(excess)


def _excess(figures: FileSummary, limit: float | None) -> str | None:
    for column, reasons in figures.invalid.items():
        bad = sum(reasons.values())
        if limit is not None and bad and (share := bad / figures.rows) > limit:
            return (
                f"{figures.input}: {bad:,} of {figures.rows:,} rows ({100 * share:.4g}%) "
                f"are invalid in {column!r}, over the limit of {100 * limit:g}%"
            )
    return None


def _ahead(batches: Batches, pool: ThreadPoolExecutor) -> Batches:
    """The same batches, each made in the pool while the caller works on the one before."""
    coming = pool.submit(next, batches, None)
    while (batch := coming.result()) is not None:
        coming = pool.submit(next, batches, None)
        yield batch


def is_file(place: Place) -> bool:
    return not (place.is_stream or place.is_device)


def _can_resume(task: Task) -> bool:
    return all(map(is_file, [task.output, *task.inputs.files.values()]))
