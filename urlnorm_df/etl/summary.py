"""The figures of a run."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, Literal

from urlnorm_df.errors import masked


@dataclass
class FileSummary:
    """One output. `invalid` counts bad rows by column and reason; a null is not a bad row."""

    # The figures that a receipt holds, for when the output is skipped.
    _stored: ClassVar[tuple[str, ...]] = ("rows", "invalid", "nulls", "items")
    input: str
    output: str
    status: Literal["waiting", "unfinished", "written", "skipped"] = "waiting"
    rows: int = 0
    invalid: dict[str, dict[str, int]] = field(default_factory=dict)
    nulls: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # By column of lists: how many URLs it holds. Its `invalid` and `nulls` count those.
    items: dict[str, int] = field(default_factory=dict)


def stored_figures(file: FileSummary) -> dict[str, Any]:
    return {name: getattr(file, name) for name in file._stored}


@dataclass(repr=False)
class Summary:
    """A run. The totals cover finished outputs, with those that `resume` found finished."""

    profile: str
    fingerprint: str
    files: list[FileSummary]
    notes: list[str] = field(default_factory=list)
    seconds: float = 0.0
    share_done: float = 0.0

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self._finished)

    @property
    def files_written(self) -> int:
        return sum(file.status == "written" for file in self.files)

    @property
    def files_skipped(self) -> int:
        return sum(file.status == "skipped" for file in self.files)

    @property
    def by_column(self) -> dict[str, dict[str, int]]:
        """For each column of URLs, its rows without keys by reason, of which `null` is one."""
        columns: dict[str, Counter[str]] = {}
        for file in self._finished:
            for column, reasons in file.invalid.items():
                columns.setdefault(column, Counter()).update(reasons, null=file.nulls[column])
        return {column: dict((+reasons).most_common()) for column, reasons in columns.items()}

    @property
    def rows_without_keys(self) -> dict[str, int]:
        """By reason, added up over the columns of URLs."""
        return dict(sum(map(Counter, self.by_column.values()), Counter[str]()).most_common())

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return masked(f"{type(self).__name__}({fields})")

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON, with the secrets in names and notes starred out."""
        figures = {
            "rows": self.rows,
            "rows_without_keys": self.rows_without_keys,
            "by_column": self.by_column,
            "files_written": self.files_written,
            "files_skipped": self.files_skipped,
            "seconds": round(self.seconds, 3),
            "profile": self.profile,
            "fingerprint": self.fingerprint,
            "notes": self.notes,
            "files": list(map(asdict, self.files)),
        }
        return {name: _masked(value) for name, value in figures.items()}

    @property
    def _finished(self) -> list[FileSummary]:
        return [file for file in self.files if file.status in ("written", "skipped")]


@dataclass
class FileWithDrops(FileSummary):
    """`rows` were read, and each was kept or dropped."""

    rows_kept: int = 0
    rows_dropped: int = 0


class FilteredFile(FileWithDrops):
    _stored = (*FileSummary._stored, "rows_kept", "rows_dropped")


class SummaryWithDrops(Summary):
    @property
    def rows_kept(self) -> int:
        return sum(file.rows_kept for file in self._finished if isinstance(file, FileWithDrops))

    @property
    def rows_dropped(self) -> int:
        return self.rows - self.rows_kept

    def to_dict(self) -> dict[str, Any]:
        counts = {"rows": self.rows, "rows_kept": self.rows_kept, "rows_dropped": self.rows_dropped}
        return counts | super().to_dict()


class DedupeSummary(SummaryWithDrops):
    """A run of `dedupe_files`."""


class FilterSummary(SummaryWithDrops):
    """A run of `filter_files`."""

    keeps_non_urls: bool = True

    @property
    def rows_not_urls(self) -> int:
        """They are among the kept rows if `keeps_non_urls`, and else among the dropped."""
        return sum(self.rows_without_keys.values())

    def to_dict(self) -> dict[str, Any]:
        apart = {"rows_not_urls": self.rows_not_urls, "keeps_non_urls": self.keeps_non_urls}
        return super().to_dict() | apart


def _masked(value: object) -> object:
    if isinstance(value, dict):
        return {masked(name): _masked(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_masked, value))
    return masked(value) if isinstance(value, str) else value
