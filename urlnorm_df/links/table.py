"""LinkTable: shorten and expand whole columns against one SQLite file."""

import os
import sqlite3
from functools import partial
from pathlib import Path
from typing import Any, overload

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from urlnorm_df.errors import suggest
from urlnorm_df.links import addresses, digest, store
from urlnorm_df.links.base62 import encode_id
from urlnorm_df.links.columns import MAX_ID, apply, as_array, read_strings, valid_text

SCHEMES = ("counter", "digest")
# Distinct URLs in one transaction. Other writers, such as a server's counts, wait for its end.
BATCH_ROWS = 250_000

_CLICKS_SCHEMA = pl.Schema({"code": pl.String(), "url": pl.String(), "clicks": pl.Int64()})


class LinkTable:
    """A file of short links. The same URL always gets the same code, and a code names one URL.

    A missing file is made, unless `create` is false. These are fixed then, and ValueError is
    raised if an existing table was made with others:

    - `scheme`: "counter" (the default) encodes ids from `start` (by default 0) upward;
      "digest" takes the first free one of `digest_codes`.
    - `per_page`: URLs with the same `n1url` share the code of the first one.

    `base`, such as "https://go.example/", is what comes before a code in a short URL. A new table
    stores it; for an existing table it stands in for the stored one, in this object only.

    The object keeps no file open. Threads may share it, and it can be pickled.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        scheme: str | None = None,
        start: int | None = None,
        per_page: bool | None = None,
        base: str | None = None,
        create: bool = True,
    ) -> None:
        _check_options(scheme, start, per_page)
        base = None if base is None else addresses.checked_base(base)
        self.path = Path(path).absolute()
        new = store.Settings(scheme or "counter", start or 0, per_page or False, base)
        stored = store.load_settings(self.path, new if create else None)
        for name, asked in {"scheme": scheme, "start": start, "per_page": per_page}.items():
            if asked not in (None, fixed := getattr(stored, name)):
                raise ValueError(
                    f"{self.path} was made with {name}={fixed!r}, which cannot change to "
                    f"{asked!r}; leave the option out, or use a new file"
                )
        self.scheme, self.start, self.per_page = stored.scheme, stored.start, stored.per_page
        self.base = base or stored.base

    def __repr__(self) -> str:
        return f"LinkTable({str(self.path)!r}, scheme={self.scheme!r}, base={self.base!r})"

    def count(self) -> int:
        """How many links there are."""
        with store.connect(self.path) as db:
            return store.count_links(db)

    @overload
    def shorten(self, column: str | pl.Expr, *, strict: bool = False) -> pl.Expr: ...
    @overload
    def shorten(self, column: pl.Series, *, strict: bool = False) -> pl.Series: ...
    @overload
    def shorten(self, column: object, *, strict: bool = False) -> Any: ...
    def shorten(self, column: object, *, strict: bool = False) -> Any:
        """The code of each URL, which is stored as given if it is new.

        A row that is not an http(s) URL with keys, or that holds `user:password@`, gets null, or
        with `strict` raises InvalidURLError. It takes the same columns as `encode_id`.
        """
        shorten = partial(self._shorten, strict=strict)
        # Strict or not, it must store no row that the plan had removed.
        return apply(shorten, column, read_strings, pl.String(), may_fail=True)

    @overload
    def expand(self, column: str | pl.Expr, *, bare_codes: bool = True) -> pl.Expr: ...
    @overload
    def expand(self, column: pl.Series, *, bare_codes: bool = True) -> pl.Series: ...
    @overload
    def expand(self, column: object, *, bare_codes: bool = True) -> Any: ...
    def expand(self, column: object, *, bare_codes: bool = True) -> Any:
        """The target of each known code or short URL under `base`; any other value as it came.

        Without `bare_codes` only short URLs count, for logs in which `0` or `null` is just junk.
        It takes and gives the same kinds of column as `encode_id`.
        """
        if not bare_codes and not self.base:
            raise ValueError(f"{self.path} has no base, so only bare codes can be expanded")
        expand = partial(self._expand, bare_codes=bare_codes)
        return apply(expand, column, read_strings, pl.String())

    def clicks(self) -> pl.DataFrame:
        """The `code`, `url` and `clicks` of every link: most clicked first, then by URL."""
        parts = [pl.DataFrame(schema=_CLICKS_SCHEMA)]
        with store.connect(self.path) as db:
            cursor = store.read_clicks(db)
            while rows := cursor.fetchmany(BATCH_ROWS):
                parts.append(pl.DataFrame(rows, _CLICKS_SCHEMA, orient="row"))
        return pl.concat(parts).sort("clicks", "url", descending=[True, False])

    def _shorten(self, given: pl.Series, strict: bool) -> pa.Array:
        urls = valid_text(given)
        pages = addresses.page_keys(given, urls, strict=strict)
        rows = pa.record_batch({"url": urls, "page": pages})
        by: store.Field = "page" if self.per_page else "url"
        first_rows = pc.index_in(rows[by].filter(pages.is_valid()).unique(), rows[by])

        links = [pa.record_batch({by: urls[:0], "code": urls[:0]})]
        with store.connect(self.path) as db:
            for start in range(0, len(first_rows), BATCH_ROWS):
                batch = rows.take(first_rows.slice(start, BATCH_ROWS))
                with store.writing(db):
                    links += self._find_or_add(db, batch, by)
        return _mapped(rows[by], pa.concat_batches(links))

    def _find_or_add(
        self, db: sqlite3.Connection, batch: pa.RecordBatch, by: store.Field
    ) -> list[pa.RecordBatch]:
        """The `by` and the code of each row, in any order."""
        known = store.find_links(db, "code", by, batch[by])
        new = batch.filter(pc.invert(pc.is_in(batch[by], known[by])))
        if not new:
            return [known]
        choose = self._count_codes if self.scheme == "counter" else _choose_digest_codes
        codes = choose(db, new["url"])
        pages = new["page"] if self.per_page else pa.nulls(len(new))
        store.add_links(db, pa.record_batch({"code": codes, "url": new["url"], "page": pages}))
        return [known, pa.record_batch({by: new[by], "code": codes})]

    def _count_codes(self, db: sqlite3.Connection, urls: pa.Array) -> pa.Array:
        first = self.start + store.issued(db)
        if len(urls) > (left := MAX_ID + 1 - first):
            raise ValueError(f"{self.path} has {left:,} ids left, too few for {len(urls):,} URLs")
        store.advance_counter(db, len(urls))
        return encode_id(pa.array(range(first, first + len(urls)), pa.int64()))

    def _expand(self, given: pl.Series, bare_codes: bool) -> pa.Array:
        codes = addresses.find_codes(valid_text(given), self.base, bare_codes=bare_codes)
        with store.connect(self.path) as db:
            links = store.find_links(db, "url", "code", codes.drop_null().unique())
        return pc.coalesce(_mapped(codes, links), as_array(given))


def _choose_digest_codes(db: sqlite3.Connection, urls: pa.Array) -> pa.Array:
    """For each URL in turn, its first candidate that is neither stored nor just chosen."""
    codes = [digest.first_candidate(url) for url in urls.to_pylist()]
    taken = set(store.find_links(db, "url", "code", pa.array(codes))["code"].to_pylist())
    for row, code in enumerate(codes):
        if code in taken:
            codes[row] = next(
                other
                for other in digest.candidates(urls[row].as_py())
                if other not in taken and not store.url_of(db, other)
            )
        taken.add(codes[row])
    return pa.array(codes, pa.large_string())


def _mapped(values: pa.Array, links: pa.RecordBatch) -> pa.Array:
    """The second column of the link that has each value in its first, else null."""
    return links[1].take(pc.index_in(values, links[0]))


def _check_options(scheme: str | None, start: int | None, per_page: bool | None) -> None:
    if scheme is not None and scheme not in SCHEMES:
        raise ValueError(f"unknown scheme {scheme!r}; {suggest(str(scheme), SCHEMES)}")
    if per_page is not None and not isinstance(per_page, bool):
        raise TypeError(f"per_page must be True, False or None, not {type(per_page).__name__}")
    if start is None:
        return
    if type(start) is not int:
        raise TypeError(f"start must be a whole number or None, not {type(start).__name__}")
    if not 0 <= start <= MAX_ID:
        raise ValueError(f"start must be from 0 to {MAX_ID:,}, not {start:,}")
    if scheme == "digest":
        raise ValueError("start is for the counter scheme; digest codes come from the URL")
