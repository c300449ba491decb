"""Find the parameters that look like trackers, among those that the page keys still hold.

A wrong suggestion merges pages, so a parameter needs evidence for it and none against it.
A page's *stem* is its key without the parameter; a stem is *bare* if it is itself a key that
was seen. Stems, paths and values are counted by their 64-bit hashes.
"""

from collections.abc import Iterator

import polars as pl

from urlnorm_df.analysis import vocabulary
from urlnorm_df.analysis.tally import Leaders, Tally, among, count
from urlnorm_df.rules import RuleSet, writing
from urlnorm_df.rules.model import EVERYWHERE
from urlnorm_df.syntax import escapes, hosts

# A stem that is never bare and has this many values looks like `/watch?v=`.
CROWDED_VALUES = 10
# Fewer stems, paths or hosts than this may be chance.
FEW = 3
# What a name that says nothing needs instead.
SEVERAL = 5

_SLICE_ROWS = 1 << 16
_PARTS = r"^[^/]*//(?:[^/]*@)?(?<host>[^/]*)(?<path>[^?#]*)(?:\?(?<query>[^#]*))?(?<fragment>.*)$"
_NAME = pl.col("parameter")
_PLACE = ("parameter", "host")
_KINDS_OF_VALUE = {
    "tokens": vocabulary.is_token,
    "channels": vocabulary.is_channel,
    "choices": vocabulary.is_choice,
}
_SUMS = ("rows", "pages", "once", *_KINDS_OF_VALUE)
_COUNTS = (*_SUMS, "stems", "bare", "merges", "crowded", "values", "bare_paths", "merged_paths")
_EVIDENCE = {
    **dict.fromkeys(_PLACE, pl.String),
    **dict.fromkeys((*_COUNTS, "fullest"), pl.Int64),
    "example": pl.String,
}
SCHEMA = {
    **dict.fromkeys((*_PLACE, "kind"), pl.String),
    **dict.fromkeys(("rows", "pages", "values", "bare", "merges"), pl.Int64),
    **dict.fromkeys(("example", "toml"), pl.String),
}


class TrackerSearch:
    """Give it each distinct page once, then ask for the candidates."""

    def __init__(self) -> None:
        self._pages: list[pl.Series] = [pl.Series(dtype=pl.UInt64)]
        self._stems = Tally(*_PLACE, "stem", "path", least=["example"])
        self._values = Tally(*_PLACE, "value")

    def add(self, pages: pl.DataFrame) -> None:
        for part in pages.select("n1url", "rows").iter_slices(_SLICE_ROWS):
            parts = _split(part)
            self._pages.append(parts["page"])
            uses = _uses(parts)
            self._stems.add(uses.drop("value"))
            self._values.add(uses.select(*_PLACE, "value", "pages"))

    def candidates(self, rules: RuleSet, top: int) -> tuple[pl.DataFrame, int]:
        """The `top` candidates that would merge most pages, and how many there are in all."""
        on_hosts, everywhere = self._evidence(), Tally("parameter", **_POOLING)
        for evidence in on_hosts:
            everywhere.add(_for_pooling(evidence))

        leaders = Leaders(top, ["merges", "rows"], _PLACE)
        leaders.add(pl.DataFrame(schema=SCHEMA))
        pooled: list[str] = []
        for evidence in everywhere:
            found = _with_toml(evidence.filter(_holds_everywhere()), rules)
            pooled.extend(found["parameter"])
            leaders.add(found)
        for evidence in on_hosts:
            leaders.add(_with_toml(evidence.filter(~_NAME.is_in(pooled)), rules))
        return leaders.frame, leaders.seen

    def _evidence(self) -> Tally:
        """The counts of each parameter on each host."""
        evidence = Tally(*_PLACE, least=["example"], most=["fullest"])
        paths = Tally(*_PLACE, "path", most=["bare_paths", "merged_paths"])

        def add(frame: pl.DataFrame) -> None:
            counts = frame.select(name for name in _EVIDENCE if name in frame.columns)
            evidence.add(pl.concat([pl.DataFrame(schema=_EVIDENCE), counts], how="diagonal"))

        for stems in self._judged_stems():
            add(stems)
            paths.add(
                stems.filter(pl.col("merges") > 0).select(
                    *_PLACE, "path", bare_paths="bare", merged_paths=count(1)
                )
            )
        for part in paths:
            add(part)
        for part in self._values:
            add(part.select(*_PLACE, values=count(1)))
        return evidence

    def _judged_stems(self) -> Iterator[pl.DataFrame]:
        seen = pl.concat(self._pages).sort()
        pages, bare = pl.col("pages"), pl.col("bare")
        for stems in self._stems:
            yield stems.with_columns(bare=among(stems["stem"], seen).cast(pl.Int64)).with_columns(
                stems=count(1),
                fullest=pages,
                merges=pages + bare - 1,
                crowded=pages * (1 - bare) * (pages >= CROWDED_VALUES),
                example=pl.when(pages + bare > 1).then("example"),
            )


