"""The job behind `urlnorm dedupe`: read every input to choose the rows, and again to copy them."""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import polars as pl
import pyarrow as pa
from pyarrow.fs import FileSystem

from urlnorm_df.arrow import Options, as_chunks, key_columns
from urlnorm_df.duplicates.choice import Choice, Keep
from urlnorm_df.duplicates.earlier import read_keys, stored_column
from urlnorm_df.duplicates.ledger import Ledger
from urlnorm_df.duplicates.ranking import Ranking
from urlnorm_df.duplicates.rows import filtered
from urlnorm_df.errors import FormatError, InvalidURLError, OptionError, in_table
from urlnorm_df.etl import receipts
from urlnorm_df.etl.added import AddedColumns
from urlnorm_df.etl.bases import Base
from urlnorm_df.etl.job import Batches, Job, is_file
from urlnorm_df.etl.plan import Task
from urlnorm_df.etl.summary import DedupedFile, DedupeSummary, FileSummary, Summary
from urlnorm_df.formats import (
    ReadOptions,
    Source,
    WriteOptions,
    column_of,
    find_files,
    open_source,
    refuse_overwriting,
)
from urlnorm_df.formats.columns import choose_column, with_columns, with_fields
from urlnorm_df.formats.schema_copies import drop_range_index
from urlnorm_df.formats.tables.widening import widened
from urlnorm_df.rules import DEFAULT_PROFILE, Profile, ProfileLike
from urlnorm_df.storage.places import Listing, Place, locate


def dedupe_files(
    source: str | os.PathLike[str],
    destination: str | os.PathLike[str] = "-",
    *,
    column: str | None = None,
    base: str | None = None,
    base_column: str | None = None,
    on: str = "n1url",
    keep: Keep = "first",
    by: str | None = None,
    count: str | None = None,
    against: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None = None,
    against_column: str | None = None,
    keys: str | Iterable[str] = (),
    profile: ProfileLike = DEFAULT_PROFILE,
    strict: bool = False,
    threads: int | None = None,
    private_domains: bool = False,
    replace_keys: bool = False,
    max_invalid: float | None = None,
    overwrite: bool = False,
    resume: bool = False,
    to: str | None = None,
    excel: bool = False,
    filesystem: FileSystem = None,
    progress: Callable[[Summary], None] | None = None,
    **reading: Any,
) -> DedupeSummary:
    """Copy a file, a glob or a tree with one row of each key, and return the run's figures.

    It chooses rows as `urlnorm_df.dedupe` does, across all the files in the order of their paths.
    The other options are those of `add_keys`, with `format`, `encoding` and so on as `reading`.
    """
    rule_file, profile = profile, Profile.load(profile)
    try:
        choice = Choice.check(on, keep, by, count, profile, strict, threads, private_domains)
        options = choice.options._replace(keys=())
        if keys:
            options = Options.check(keys, profile, strict, threads, private_domains)
    except ValueError as error:
        raise OptionError(str(error)) from None
    if not isinstance(column, str | None):
        raise TypeError(f"expected the name of a column, not {type(column).__name__}")
    if against is None and against_column is not None:
        raise OptionError("--against-column needs --against")
    earlier = [against] if isinstance(against, str | os.PathLike) else list(against or ())
    if source == "-" and "-" in earlier:
        raise OptionError("the input and --against cannot both be stdin")
    job = DedupeJob(
        choice=choice,
        against=[find_files(locate(path, filesystem)) for path in earlier],
        against_column=against_column,
        added=AddedColumns.check(column, options, replace_keys, None, Base(base, base_column)),
        read=ReadOptions(**reading),
        write=WriteOptions(format=to, excel=excel, overwrite=overwrite),
        resume=resume,
        max_invalid=max_invalid,
        progress=progress or (lambda _: None),
        rule_file=rule_file,
    )
    summary = job.run(find_files(locate(source, filesystem)), locate(destination, filesystem))
    return cast(DedupeSummary, summary)


