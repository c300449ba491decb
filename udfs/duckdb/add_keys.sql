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
    -- True, or an error: an old key would keep its name, and the new one would become `n1url_1`.
    WHERE (
        SELECT bool_and(
            if(lower(name) IN ('n1url', 'n2url'), error('there is already a column ' || name), true)
        )
        FROM parquet_schema($source || '/**/*.parquet')
    )
) TO $target (FORMAT parquet, COMPRESSION zstd, PARTITION_BY $partition_by);
