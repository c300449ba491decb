"""What the calls of the tables' libraries share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from urlnorm_df.errors import FormatError
from urlnorm_df.storage.places import Place, store_options

# The name of a table's one part, if it has no rows.
NO_ROWS = "part-0.parquet"
# Where the parts go whose files are not in the table's folder.
OUTSIDE = "outside/"

# For each store: its scheme, and the name that Rust's `object_store` has for an option of pyarrow.
_STORES = {
    "s3": (
        "s3",
        {
            "access_key": "aws_access_key_id",
            "secret_key": "aws_secret_access_key",
            "session_token": "aws_session_token",
            "region": "aws_region",
            "anonymous": "aws_skip_signature",
            "endpoint": "aws_endpoint",
        },
    ),
    "abfs": (
        "az",
        {"endpoint": "azure_endpoint"}
        | {name: f"azure_storage_{name}" for name in ("account_name", "account_key", "sas_token")}
        | {name: f"azure_{name}" for name in ("client_id", "client_secret", "tenant_id")},
    ),
    "gcs": ("gs", {"anonymous": "google_skip_signature"}),
}


@contextmanager
def blaming_library(lead: str) -> Iterator[None]:
    """The libraries raise many kinds of error for a table that they cannot read."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise FormatError(f"{lead}: {error or type(error).__name__}") from error


def address(table: Place) -> tuple[str, dict[str, str]]:
    """The URI and the settings by which deltalake and hudi reach the same folder."""
    if "%" in (path := os.path.realpath(table.path) if table.is_local else table.path):
        raise FormatError("its library would take the % in its path for an escape; rename it")
    if table.is_local:
        return Path(path).as_uri(), {}
    if table.filesystem.type_name not in _STORES:
        raise FormatError("its library reads only local files, S3, GCS and Azure")
    (scheme, names), given = _STORES[table.filesystem.type_name], store_options(table.filesystem)
    settings = {theirs: str(given[ours]) for ours, theirs in names.items() if given.get(ours)}
    return f"{scheme}://{path}", settings | {"allow_http": "true"}
