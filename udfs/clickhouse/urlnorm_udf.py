#!/usr/bin/env python3
"""An executable function for ClickHouse: it answers each Arrow block of URLs with one key."""

import argparse
import sys

import pyarrow as pa

import urlnorm_df as un


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("key", help="a column of normalize, such as n1url")
    parser.add_argument("profile", help="a name, or the absolute path of a rule file")
    options = parser.parse_args()
    source, sink = sys.stdin.buffer, sys.stdout.buffer
    try:
        profile = un.Profile.load(options.profile)
        (field,) = un.normalize([], keys=[options.key]).schema
    except ValueError as error:
        # Without a stream to read, ClickHouse would report that, and not the cause.
        sink.write(pa.schema([("result", pa.null())]).serialize())
        parser.exit(1, f"{parser.prog}: {error}\n")
    schema = pa.schema([field.with_name("result")])

    while source.peek(1):  # Each block is a stream of its own.
        urls = pa.ipc.open_stream(source).read_all().column(0)
        # ClickHouse already runs a process for each of its threads.
        keys = un.normalize(urls, keys=[options.key], profile=profile, threads=1)
        # No end-of-stream mark: ClickHouse stops at the last row, and would take the mark for
        # the answer to its next block.
        sink.write(schema.serialize())
        sink.write(pa.record_batch([keys.column(0).combine_chunks()], schema).serialize())
        sink.flush()


if __name__ == "__main__":
    main()
