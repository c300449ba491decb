"""The job behind `urlnorm dedupe`: read every input to choose the rows, and again to copy them."""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl
import pyarrow as pa

from urlnorm_df.arrow import as_chunks, key_columns
from urlnorm_df.duplicates import earlier
from urlnorm_df.duplicates.choice import Choice
from urlnorm_df.duplicates.ledger import Ledger
from urlnorm_df.duplicates.ranking import Ranking
from urlnorm_df.duplicates.rows import identities
from urlnorm_df.errors import FormatError, InvalidURLError, OptionError, counted, in_table
from urlnorm_df.etl import receipts
from urlnorm_df.etl.added import AddedColumns
from urlnorm_df.etl.bases import are_mostly_paths
from urlnorm_df.etl.dropping import DroppingJob, copy_pipes
from urlnorm_df.etl.job import Batches
from urlnorm_df.etl.plan import Leftover, Output
from urlnorm_df.etl.summary import DedupeSummary, FileSummary, FileWithDrops, Summary
from urlnorm_df.formats import ReadOptions, Source, column_of, open_file, open_source
from urlnorm_df.formats.as_text import as_text
from urlnorm_df.formats.columns import filtered, loosely, with_columns, with_fields
from urlnorm_df.formats.schema_copies import drop_range_index
from urlnorm_df.storage.guarding import refuse_overwriting
from urlnorm_df.storage.listing import Listing, unmade
from urlnorm_df.storage.names import parse_name
from urlnorm_df.storage.places import Place, identity
from urlnorm_df.tables import find_files


def earlier_files(source: Place, destination: Place) -> Listing:
    """What `against` names. On the first day, the output is yet to make that folder."""
    try:
        return find_files(source)
    except FileNotFoundError:
        listing = unmade(source)
        # A name such as `seen.parquet` is a file, which the output would replace each day.
        is_lone = listing.pattern == "**" and parse_name(source.path).format
        if is_lone or destination.is_stream or not listing.would_hold(destination):
            raise
        return listing


