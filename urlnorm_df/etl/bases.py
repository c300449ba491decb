"""`--base`, `--base-column` and `--in-text`: a column that does not hold whole URLs as it is."""

from dataclasses import dataclass, replace

import pyarrow as pa

from urlnorm_df.arrow import find_urls, lists
from urlnorm_df.arrow.columns import in_one_piece
from urlnorm_df.arrow.resolving import checked_base, resolve_or_keep
from urlnorm_df.definition.resolving import page_asked_for
from urlnorm_df.errors import OptionError
from urlnorm_df.formats.as_text import as_text
from urlnorm_df.formats.columns import (
    choose_url_column,
    column_of,
    loosely,
    samples,
    spoiled_if_broken,
)
from urlnorm_df.formats.model import ReadOptions, Source
from urlnorm_df.storage.listing import Listing
from urlnorm_df.storage.names import parse_name


@dataclass(frozen=True)
class Base:
    """One URL for every row, or a column of them. With neither, it is false.

    With `in_text`, a column is read as the lists of the links in it.
    """

    url: str | None = None
    column: str | None = None
    in_text: bool = False
    may_be_broken: bool = False

    def __post_init__(self) -> None:
        for name, value in ("base", self.url), ("base_column", self.column):
            if not isinstance(value, str | None):
                raise TypeError(f"{name} must be a str, not {type(value).__name__}")
        if self.url is not None and self.column is not None:
            raise OptionError("give --base or --base-column, not both")
        if self and self.in_text:
            raise OptionError("--in-text finds whole links, so it takes no base")
        if self.url is not None:
            try:
                checked_base(self.url)
            except ValueError as error:
                raise OptionError(str(error)) from None

    def __bool__(self) -> bool:
        return self.url is not None or self.column is not None

    @property
    def columns(self) -> list[str]:
        return [] if self.column is None else [self.column]

    def reading(self, read: ReadOptions, files: Listing) -> ReadOptions:
        """A text file of posts has one on each line, whatever commas they hold."""
        are_text = all(parse_name(place.path).format == "list" for place in files.files.values())
        is_told = read.format or read.delimiter or read.header is not None
        is_plain = self.in_text and are_text and not is_told
        return replace(read, format="list", header=False) if is_plain else read

    def bind(self, source: Source) -> "Base":
        """With the exact name that `source` has for the column."""
        column = None if self.column is None else choose_url_column(source, self.column)
        return replace(self, column=column, may_be_broken=source.may_be_broken)

    def choose_column(self, source: Source, besides: str | None = None) -> str:
        """The column to key when none is named. Whole URLs are no sign: they may be referrers."""
        if self.in_text:
            return _column_with_links(source, besides)
        if not self:
            try:
                return choose_url_column(source, besides=besides, or_lists=True)
            except OptionError as error:
                paths = [name for name in _columns_of_paths(source) if name != besides]
                hints = "".join(f"; {_hint(name)}" for name in paths[:1])
                raise OptionError(f"{error}{hints}") from None
        taken = self.bind(source).column, besides
        others = [name for name in samples(source) if name not in taken]
        every = dict.fromkeys([*others, *source.schema.names])
        named = [name for name in every if loosely(name) == "url" and name not in taken]
        paths = [name for name in _columns_of_paths(source) if name in others]
        candidates = named or paths or others
        if len(candidates) != 1:
            listed = ", ".join(map(repr, (candidates or source.schema.names)[:20]))
            raise OptionError(f"{source.name}: choose the paths with --column from {listed}")
        if not named:
            source.notes.append(f"URLs in the column {candidates[0]!r}")
        return candidates[0]

    def check(self, source: Source, keyed: list[str]) -> None:
        """Refuse a column that is its own base, and point out one of paths that has none."""
        if keyed == self.columns:
            raise OptionError(f"{source.name}: {self.column!r} cannot be its own base")
        if not (self or self.in_text):
            source.notes += [_hint(name) for name in _columns_of_paths(source, keyed)]

    def read(self, batch: pa.RecordBatch, name: str, threads: int | None = None) -> pa.Array:
        """A column's values, ready to be keyed."""
        values = column_of(batch, name)
        if self.may_be_broken:
            values = spoiled_if_broken(batch, values)
        if self.in_text:
            return lists.like(values, in_one_piece(find_urls(lists.items_of(values))))
        if not self or name == self.column:
            return values
        base = self.url
        if self.column is not None:
            bases = column_of(batch, self.column)
            base = lists.for_items(values, as_text(bases)) if lists.is_list(values.type) else bases
        return lists.like(values, resolve_or_keep(lists.items_of(values), base, threads))


def _column_with_links(source: Source, besides: str | None) -> str:
    texts = {name: cells for name, cells in samples(source).items() if name != besides}
    linked = [name for name, cells in texts.items() if any(find_urls(cells).to_pylist())]
    if len(candidates := linked or list(texts)) != 1:
        listed = ", ".join(map(repr, (candidates or source.schema.names)[:20]))
        raise OptionError(f"{source.name}: choose the text with --column from {listed}")
    source.notes.append(f"links in the column {candidates[0]!r}")
    return candidates[0]


def _columns_of_paths(source: Source, among: list[str] | None = None) -> list[str]:
    cells = samples(source, among).items()
    return [name for name, values in cells if are_mostly_paths(values)]


def are_mostly_paths(values: list[str]) -> bool:
    # `//a.b` may be a path or a URL, so it counts for neither.
    decisive = [text.lstrip() for text in values if not text.lstrip().startswith("//")]
    pages = (page_asked_for(text) or text for text in decisive)
    return 2 * sum(page.startswith(("/", "?", "./", "../")) for page in pages) > len(decisive)


def _hint(name: str) -> str:
    return f"most of {name!r} is paths: give their host with --base URL or --base-column NAME"
