"""pandas' columns, to Arrow and back. Its own converter fails on a whole column for one odd row."""

from typing import TYPE_CHECKING, Any

import pyarrow as pa

from urlnorm_df.arrow import Options, as_chunks, key_columns
from urlnorm_df.arrow.inputs import holds_texts
from urlnorm_df.arrow.lists import is_list

if TYPE_CHECKING:
    import pandas as pd


def pandas_keys(urls: "pd.Series", options: Options) -> list["pd.Series"]:
    """A Series for each key, with the index of `urls` and pandas' default type for text."""
    columns = key_columns(as_chunks(from_pandas(urls), also=holds_texts), options)
    return [as_series(c, key, urls) for key, c in zip(options.keys, columns, strict=True)]


def as_series(column: pa.ChunkedArray, name: str, like: "pd.Series") -> "pd.Series":
    """With the index of `like`."""
    import pandas as pd

    if is_list(column.type):
        return pd.Series(column.to_pylist(), like.index, object, name)
    # Numbers with a gap would otherwise become floats, and lose their last digits.
    nullable = {pa.int32(): pd.Int32Dtype(), pa.int64(): pd.Int64Dtype()}
    # By way of a table, text keeps its type even if every value is missing.
    values = pa.table({"values": column}).to_pandas(types_mapper=nullable.get)["values"]
    return values.set_axis(like.index).rename(name)


def from_pandas(urls: "pd.Series") -> Any:
    """The values as something that `as_chunks` takes, with every kind of missing value null."""
    if urls.dtype.name == "category":
        (categories,) = as_chunks(from_pandas(urls.cat.categories.to_series().astype(object)))
        codes = urls.cat.codes.to_numpy()
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), categories)
    if urls.dtype.kind not in "OUS" and urls.isna().all():
        return pa.nulls(len(urls))  # pandas reads an empty column as floats.
    try:
        return pa.array(urls, pa.large_binary() if urls.dtype == object else None)
    except (UnicodeEncodeError, pa.ArrowException):
        # Row by row, a lone surrogate spoils only its own row, and a non-string is named.
        return [None if gap else url for url, gap in zip(urls, urls.isna(), strict=True)]


def as_array(series: "pd.Series") -> Any:
    """A column of any values. Those that share no Arrow type become text."""
    values = from_pandas(series.astype(object) if series.dtype.name == "category" else series)
    if not isinstance(values, list):
        return values
    try:
        return pa.array(values, from_pandas=True)
    except (UnicodeEncodeError, OverflowError, pa.ArrowException):
        return as_chunks([v if isinstance(v, bytes | None) else str(v) for v in values])[0]
