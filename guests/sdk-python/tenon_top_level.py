"""Keeps secrets out of the snapshot that the build takes of the interpreter."""

import os
import random
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def no_secrets() -> Iterator[None]:
    """Refuses secure random bytes. `secrets` and `uuid` get theirs from the same function."""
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
