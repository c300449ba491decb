"""A dbt-duckdb plugin that gives every model the SQL functions, as profiles.yml sets them up."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dbt.adapters.duckdb.plugins import BasePlugin
from dbt_common.exceptions import DbtRuntimeError
from duckdb import DuckDBPyConnection

import urlnorm_df as un
from urlnorm_df.engines.duckdb import register

# With their types, because a quoted "false", which env_var() gives, would count as true.
OPTIONS = {
    "profile": str,
    "keys": list,
    "prefix": str,
    "strict": bool,
    "private_domains": bool,
    "site_lists": dict,
}
LIST_OPTIONS = {
    "file": str,
    "profile": str,
    "column": str,
    "label": str,
    "strict": bool,
    "aliases": bool,
    "wrappers": bool,
}


class Plugin(BasePlugin):
    def initialize(self, plugin_config: dict[str, Any]) -> None:
        # dbt-duckdb mixes the target's DuckDB settings into every plugin's config.
        settings = self.creds.settings or {}
        options = {name: value for name, value in plugin_config.items() if name not in settings}
        # Files are read once: dbt reconnects during a run, and all models must get the same rules.
        with mistakes_in(self.name):
            check(options, OPTIONS)
            if "profile" in options:
                options["profile"] = un.Profile.load(options["profile"])
        self.options, self.lists = options, {}
        for name, source in options.pop("site_lists", {}).items():
            with mistakes_in(f"{self.name}: site list {name}"):
                self.lists[name] = site_list(source)

    def configure_connection(self, conn: DuckDBPyConnection) -> None:
        with mistakes_in(self.name):
            register(conn, site_lists=self.lists, **self.options)


def site_list(source: object) -> un.SiteList:
    options = dict(source) if isinstance(source, dict) else {"file": source}
    check(options, LIST_OPTIONS)
    if "file" not in options:
        raise ValueError("file is missing")
    return un.SiteList(options.pop("file"), **options)


def check(options: dict[str, Any], types: dict[str, type]) -> None:
    for name, value in options.items():
        if name not in types:
            raise ValueError(f"unknown option {name!r}; choose from {', '.join(types)}")
        if not isinstance(value, types[name]):
            raise TypeError(f"{name} must be a {types[name].__name__}, not {type(value).__name__}")


@contextmanager
def mistakes_in(place: str) -> Iterator[None]:
    """dbt buries any error but its own under a traceback."""
    try:
        yield
    except (OSError, TypeError, ValueError) as error:
        raise DbtRuntimeError(f"profiles.yml: {place}: {error}") from None
