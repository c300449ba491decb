"""A column of numbers to rank by, such as impressions."""

import polars as pl

from urlnorm_df.duplicates.spellings import MISSING
from urlnorm_df.errors import OptionError, redact

# Not `1,200` or `1.200,5`, which other countries read otherwise; but `1,200,000` has one meaning.
_GROUPED = r"^[1-9]\d{0,2}(?:(?:,\d{3}){2,}(?:\.\d+)?|,\d{3}\.\d+|(?:[ '’]\d{3})+(?:\.\d+)?)$"


def read_weights(texts: pl.Series, name: str) -> pl.Series:
    """A missing one weighs nothing."""
    texts = texts.str.normalize("NFKC").fill_null("")
    plain = texts.zip_with(~texts.str.contains(_GROUPED), texts.str.replace_all("[, '’]", ""))
    weights = plain.cast(pl.Float64, strict=False)
    is_missing = texts.str.to_lowercase().is_in(MISSING)
    if len(odd := texts.filter(~(is_missing | weights.is_finite().fill_null(False)))):
        raise OptionError(
            f"the weights in {name!r} hold '{redact(odd[0])}'; "
            "write plain numbers, with a point for decimals and no separator for thousands"
        )
    return weights.fill_nan(None).fill_null(0)


def as_shown(frame: pl.DataFrame, is_weighted: bool) -> pl.DataFrame:
    """Without `weight` if there is none, and else with whole numbers where they are."""
    if not is_weighted:
        return frame.drop("weight")
    whole = frame["weight"].cast(pl.Int64, strict=False)
    return frame.with_columns(whole) if whole.eq_missing(frame["weight"]).all() else frame
