"""The same keys in other engines: import `duckdb`, `spark`, `pandas` or `pyarrow` from here.

Each is a thin layer over `normalize`, so a key made in one joins with a key made in another.
"""
