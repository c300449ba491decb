"""Work on one flat Arrow array or one value: on the compiled kernel, or else without it."""

from collections.abc import Sequence

import pyarrow as pa

from urlnorm_df.kernel.tasks import Result, keys_task
from urlnorm_df.rules import RuleSet

try:
    from urlnorm_df.kernel.compiled import key_one, run

    LOADED = True
except ImportError:
    from urlnorm_df.kernel.interpreted import key_one, run

    LOADED = False

__all__ = ["LOADED", "key_array", "key_one", "run"]


def key_array(array: pa.Array, keys: Sequence[str], rules: RuleSet) -> Result:
    """Keys on this thread alone, with the count of deferred rows that benchmarks report."""
    return run(array, keys_task(keys, rules))
