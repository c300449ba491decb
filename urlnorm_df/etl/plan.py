"""Decide which output each input becomes, before anything is read or written."""

from contextlib import suppress
from typing import NamedTuple

from urlnorm_df.errors import OptionError, counted
from urlnorm_df.etl import receipts
from urlnorm_df.formats import WRITE_FORMATS, WriteOptions, find_files, refuse_overwriting
from urlnorm_df.storage.names import parse_name
from urlnorm_df.storage.places import Listing, Place


class Task(NamedTuple):
    """One output. A mirrored one whose name tells no format takes that of its input."""

    inputs: Listing
    output: Place
    mirrored: bool

    @property
    def input_name(self) -> str:
        first, *others = self.inputs.files.values() or filter(None, [self.inputs.root])
        return first.name + f" and {counted(len(others), 'other file')}" * bool(others)


def plan(listing: Listing, destination: Place, write: WriteOptions) -> list[Task]:
    refuse_overwriting([destination], inputs=[listing])
    if not _is_mirror(listing, destination):
        return [Task(listing, destination, mirrored=False)]
    if destination.exists() and not destination.is_folder():
        raise OptionError(f"the output {destination.name} is a file, but the input needs a folder")
    tasks: dict[str, Task] = {}
    for name, place in listing.files.items():
        output = destination.child(_output_name(name, write))
        if rival := tasks.get(output.path):
            raise OptionError(f"{rival.input_name} and {place.name} would both be {output.name}")
        tasks[output.path] = Task(Listing(None, {name: place}), output, mirrored=True)
    refuse_overwriting([task.output for task in tasks.values()], inputs=[listing])
    return list(tasks.values())


def leftovers(
    listing: Listing, destination: Place, tasks: list[Task]
) -> tuple[list[Place], list[Place]]:
    """The files in a mirror that this run does not make: those to keep, and those superseded.

    The second are the outputs of files that a table has dropped, which would bring rows back.
    """
    kept: list[Place] = []
    superseded: list[Place] = []
    if listing.root and all(task.mirrored for task in tasks):
        planned = {task.output.path for task in tasks}
        with suppress(FileNotFoundError):
            for name, output in find_files(destination, read_tables=False).files.items():
                if output.path in planned:
                    continue
                stem, is_in_table = parse_name(name).stem, name.startswith(listing.tables)
                was = is_in_table and receipts.input_in(listing.root, output, f"{stem}.parquet")
                is_mirrored = was and parse_name(was).stem == stem
                (superseded if is_mirrored and was not in listing.files else kept).append(output)
    return kept, superseded


def warnings(listing: Listing, tasks: list[Task], kept: list[Place]) -> list[str]:
    """What would surprise someone who reads the output as one table."""
    if not all(task.mirrored for task in tasks):
        return listing.joining_notes()
    notes = list(listing.notes)
    if kept:
        notes.append(f"kept {counted(len(kept), 'file')} with no input, such as {kept[0].name}")
    return notes


def _is_mirror(listing: Listing, destination: Place) -> bool:
    if destination.is_stream or destination.is_device:
        return False
    if destination.is_folder() or destination.name.endswith("/"):
        if any(place.is_stream for place in listing.files.values()):
            raise OptionError(f"the output {destination.name} is a folder; name a file in it")
        return True
    # Spark calls a folder `out.parquet`, so only a glob is joined into a file of such a name.
    is_folder = listing.pattern == "**"
    return listing.root is not None and (is_folder or not parse_name(destination.path).format)


def _output_name(name: str, write: WriteOptions) -> str:
    old = parse_name(name)
    unwritable = old.format not in (None, *WRITE_FORMATS)
    kind = write.format or ("csv" if write.excel or unwritable else old.format)
    if kind == old.format:
        return name
    return f"{old.stem}.{kind}" + old.codec_suffix * (kind in ("csv", "tsv", "jsonl"))
