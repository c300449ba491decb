"""What to say when an optional library is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str, *libraries: str) -> Iterator[None]:
    """Around the import of an extra's libraries: if one is missing, say how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        library = (error.name or "").partition(".")[0]
        if library not in libraries:
            raise
        raise ModuleNotFoundError(
            f'{library} is not installed; run `pip install ".[{extra}]"` in a clone of urlnorm-df',
            name=library,
        ) from None
