"""Which rules made each key column, as plain text in a Parquet footer or an Arrow schema.

    urlnorm.column.ref_n1url.profile        web
    urlnorm.column.ref_n1url.fingerprint    16 hex digits

`urlnorm.profile` and `urlnorm.fingerprint` name the last run. They are all that 0.1.0 wrote.
"""

import json
from collections.abc import Mapping
from typing import NamedTuple

from urlnorm_df.definition import COLUMNS
from urlnorm_df.formats.model import Source
from urlnorm_df.formats.parquet import RECEIPT_KEY
from urlnorm_df.rules import BUILT_IN, Profile

Footer = Mapping[bytes, bytes]

_COLUMN = "urlnorm.column."


class Origin(NamedTuple):
    profile: str
    fingerprint: str

    @classmethod
    def of(cls, profile: Profile) -> "Origin":
        return cls(profile.name, profile.fingerprint)

    def __str__(self) -> str:
        return f"{self.profile or self._built_in() or 'unnamed'!r} ({self.fingerprint})"

    def way_back(self) -> str:
        """What a user does to get these keys again."""
        if name := self._built_in():
            return f"give --profile {name} (profile={name!r} in Python)"
        return "give as the profile the rules that have that fingerprint"

    def _built_in(self) -> str | None:
        """The name cannot tell: a rule file may take any."""
        return next((n for n in BUILT_IN if Profile.load(n).fingerprint == self.fingerprint), None)


def fingerprint_of(source: Source, column: str) -> str | None:
    """The fingerprint of the profile that made a key column, or None if the file does not tell."""
    origin = origins(source).get(column)
    return None if origin is None else origin.fingerprint


def origins(source: Source) -> dict[str, Origin]:
    """The key columns whose origin the file tells."""
    return origins_in(footer_of(source), source.schema.names)


def footer_of(source: Source) -> Footer:
    return {**(source.schema.metadata or {}), **source.footer}


def origins_in(entries: Footer, names: list[str]) -> dict[str, Origin]:
    """The same, from a footer's entries and the names of all the columns."""
    if any(key.startswith(_COLUMN.encode()) for key in entries):
        found = {name: _read(entries, f"{_COLUMN}{name}.") for name in names}
    else:
        found = dict.fromkeys(_made_by_last_run(entries, names), _read(entries, "urlnorm."))
    return {name: origin for name, origin in found.items() if origin}


def last_run(entries: Footer) -> Origin | None:
    """The profile of the last run that added keys."""
    return _read({b"urlnorm.profile": b"", **entries}, "urlnorm.")


def as_entries(columns: Mapping[str, Origin]) -> dict[bytes, bytes]:
    return {
        f"{_COLUMN}{name}.{part}".encode(): value.encode()
        for name, origin in columns.items()
        for part, value in origin._asdict().items()
    }


def _read(entries: Footer, start: str) -> Origin | None:
    parts = [entries.get(f"{start}{part}".encode()) for part in Origin._fields]
    texts = [part.decode(errors="replace") for part in parts if part is not None]
    return Origin(*texts) if len(texts) == len(parts) else None


def _made_by_last_run(entries: Footer, names: list[str]) -> list[str]:
    """A run gives each column of URLs one prefix. More prefixes than that show an earlier run."""
    prefixes = {n: n.removesuffix(key) for n in names for key in COLUMNS if n.endswith(key)}
    try:
        keyed = len(json.loads(entries[RECEIPT_KEY.encode()])["figures"]["invalid"])
    except (ValueError, LookupError, TypeError):
        keyed = 0
    # The receipt of a file with no rows names no column.
    return list(prefixes) if len(set(prefixes.values())) <= max(keyed, 1) else []
