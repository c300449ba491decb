"""The columns that the job adds. A new kind needs `fields`, `_make` and `settings`, and no more."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from typing import NamedTuple

import pyarrow as pa

from urlnorm_df.arrow import Options, as_chunks, key_columns, lists
from urlnorm_df.arrow.apps import with_apps
from urlnorm_df.arrow.columns import in_one_piece, of_row
from urlnorm_df.definition import domains
from urlnorm_df.definition.columns import TEXT
from urlnorm_df.errors import InvalidURLError, OptionError, in_table
from urlnorm_df.etl.bases import Base
from urlnorm_df.etl.summary import FileSummary
from urlnorm_df.formats import Source, choose_url_column
from urlnorm_df.formats.as_text import as_text
from urlnorm_df.formats.columns import (
    choose_column,
    column_of,
    has_column,
    loosely,
    type_of,
    with_columns,
    with_fields,
)
from urlnorm_df.formats.provenance import Origin, as_entries, origins
from urlnorm_df.rules import BUILT_IN, Profile
from urlnorm_df.rules.profile import routes_of
from urlnorm_df.sites import LABEL_COLUMN, MATCH_COLUMN, SiteList, digest_of, matched
from urlnorm_df.version import __version__

_NO_OS = "without --os-column, an id such as com.example.app names no app"


class Match(NamedTuple):
    """A site list, and whether its labels are added too."""

    sites: SiteList
    labels: bool

    @property
    def columns(self) -> dict[str, str]:
        """What each holds of the matched entry."""
        return {MATCH_COLUMN: "entry"} | ({LABEL_COLUMN: "label"} if self.labels else {})

    @property
    def fingerprint(self) -> str:
        return self.sites.fingerprint + (digest_of(self.sites, "label") if self.labels else "")


class Apps(NamedTuple):
    """The columns that name the app of a row with no page."""

    bundle: str | None = None
    os: str | None = None

    @property
    def columns(self) -> list[str]:
        if self.bundle is None and self.os is not None:
            raise OptionError("--os-column needs --bundle-column")
        return [name for name in self if name is not None]

    def bind(self, source: Source) -> "Apps":
        if self.columns and self.os is None and _NO_OS not in source.notes:
            source.notes.append(_NO_OS)
        return Apps(*(choose_column(source, name) for name in self.columns))


@dataclass(frozen=True)
class AddedColumns:
    """`prefixes` maps each column of URLs to the prefix of its keys. Empty, it is yet to find."""

    prefixes: dict[str, str]
    options: Options
    replaces: bool
    base: Base
    match: Match | None
    apps: Apps
    # Once it is bound: the type in which each column of URLs is read, which may be a list.
    kinds: dict[str, pa.DataType] = field(default_factory=dict)

    @classmethod
    def check(
        cls,
        column: str | Mapping[str, str] | None,
        options: Options,
        replaces: bool,
        base: Base,
        match: Match | None = None,
        apps: Apps | None = None,
    ) -> "AddedColumns":
        if not isinstance(column, str | Mapping | None):
            raise TypeError("column must be a name, or a mapping of names to prefixes")
        prefixes = {column: ""} if isinstance(column, str) else dict(column or {})
        added = cls(prefixes, options, replaces, base, match, apps or Apps())
        for name, count in Counter(added.names).items():
            if count > 1:
                hint = "give each its own prefix, as in --column referrer=ref_"
                raise OptionError(f"two columns would make {name!r}; {hint}")
        return added

    @property
    def fields(self) -> list[pa.Field]:
        types = self.options.types | dict.fromkeys(self.match.columns if self.match else (), TEXT)
        return [
            pa.field(prefix + name, lists.type_like(self.kinds.get(column, TEXT), types[name]))
            for column, prefix in self.prefixes.items()
            for name in types
        ]

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.fields]

    @property
    def wanted(self) -> list[str]:
        """The columns that the user named."""
        return [*self.prefixes, *self.base.columns, *self.apps.columns]

    def _make(self, urls: pa.Array) -> tuple[list[pa.ChunkedArray], pa.ChunkedArray]:
        """What one column of URLs adds, in the order of `names`, and its `url_error`."""
        keys = tuple(dict.fromkeys([*self.options.keys, "url_error"]))
        columns = key_columns(as_chunks(urls), self.options._replace(keys=keys))
        made = columns[: len(self.options.keys)]
        if self.match:
            fields = list(self.match.columns.values())
            made += matched(self.match.sites, urls, fields, self.options.threads)
        return made, columns[keys.index("url_error")]

    def settings(self) -> dict[str, object]:
        """All that decides what is added, as JSON. `--resume` redoes a file if it changed."""
        return {
            "columns": list(self.prefixes.items()),
            "keys": self.options.keys,
            "profile": [self.options.profile.name, self.options.profile.fingerprint],
            "match": self.match and self.match.fingerprint,
            "suffixes": (
                [self.options.private_domains, domains.list_date()]
                if "url_domain" in self.options.keys
                else None
            ),
            # Absent without one, as in the receipts of 0.1.0.
            **({"base": [self.base.url, self.base.column]} if self.base else {}),
            **({"in_text": True} if self.base.in_text else {}),
            **({"routes": self._routes} if "url_route" in self.options.keys else {}),
            **({"apps": self.apps} if self.apps.columns else {}),
        }

    @property
    def _routes(self) -> list[object]:
        """No fingerprint holds them, and a release may improve them."""
        return [__version__, routes_of(self.options.profile)]

    @cached_property
    def under_likely_profiles(self) -> list["AddedColumns"]:
        """The same columns, had the run been given another profile."""
        others = (self.options._replace(profile=Profile.load(name)) for name in BUILT_IN)
        return [self, *(replace(self, options=options) for options in others)]

    def provenance(self) -> dict[str, str]:
        return {
            "urlnorm.profile": self.options.profile.name,
            "urlnorm.fingerprint": self.options.profile.fingerprint,
            "urlnorm.version": __version__,
            "urlnorm.ada_url_version": version("ada-url"),
        }

    def bind(self, source: Source, earlier: str | None) -> "AddedColumns":
        """With the exact names that `source` has. `earlier` is the column of the file before it."""
        asked = self.prefixes.items() or [(_find_urls(source, earlier, self.base, self.apps), "")]
        prefixes = {choose_url_column(source, name, or_lists=True): p for name, p in asked}
        found = pa.large_list(TEXT) if self.base.in_text else TEXT
        kinds = {name: lists.type_like(type_of(source, name), found) for name in prefixes}
        bound = replace(self, prefixes=prefixes, kinds=kinds)
        if self.apps.columns:
            bound.refuse_lists(source, "--bundle-column")
        if len(bound.prefixes) < len(self.prefixes):
            raise OptionError(f"{source.name}: one column is named twice")
        bound = replace(bound, base=self.base.bind(source), apps=self.apps.bind(source))
        bound.base.check(source, list(bound.prefixes))
        for name in bound.names:
            if name in bound.wanted:
                raise OptionError(
                    f"the keys would replace their own URLs in {name!r}; give a prefix"
                )
            if name in source.schema.names and not self.replaces:
                raise OptionError(
                    f"{source.name} already has a column {name!r}; "
                    "give --replace-keys, or a prefix as in --column url=new_"
                )
        return bound

    def refuse_lists(self, source: Source, by: str) -> None:
        if lists.is_list(self.kinds[name := next(iter(self.prefixes))]):
            raise OptionError(f"{source.name}: {by} needs one URL in a row, but {name!r} has lists")

    def schema(self, source: Source) -> pa.Schema:
        """Replaced columns keep their places, and the others go last."""
        made = dict.fromkeys(self.names, Origin.of(self.options.profile))
        if self.match:
            matches = [p + name for p in self.prefixes.values() for name in self.match.columns]
            made |= dict.fromkeys(matches, Origin.of(self.match.sites.profile))
        entries = _encoded(self.provenance()) | as_entries(origins(source) | made)
        after = with_fields(source.schema, self.fields)
        return after.with_metadata((source.schema.metadata or {}) | entries)

    def urls(self, batch: pa.RecordBatch, name: str) -> pa.Array:
        """A column's values, ready to be keyed. Apps stand in for the first column's pages."""
        urls = self.base.read(batch, name, self.options.threads)
        if self.apps.columns and name == next(iter(self.prefixes)):
            return with_apps(urls, *(as_text(column_of(batch, own)) for own in self.apps.columns))
        return urls

    def add_to(
        self, batches: Iterator[pa.RecordBatch], schema: pa.Schema, figures: FileSummary
    ) -> Iterator[pa.RecordBatch]:
        """Batches of `schema`, counted in `figures`."""
        for batch in batches:
            made: list[pa.Array] = []
            for name in self.prefixes:
                urls = self.urls(batch, name)
                try:
                    columns, errors = self._make(items := lists.items_of(urls))
                except InvalidURLError as error:
                    raise in_table(of_row(error, urls), figures.rows) from None
                made += [lists.like(urls, in_one_piece(column)) for column in columns]
                _count(figures, name, items, errors)
                if lists.is_list(urls.type):
                    figures.items[name] = figures.items.get(name, 0) + len(items)
            figures.rows += len(batch)
            added = dict(zip(self.names, made, strict=True))
            yield with_columns(batch, added, schema)


def _count(figures: FileSummary, column: str, urls: pa.Array, errors: pa.ChunkedArray) -> None:
    reasons = Counter(figures.invalid.get(column))
    for found in errors.drop_null().value_counts().to_pylist():
        reasons[found["values"]] += found["counts"]
    figures.invalid[column] = dict(reasons)
    figures.nulls[column] = figures.nulls.get(column, 0) + urls.null_count


def _find_urls(source: Source, earlier: str | None, base: Base, apps: Apps) -> str:
    """The files of a tree are one table, so their keys must all come from one column."""
    try:
        found = base.choose_column(source, besides=apps.bind(source).bundle)
    except OptionError:
        # An empty file cannot show where its URLs are.
        if earlier is None or not has_column(source, earlier):
            raise
        return earlier
    if earlier not in (None, found) and loosely(found) != "url" and has_column(source, earlier):
        raise OptionError(
            f"{source.name} has URLs in {found!r}, but the file before it in {earlier!r}; "
            "choose with --column"
        )
    return found


def _encoded(texts: Mapping[str, str]) -> dict[bytes, bytes]:
    return {key.encode(): value.encode() for key, value in texts.items()}
