"""Keeps secrets out of the snapshot that the build takes of the interpreter."""

import importlib
import os
import random
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def no_secrets() -> Iterator[None]:
    """Refuses secure random bytes. `secrets` and `uuid` get theirs from the same function."""
    # Libraries import this, and it draws a key for processes that a sandbox cannot start.
    with suppress(ImportError):
        importlib.import_module("multiprocessing.process")
    draw, is_building = os.urandom, True

    # Whoever imports this by name keeps it, so it stays in place.
    def urandom(size: int, /) -> bytes:
        if is_building:
            raise RuntimeError(
                "a secret that the top level draws would be part of the module; draw it in a function"
            )
        return draw(size)

    os.urandom = vars(random)["_urandom"] = urandom
    yield
    is_building = False
