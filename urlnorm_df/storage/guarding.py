"""No command writes over a file that it reads. Each one asks here, before it writes anything."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

from urlnorm_df.errors import OptionError
from urlnorm_df.rules import Profile, ProfileLike
from urlnorm_df.rules.files import chain_paths
from urlnorm_df.storage.listing import Listing, list_files
from urlnorm_df.storage.names import table_of
from urlnorm_df.storage.places import Place, PlaceLike, identity, locate

Readable = PlaceLike | Listing


def refuse_overwriting(
    outputs: Iterable[PlaceLike | None],
    *,
    inputs: Iterable[Readable | None] = (),
    profiles: Iterable[ProfileLike | None] = (),
    site_lists: Iterable[Readable | None] = (),
    link_tables: Iterable[str | os.PathLike[str]] = (),
) -> None:
    """Refuse an output that is one of these files, or that a second run would take for one.

    An input or a site list may be a glob or a folder, and a profile stands for its rule file and
    those that it extends. None is an option that was not given.
    """
    places = [locate(output) for output in outputs if output is not None]
    files = [place for place in places if place.is_file]
    if not files:
        return
    named = [profile for profile in profiles if not isinstance(profile, Profile | None)]
    rule_files = [path for name in named for path in chain_paths(os.fspath(name))]
    tables = [os.path.realpath(t) + end for t in link_tables for end in ("", "-wal", "-shm")]
    written = {identity(file): file for file in files}
    for parts, file in written.items():
        if table_of("/".join(parts)):
            raise OptionError(f"the output {file.name} is in the log of a table")
    for role, sources in (
        ("the input", inputs),
        ("a rule file of the profile", rule_files),
        ("the site list", site_lists),
        ("the link table", tables),
    ):
        for listing in _listings(sources):
            for read in listing.files.values():
                if output := _redirected(files) if read.is_stream else written.get(identity(read)):
                    raise OptionError(f"the output {output.name} is {role}")
            for output in filter(listing.would_hold, files):
                raise OptionError(f"the output {output.name} is {role} or lies inside it")


def _listings(sources: Iterable[Readable | None]) -> Iterator[Listing]:
    for source in sources:
        if isinstance(source, Listing):
            yield source
        elif source is not None:
            try:
                yield list_files(source)
            except FileNotFoundError:  # The run says so, or makes it, as it does a link table.
                yield Listing(None, {"": locate(source)})


def _redirected(outputs: list[Place]) -> Place | None:
    """The output that is also stdin, as in `-o log.csv < log.csv`."""
    for output in outputs:
        with suppress(OSError, ValueError):
            stdin = os.fstat(sys.stdin.fileno())
            if output.is_local and os.path.samestat(stdin, os.stat(output.path)):  # noqa: PTH116
                return output
    return None
