"""Where a file is: a path on any of pyarrow's file systems, a URI, or `-`."""

import glob
import os
import posixpath
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeAlias
from urllib.parse import unquote

import pyarrow as pa
from pyarrow.fs import FileInfo, FileSelector, FileSystem, FileType, LocalFileSystem

from urlnorm_df.errors import OptionError
from urlnorm_df.errors.secrets import hide_secrets
from urlnorm_df.storage.names import parse_name

_URI = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+://)(?:[^/?]*@)?([^?]*)(\?.*)?", re.DOTALL)
_AMAZON = re.compile(r"s3[\w.-]*\.amazonaws\.com")


@dataclass(frozen=True)
class Stat:
    """What shows that a file has changed. An object on a store has no inode."""

    size: int
    mtime_ns: int
    inode: int | None = None


class TableRows(NamedTuple):
    """A part of a table, as its library gives it. `state` changes whenever the rows may have."""

    schema: pa.Schema
    read: Callable[[], Iterable[pa.RecordBatch]]
    state: str
    # The columns that the table's own files do not hold.
    partition_columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Place:
    """A path on a file system, or with none, stdin or stdout. `name` holds no credentials."""

    filesystem: FileSystem
    path: str
    name: str
    # The rest is for an input. How it was when it was listed, and what its folders' names say.
    listed: Stat | None = field(default=None, compare=False)
    partition: dict[str, str | None] = field(default_factory=dict, compare=False)
    # What is read in its stead: the rows of a table, or the copy of a pipe.
    rows: TableRows | None = field(default=None, compare=False)
    copy: BinaryIO | None = field(default=None, compare=False)

    @property
    def is_stream(self) -> bool:
        return self.filesystem is None

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, LocalFileSystem)

    @property
    def is_device(self) -> bool:
        """Whether it is such as /dev/null or a named pipe, which has no size and no seeking."""
        path = Path(self.path)
        if not self.is_local or not path.exists() or path.is_dir():
            return False
        # /dev/stdout may lead to a plain file, but must never be renamed over.
        return not path.is_file() or str(path.parent) in ("/dev", "/dev/fd")

    @property
    def is_file(self) -> bool:
        """Whether it is, or would be, a file that can be read again."""
        return not (self.is_stream or self.is_device)

    def info(self) -> FileInfo:
        return self.filesystem.get_file_info(self.path)

    def stat(self) -> Stat | None:
        """None unless it is a plain file."""
        if not self.is_file or self.rows or not (info := self.info()).is_file:
            return None
        inode = Path(self.path).stat().st_ino if self.is_local else None
        return Stat(info.size, info.mtime_ns or 0, inode)

    def exists(self) -> bool:
        return not self.is_stream and self.info().type != FileType.NotFound

    def is_folder(self) -> bool:
        if self.is_stream:
            return False
        info = self.info()
        if info.size == 0 and self.filesystem.type_name in ("s3", "gcs", "abfs"):
            # Some tools mark a folder with an empty object of its own name.
            with suppress(OSError):
                return not parse_name(self.path).format or bool(self.contents())
        return bool(info.type == FileType.Directory)

    def contents(self, *, recursive: bool = False) -> dict[str, FileInfo]:
        """What lies in a folder, hidden or not, by its path from there."""
        selector = FileSelector(self.path, allow_not_found=True, recursive=recursive)
        found = self.filesystem.get_file_info(selector)
        return {name: info for info in found if (name := info.path[len(self.path) :].lstrip("/"))}

    def read(self) -> bytes:
        with self.filesystem.open_input_file(self.path) as file:
            return bytes(file.read())

    def child(self, relative: str) -> "Place":
        join = posixpath.join
        return Place(self.filesystem, join(self.path, relative), join(self.name, relative))

    def parent(self) -> "Place":
        name = posixpath.dirname(self.name.rstrip("/"))
        return Place(self.filesystem, posixpath.dirname(self.path), name)


PlaceLike: TypeAlias = str | os.PathLike[str] | Place