@dataclass(kw_only=True)
class DedupeJob(DroppingJob):
    """`added` names the column of URLs, and any keys that the kept rows are to get."""

    command = "dedupe"
    spans_files = True
    choice: Choice
    against: list[Listing]
    against_column: str | None
    # By output: how many rows each of its rows stands for, and how its inputs were when read.
    _copies: dict[str, pl.Series] = field(default_factory=dict)
    _states: dict[str, str] = field(default_factory=dict)

    def _plan(self) -> list[Output]:
        outputs = super()._plan()
        # An output may join the earlier files, for tomorrow. Its own last version is none of them.
        kept = [output.place for output in outputs if output.place is not self.dropped]
        written = {identity(place) for place in kept if place.is_file}
        for number, listing in enumerate(self.against):
            own = {n: p for n, p in listing.files.items() if p.is_file and identity(p) in written}
            if listing.root and not listing.tables and all(map(self._is_ours, own.values())):
                files = {name: place for name, place in listing.files.items() if name not in own}
                self.against[number] = listing._replace(files=files)
            else:
                refuse_overwriting(kept, inputs=[listing])
        refuse_overwriting([self.dropped], inputs=self.against)
        return outputs

    def _is_ours(self, place: Place) -> bool:
        receipt = receipts.find(place)
        return receipt is not None and not receipts.other_job(receipt, self.command)

    def _start(
        self, outputs: list[Output], others: list[Leftover]
    ) -> tuple[Summary, list[FileSummary]]:
        """The first reading, which is the first half of the progress."""
        profile = self.choice.options.profile
        every = [FileWithDrops(output.input_name, output.place.name) for output in outputs]
        files = every[: -1 if self.dropped else None]
        summary = DedupeSummary(profile.name, profile.fingerprint, list(files))
        ledger, rankings, spans = Ledger(), [Ranking() for _ in self.choice.by], []
        going = {identity(other.place) for other in others if other.is_superseded}
        for place in (file for listing in self.against for file in listing.files.values()):
            if not (going and place.is_file and identity(place) in going):
                self._enter_earlier(place, ledger)
        for done, (output, figures) in enumerate(zip(outputs, files, strict=False)):
            figures.status, start = "unfinished", ledger.rows
            super()._report(summary, done / len(files) / 2)
            for share in self._enter(output, ledger, rankings):
                super()._report(summary, (done + min(share, 1)) / len(files) / 2)
            figures.status = "waiting"
            spans.append(slice(start, ledger.rows))
        for other in others:
            # Its input was rotated away. It stays, so no other output may have its keys.
            is_ours = not receipts.other_job(other.receipt, self.command)
            if is_ours and other.has_lost_input:
                self._enter_output(other.place, ledger)
        copies = ledger.copies(self.choice.keep, [ranking.order() for ranking in rankings])
        for figures, span in zip(files, spans, strict=True):
            own = self._copies[figures.output] = copies[span]
            figures.rows_dropped = int((own == 0).sum())
            figures.rows_kept = len(own) - figures.rows_dropped
        if self.dropped:
            self._copies[self.dropped.name] = (copies == 0).cast(pl.UInt32)
        if self.against or ledger.rows_seen_earlier:
            summary.notes.append(f"{counted(ledger.rows_seen_earlier, 'row')} had an earlier key")
        self._last_column = None
        return summary, list(every)

    def _enter(self, output: Output, ledger: Ledger, rankings: list[Ranking]) -> Iterator[float]:
        """Add the rows of one output's inputs, and yield the share of them that is done."""
        copy_pipes(output.inputs)
        self._states[output.place.name], start = _state(output), ledger.rows
        with open_source(output.inputs, self.read, wanted=self.added.wanted) as source:
            bound = self._bind(source)
            try:
                self.choice.check_count([*source.schema.names, *bound.names])
            except ValueError as error:
                raise OptionError(f"{source.name}: {error}") from None
            by = earlier.columns_named(source, self.choice.by)
            identify = _identifier(source, bound, self.choice)
            for batch in source.batches:
                try:
                    ledger.add(identify(batch))
                except InvalidURLError as error:
                    raise in_table(error, ledger.rows - start) from None
                for name, ranking in zip(by, rankings, strict=False):
                    ranking.add(column_of(batch, name), f"{source.name}: the column {name!r}")
                yield source.share_read()

    def _enter_earlier(self, place: Place, ledger: Ledger) -> None:
        urls, base = next(iter(self.added.prefixes), None), self.added.base

        def resolver(source: Source) -> earlier.UrlReader | None:
            if base.column and loosely(base.column) in map(loosely, source.schema.names):
                return base.bind(source).read
            return partial(_without_paths, source) if base else None

        try:
            for keys in earlier.read_keys(place, self.against_column, urls, self.choice, resolver):
                ledger.add_earlier(keys)
        except earlier.NoEarlierKeysError:
            if not (place.is_file and not place.rows and self._is_ours(place)):
                raise  # Or it is a day that had only bad rows.

    def _enter_output(self, place: Place, ledger: Ledger) -> None:
        with open_file(place, ReadOptions(header=True, quotes=True, skip_lines=0)) as source:
            source.may_be_broken = self.read.allow_broken_bytes
            bound = replace(self.added, replaces=True).bind(source, self._last_column)
            for keys in map(_identifier(source, bound, self.choice.lenient), source.batches):
                ledger.add_earlier(keys)

    def _report(self, summary: Summary, share: float) -> None:
        super()._report(summary, (1 + share) / 2)

    def _stamp(self, output: Output, added: AddedColumns) -> str:
        """Other inputs bear on an output only through which of its rows stay."""
        if not (stamp := super()._stamp(output, added)):
            return ""
        copies = self._copies[output.place.name]
        if self.choice.count is None:
            copies = copies.clip(upper_bound=1)
        counts = copies.to_arrow()
        digest = hashlib.sha256(counts.buffers()[1].slice(4 * counts.offset, 4 * len(counts)))
        digest.update(json.dumps([stamp, self.choice.count]).encode())
        return digest.hexdigest()[:32]

    def _rewriter(
        self, output: Output, source: Source, figures: FileSummary
    ) -> tuple[pa.Schema, Callable[[Batches], Batches]]:
        bound, copies = self._bind(source), self._copies[output.place.name]
        count = None if output.place is self.dropped else self.choice.count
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
            now = _state(output)
            if figures.rows < len(copies) or now != self._states.get(output.place.name, now):
                raise changed

        return schema, rewrite


def _identifier(
    source: Source, bound: AddedColumns, choice: Choice
) -> Callable[[pa.RecordBatch], pl.Series]:
    (column,), within = bound.prefixes, earlier.columns_named(source, choice.within)

    def identify(batch: pa.RecordBatch) -> pl.Series:
        urls = bound.base.read(batch, column, choice.options.threads)
        (keys,) = key_columns(as_chunks(urls), choice.options)
        return identities(pl.Series(keys), [column_of(batch, name) for name in within])

    return identify


def _without_paths(source: Source, batch: pa.RecordBatch, name: str) -> pa.Array:
    """Today's base may not be that of the earlier rows."""
    if are_mostly_paths(as_text(urls := column_of(batch, name)).drop_null()[:1000].to_pylist()):
        raise OptionError(
            f"{source.name}: {name!r} holds paths, and does not say on which host; "
            "give earlier rows their keys, with --keys"
        )
    return urls


def _state(output: Output) -> str:
    return receipts.stamp([place for place in output.inputs.files.values() if place.is_file], None)
