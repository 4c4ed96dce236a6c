"""Reads from the host's cache, and Pod logs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar, Unpack

from componentize_py_types import Err
from wit_world.imports import cache, logs

from ._kind import Body, Kind, T, alias, decode, encode, strings, text, unsigned

R = TypeVar("R")
Reason: TypeAlias = Literal["denied", "unavailable", "invalid", "other"]

_REASONS: dict[type, Reason] = {
    cache.ReadError_Denied: "denied",
    cache.ReadError_Unavailable: "unavailable",
    cache.ReadError_Invalid: "invalid",
}


class ReadError(Exception):
    """A read has no answer. `unavailable` means not installed or not in sync, and never "empty"."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(f"{reason}: {detail}")
        self.reason = reason


class Query(TypedDict, total=False):
    """Narrows a read."""

    namespace: str
    """Default: the reconciled object's."""
    all_namespaces: bool
    selector: str
    """A label selector, in its usual text form."""
    controlled_by: str
    """Only objects whose controller owner has this UID."""
    where: Mapping[str, str]
    """Only objects with these strings at these JSON pointers."""
    fields: Sequence[str]
    """Return only these JSON pointers and the object's identity, and wake only when they change."""
    cluster: str
    """Read from this member cluster."""


class Reads:
    """Every cache read subscribes the reconciled object to changes in its answer."""

    def get(self, kind: Kind[T], name: str, **query: Unpack[Query]) -> T | None:
        """One object, or None if it is absent."""
        found = read(lambda: _query(kind, query).get(text(name)))
        return None if found is None else decode(kind, found)

    def list(self, kind: Kind[T], **query: Unpack[Query]) -> list[T]:
        """Matching objects, sorted by namespace and then name."""
        return [decode(kind, found) for found in read(lambda: _query(kind, query).list())]

    def is_applied(self, kind: Kind[Any], desired: Body) -> bool:
        """Whether applying `desired` would change nothing."""
        return read(lambda: cache.is_applied(alias(kind), encode(desired)))

    def pod_log(self, kind: Kind[Any], pod: str, container: str, limit: int = 1 << 20) -> bytes:
        """The first `limit` bytes (at most 1 MiB) logged in a Pod that the reconciled object controls."""
        return read(lambda: logs.read(alias(kind), text(pod), text(container), unsigned(limit)))


def _query(kind: Kind[Any], options: Query) -> cache.Query:
    # A misspelt option would otherwise widen the read.
    if unknown := options.keys() - Query.__optional_keys__:
        raise TypeError(f"a read has no option {min(unknown)!r}")
    query = cache.Query(alias(kind))
    if "namespace" in options:
        query.in_namespace(text(options["namespace"]))
    if options.get("all_namespaces"):
        query.all_namespaces()
    if "selector" in options:
        query.labels(text(options["selector"]))
    if "controlled_by" in options:
        query.controlled_by(text(options["controlled_by"]))
    for pointer, value in options.get("where", {}).items():
        query.where_equals(text(pointer), text(value))
    if "fields" in options:
        query.fields(strings(options["fields"]))
    if "cluster" in options:
        query.cluster(text(options["cluster"]))
    return query


def read(call: Callable[[], R]) -> R:
    """Makes a host call, and raises the error that it may answer with."""
    try:
        return call()
    except Err as error:
        raise ReadError(_REASONS.get(type(error.value), "other"), error.value.value) from None
