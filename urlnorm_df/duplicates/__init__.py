"""Keep one row of each key: which row (`choice`), of which keys (`earlier`), in `frames`."""
