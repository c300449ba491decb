"""The steps of one row, each named as its twin in the definition. Start at standard.pxd."""