@dataclass(kw_only=True)
class DedupeJob(Job):
    """`added` names the column of URLs, and any keys that the kept rows are to get."""

    command = "dedupe"
    choice: Choice
    against: list[Listing]
    against_column: str | None
    # By output: how many rows each of its rows stands for, and how its inputs were when read.
    _copies: dict[str, pl.Series] = field(default_factory=dict)
    _states: dict[str, str] = field(default_factory=dict)
    _spooled: dict[str, Place] = field(default_factory=dict)
    _folder: Path = field(init=False)

    def run(self, listing: Listing, destination: Place) -> Summary:
        with TemporaryDirectory(prefix="urlnorm-") as folder:
            self._folder = Path(folder)
            return super().run(widened(listing), destination)

    def _start(self, tasks: list[Task]) -> Summary:
        """The first reading, which is the first half of the progress."""
        refuse_overwriting([task.output for task in tasks], inputs=self.against)
        profile = self.choice.options.profile
        files = [DedupedFile(task.input_name, task.output.name) for task in tasks]
        summary = DedupeSummary(profile.name, profile.fingerprint, list(files))
        ranking, spans = Ranking(), []
        with Ledger(self._folder) as ledger:
            for place in (file for listing in self.against for file in listing.files.values()):
                for keys in read_keys(
                    place, stored_column(self.against_column, self.choice), self.choice
                ):
                    ledger.add_earlier(keys)
            for done, (task, figures) in enumerate(zip(tasks, files, strict=True)):
                figures.status, start = "unfinished", ledger.rows
                super()._report(summary, done / len(tasks) / 2)
                for share in self._enter(task, ledger, ranking):
                    super()._report(summary, (done + min(share, 1)) / len(tasks) / 2)
                figures.status = "waiting"
                spans.append(slice(start, ledger.rows))
            copies = ledger.copies(self.choice.keep, ranking.values())
        for figures, span in zip(files, spans, strict=True):
            own = self._copies[figures.output] = copies[span]
            figures.rows_dropped = int((own == 0).sum())
            figures.rows_kept = len(own) - figures.rows_dropped
        self._last_column = None
        return summary

    def _enter(self, task: Task, ledger: Ledger, ranking: Ranking) -> Iterator[float]:
        """Add the rows of one output's inputs, and yield the share of them that is done."""
        self._spool(task)
        self._states[task.output.name], start = self._state(task), ledger.rows
        with open_source(self._inputs(task), self.read, wanted=self.added.wanted) as source:
            bound = self._bind(source)
            (column,) = bound.prefixes
            try:
                self.choice.check_count([*source.schema.names, *bound.names])
            except ValueError as error:
                raise OptionError(f"{source.name}: {error}") from None
            # An empty file may have no header to find the column in.
            by = self.choice.by if len(source.peek()) else None
            by = None if by is None else choose_column(source, by)
            for batch in source.batches:
                urls = (bound.base or Base()).read(batch, column, self.choice.options.threads)
                try:
                    (keys,) = key_columns(as_chunks(urls), self.choice.options)
                except InvalidURLError as error:
                    raise in_table(error, ledger.rows - start) from None
                ledger.add(pl.Series(keys))
                if by is not None:
                    ranking.add(column_of(batch, by), f"{source.name}: the column {by!r}")
                yield source.share_read()

    def _report(self, summary: Summary, share: float) -> None:
        super()._report(summary, (1 + share) / 2)

    def _stamp(self, task: Task, added: AddedColumns) -> str:
        """Other inputs bear on an output only through which of its rows stay."""
        if not (stamp := super()._stamp(task, added)):
            return ""
        copies = self._copies[task.output.name]
        if self.choice.count is None:
            copies = copies.clip(upper_bound=1)
        counts = copies.to_arrow()
        digest = hashlib.sha256(counts.buffers()[1].slice(4 * counts.offset, 4 * len(counts)))
        digest.update(json.dumps([stamp, self.choice.count]).encode())
        return digest.hexdigest()[:32]

    def _rewriter(
        self, task: Task, source: Source, figures: FileSummary
    ) -> tuple[pa.Schema, Callable[[Batches], Batches]]:
        bound, count = self._bind(source), self.choice.count
        copies = self._copies[task.output.name]
        if (copies == 0).any():
            drop_range_index(source)
        keyed = schema = bound.schema(source) if bound.fields else source.schema
        if count is not None:
            schema = with_fields(keyed, [*bound.fields, pa.field(count, pa.int64())])
        changed = FormatError(f"{source.name} changed while it was being read")

        def rewrite(batches: Batches) -> Batches:
            for batch in bound.add_to(batches, keyed, figures):
                if figures.rows > len(copies):
                    raise changed
                own = copies[figures.rows - len(batch) : figures.rows]
                if count is not None:
                    batch = with_columns(batch, {count: own.cast(pl.Int64).to_arrow()}, schema)
                yield filtered(batch, (own > 0).to_arrow())
            if figures.rows < len(copies) or self._state(task) != self._states[task.output.name]:
                raise changed

        return schema, rewrite

    def _state(self, task: Task) -> str:
        return receipts.stamp(self._inputs(task).files.values(), None)

    def _spool(self, task: Task) -> None:
        """A pipe can be read only once, so it is copied to a file."""
        for name, place in task.inputs.files.items():
            if is_file(place):
                continue
            path = self._folder / f"{len(self._spooled)}-{Path(name).name}"
            pipe = nullcontext(sys.stdin.buffer) if place.is_stream else Path(place.path).open("rb")  # noqa: SIM115
            with pipe as read, path.open("wb") as copy:
                shutil.copyfileobj(read, copy)
            shown = "stdin" if place.is_stream else place.name
            self._spooled[place.name] = replace(locate(path), name=shown)

    def _inputs(self, task: Task) -> Listing:
        files = task.inputs.files.items()
        return task.inputs._replace(files={n: self._spooled.get(p.name, p) for n, p in files})
