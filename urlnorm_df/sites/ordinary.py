"""The short way, a column at a time, for the lines that are nearly all of a long list.

An ordinary line names a host or a URL that the rules leave where it is.
"""

import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.arrow.columns import run_task
from urlnorm_df.definition.matching import MAX_PAIRS
from urlnorm_df.kernel.layouts import pack
from urlnorm_df.kernel.tasks import keys_task
from urlnorm_df.rules import RuleSet

_HOST = r"[a-z0-9_-]+(\.[a-z0-9_-]+)*\.[a-z][a-z0-9-]*"
_PATH = r"(/[\w.~@%+=-]+)*"
_PAIR = r"[\w.~@%+=:/,-]+"
_TYPED = rf"(\*\.|https?://)?{_HOST}{_PATH}/?(\?{_PAIR}(&{_PAIR}){{0,{MAX_PAIRS - 1}}})?"
_FILTER = rf"\|\|{_HOST}{_PATH}[/^]?"
_HOSTS_LINE = rf"(0\.0\.0\.0|127\.0\.0\.1)[ \t]+{_HOST}"


def ordinary_nodes(lines: pa.Array, rules: RuleSet, aliases: bool) -> tuple[pa.Array, pa.Array]:
    """Two columns of nodes, each with any `www.`: of entries, and of hosts that stand alone.

    Both are null for a line that is not ordinary.
    """
    is_ordinary = pc.match_substring_regex(lines, f"^({_TYPED}|{_FILTER}|{_HOSTS_LINE})$")
    urls = pc.ascii_ltrim(_where(is_ordinary, lines).view(pa.large_string()), "*.|")
    is_alone = pc.match_substring_regex(urls, r"^[\d.]+\s")
    if is_alone.true_count:
        urls = pc.if_else(is_alone, pc.ascii_ltrim_whitespace(pc.ascii_ltrim(urls, "0127.")), urls)
    urls = pc.ascii_rtrim(urls, "^")
    if pc.starts_with(urls, "http").true_count:
        urls = pc.replace_substring_regex(urls, "^https?://", "", max_replacements=1)

    task = keys_task(["r1url", "n1url"] if aliases else ["r1url"], rules)
    key, *aliased = (column.combine_chunks() for column in run_task([urls], task, None))
    written, keyed, query = urls, key, None
    if pc.match_substring_regex(urls, r"\?").true_count:
        (written, _), (keyed, query) = _split_at_query(urls), _split_at_query(key)
    written = pc.ascii_rtrim(written, "/")
    keyed = pc.ascii_rtrim(pc.binary_replace_slice(keyed, 0, len("http://"), ""), "/")

    stays = pc.equal(written, keyed)
    if rules.strip_www:
        is_twin = pc.equal(pc.binary_replace_slice(written, 0, len("www."), ""), keyed)
        stays = pc.or_(stays, pc.and_(pc.starts_with(written, "www."), is_twin))
    if aliased:
        stays = pc.and_(stays, pc.equal(key, *aliased))
    if any(site.lowercase for sites in rules.sites.values() for site in sites):
        stays = pc.and_(stays, pc.ascii_is_lower(written))

    nodes = written
    if query is not None:
        pairs, mark = pc.replace_substring(query, "&", "?"), pack([b"?"], query.type)[0]
        nodes = pc.coalesce(pc.binary_join_element_wise(written, pairs, mark), written)
    return _where(pc.and_not(stays, is_alone), nodes), _where(pc.and_(stays, is_alone), nodes)


def _split_at_query(urls: pa.Array) -> tuple[pa.Array, pa.Array]:
    halves = pc.split_pattern(urls, "?", max_splits=1)
    first, second = (pc.list_slice(halves, at, at + 1, 1, True).values for at in (0, 1))
    return first, second


def _where(mask: pa.Array, column: pa.Array) -> pa.Array:
    return pc.if_else(mask, column, pa.nulls(len(column), column.type))
