"""Keep costly work on rules from being repeated for each host, or in each thread."""

import os
from collections.abc import Callable, Hashable
from threading import RLock
from typing import Any, TypeVar
from weakref import WeakValueDictionary

Rules = TypeVar("Rules", list[Any], tuple[Any, ...])
T = TypeVar("T")

_locks: WeakValueDictionary[Hashable, RLock] = WeakValueDictionary()

if hasattr(os, "register_at_fork"):
    # The threads that hold them do not live on in the child.
    os.register_at_fork(after_in_child=_locks.clear)


def building(source: Hashable) -> RLock:
    """Held to load or compile `source`, so that other threads wait for the result."""
    return _locks.setdefault(source, RLock())


def once_per_list(work: Callable[[Rules], T]) -> Callable[[Rules], T]:
    """`work`, with its result shared by the hosts that have the very same rules.

    Without it, an entry with many hosts and many names would cost their product.
    """
    # Each list is kept, so that no new rule can get the id of one of its rules.
    done: dict[tuple[int, ...], tuple[Rules, T]] = {}

    def shared(rules: Rules) -> T:
        ids = tuple(map(id, rules))
        known = done.get(ids)
        if known is None:
            known = done[ids] = rules, work(rules)
        return known[1]

    return shared
