"""What the jobs that drop rows share: `--dropped`, and inputs that are read twice."""

import shutil
import sys
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from urlnorm_df.errors import OptionError
from urlnorm_df.etl.added import AddedColumns
from urlnorm_df.etl.job import Job
from urlnorm_df.etl.plan import Output
from urlnorm_df.etl.summary import Summary
from urlnorm_df.formats import Source, WriteOptions
from urlnorm_df.storage.guarding import refuse_overwriting
from urlnorm_df.storage.listing import Listing
from urlnorm_df.storage.names import parse_name
from urlnorm_df.storage.places import Place
from urlnorm_df.storage.scratch import Scratch


@dataclass(kw_only=True)
class DroppingJob(Job):
    """`dropped` is its last output, which is made from all the inputs."""

    dropped: Place | None

    def run(self) -> Summary:
        with ExitStack() as stack:
            # A pipe can be read only once, so `copy_pipes` copies it to a file.
            files = {
                name: replace(place, copy=stack.enter_context(Scratch()))
                for name, place in self.source.files.items()
                if not place.is_file and (self.spans_files or self.dropped)
            }
            self.source = self.source._replace(files=self.source.files | files)
            return super().run()

    def _plan(self) -> list[Output]:
        outputs = super()._plan()
        if self.dropped is None:
            return outputs
        refuse_overwriting([self.dropped], inputs=[self.source])
        if self.dropped.is_stream or self.destination.is_stream:
            is_in_the_way = self.dropped.is_stream and self.destination.is_stream
        else:
            is_in_the_way = Listing(self.destination, {}).would_hold(self.dropped)
        if is_in_the_way:
            raise OptionError(f"--dropped {self.dropped.name} is the output or lies inside it")
        kind = parse_name(self.dropped.path).format
        write = WriteOptions(
            format=None if kind else self.write.format,
            excel=self.write.excel and kind in (None, "csv"),
            overwrite=self.write.overwrite,
        )
        return [*outputs, Output(self.source, self.dropped, write, is_union=True)]

    def _bind(self, source: Source) -> AddedColumns:
        bound = super()._bind(source)
        bound.refuse_lists(source, self.command)
        return bound


def copy_pipes(inputs: Listing) -> None:
    for place in inputs.files.values():
        if place.copy:
            pipe = nullcontext(sys.stdin.buffer) if place.is_stream else Path(place.path).open("rb")  # noqa: SIM115
            with pipe as read:
                shutil.copyfileobj(read, place.copy)
