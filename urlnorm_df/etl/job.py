"""Run the plan: skip each output that is still good, and read, key and write the others."""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

import pyarrow as pa

from urlnorm_df.errors import MaskedError, OptionError, counted
from urlnorm_df.etl import receipts, resuming
from urlnorm_df.etl.added import AddedColumns
from urlnorm_df.etl.plan import Leftover, Output, leftovers, plan
from urlnorm_df.etl.summary import FileSummary, Summary
from urlnorm_df.etl.workers import Work, ahead, run_in_order
from urlnorm_df.formats import ReadOptions, Source, WriteOptions, open_source, write_batches
from urlnorm_df.formats.parquet import RECEIPT_KEY
from urlnorm_df.formats.provenance import Origin
from urlnorm_df.rules import ProfileLike
from urlnorm_df.sites import SiteList, files_of
from urlnorm_df.storage.changes import refuse_changed
from urlnorm_df.storage.guarding import refuse_overwriting
from urlnorm_df.storage.listing import Listing
from urlnorm_df.storage.names import parse_name
from urlnorm_df.storage.places import Place
from urlnorm_df.storage.publishing import Draft, clear_partials

Batches = Iterator[pa.RecordBatch]


class TooManyInvalidError(MaskedError):
    """An output's share of bad rows is over `max_invalid`, so it was not published."""


