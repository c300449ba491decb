"""A Hudi table is read only if each file group has one file, from a commit that was finished."""

import posixpath
import re

from urlnorm_df.errors import FormatError
from urlnorm_df.storage.places import Place

_BASE_FILE = re.compile(r"(?P<group>.+)_[\d-]+_(?P<instant>\d+)\.parquet")
_TIMELINE = re.compile(r"\.hoodie/(?:timeline/)?(?P<instant>\d+)(?:_\d+)?\.(?P<action>.+)")


def latest_files(table: Place) -> dict[str, Place]:
    contents = table.contents(recursive=True)
    lying = [
        name for name, info in contents.items() if info.size and not name.startswith(".hoodie/")
    ]
    data = [name for name in lying if not posixpath.basename(name).startswith((".", "_"))]
    bases = list(filter(None, map(_BASE_FILE.fullmatch, data)))

    timeline = list(filter(None, map(_TIMELINE.fullmatch, contents)))
    finished = {step["instant"] for step in timeline if step["action"] in ("commit", "deltacommit")}
    # Only finished commits are archived, and the oldest go first.
    oldest = min((step["instant"] for step in timeline), default="")
    if (
        len({base["group"] for base in bases}) < len(data)
        or any(base["instant"] >= oldest and base["instant"] not in finished for base in bases)
        or any(step["action"] == "replacecommit" for step in timeline)
        or any(".log." in posixpath.basename(name) for name in lying)
    ):
        raise FormatError(
            "a Hudi table whose timeline does not show that its files were only appended; "
            "export it with an engine that reads Hudi"
        )
    return {name: table.child(name) for name in data}
