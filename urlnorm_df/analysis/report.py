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
from urlnorm_df.analysis.weights import as_shown, read_weights
from urlnorm_df.errors import printable, redact
from urlnorm_df.etl.bases import Base
from urlnorm_df.formats import ReadOptions
from urlnorm_df.frames import with_keys
from urlnorm_df.polars import query_pairs
from urlnorm_df.rules import DEFAULT_PROFILE, Profile, ProfileLike, rules_of
from urlnorm_df.sites import SiteList

# A `#` before `/` or `!`, also as a wrapper escapes them.
_MAY_HOLD_ROUTE = r"(?i)(?:#|%(?:25)*23)[\t\r\n]*[/!%]"
# A name that says "tracker" is suggested for every host if so many domains show it.
_SEARCH = Bounds(MIN_SUPPORT, MAX_FALSE_SHARE, min_hosts=3, passes=1)
_ROWS = pl.col("rows").sum()
# Without a column of weights, each row weighs 1.
_COUNTS = ("weight", "rows")
_SUMS = [pl.col(name).sum() for name in _COUNTS]
# On a trap's pages, so many segments come again, and one of them stands so many times.
_REPEATS = 3


@dataclass(frozen=True, repr=False, eq=False)
class Report(Result):
    """The frames of `report`; the manual lists their columns. Print it to read them all."""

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
    top_routes: pl.DataFrame = field(default_factory=pl.DataFrame)
    top_parameters: pl.DataFrame = field(default_factory=pl.DataFrame)
    traps: pl.DataFrame = field(default_factory=pl.DataFrame)

    @property
    def toml(self) -> str:
        """The rules for `trackers`, to paste below an `extends`. `learn` writes a whole file."""
        return "\n".join(self.trackers["toml"])

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        rankings = ("top_sites", "top_pages", "top_routes", "top_parameters")
        tables = ("without_keys", *rankings, "traps", "hash_routes", "trackers", "rules")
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
            Section("Top sites", _counts_first(self.top_sites)),
            Section("Top pages", _counts_first(self.top_pages)),
            Section("Top routes", _counts_first(self.top_routes)),
            Section(
                "Commonest parameters that stay in the keys", _counts_first(self.top_parameters)
            ),
            Section("Crawler traps: sites whose paths repeat their segments", self.traps),
            Section(f"Shortened links ({self.shortened_share:.1%} of rows)", self.shorteners),
            Section('Merged hash routes (fragments = "routes" keeps them)', self.hash_routes),
            Section(trackers, self.trackers.drop("toml")),
            Section("Rules to paste", self.toml and paste + self.toml),
            Section(
                "Rules that the URLs suggest (for a whole rule file: urlnorm learn -o FILE)", rules
            ),
        ]


def _counts_first(ranked: pl.DataFrame) -> pl.DataFrame:
    return ranked.select(*ranked.columns[1:], *ranked.columns[:1])


def report(
    source: FrameOrPath,
    column: str | None = None,
    *,
    profile: ProfileLike = DEFAULT_PROFILE,
    top: int = 10,
    read: ReadOptions | None = None,
    base: str | None = None,
    base_column: str | None = None,
    in_text: bool = False,
    weight: str | None = None,
) -> Report:
    """Count the URLs, pages and sites of a column, and look for the rules that it lacks.

    `source` is any frame that `with_keys` takes, or a file, glob or folder.
    It is read once. `column` is by default `url`, or a file's only column of URLs.
    Each ranking holds `top` rows at most; the summary counts everything.
    Paths and links are resolved against the URL `base`, or against `base_column`.
    Each item of a list counts as a row, and with `in_text` each link in a text does.
    `weight` names a column of numbers to rank by, in place of rows.

    >>> urls = ["https://example.com/a?utm_source=x", "example.com/a", "example.com/b", "-"]
    >>> found = report(pl.DataFrame({"url": urls}))
    >>> found.summary.select("rows", "rows_without_keys", "pages", "sites").row(0)
    (4, 1, 2, 1)
    """
    check_top(top)
    survey = _Survey(Profile.load(profile), top, weight is not None)
    urls = UrlColumn(source, column, read, Base(base, base_column, in_text), label=weight)
    for batch in urls:
        weights = batch["rows"] if weight is None else read_weights(batch["label"], weight)
        survey.add(batch.select("url", "rows", weight=weights))
    return survey.finish(urls.notes)


