"""The job behind `urlnorm filter`: copy the rows that the lists let through."""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.errors import OptionError
from urlnorm_df.etl import receipts
from urlnorm_df.etl.added import AddedColumns
from urlnorm_df.etl.dropping import DroppingJob, copy_pipes
from urlnorm_df.etl.job import Batches
from urlnorm_df.etl.plan import Leftover, Output
from urlnorm_df.etl.summary import FileSummary, FilteredFile, FilterSummary, Summary
from urlnorm_df.formats import Source
from urlnorm_df.formats.columns import filtered, with_columns, with_fields
from urlnorm_df.formats.schema_copies import drop_range_index
from urlnorm_df.sites import SiteList, digest_of
from urlnorm_df.sites.filtering import WHY_DROPPED, Lists


@dataclass(kw_only=True)
class FilterJob(DroppingJob):
    """`added` names the column of URLs, and any keys that the rows are to get."""

    command = "filter"
    lists: Lists

    @property
    def _site_lists(self) -> list[SiteList]:
        return [*self.lists.block, *self.lists.allow]

    def _start(
        self, outputs: list[Output], others: list[Leftover]
    ) -> tuple[Summary, list[FileSummary]]:
        copy_pipes(self.source)
        profile = self.added.options.profile
        every: list[FileSummary] = [FilteredFile(o.input_name, o.place.name) for o in outputs]
        files = every[: -1 if self.dropped else None]
        summary = FilterSummary(profile.name, profile.fingerprint, files)
        summary.keeps_non_urls = not self.lists.allow
        return summary, every

    def _stamp(self, output: Output, added: AddedColumns) -> str:
        if not (stamp := super()._stamp(output, added)):
            return ""
        lists = [[sites.fingerprint for sites in each] for each in self.lists]
        named = self.lists.block if output.place is self.dropped else ()
        return receipts.stamp([], [stamp, lists, [digest_of(sites, "list") for sites in named]])

    def _rewriter(
        self, output: Output, source: Source, figures: FileSummary
    ) -> tuple[pa.Schema, Callable[[Batches], Batches]]:
        assert isinstance(figures, FilteredFile)
        bound, threads = self._bind(source), self.added.options.threads
        drop_range_index(source)
        keyed = schema = bound.schema(source) if bound.fields else source.schema
        if takes_dropped := output.place is self.dropped:
            schema = with_fields(keyed, WHY_DROPPED)
        elif self.dropped and not bound.replaces:
            for name in set(WHY_DROPPED.names).intersection(source.schema.names):
                raise OptionError(
                    f"{source.name} already has a column {name!r}, which --dropped adds; "
                    "give --replace-keys"
                )

        def rewrite(batches: Batches) -> Batches:
            for batch in bound.add_to(batches, keyed, figures):
                urls = bound.urls(batch, *bound.prefixes)
                stays = self.lists.stays(urls, threads)
                figures.rows_kept += stays.true_count
                figures.rows_dropped += stays.false_count
                if not takes_dropped:
                    yield filtered(batch, stays)
                elif stays.false_count:
                    dropped = filtered(batch, pc.invert(stays))
                    why = self.lists.why_dropped(bound.urls(dropped, *bound.prefixes), threads)
                    added = dict(zip(WHY_DROPPED.names, why, strict=True))
                    yield with_columns(dropped, added, schema)
                else:
                    yield pa.RecordBatch.from_pylist([], schema)

        return schema, rewrite
