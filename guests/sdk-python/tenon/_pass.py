"""The inputs of a pass."""

import json
from datetime import datetime, timedelta
from functools import cached_property
from typing import NotRequired, TypedDict

from wit_world.imports import context

from ._helpers import Helpers
from ._http import Calls
from ._kind import Key, Object, unsigned
from ._plan import EPOCH, Plan
from ._reads import Reads


class Failure(TypedDict):
    """A write that failed. `kind` is an alias, and `code` is the HTTP status, or 0 without a reply."""

    verb: str
    kind: str
    namespace: NotRequired[str | None]
    name: str
    cluster: NotRequired[str | None]
    code: int
    reason: str
    message: str


class Pass(Reads, Plan, Helpers, Calls):
    """One call of a controller or of `serve`: its inputs, its reads and its plan."""

    def __init__(self, key: Key) -> None:
        self.key = key
        self.namespace = key.namespace
        self.name = key.name

    @cached_property
    def settings(self) -> Object:
        """The policy's settings, already checked against their schema."""
        settings: Object = json.loads(context.settings())
        return settings

    @property
    def selected(self) -> bool:
        """False when the object has left the controller's selector and only a finalizer keeps it here."""
        return context.selected()

    @property
    def now(self) -> datetime:
        """The time in UTC, constant for the whole pass."""
        return EPOCH + timedelta(microseconds=context.now() // 1000)

    @property
    def last_failures(self) -> list[Failure]:
        """The writes that failed in this object's previous pass. A hint: a restart forgets them."""
        failures: list[Failure] = json.loads(context.last_failures())
        return failures

    @property
    def clusters(self) -> list[str]:
        """The names of the policy's member clusters."""
        return context.clusters()

    def random(self, length: int) -> bytes:
        """Secure random bytes, at most 64 KiB."""
        return context.random(unsigned(length))
