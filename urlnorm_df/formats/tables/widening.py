"""A table may gain columns, which its older files lack."""

from dataclasses import dataclass, replace

import pyarrow as pa

from urlnorm_df.formats.columns import with_columns, with_fields
from urlnorm_df.formats.model import Source
from urlnorm_df.formats.reading import open_file
from urlnorm_df.storage.places import Listing


def widened(listing: Listing) -> Listing:
    """The files of each table with the same columns. One that has a view has them already."""
    files = dict(listing.files)
    for start in listing.tables:
        schemas = {}
        for name, place in files.items():
            if name.startswith(start) and not place.as_in_table:
                with open_file(place) as file:
                    schemas[name] = {field.name: field for field in file.schema}
        every = {name: field for schema in schemas.values() for name, field in schema.items()}
        if gained := [f for n, f in every.items() if any(n not in s for s in schemas.values())]:
            files |= {name: replace(files[name], as_in_table=_Wider(gained)) for name in schemas}
    return listing._replace(files=files)


@dataclass(frozen=True)
class _Wider:
    gained: list[pa.Field]

    def __call__(self, file: Source) -> Source:
        own = {field.name: field for field in file.schema}
        fields = [own.get(field.name, field).with_nullable(True) for field in self.gained]
        # The footer speaks of the columns as they were stored.
        schema = with_fields(file.schema, fields).remove_metadata()
        lacking = [field for field in fields if field.name not in own]
        batches = (
            with_columns(batch, {f.name: pa.nulls(len(batch), f.type) for f in lacking}, schema)
            for batch in file.batches
        )
        return replace(file, schema=schema, batches=batches, footer={})
