"""A tree of names kept as one flat table: the form of suffix lists and site lists alike."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Index:
    """Each node is spelled in full, and a walk can stop at the first name that is not one.

    A node's number is never 0. What its bits mean is up to the module that builds the index.
    """

    nodes: Mapping[str, int]
