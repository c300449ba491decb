"""The file-to-file jobs behind `urlnorm keys`, `urlnorm dedupe` and `urlnorm filter`."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, cast

from pyarrow.fs import FileSystem

from urlnorm_df.arrow import DEFAULT_KEYS, Options
from urlnorm_df.duplicates.choice import Choice, Keep, Names
from urlnorm_df.errors import FormatError, OptionError
from urlnorm_df.etl.added import AddedColumns, Apps, Match
from urlnorm_df.etl.bases import Base
from urlnorm_df.etl.dedupe import DedupeJob, earlier_files
from urlnorm_df.etl.filtering import FilterJob
from urlnorm_df.etl.job import Job, TooManyInvalidError
from urlnorm_df.etl.summary import DedupeSummary, FileSummary, FilterSummary, Summary
from urlnorm_df.formats import ReadOptions, WriteOptions
from urlnorm_df.rules import DEFAULT_PROFILE, Profile, ProfileLike
from urlnorm_df.sites import (
    LIST_PROFILE,
    SiteList,
    profile_for_lists,
    require_labels,
    require_usable_entries,
)
from urlnorm_df.sites.files import File
from urlnorm_df.sites.filtering import Lists
from urlnorm_df.storage.places import locate
from urlnorm_df.tables import find_files

__all__ = [
    "DedupeSummary",
    "FileSummary",
    "FilterSummary",
    "FormatError",
    "OptionError",
    "Summary",
    "TooManyInvalidError",
    "add_keys",
    "dedupe_files",
    "filter_files",
]


def add_keys(
    source: str | os.PathLike[str],
    destination: str | os.PathLike[str] = "-",
    *,
    column: str | Mapping[str, str] | None = None,
    base: str | None = None,
    base_column: str | None = None,
    in_text: bool = False,
    keys: str | Iterable[str] = DEFAULT_KEYS,
    profile: ProfileLike = DEFAULT_PROFILE,
    strict: bool = False,
    threads: int | None = None,
    private_domains: bool = False,
    match: SiteList | File | Sequence[File] | None = None,
    match_label: str | bool = False,
    bundle_column: str | None = None,
    os_column: str | None = None,
    replace_keys: bool = False,
    max_invalid: float | None = None,
    overwrite: bool = False,
    resume: bool = False,
    to: str | None = None,
    excel: bool = False,
    format: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    skip_lines: int | None = None,
    quotes: bool | None = None,
    sheet: str | None = None,
    allow_broken_bytes: bool = False,
    filesystem: FileSystem = None,
    progress: Callable[[Summary], None] | None = None,
) -> Summary:
    """Copy a file, a glob or a tree with key columns added, and return the run's figures.

    The options are those of `urlnorm keys`. `column` is a name, or maps several names to the
    prefixes of their keys. `match` is a SiteList or its files. `match_label` adds `site_label`
    too: it is True, or the files' column of labels. `max_invalid` is a share from 0 to 1.
    `base` or `base_column` gives what a column of paths or links is resolved against.
    A column of lists is keyed into lists, and with `in_text` so are the links in a column of text.
    Paths that are not URIs are on `filesystem`.
    `progress` is given the figures so far, after each batch and each file.

    Each output appears whole or not at all, and the first file that fails ends the run. A broken
    input raises FormatError, a wrong option OptionError, an existing output FileExistsError, and
    bad rows InvalidURLError under `strict` or TooManyInvalidError under `max_invalid`.
    """
    rule_file, profile = profile, Profile.load(profile)
    try:
        options = Options.check(keys, profile, strict, threads, private_domains)
    except ValueError as error:
        raise OptionError(str(error)) from None
    matching = _match(match, match_label, profile, strict)
    apps = Apps(bundle_column, os_column)
    job = Job(
        source=find_files(locate(source, filesystem)),
        destination=locate(destination, filesystem),
        added=AddedColumns.check(
            column, options, replace_keys, Base(base, base_column, in_text), matching, apps
        ),
        read=ReadOptions(
            format=format,
            encoding=encoding,
            delimiter=delimiter,
            header=header,
            skip_lines=skip_lines,
            quotes=quotes,
            sheet=sheet,
            allow_broken_bytes=allow_broken_bytes,
        ),
        write=WriteOptions(format=to, excel=excel, overwrite=overwrite),
        resume=resume,
        max_invalid=max_invalid,
        progress=progress or (lambda _: None),
        rule_file=rule_file,
    )
    return job.run()


def dedupe_files(
    source: str | os.PathLike[str],
    destination: str | os.PathLike[str] = "-",
    *,
    column: str | None = None,
    base: str | None = None,
    base_column: str | None = None,
    on: str = "n1url",
    keep: Keep = "first",
    by: Names = None,
    within: Names = None,
    count: str | None = None,
    against: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None = None,
    against_column: str | None = None,
    dropped: str | os.PathLike[str] | None = None,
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
    `dropped` names a file for the other rows.
    The other options are those of `add_keys`, with `format`, `encoding` and so on as `reading`.
    """
    rule_file, profile = profile, Profile.load(profile)
    try:
        choice = Choice.check(
            on, keep, by, within, count, profile, strict, threads, private_domains
        )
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
    output = locate(destination, filesystem)
    job = DedupeJob(
        source=find_files(locate(source, filesystem)),
        destination=output,
        dropped=None if dropped is None else locate(dropped, filesystem),
        choice=choice,
        against=[earlier_files(locate(path, filesystem), output) for path in earlier],
        against_column=against_column,
        added=AddedColumns.check(column, options, replace_keys, Base(base, base_column)),
        read=ReadOptions(**reading),
        write=WriteOptions(format=to, excel=excel, overwrite=overwrite),
        resume=resume,
        max_invalid=max_invalid,
        progress=progress or (lambda _: None),
        rule_file=rule_file,
    )
    return cast(DedupeSummary, job.run())


