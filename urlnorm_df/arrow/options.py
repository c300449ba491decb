"""The options that every way of making keys takes, checked before any row is read."""

from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa

from urlnorm_df.definition import COLUMNS
from urlnorm_df.errors import suggest
from urlnorm_df.kernel.tasks import Task, keys_task
from urlnorm_df.rules import Profile, ProfileLike, rules_of

DEFAULT_KEYS = ("n1url", "n2url")


class Options(NamedTuple):
    keys: tuple[str, ...]
    profile: Profile
    strict: bool
    threads: int | None
    private_domains: bool = False

    @classmethod
    def check(
        cls,
        keys: str | Iterable[str],
        profile: ProfileLike,
        strict: bool,
        threads: int | None,
        private_domains: bool = False,
    ) -> "Options":
        names = (keys,) if isinstance(keys, str) else tuple(keys)
        if not names:
            raise ValueError(f"keys must name at least one of {', '.join(COLUMNS)}")
        for name in names:
            if name not in COLUMNS:
                raise ValueError(f"unknown key {name!r}; {suggest(str(name), COLUMNS)}")
            if names.count(name) > 1:
                raise ValueError(f"the key {name!r} is asked for twice")
        return cls(names, Profile.load(profile), strict, checked_threads(threads), private_domains)

    def task(self) -> Task:
        task = keys_task(self.keys, rules_of(self.profile), self.private_domains)
        return task._replace(strict=True) if self.strict else task

    @property
    def types(self) -> dict[str, pa.DataType]:
        """The Arrow type of each key."""
        return {key: COLUMNS[key].type for key in self.keys}


def checked_threads(threads: int | None) -> int | None:
    if threads is not None and type(threads) is not int:
        raise TypeError(f"threads must be a whole number or None, not {type(threads).__name__}")
    if threads is not None and threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    return threads