def locate(where: PlaceLike, filesystem: FileSystem = None) -> Place:
    if isinstance(where, Place):
        return where
    text = os.fspath(where)
    if not text:
        raise OptionError("a file name is empty")
    if where == "-":
        return Place(None, "-", "-")
    if uri := _URI.fullmatch(text):
        return _locate_uri(text, uri)
    if filesystem is not None and not isinstance(filesystem, LocalFileSystem):
        return Place(filesystem, text.rstrip("/"), text)
    return Place(LocalFileSystem(), Path(text).expanduser().absolute().as_posix(), text)


def _locate_uri(text: str, uri: re.Match[str]) -> Place:
    scheme, path, query = uri.groups("")
    # Only the bucket is parsed as a URI, so that `city=New York` and `%3A` keep their spelling.
    bucket, _, key = path.partition("/")
    if scheme in ("http://", "https://"):
        # Masked before it is cut: a password with a `/` in it would pass for a port.
        host = re.split("[/?]", hide_secrets(text).removeprefix(scheme))[0].rpartition("@")[2]
        raise OptionError(f"{scheme}{host} is a web address: download the file first")
    if (scheme.lower(), bucket) in (("file://", ""), ("file://", "localhost")):
        return Place(LocalFileSystem(), _file_path(Path("/", key)).as_posix(), scheme + path)
    try:
        filesystem, root = FileSystem.from_uri(f"{text[: uri.start(2)]}{bucket}/{query}")
    except (pa.ArrowInvalid, ImportError):
        # pyarrow's message would repeat the credentials.
        raise OptionError(
            f"pyarrow cannot open this {scheme} URI: check the scheme and the options, "
            "and percent-encode any credentials"
        ) from None
    return Place(filesystem, posixpath.join(root, key).rstrip("/"), scheme + path)


def _file_path(written: Path) -> Path:
    """The path of a `file://` URI, percent-decoded but for the part that exists as written."""

    def decoded(path: Path) -> Path:
        return Path(unquote(str(path), errors="surrogateescape"))

    def exists(path: Path) -> bool:
        return os.path.lexists(path) or any(glob.iglob(str(path)))  # noqa: PTH207

    if decoded(written) == written or exists(written):
        return written
    if exists(decoded(written)):
        return decoded(written)
    kept = next(filter(exists, written.parents))
    return kept / decoded(written.relative_to(kept))


def identity(place: Place) -> tuple[str, ...]:
    """The store and the parts of a path, the same by whichever link or spelling it was reached."""
    store = place.filesystem
    if place.is_local:
        return ("local", *Path(os.path.realpath(place.path)).parts)
    if store.type_name == "subtree":
        return identity(Place(store.base_fs, f"{store.base_path}/{place.path}", place.name))
    return (store.type_name + _server(store), *posixpath.normpath(place.path).split("/"))


def store_options(store: FileSystem) -> dict[str, Any]:
    """Those of S3, GCS or Azure, with `endpoint` for any address but the provider's own."""
    (options,) = store.__reduce__()[1]  # pyarrow shows a file system's options nowhere else.
    address, scheme = options.get("endpoint_override"), options.get("scheme")
    if store.type_name == "s3" and not address:
        address = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    if store.type_name == "abfs":
        host, account = options["blob_storage_authority"], options["account_name"]
        address = account + host if host.startswith(".") else f"{host}/{account}"
        scheme = options["blob_storage_scheme"]
    return {**options, "endpoint": address and ("://" not in address) * f"{scheme}://" + address}


def _server(store: FileSystem) -> str:
    """What tells apart two buckets of one name. It holds no credentials."""
    if store.type_name not in ("s3", "gcs", "abfs"):
        return ""
    options = store_options(store)
    address = options.get("blob_storage_authority") or options["endpoint"] or ""
    host = re.sub(r"^\w+://|[^/]*@|(:80|:443)?/*$", "", address.lower())
    host = "" if _AMAZON.fullmatch(host) else host.replace("localhost", "127.0.0.1")
    return f":{options.get('account_name', '')}@{host}"
