"""The package's version, where the build and the code both read it."""

__version__ = "0.3.0"
