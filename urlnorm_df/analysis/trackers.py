"""Find the parameters that look like trackers, among those that the page keys still hold.

A wrong suggestion merges pages, so a parameter needs evidence for it and none against it.
A page's *stem* is its key without the parameter; a stem is *bare* if it is itself a key that
was seen. A *place* is a parameter on a host. Stems, places, paths and values are counted by their
64-bit hashes, so that no text is held once for each parameter of a page.
"""

from collections.abc import Iterator

import polars as pl

from urlnorm_df.analysis import vocabulary
from urlnorm_df.analysis.ranking import Leaders
from urlnorm_df.analysis.tally import Spool, Tally, among, count, grouped
from urlnorm_df.errors.secrets import hide_secrets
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
_ORIGIN = r"^[^/]*//(?:[^/]*@)?"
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
    "place": pl.UInt64,
    **dict.fromkeys(_PLACE, pl.String),
    **dict.fromkeys((*_COUNTS, "fullest"), pl.Int64),
}
SCHEMA = {
    **dict.fromkeys((*_PLACE, "kind"), pl.String),
    **dict.fromkeys(("rows", "pages", "values", "bare", "merges"), pl.Int64),
    **dict.fromkeys(("example", "toml"), pl.String),
}


class TrackerSearch:
    """Give it every row's page, then ask for the candidates."""

    def __init__(self) -> None:
        self._with_query = Tally("n1url")
        self._seen: list[pl.Series] = []
        self._merging: list[pl.Series] = []

    def add(self, pages: pl.DataFrame) -> None:
        """`pages` has `n1url` and `rows`."""
        has_query = pages["n1url"].str.contains("?", literal=True)
        self._with_query.add(grouped(pages.filter(has_query), "n1url", pl.col("rows").sum()))
        self._seen.append(_address(pages["n1url"].filter(~has_query)).hash())

    def candidates(self, rules: RuleSet, top: int) -> tuple[pl.DataFrame, int]:
        """The `top` candidates that would merge most pages, and how many there are in all."""
        pages = Spool(
            part
            for pages in self._with_query
            for part in (pages.iter_slices(_SLICE_ROWS) if pages.height else [pages])
        )
        on_hosts, everywhere = self._evidence(pages), Tally("parameter", **_POOLING)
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
        return self._with_examples(leaders.frame, pages), leaders.seen

    def _evidence(self, pages: Spool) -> Tally:
        """The counts of each parameter on each host."""
        evidence = Tally("place", least=_PLACE, most=["fullest"])
        stems, values = Tally("use", least=["place", "stem", "path"]), Tally("place", "value")
        paths = Tally("place", "path", most=["bare_paths", "merged_paths"])

        def add(frame: pl.DataFrame) -> None:
            counts = frame.select(name for name in _EVIDENCE if name in frame.columns)
            evidence.add(pl.concat([pl.DataFrame(schema=_EVIDENCE), counts], how="diagonal"))

        for part in pages:
            parts = _split(part)
            self._seen.append(parts["page"])
            uses = _uses(parts)
            stems.add(uses.select("use", "place", "stem", "path", "pages"))
            values.add(uses.select("place", "value", "pages"))
            add(_sums(uses))
        for part in self._judged(stems):
            sums = pl.col("stems", "bare", "merges", "crowded").sum()
            add(grouped(part, "place", sums, fullest=pl.col("pages").max()))
            merging = part.filter(pl.col("merges") > 0)
            self._merging.append(merging["use"])
            paths.add(merging.select("place", "path", bare_paths="bare", merged_paths=count(1)))
        for part in paths:
            add(part)
        for part in values:
            add(grouped(part, "place", values=pl.len().cast(pl.Int64)))
        return evidence

    def _judged(self, stems: Tally) -> Iterator[pl.DataFrame]:
        seen = pl.concat(self._seen, rechunk=True).sort()
        pages, bare = pl.col("pages"), pl.col("bare")
        for part in stems:
            yield part.with_columns(bare=among(part["stem"], seen).cast(pl.Int64)).with_columns(
                stems=count(1),
                merges=pages + bare - 1,
                crowded=pages * (1 - bare) * (pages >= CROWDED_VALUES),
            )

    def _with_examples(self, found: pl.DataFrame, pages: Spool) -> pl.DataFrame:
        """Each candidate with the first, by name, of the pages that it would merge."""
        if found.is_empty():
            return found
        merging = pl.concat(self._merging, rechunk=True).sort()
        names = found["parameter"].unique()
        examples = Tally(*_PLACE, least=["example"])
        for part in pages:
            parts = _split(part.filter(pl.col("n1url").str.contains_any(names.to_list())))
            uses = _uses(parts).filter(_NAME.is_in(names.implode()))
            uses = uses.filter(among(uses["use"], merging))
            uses = uses.select(*_PLACE, example=parts["n1url"].gather(uses["index"]))
            examples.add(uses)
            examples.add(uses.with_columns(host=pl.lit(EVERYWHERE)))
        wanted = pl.concat(part.join(found, on=_PLACE, how="semi") for part in examples)
        return found.update(wanted, on=_PLACE)


