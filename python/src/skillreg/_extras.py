"""Explains a missing framework."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Goes around an adapter's imports, and names the extra that installs them."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"this part of skillreg needs its framework ({error});"
            f" install it with: pip install 'skillreg[{extra}]'"
        ) from error
