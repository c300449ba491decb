"""The SQL functions, as functions of Arrow columns. DuckDB and Spark register the same list."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df import arrow
from urlnorm_df.arrow import DEFAULT_KEYS, Options, as_chunks
from urlnorm_df.arrow.columns import in_one_piece, run_task
from urlnorm_df.arrow.inputs import as_bytes
from urlnorm_df.arrow.url_parts import PAIRS, param_task
from urlnorm_df.definition.columns import TEXT
from urlnorm_df.definition.parts import PART_COLUMNS
from urlnorm_df.engines import _shared
from urlnorm_df.sites import SiteList, has_labels

Values: TypeAlias = pa.Array | pa.ChunkedArray


class Function(NamedTuple):
    name: str
    result: pa.DataType
    # From a column for each parameter, and then `given`, to the result.
    make: Callable[..., pa.Array]
    given: tuple[Hashable, ...] = ()
    parameters: tuple[str, ...] = ("url",)

    def __call__(self, *columns: Values) -> pa.Array:
        return self.make(*columns, *self.given)


class Shipped(NamedTuple):
    """A list that travels with its function. Spark's broadcasts have the same `value`."""

    value: SiteList


def functions(
    options: Options,
    prefix: str,
    site_lists: Mapping[str, SiteList] | None,
    ship: Callable[[SiteList], Shipped] = Shipped,
) -> list[Function]:
    """All that `register` adds. `ship` gives what stands for a list on an engine's workers."""
    _shared.check_prefix(prefix)
    ours = [
        *(key_function(_shared.only(key, options)) for key in DEFAULT_KEYS),
        struct_function(options),
        Function("url_parts", pa.struct([(c.name, c.type) for c in PART_COLUMNS]), _parts),
        Function("url_query_param", TEXT, _query_param, parameters=("url", "name")),
        Function("url_resolve", TEXT, _resolve, parameters=("url", "base")),
        Function("url_query_pairs", PAIRS, _query_pairs),
        Function("url_readable", TEXT, _readable),
        Function("find_urls", pa.large_list(TEXT), _find_urls, parameters=("text",)),
        Function("app_key", TEXT, _app_key, parameters=("bundle", "os")),
    ]
    site_lists = {} if site_lists is None else site_lists
    _check_site_lists(site_lists, [function.name for function in ours])
    for name, sites in site_lists.items():
        shipped = ship(sites)
        ours.append(Function(name, TEXT, _match, (shipped,)))
        if has_labels(sites) and f"{name}_label".lower() not in map(str.lower, site_lists):
            ours.append(Function(f"{name}_label", TEXT, _label, (shipped,)))
    return [function._replace(name=prefix + function.name) for function in ours]


def key_function(options: Options) -> Function:
    return Function(options.keys[0], TEXT, _shared.key_array, (options,))


def struct_function(options: Options) -> Function:
    return Function(_shared.STRUCT_NAME, pa.struct(options.types), _shared.key_struct, (options,))


def _check_site_lists(site_lists: Mapping[str, SiteList], taken: list[str]) -> None:
    if not isinstance(site_lists, Mapping):
        raise TypeError('site_lists maps names to lists, as in {"blocked": SiteList(...)}')
    for name, sites in site_lists.items():
        if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name)):
            raise ValueError(f"a list's name is letters, digits and _, no digit first: {name!r}")
        if name.lower() in taken:  # SQL takes no notice of case.
            raise ValueError(f"two functions would be named {name!r}")
        if not isinstance(sites, SiteList):
            raise TypeError(f"expected a SiteList for {name!r}, not {type(sites).__name__}")
        taken = [*taken, name.lower()]


def _match(urls: Values, sites: Shipped) -> pa.Array:
    return in_one_piece(sites.value.match_arrow(urls, threads=1))


def _label(urls: Values, sites: Shipped) -> pa.Array:
    return in_one_piece(sites.value.label_arrow(urls, threads=1))


def _app_key(bundles: Values, systems: Values) -> pa.Array:
    return in_one_piece(arrow.app_key(bundles, os=systems))


def _query_pairs(urls: Values) -> pa.Array:
    return in_one_piece(arrow.query_pairs(urls, threads=1))


def _readable(urls: Values) -> pa.Array:
    return in_one_piece(arrow.readable(urls))


def _find_urls(texts: Values) -> pa.Array:
    return in_one_piece(arrow.find_urls(texts))


def _parts(urls: Values) -> pa.StructArray:
    table = arrow.parts(urls, threads=1)
    return pa.StructArray.from_arrays(list(map(in_one_piece, table.columns)), table.column_names)


def _resolve(urls: Values, bases: Values) -> pa.Array:
    return in_one_piece(arrow.resolve(urls, base=bases, threads=1))


def _query_param(urls: Values, names: Values) -> pa.Array:
    """An engine hands over even a constant as a column, and in SQL it need not be one."""
    # pyarrow can neither list nor take the values of a view.
    names = names.cast(pa.large_binary())
    if len(distinct := names.unique()) <= 1:
        return _one_param(urls, distinct[0].as_py() if len(distinct) else None)
    urls, rows = urls.cast(pa.large_binary()), defaultdict(list)
    for row, name in enumerate(names.to_pylist()):
        rows[name].append(row)
    values = pa.concat_arrays([_one_param(urls.take(own), name) for name, own in rows.items()])
    return values.take(pc.sort_indices(pa.array([row for own in rows.values() for row in own])))


def _one_param(urls: Values, name: object) -> pa.Array:
    if (spelled := as_bytes(name)) is None:
        return pa.nulls(len(urls), TEXT)
    return in_one_piece(run_task(as_chunks(urls), param_task(spelled), 1)[0])