def _address(keys: pl.Series) -> pl.Series:
    """Page keys less their schemes and credentials. App keys are left out."""
    is_plain = keys.str.starts_with("http://") & ~keys.str.contains("@", literal=True)
    odd = keys.filter(~is_plain)
    odd = odd.filter(odd.str.contains(_ORIGIN)).str.replace(_ORIGIN, "")
    return pl.concat([keys.filter(is_plain).str.strip_prefix("http://"), odd])


def _split(pages: pl.DataFrame) -> pl.DataFrame:
    """`page` sums the hashes of a key's parts, so that taking off a pair's gives its stem's."""
    key = pl.col("n1url")
    parts = (
        pages.lazy()
        .filter(key.str.contains(_ORIGIN))
        .with_columns(_halves(key.str.replace(_ORIGIN, ""), "/", "host", "rest"))
        .unnest("halves")
        .with_columns(_halves(pl.col("rest"), "#", "rest", "fragment"))
        .drop("rest")
        .unnest("halves")
        .with_columns(_halves(pl.col("rest"), "?", "path", "query"))
        .unnest("halves")
    )
    address = pl.concat_str(
        "host", "/" + pl.col("path"), "#" + pl.col("fragment"), ignore_nulls=True
    )
    parts = parts.with_columns(pair=pl.col("query").str.split("&"), path=address.hash())
    pairs = pl.col("pair").list.eval(pl.element().hash()).list.sum().fill_null(0)
    page = pl.col("path") + pairs
    return parts.select("n1url", "rows", "host", "path", "pair", page=page).collect()


def _halves(text: pl.Expr, at: str, *names: str) -> pl.Expr:
    return text.str.splitn(at, 2).struct.rename_fields(names).alias("halves")


def _uses(parts: pl.DataFrame) -> pl.DataFrame:
    """A row for each page and each parameter of it that could be a tracker."""
    pair = pl.col("pair")
    pairs = parts.select("pair").with_row_index().filter(pair.list.len() > 0).explode("pair")
    pairs = pairs.select("index", _halves(pair, "=", "parameter", "text"), value=pair.hash())
    pairs = pairs.unnest("halves")
    content = pairs.select(_NAME.unique()).filter(vocabulary.names_content(_NAME))
    pairs = pairs.filter(~_NAME.is_in(content["parameter"].implode()))
    pairs = pairs.with_columns(name=_NAME.hash())
    if (pairs["name"] + pairs["index"]).n_unique() < pairs.height:
        repeated = pl.col("value").sum(), pl.col("parameter", "text").first()
        pairs = grouped(pairs, ["index", "name"], *repeated)

    of_page = parts.select("rows", "host", "path", "page", place=pl.col("host").hash(seed=1))
    uses = pairs.hstack(of_page[pairs["index"]]).with_columns(
        place=(pl.col("place") + pl.col("name")).hash(),
        stem=pl.col("page") - pl.col("value"),
        pages=count(1),
    )
    return uses.with_columns(use=pl.col("place") + pl.col("stem"))


def _sums(uses: pl.DataFrame) -> pl.DataFrame:
    """For each place, the counts that need no other page."""
    uses = uses.with_columns(once=(pl.col("rows") == 1).cast(pl.Int64))
    sums, names = pl.col("rows", "pages", "once").sum(), pl.col(_PLACE).first()
    values = grouped(uses, ["place", "text"], sums, names)
    kinds = {kind: test(pl.col("text")) * pl.col("pages") for kind, test in _KINDS_OF_VALUE.items()}
    return grouped(values.with_columns(**kinds), "place", pl.col(_SUMS).sum(), names)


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
_POOLING = {"least": ["host"], "most": ["fullest", "bare_paths"]}


def _for_pooling(evidence: pl.DataFrame) -> pl.DataFrame:
    is_content = (_share("tokens") < 0.3) & (pl.col("values") >= SEVERAL)
    is_script = (pl.col("fullest") >= SEVERAL) & (_share("fullest") > 0.5)
    is_needed = (is_script | (_share("crowded") > 0.1)) & ~vocabulary.names_click(_NAME)
    return evidence.drop("place").with_columns(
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
    if hide_secrets(written) != written:  # In `?ann@shop.example`, the name is the secret.
        return None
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
