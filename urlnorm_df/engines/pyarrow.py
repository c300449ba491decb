"""`n1url` and `n2url` as functions of `pyarrow.compute`, and as expressions for datasets."""

from functools import partial
from threading import Lock

import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.arrow import DEFAULT_KEYS, Options
from urlnorm_df.engines import _shared
from urlnorm_df.rules import DEFAULT_PROFILE, ProfileLike

__all__ = ["n1url", "n2url", "register"]

# Arrow cannot replace a function, so each one looks its options up here when it is called.
_options_by_name: dict[str, Options] = {}
_registering = Lock()


def register(
    *, prefix: str = "", profile: ProfileLike = DEFAULT_PROFILE, strict: bool = False
) -> None:
    """Add the functions `n1url` and `n2url`, from `string` to `large_string`, to this process.

    A second call replaces them, unless `prefix` gives its functions other names.

    >>> register()
    >>> pc.call_function("n2url", [pa.array(["https://例え.jp/a", None])]).to_pylist()
    ['http://xn--r8jz45g.jp', None]
    """
    _shared.check_prefix(prefix)
    options = Options.check(DEFAULT_KEYS, profile, strict, None)
    for key in options.keys:
        _define(prefix + key, pa.string(), _shared.only(key, options))


def n1url(
    column: str | pc.Expression, *, profile: ProfileLike = DEFAULT_PROFILE, strict: bool = False
) -> pc.Expression:
    """The page key of a column of any text type, to filter or project by. Needs no `register`."""
    return _expression(column, Options.check("n1url", profile, strict, 1))


def n2url(
    column: str | pc.Expression, *, profile: ProfileLike = DEFAULT_PROFILE, strict: bool = False
) -> pc.Expression:
    """The site key of a column of any text type, to filter or project by. Needs no `register`."""
    return _expression(column, Options.check("n2url", profile, strict, 1))


def _expression(column: str | pc.Expression, options: Options) -> pc.Expression:
    if not isinstance(column, str | pc.Expression):
        raise TypeError(f"expected a column name or an expression, not {type(column).__name__}")
    urls = pc.field(column) if isinstance(column, str) else column
    name = f"{options.keys[0]}_{options.profile.fingerprint}{'_strict' if options.strict else ''}"
    _define(name, pa.large_binary(), options)
    # pyarrow has no public way to call a registered function in an expression.
    return pc.Expression._call(name, [urls.cast(pa.large_binary())])


def _define(name: str, takes: pa.DataType, options: Options) -> None:
    with _registering:
        if name not in _options_by_name:
            summary = f"The {options.keys[0]} key of each URL"
            about = {"summary": summary, "description": "Null where a value has no key."}
            call = partial(_call, name)
            pc.register_scalar_function(call, name, about, {"urls": takes}, pa.large_string())
        _options_by_name[name] = options


def _call(name: str, _context: pc.UdfContext, urls: pa.Array | pa.Scalar) -> pa.Array:
    column = pa.repeat(urls, 1) if isinstance(urls, pa.Scalar) else urls
    return _shared.key_array(column, _options_by_name[name])
