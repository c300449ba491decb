"""What a column of URLs holds, and which rules it may lack."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from urlnorm_df.analysis.display import Result, Section, ranking, records
from urlnorm_df.analysis.learn import parameters, rule_file
from urlnorm_df.analysis.learn.corpus import KEYS, Corpus
from urlnorm_df.analysis.learn.search import MAX_FALSE_SHARE, MIN_SUPPORT, Bounds, infer
from urlnorm_df.analysis.ranking import HashedLeaders, Leaders
from urlnorm_df.analysis.source import FrameOrPath, UrlColumn, check_top
from urlnorm_df.analysis.tally import Spool, Tally, count, grouped
from urlnorm_df.errors import printable, redact
from urlnorm_df.etl.bases import Base
from urlnorm_df.formats import ReadOptions
from urlnorm_df.frames import with_keys
from urlnorm_df.rules import DEFAULT_PROFILE, Profile, ProfileLike, rules_of
from urlnorm_df.sites import SiteList

# A `#` before `/` or `!`, also as a wrapper escapes them.
_MAY_HOLD_ROUTE = r"(?i)(?:#|%(?:25)*23)[\t\r\n]*[/!%]"
# A name that says "tracker" is suggested for every host if so many domains show it.
_SEARCH = Bounds(MIN_SUPPORT, MAX_FALSE_SHARE, min_hosts=3, passes=1)
_ROWS = pl.col("rows").sum()


@dataclass(frozen=True, repr=False, eq=False)
class Report(Result):
    """The frames of `report`; docs/analysis.md lists their columns. Print it to read them all."""

    profile: Profile
    summary: pl.DataFrame
    without_keys: pl.DataFrame
    top_sites: pl.DataFrame
    top_pages: pl.DataFrame
    hash_routes: pl.DataFrame
    trackers: pl.DataFrame
    notes: tuple[str, ...]
    shorteners: pl.DataFrame = field(default_factory=pl.DataFrame)
    # Of all rows, from 0 to 1. It counts the shorteners beyond the top ones too.
    shortened_share: float = 0.0
    rules: pl.DataFrame = field(default_factory=pl.DataFrame)

    @property
    def toml(self) -> str:
        """The rules for `trackers`, to paste below an `extends`. `learn` writes a whole file."""
        return "\n".join(self.trackers["toml"])

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        tables = ("without_keys", "top_sites", "top_pages", "hash_routes", "trackers", "rules")
        return {
            "profile": self.profile.name,
            "fingerprint": self.profile.fingerprint,
            "summary": self.summary.row(0, named=True),
            **{name: records(getattr(self, name)) for name in tables},
            "shorteners": records(self.shorteners),
            "shortened_share": self.shortened_share,
            "toml": self.toml,
        }

    def _sections(self) -> list[Section]:
        name = printable(self.profile.name)
        trackers = ranking(
            "Parameters that look like trackers",
            self.trackers.height,
            self.summary["trackers"].item(),
        )
        paste = f"# Not a whole file. Check each one, then add it below an `extends` for {name}.\n"
        rules = self.rules.select("pages", "kind", "host", "what")
        return [
            Section(f"Under {name}", self.summary),
            Section("Rows without keys", self.without_keys),
            Section("Top sites", self.top_sites.select("rows", "urls", "pages", "n2url")),
            Section("Top pages", self.top_pages.select("rows", "urls", "n1url")),
            Section(f"Shortened links ({self.shortened_share:.1%} of rows)", self.shorteners),
            Section('Merged hash routes (fragments = "routes" keeps them)', self.hash_routes),
            Section(trackers, self.trackers.drop("toml")),
            Section("Rules to paste", self.toml and paste + self.toml),
            Section(
                "Rules that the URLs suggest (for a whole rule file: urlnorm learn -o FILE)", rules
            ),
        ]


def report(
    source: FrameOrPath,
    column: str | None = None,
    *,
    profile: ProfileLike = DEFAULT_PROFILE,
    top: int = 10,
    read: ReadOptions | None = None,
    base: str | None = None,
    base_column: str | None = None,
) -> Report:
    """Count the URLs, pages and sites of a column, and look for the rules that it lacks.

    `source` is a Polars DataFrame or LazyFrame, a pyarrow Table, or a file, glob or folder.
    It is read once. `column` is by default `url`, or a file's only column of URLs.
    Each ranking holds `top` rows at most; the summary counts everything.
    Paths and links are resolved against the URL `base`, or against `base_column`.

    >>> urls = ["https://example.com/a?utm_source=x", "example.com/a", "example.com/b", "-"]
    >>> found = report(pl.DataFrame({"url": urls}))
    >>> found.summary.select("rows", "rows_without_keys", "pages", "sites").row(0)
    (4, 1, 2, 1)
    """
    check_top(top)
    survey = _Survey(Profile.load(profile), top)
    urls = UrlColumn(source, column, read, Base(base, base_column))
    for batch in urls:
        survey.add(batch)
    return survey.finish(urls.notes)


class _Survey:
    """Counts by hashes, and keeps the keys' text aside to name the few that are shown."""

    def __init__(self, profile: Profile, top: int) -> None:
        self.profile, self.top = profile, top
        self.rows = 0
        # `momentum` puts a few odd spellings of one page on different sites.
        self.urls = Tally("n1hash", then=["n2hash", "url"])
        self.corpus, self.site_names = Corpus(profile), Spool()
        self.routes = Tally("n1url", "route")
        self.refused = Tally("reason", "url")
        self.shorteners, self.shortened = SiteList.shorteners(), Tally("shortener")
        self.with_routes = profile
        if rules_of(profile).fragments == "drop":
            self.with_routes = Profile({"extends": profile, "fragments": "routes"})

    def add(self, urls: pl.DataFrame) -> None:
        self.rows += urls.height
        keys = [*KEYS, "n2url", "n2hash", "url_error"]
        keyed = with_keys(urls, "url", keys=keys, profile=self.profile)
        refused = keyed.filter(pl.col("n1hash").is_null())
        reason = pl.col("url_error").fill_null("null")
        # Grouping copies the text: a few rows would otherwise keep the whole batch in memory.
        self.refused.add(grouped(refused.with_columns(reason=reason), ["url", "reason"], _ROWS))

        keyed = keyed.drop("url_error").drop_nulls("n1hash")
        self.urls.add(keyed.select("n1hash", "n2hash", pl.col("url").hash(), "rows"))
        self.corpus.add_keyed(keyed)
        sites = grouped(keyed, "n2url", pl.col("n2hash").first(), _ROWS)
        self.site_names.add(sites.drop("rows"))
        self.shortened.add(
            sites.select("rows", shortener=self.shorteners.match("n2url")).drop_nulls()
        )
        self._add_routes(keyed)

    def _add_routes(self, keyed: pl.DataFrame) -> None:
        # A URL that has keys is UTF-8.
        likely = keyed.filter(pl.col("url").cast(pl.String).str.contains(_MAY_HOLD_ROUTE))
        likely = with_keys(likely, "url", keys="n1url", prefix="routed_", profile=self.with_routes)
        lost = likely.filter(pl.col("routed_n1url") != pl.col("n1url"))
        self.routes.add(grouped(lost.rename({"routed_n1url": "route"}), ["n1url", "route"], _ROWS))

    def finish(self, notes: tuple[str, ...]) -> Report:
        without_keys, url_count = self._without_keys()
        pages, sites = HashedLeaders(self.top, ["rows"], "n1hash"), Tally("n2hash")
        for urls in self.urls:
            url_count += urls.height
            on_sites = grouped(urls, ["n1hash", "n2hash"], _ROWS, urls=pl.len().cast(pl.Int64))
            sites.add(on_sites.select("n2hash", "rows", "urls", pages=count(1)))
            pages.add(grouped(on_sites, "n1hash", _ROWS, pl.col("urls").sum()))
        top_sites = HashedLeaders(self.top, ["rows"], "n2hash")
        for part in sites:
            top_sites.add(part)

        hash_routes, route_count = self._hash_routes()
        found = infer(self.corpus, _SEARCH, lambda _share: None)
        trackers, tracker_count = parameters.frame(self.corpus, found, self.top)
        shortened = pl.concat(self.shortened).sort("rows", "shortener", descending=[True, False])
        summary = {
            "rows": self.rows,
            "rows_without_keys": without_keys["rows"].sum(),
            "urls": url_count,
            "pages": pages.seen,
            "sites": top_sites.seen,
            "hash_routes": route_count,
            "trackers": tracker_count,
        }
        return Report(
            self.profile,
            pl.DataFrame([summary]),
            without_keys,
            top_sites.named(self.site_names, "n2url").select("n2url", "rows", "urls", "pages"),
            pages.named(self.corpus.texts, "n1url", self._spelled).select("n1url", "rows", "urls"),
            hash_routes,
            trackers,
            notes,
            shortened.select("shortener", "rows").head(self.top),
            int(shortened["rows"].sum()) / max(self.rows, 1),
            rule_file.frame(found).head(self.top),
        )

    def _spelled(self, urls: pl.DataFrame) -> pl.DataFrame:
        keyed: pl.DataFrame = with_keys(urls, "url", keys="n1url", profile=self.profile)
        return keyed

    def _without_keys(self) -> tuple[pl.DataFrame, int]:
        """The table, and how many distinct values it counts."""
        totals, values = Tally("reason"), 0
        commonest: dict[str, Leaders] = {}
        for refused in self.refused:
            values += refused["url"].count()
            totals.add(refused.select("reason", "rows"))
            for (reason,), rows in refused.partition_by("reason", as_dict=True).items():
                commonest.setdefault(reason, Leaders(1, ["rows"], ["url"])).add(rows)
        reasons = pl.concat(totals).sort("rows", "reason", descending=[True, False])
        urls = (commonest[reason].frame["url"][0] for reason in reasons["reason"])
        examples = [None if url is None else redact(url) for url in urls]
        return reasons.with_columns(example=pl.Series(examples, dtype=pl.String)), values

    def _hash_routes(self) -> tuple[pl.DataFrame, int]:
        pages, total = Tally("n1url", least=["example"]), 0
        for routes in self.routes:
            total += routes.height
            pages.add(routes.select("n1url", count(1).alias("routes"), "rows", example="route"))
        leaders = Leaders(self.top, ["routes", "rows"], ["n1url"])
        for part in pages:
            leaders.add(part)
        return leaders.frame, total