class _Survey:
    """Counts by hashes, and keeps the keys' text aside to name the few that are shown."""

    def __init__(self, profile: Profile, top: int, is_weighted: bool) -> None:
        self.profile, self.top, self.is_weighted = profile, top, is_weighted
        self.rows = 0
        # `momentum` puts a few odd spellings of one page on different sites.
        self.urls = Tally("n1hash", then=["n2hash", "route", "url"])
        self.corpus, self.site_names = Corpus(profile), Spool()
        self.route_names, self.parameters = Spool(), Tally("parameter", then=["n2hash"])
        self.looping = Tally("n2url", then=["n1url"])
        self.hash_routes = Tally("n1url", "route")
        self.refused = Tally("reason", "url")
        self.shorteners, self.shortened = SiteList.shorteners(), Tally("shortener")
        self.with_routes = profile
        if rules_of(profile).fragments == "drop":
            self.with_routes = Profile({"extends": profile, "fragments": "routes"})

    def add(self, urls: pl.DataFrame) -> None:
        self.rows += urls.height
        keys = [*KEYS, "n2url", "n2hash", "url_route", "url_error"]
        keyed = with_keys(urls, "url", keys=keys, profile=self.profile)
        refused = keyed.filter(pl.col("n1hash").is_null())
        reason = pl.col("url_error").fill_null("null")
        # Grouping copies the text: a few rows would otherwise keep the whole batch in memory.
        self.refused.add(grouped(refused.with_columns(reason=reason), ["url", "reason"], _ROWS))

        keyed = keyed.drop("url_error").drop_nulls("n1hash")
        keyed = keyed.with_columns(route=pl.col("url_route").hash())
        self.urls.add(keyed.select("n1hash", "n2hash", "route", pl.col("url").hash(), *_COUNTS))
        self.route_names.add(grouped(keyed, "url_route", pl.col("route").first()))
        self._add_parameters(keyed)
        self._add_loops(keyed)
        self.corpus.add_keyed(keyed)
        sites = grouped(keyed, "n2url", pl.col("n2hash").first(), _ROWS)
        self.site_names.add(sites.drop("rows"))
        self.shortened.add(
            sites.select("rows", shortener=self.shorteners.match("n2url")).drop_nulls()
        )
        self._add_hash_routes(keyed.select("url", "n1url", "rows"))

    def _add_parameters(self, keyed: pl.DataFrame) -> None:
        names = query_pairs("n1url").list.eval(pl.element().struct.field("name")).list.unique()
        asked = keyed.filter(pl.col("n1url").str.contains("?", literal=True))
        pairs = asked.select("n2hash", *_COUNTS, parameter=names).explode("parameter").drop_nulls()
        self.parameters.add(grouped(pairs, ["parameter", "n2hash"], *_SUMS))

    def _add_loops(self, keyed: pl.DataFrame) -> None:
        """A relative link that leads ever deeper repeats its words. Numbers may repeat anywhere."""
        deep = keyed.filter(pl.col("n1url").str.count_matches("/", literal=True) > _REPEATS + 3)
        words = pl.col("n1url").str.extract_all(r"/[^/?]*[A-Za-z%][^/?]*")
        loops = deep.filter(words.list.len() - words.list.n_unique() >= _REPEATS)
        commonest = words.list.eval(pl.element().unique_counts()).list.max()
        loops = loops.filter(commonest >= _REPEATS)
        self.looping.add(grouped(loops, ["n2url", "n1url"], _ROWS))

    def _add_hash_routes(self, keyed: pl.DataFrame) -> None:
        # A URL that has keys is UTF-8.
        likely = keyed.filter(pl.col("url").cast(pl.String).str.contains(_MAY_HOLD_ROUTE))
        likely = with_keys(likely, "url", keys="n1url", prefix="routed_", profile=self.with_routes)
        lost = likely.filter(pl.col("routed_n1url") != pl.col("n1url"))
        self.hash_routes.add(
            grouped(lost.rename({"routed_n1url": "route"}), ["n1url", "route"], _ROWS)
        )

    def finish(self, notes: tuple[str, ...]) -> Report:
        without_keys, url_count = self._without_keys()
        pages = HashedLeaders(self.top, _COUNTS, "n1hash")
        sites, routes = Tally("n2hash"), Tally("route")
        for urls in self.urls:
            url_count += urls.height
            route, spellings = pl.col("route").first(), pl.len().cast(pl.Int64)
            on_sites = grouped(urls, ["n1hash", "n2hash"], *_SUMS, route, urls=spellings)
            sites.add(on_sites.select("n2hash", *_COUNTS, "urls", pages=count(1)))
            own = grouped(on_sites, "n1hash", *_SUMS, route, pl.col("urls").sum())
            pages.add(own.drop("route"))
            routes.add(own.select("route", *_COUNTS, pages=count(1)))
        top_sites, top_routes = (
            HashedLeaders(self.top, _COUNTS, key) for key in ("n2hash", "route")
        )
        for leaders, tally in (top_sites, sites), (top_routes, routes):
            for part in tally:
                leaders.add(part)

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
            self._ranked(top_sites.named(self.site_names, "n2url"), "n2url", "urls", "pages"),
            self._ranked(pages.named(self.corpus.texts, "n1url", self._spelled), "n1url", "urls"),
            hash_routes,
            trackers,
            notes,
            shortened.select("shortener", "rows").head(self.top),
            int(shortened["rows"].sum()) / max(self.rows, 1),
            rule_file.frame(found).head(self.top),
            self._ranked(top_routes.named(self.route_names, "url_route"), "url_route", "pages"),
            self._ranked(self._top_parameters(), "parameter", "sites"),
            self._traps(),
        )

    def _ranked(self, leaders: pl.DataFrame, name: str, *counts: str) -> pl.DataFrame:
        return as_shown(leaders.select(name, *_COUNTS, *counts), self.is_weighted)

    def _top_parameters(self) -> pl.DataFrame:
        leaders = Leaders(self.top, _COUNTS, ["parameter"])
        for part in self.parameters:
            leaders.add(grouped(part, "parameter", *_SUMS, sites=pl.len().cast(pl.Int64)))
        return leaders.frame

    def _traps(self) -> pl.DataFrame:
        leaders = Leaders(self.top, ["pages", "rows"], ["n2url"])
        shortest = pl.col("n1url").sort_by(pl.col("n1url").str.len_bytes(), "n1url").first()
        for part in self.looping:
            sites = part.group_by("n2url").agg(
                _ROWS, pages=pl.len().cast(pl.Int64), example=shortest
            )
            leaders.add(
                sites.filter(pl.col("pages") > 1)
            )  # One may be a link that was pasted twice.
        return leaders.frame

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
        for routes in self.hash_routes:
            total += routes.height
            pages.add(routes.select("n1url", count(1).alias("routes"), "rows", example="route"))
        leaders = Leaders(self.top, ["routes", "rows"], ["n1url"])
        for part in pages:
            leaders.add(part)
        return leaders.frame, total
