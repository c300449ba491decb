"""Work on one flat Arrow array or one value: on the compiled kernel, or else without it."""

from collections.abc import Sequence

import pyarrow as pa

from urlnorm_df.kernel.tasks import MadeColumns, keys_task
from urlnorm_df.rules import RuleSet

# Why the compiled kernel is not in use; None if it is.
FAILURE: str | None = None

try:
    from urlnorm_df.kernel.native import key_one, run
except Exception as error:  # An old build can fail in any way as it imports today's Python.
    from urlnorm_df.kernel import interpreted
    from urlnorm_df.kernel.interpreted import key_one, run

    FAILURE = interpreted.stand_in_for(error)

LOADED = FAILURE is None

__all__ = ["FAILURE", "LOADED", "key_array", "key_one", "run"]


def key_array(array: pa.Array, keys: Sequence[str], rules: RuleSet) -> MadeColumns:
    """Keys on this thread alone, with the count of deferred rows that benchmarks report."""
    return run(array, keys_task(keys, rules))