@dataclass(kw_only=True)
class Job:
    command: ClassVar[str] = "keys"
    # Whether what one file holds bears on the others' outputs.
    spans_files: ClassVar[bool] = False
    source: Listing
    destination: Place
    added: AddedColumns
    read: ReadOptions
    write: WriteOptions
    resume: bool
    max_invalid: float | None
    progress: Callable[[Summary], None]
    rule_file: ProfileLike | None = None
    _last_column: str | None = None
    _outputs_done: float = 0
    _shares_read: dict[str, Callable[[], float]] = field(default_factory=dict)
    _started: float = field(default_factory=time.perf_counter)

    def __post_init__(self) -> None:
        if self.max_invalid is not None and not 0 <= self.max_invalid <= 1:
            raise OptionError(f"max_invalid is a share from 0 to 1, not {self.max_invalid}")
        self.read = self.added.base.reading(self.read, self.source)

    def run(self) -> Summary:
        outputs = self._plan()
        # Every refusal comes before the first write.
        found = self._check(outputs)
        others = list(leftovers(self.source, self.destination, outputs, self.spans_files))
        superseded = self._superseded(others)
        files = [output.place for output in outputs if output.place.is_file]
        with suppress(OSError):  # One may be allowed to write where one cannot list.
            clear_partials(files + list(map(receipts.beside, files)))

        summary, figures = self._start(outputs, others)
        summary.notes += self.source.notes
        if kept := [other.place.name for other in others if not other.is_superseded]:
            summary.notes.append(
                f"kept {counted(len(kept), 'file')} with no input, such as {kept[0]}"
            )

        def report() -> None:
            shares = (min(share(), 1) for share in self._shares_read.values())
            self._report(summary, (self._outputs_done + sum(shares)) / len(outputs))

        self._report(summary, 0)
        threads = self.added.options.threads or pa.cpu_count()
        # A thread that waits on a pipe could not be stopped.
        workers = min(threads, len(outputs)) if all(each.can_resume for each in outputs) else 1
        options = self.added.options._replace(threads=threads // workers)
        self.added = replace(self.added, options=options)
        step = partial(self._step, has_stages=workers == 1)
        run_in_order(map(step, outputs, found, figures), workers, report)
        for place in superseded:
            receipts.remove(place)
        if superseded:
            removed = counted(len(superseded), "output")
            summary.notes.append(f"removed {removed} of files that the table has dropped")
        return summary

    @property
    def _site_lists(self) -> list[SiteList]:
        return [] if self.added.match is None else [self.added.match.sites]

    def _plan(self) -> list[Output]:
        return plan(self.source, self.destination, self.write)

    def _check(self, outputs: list[Output]) -> list[receipts.Receipt | None]:
        refuse_overwriting(
            [output.place for output in outputs],
            profiles=[self.rule_file],
            site_lists=[file for sites in self._site_lists for file in files_of(sites)],
        )
        if self.resume and not all(output.can_resume for output in outputs):
            raise OptionError("--resume needs files, not a pipe, as both input and output")
        for output in outputs:
            output.format("csv")
        return [resuming.own_receipt(output, self.command, self.resume) for output in outputs]

    def _superseded(self, others: list[Leftover]) -> list[Place]:
        superseded = [other for other in others if other.is_superseded]
        for other in [] if self.write.overwrite else superseded:
            is_foreign = receipts.other_job(other.receipt, self.command)
            if is_foreign or not self.resume:
                remedy = "--overwrite" if is_foreign else "--resume"
                raise FileExistsError(
                    f"{other.place.name} is from an earlier version of the table; "
                    f"{remedy} removes it"
                )
        return [other.place for other in superseded]

    def _start(
        self, outputs: list[Output], others: list[Leftover]
    ) -> tuple[Summary, list[FileSummary]]:
        """The summary, and the figures of each output."""
        profile = self.added.options.profile
        files = [FileSummary(output.input_name, output.place.name) for output in outputs]
        return Summary(profile.name, profile.fingerprint, files), files

    def _report(self, summary: Summary, share: float) -> None:
        summary.share_done, summary.seconds = share, time.perf_counter() - self._started
        self.progress(summary)

    def _stamp(self, output: Output, added: AddedColumns) -> str:
        if not output.can_resume:
            return ""
        for place in output.inputs.files.values():
            refuse_changed(place)
        written_as = output.write.format or parse_name(output.place.path).format
        settings = [added.settings(), self.read.settings(), written_as, output.write.excel]
        return receipts.stamp(output.inputs.files.values(), settings)

    @contextmanager
    def _step(
        self,
        output: Output,
        receipt: receipts.Receipt | None,
        figures: FileSummary,
        has_stages: bool,
    ) -> Iterator[Work]:
        figures.status = "unfinished"
        try:
            stamp = self._stamp(output, self.added)
            if is_good := self._is_good(receipt, stamp, figures):
                self._last_column = next(iter(figures.invalid), self._last_column)
                yield lambda _: None
            else:
                if receipt:
                    stamp_under = partial(self._stamp, output)
                    figures.notes = resuming.profile_notes(output, receipt, self.added, stamp_under)
                replacing = replace(
                    output.write, overwrite=output.write.overwrite or receipt is not None
                )
                with self._making(
                    output._replace(write=replacing), stamp, figures, has_stages
                ) as work:
                    yield work
        except CancelledError:
            figures.status, figures.rows, figures.invalid, figures.nulls = "waiting", 0, {}, {}
            figures.items = {}
            raise
        if output.can_resume:
            with suppress(OSError):  # A mirror that is only checked may be read-only.
                receipts.move_released(output.place, is_good)
        figures.status = "skipped" if is_good else "written"
        self._outputs_done += 1

    def _is_good(self, receipt: receipts.Receipt | None, stamp: str, figures: FileSummary) -> bool:
        """Whether this run would make the same output, and let it pass. If so, fill `figures`."""
        if not receipt or not receipts.holds(receipt, stamp):
            return False
        limit = 0 if self.added.options.strict else self.max_invalid
        if _excess(replace(figures, **receipt["figures"]), limit):
            return False
        vars(figures).update(receipt["figures"])
        return True

    @contextmanager
    def _making(
        self, output: Output, stamp: str, figures: FileSummary, has_stages: bool
    ) -> Iterator[Work]:
        """Open the input, give the work of writing it, and then publish what that wrote."""
        verbatim = output.format("jsonl") == "jsonl"
        opening = open_source(
            output.inputs,
            self.read,
            wanted=self.added.wanted,
            verbatim=verbatim,
            is_union=output.is_union,
        )
        drafts: list[Draft] = []
        with opening as source, ExitStack() as stack:
            source.notes[:0] = figures.notes
            figures.notes = source.notes
            schema, rewrite = self._rewriter(output, source, figures)
            kind, origin = output.format(source.format), Origin.of(self.added.options.profile)
            receipt = partial(
                receipts.make, self.command, stamp, output.inputs, self.source, figures, origin
            )
            # A mirror leaves a partition's value in the name of its folder.
            left_out = source.in_path if output.is_mirrored else []
            columns = [place for place, name in enumerate(schema.names) if name not in left_out]

            def staged(batches: Batches) -> Batches:
                if not (has_stages and all(p.is_file for p in output.inputs.files.values())):
                    return batches
                return ahead(batches, stack.enter_context(ThreadPoolExecutor(1, "urlnorm-stage")))

            def batches(tell: Callable[[], None]) -> Batches:
                for batch in staged(rewrite(staged(source.batches))):
                    yield batch.select(columns)
                    tell()
                if excess := _excess(figures, self.max_invalid):
                    raise TooManyInvalidError(excess)

            def work(tell: Callable[[], None]) -> None:
                write_batches(
                    output.place,
                    pa.schema(map(schema.field, columns), schema.metadata),
                    batches(tell),
                    replace(output.write, format=kind),
                    like=source,
                    hold_stdout=self.max_invalid is not None,
                    footer=lambda: {RECEIPT_KEY: json.dumps(receipt())},
                    when_whole=drafts.append,
                )

            self._shares_read[output.place.name] = source.share_read
            stack.callback(self._shares_read.pop, output.place.name)
            try:
                yield work
                for draft in drafts:
                    for place in output.inputs.files.values():
                        refuse_changed(place)
                    if stamp and (kind != "parquet" or parse_name(output.place.path).codec):
                        receipts.keep_beside(output.place, draft.hidden, receipt())
                    draft.publish()
            except BaseException:
                for draft in drafts:
                    draft.discard()
                raise

    def _bind(self, source: Source) -> AddedColumns:
        bound = self.added.bind(source, self._last_column)
        self._last_column = next(iter(bound.prefixes))
        return bound

    def _rewriter(
        self, output: Output, source: Source, figures: FileSummary
    ) -> tuple[pa.Schema, Callable[[Batches], Batches]]:
        """The output's schema, and what turns the input's batches into the output's."""
        bound = self._bind(source)
        schema = bound.schema(source)
        return schema, lambda batches: bound.add_to(batches, schema, figures)


def _excess(figures: FileSummary, limit: float | None) -> str | None:
    for column, reasons in figures.invalid.items():
        bad = sum(reasons.values())
        total = figures.items.get(column, figures.rows)
        if limit is not None and bad and (share := bad / total) > limit:
            unit = "URLs" if column in figures.items else "rows"
            return (
                f"{figures.input}: {bad:,} of {total:,} {unit} ({100 * share:.4g}%) "
                f"are invalid in {column!r}, over the limit of {100 * limit:g}%"
            )
    return None
