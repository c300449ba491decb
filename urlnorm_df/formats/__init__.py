"""Read and write tables in every format, here or on an object store, a batch at a time.

    with open_source("logs/*.csv.gz", ReadOptions(encoding="cp932")) as source:
        name = choose_url_column(source, None)      # Or the name that the user gave.
        for batch in source.batches:                # pyarrow.RecordBatch, all of source.schema.
            urls = column_of(batch, name)           # `name` may be a struct field: "page.url".
        print(source.notes)                         # What was detected; whole once all is read.

    write_batches("out.parquet", schema, batches, WriteOptions(overwrite=True), like=source)

A source is a file, a glob, a folder, a URI that pyarrow knows, or `-` for stdin. A destination is a
file, a URI or `-`, and appears whole or not at all. Broken data raises FormatError, a choice that
the caller must make or mend raises OptionError, and an existing output raises FileExistsError.
"""

from urlnorm_df.formats.columns import choose_url_column, column_of
from urlnorm_df.formats.joining import open_source
from urlnorm_df.formats.model import READ_FORMATS, WRITE_FORMATS, ReadOptions, Source, WriteOptions
from urlnorm_df.formats.reading import open_file
from urlnorm_df.formats.writing import write_batches

__all__ = [
    "READ_FORMATS",
    "WRITE_FORMATS",
    "ReadOptions",
    "Source",
    "WriteOptions",
    "choose_url_column",
    "column_of",
    "open_file",
    "open_source",
    "write_batches",
]
