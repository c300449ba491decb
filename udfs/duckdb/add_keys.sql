-- Rewrite a Hive-partitioned Parquet tree with the keys of its `url` column added.
-- Run it on a connection that has the functions registered, with these parameters:
--   $source        the folder to read
--   $target        a folder to write, which must be new or empty
--   $partition_by  the column that names the folders; for several, write (day, hour) below
COPY (
    SELECT *, unnest(url_keys(url))
    FROM read_parquet(
        $source || '/**/*.parquet',
        hive_partitioning = true,
        hive_types_autocast = false,  -- Else the folder `month=01` could come out as `month=1`.
        union_by_name = true          -- Else a column that only some files have is dropped.
    )
) TO $target (FORMAT parquet, COMPRESSION zstd, PARTITION_BY $partition_by);
