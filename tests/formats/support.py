from urlnorm_df.formats import ReadOptions, open_source


def read(path, data=None, **options):
    """The rows of a file, after its names, and the notes as one text."""
    if data is not None:
        path.write_bytes(data.encode() if isinstance(data, str) else data)
    with open_source(path, ReadOptions(**options)) as source:
        rows = [tuple(source.schema.names)]
        for batch in source.batches:
            batch.validate(full=True)
            rows += zip(*(column.to_pylist() for column in batch.columns), strict=True)
        return rows, "; ".join(source.notes)