def filter_files(
    source: str | os.PathLike[str],
    destination: str | os.PathLike[str] = "-",
    *,
    block: object = None,
    allow: object = None,
    dropped: str | os.PathLike[str] | None = None,
    column: str | None = None,
    base: str | None = None,
    base_column: str | None = None,
    bundle_column: str | None = None,
    os_column: str | None = None,
    keys: str | Iterable[str] = (),
    profile: ProfileLike | None = None,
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
) -> FilterSummary:
    """Copy a file, a glob or a tree with the rows that the lists let through; return the figures.

    It judges rows as `urlnorm_df.filter_urls` does. `dropped` names a file for the other rows, with
    their entry, its list and the reason. `profile` is that of the lists and of any `keys`; without
    it each has its own default. The other options are those of `dedupe_files`.
    """
    if not isinstance(column, str | None):
        raise TypeError(f"expected the name of a column, not {type(column).__name__}")
    of_keys = profile or (DEFAULT_PROFILE if keys else LIST_PROFILE)
    try:
        options = Options.check(keys or "n1url", of_keys, strict, threads, private_domains)
    except ValueError as error:
        raise OptionError(str(error)) from None
    options = options if keys else options._replace(keys=())
    apps = Apps(bundle_column, os_column)
    job = FilterJob(
        lists=Lists.load(block, allow, profile=profile or LIST_PROFILE, strict=strict),
        source=find_files(locate(source, filesystem)),
        destination=locate(destination, filesystem),
        dropped=None if dropped is None else locate(dropped, filesystem),
        added=AddedColumns.check(
            column, options, replace_keys, Base(base, base_column), None, apps
        ),
        read=ReadOptions(**reading),
        write=WriteOptions(format=to, excel=excel, overwrite=overwrite),
        resume=resume,
        max_invalid=max_invalid,
        progress=progress or (lambda _: None),
        rule_file=profile,
    )
    return cast(FilterSummary, job.run())


def _match(sites: object, label: str | bool, profile: Profile, strict: bool) -> Match | None:
    if sites is None:
        if label:
            raise OptionError("--match-label needs --match")
        return None
    if not isinstance(sites, SiteList):
        column = label if isinstance(label, str) else None
        sites = SiteList(sites, profile=profile_for_lists(profile), label=column, strict=strict)
        require_usable_entries(sites)
    if label:
        require_labels(sites)
    return Match(sites, bool(label))
