"""The options that every `dedupe` takes, checked before any row is read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from urlnorm_df.arrow import Options
from urlnorm_df.definition.columns import COLUMNS, TEXT
from urlnorm_df.errors import suggest
from urlnorm_df.rules import ProfileLike

Keep = Literal["first", "last", "max", "min"]
Names = str | Sequence[str] | None

HASHES = ("n1hash", "n2hash")
# Different pages may share a hash, and these two say nothing of which page a row is.
KEYS = [
    name
    for name, column in COLUMNS.items()
    if column.type == TEXT and name not in ("url_via", "url_error")
]


@dataclass(frozen=True)
class Choice:
    """Which rows are copies of each other, and which of them stays."""

    options: Options
    keep: Keep
    by: tuple[str, ...]
    within: tuple[str, ...]
    count: str | None

    @classmethod
    def check(
        cls,
        on: str,
        keep: Keep,
        by: Names,
        within: Names,
        count: str | None,
        profile: ProfileLike,
        strict: bool,
        threads: int | None,
        private_domains: bool,
    ) -> "Choice":
        by, within = _names(by), _names(within)
        if on in HASHES:
            key = on.replace("hash", "url")
            raise ValueError(f"different keys may share a hash, so dedupe on {key!r}, not {on!r}")
        if on not in KEYS:
            raise ValueError(f"cannot dedupe on {on!r}; {suggest(str(on), KEYS)}")
        if keep not in get_args(Keep):
            raise ValueError(f"cannot keep {keep!r}; {suggest(str(keep), get_args(Keep))}")
        if not by and keep in ("max", "min"):
            raise ValueError(f"to keep the {keep}, name the column to compare with `by`")
        if by and keep not in ("max", "min"):
            raise ValueError(f"say which row is best by {by[0]!r}: keep 'max' or 'min'")
        if count is not None and not isinstance(count, str):
            raise TypeError(f"count is the name of a new column, not {type(count).__name__}")
        options = Options.check(on, profile, strict, threads, private_domains)
        return cls(options, keep, by, within, count)

    @property
    def on(self) -> str:
        return self.options.keys[0]

    @property
    def lenient(self) -> "Choice":
        """For earlier rows: `strict` speaks only of the new ones."""
        return replace(self, options=self.options._replace(strict=False))

    def check_count(self, existing: Sequence[str]) -> None:
        if self.count in existing:
            raise ValueError(
                f"there is already a column {self.count!r}; give the count another name"
            )


def _names(given: Names) -> tuple[str, ...]:
    if given is None:
        return ()
    names: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"expected the name of a column, not {type(name).__name__}")
    return tuple(dict.fromkeys(names))