def _split(pages: pl.DataFrame) -> pl.DataFrame:
    """`page` sums the hashes of a key's parts, so that taking off a pair's gives its stem's."""
    parts = pages.with_columns(parts=pl.col("n1url").str.extract_groups(_PARTS)).unnest("parts")
    parts = parts.drop_nulls("host").with_columns(
        pair=pl.col("query").str.split("&"),
        path=pl.concat_str("host", "path", "fragment").hash(),
    )
    pairs = pl.col("pair").list.eval(pl.element().hash()).list.sum().fill_null(0)
    return parts.select("n1url", "rows", "host", "path", "pair", page=pl.col("path") + pairs)


def _uses(parts: pl.DataFrame) -> pl.DataFrame:
    """A row for each page and each parameter of it that could be a tracker."""
    pair, text = pl.col("pair"), pl.col("text")
    halves = pair.str.splitn("=", 2).struct.rename_fields(["parameter", "text"])
    pairs = parts.with_row_index().filter(pair.list.len() > 0).explode("pair")
    pairs = pairs.with_columns(halves=halves).unnest("halves")
    names = pairs.select(_NAME.unique())
    content = names.filter(vocabulary.names_content(_NAME))
    uses = (
        pairs.join(content, on="parameter", how="anti")
        .with_columns(value=pair.hash())
        .group_by("index", "parameter")
        .agg(pl.col("value").sum(), pl.col("n1url", "rows", "host", "path", "page", "text").first())
    )
    return uses.select(
        *_PLACE,
        "path",
        "value",
        "rows",
        stem=pl.col("page") - pl.col("value"),
        example="n1url",
        pages=count(1),
        once=(pl.col("rows") == 1).cast(pl.Int64),
        **{kind: test(text).cast(pl.Int64) for kind, test in _KINDS_OF_VALUE.items()},
    )


def _share(name: str) -> pl.Expr:
    return pl.col(name) / pl.col("pages")


def _is_click_id() -> pl.Expr:
    """Machine-made values, spread over many paths that do not need them."""
    is_optional = (pl.col("bare") >= 0.2 * pl.col("stems")) & (_share("crowded") <= 0.1)
    # People come back to a photo or a product, but a click happens once.
    is_fleeting = vocabulary.names_tracking(_NAME) | (_share("once") >= 0.8)
    by_counts = (pl.col("bare_paths") >= SEVERAL) & is_optional & is_fleeting
    by_name = vocabulary.names_click(_NAME) & (pl.col("merged_paths") >= FEW)
    return (_share("tokens") >= 0.7) & (_share("fullest") <= 0.5) & (by_counts | by_name)


def _is_source_label() -> pl.Expr:
    """A few words about where the visitor came from, shared by pages that do not need them."""
    by_values = (_share("channels") >= 0.25) & (pl.col("values") >= FEW)
    return (
        (vocabulary.names_tracking(_NAME) | by_values)
        & (pl.col("bare") >= FEW)
        & (_share("values") <= 0.5)
        & (_share("choices") <= 0.2)
        & (_share("crowded") <= 0.1)
        & (_share("fullest") <= 0.5)
    )


# Two paths on each of many hosts are no spread, so `bare_paths` is that of the best host.
_POOLING = {"least": ["host", "example"], "most": ["fullest", "bare_paths"]}


def _for_pooling(evidence: pl.DataFrame) -> pl.DataFrame:
    is_content = (_share("tokens") < 0.3) & (pl.col("values") >= SEVERAL)
    is_script = (pl.col("fullest") >= SEVERAL) & (_share("fullest") > 0.5)
    is_needed = (is_script | (_share("crowded") > 0.1)) & ~vocabulary.names_click(_NAME)
    return evidence.with_columns(
        host=pl.lit(EVERYWHERE),
        hosts_for=(pl.col("merges") > 0).cast(pl.Int64),
        hosts_against=(is_content | is_needed).cast(pl.Int64),
    )


def _holds_everywhere() -> pl.Expr:
    return (
        _is_click_id()
        & (pl.col("hosts_for") >= FEW)
        & (pl.col("hosts_against") == 0)
        & ~vocabulary.is_ambiguous(_NAME)
    )


def _with_toml(evidence: pl.DataFrame, rules: RuleSet) -> pl.DataFrame:
    """The candidates in `evidence` for which a rule can be written."""
    click_id = pl.when(_is_click_id()).then(pl.lit("click id"))
    kind = click_id.when(_is_source_label()).then(pl.lit("source label"))
    rows = []
    for row in evidence.with_columns(kind=kind).drop_nulls("kind").iter_rows(named=True):
        name = _name_for_rule(row["parameter"], row["host"], rules)
        if name is not None:
            rows.append({**row, "toml": _entry(name, row["host"])})
    return pl.DataFrame(rows, schema=SCHEMA)


def _name_for_rule(written: str, host: str, rules: RuleSet) -> str | None:
    """The decoded name. None if no rule can name it there, or if a rule keeps it on purpose."""
    name = escapes.decode_form(written.encode())
    if not name or name.endswith(b"*") or (host != EVERYWHERE and hosts.parse(host) != host):
        return None
    if any(found.rule.drops(name) is False for found in rules.find(rules.trackers, host)):
        return None
    try:
        return name.decode()
    except UnicodeDecodeError:
        return None


def _entry(name: str, host: str) -> str:
    place = {} if host == EVERYWHERE else {"hosts": [host]}
    return writing.document({"trackers": [{**place, "drop": [name]}]}).lstrip()
