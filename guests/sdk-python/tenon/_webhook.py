"""Admission and conversion webhooks. The host makes the API server's reviews of their verdicts."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar

from ._kind import Key, Kind, Object, T, alias, conform, encode, strings, text
from ._pass import Pass

Operation: TypeAlias = Literal["CREATE", "UPDATE", "DELETE", "CONNECT"]

Hub = TypeVar("Hub", default=Object)


class User(NamedTuple):
    """Who sent a request."""

    username: str
    groups: list[str]


@dataclass
class Admission(Generic[T]):
    """A request that the API server is about to carry out. It goes ahead unless it is refused."""

    operation: Operation
    object: T
    """The object as it is to be, or the one that is to be deleted. A mutating handler changes it in place."""
    old: T | None
    """The object before an update."""
    user: User
    dry_run: bool
    _refusals: list[str] = field(default_factory=list, init=False, repr=False)
    _warnings: list[str] = field(default_factory=list, init=False, repr=False)

    def refuse(self, reason: str) -> None:
        """Refuses the request, and tells its sender why. Reasons add up."""
        self._refusals.append(text(reason))

    def warn(self, warning: str) -> None:
        """Shows the sender a warning."""
        self._warnings.append(text(warning))


@dataclass(frozen=True)
class Version(Generic[T, Hub]):
    """One version of a kind, and the way to and from the version that all conversions go through."""

    kind: Kind[T]
    to_hub: Callable[[T], Hub]
    from_hub: Callable[[Hub], T]


Admit: TypeAlias = Callable[[Pass, Admission[T]], None]


@dataclass
class _Webhook:
    entry: Object
    kind: Kind[Any]
    answer: Callable[[Object], Object]


@dataclass
class Webhooks:
    """The part of a `Policy` that declares its webhooks."""

    _webhooks: list[_Webhook] = field(default_factory=list, init=False, repr=False)

    def validating(
        self,
        name: str,
        kind: Kind[T],
        *,
        operations: Sequence[Operation] = ("CREATE", "UPDATE"),
        subresource: str | None = None,
        selector: str = "",
        ignore_failure: bool = False,
    ) -> Callable[[Admit[T]], Admit[T]]:
        """Decorates a function to call before an object of `kind` is stored, once it has passed its schema.

        It may read the cache, but no Secrets. An exception is a failure of the webhook, and not a refusal.
        With `ignore_failure`, requests go through while the handler fails or the host is down.
        """
        return self._admission("validating", name, kind, operations, subresource, selector, ignore_failure)

    def mutating(
        self,
        name: str,
        kind: Kind[T],
        *,
        operations: Sequence[Operation] = ("CREATE", "UPDATE"),
        subresource: str | None = None,
        selector: str = "",
        ignore_failure: bool = False,
    ) -> Callable[[Admit[T]], Admit[T]]:
        """Like `validating`, but earlier, and the function may change the object."""
        return self._admission("mutating", name, kind, operations, subresource, selector, ignore_failure)

    def conversion(self, name: str, hub: Kind[Hub], others: Sequence[Version[Any, Hub]]) -> None:
        """Converts between the version of `hub` and each of the `others`. The policy must ship the CRD."""
        versions = {it.kind.api_version: it for it in [*others, Version(hub, _same, _same)]}

        def answer(request: Object) -> Object:
            wanted = versions[request["desiredAPIVersion"]]
            given = [(versions[it["apiVersion"]], it) for it in request["objects"]]
            return {"objects": [wanted.from_hub(old.to_hub(conform(old.kind, it))) for old, it in given]}

        entry = {"name": name, "type": "conversion", "kind": alias(hub), "versions": list(versions)}
        self._webhooks.append(_Webhook(entry, hub, answer))

    def _admission(
        self,
        role: str,
        name: str,
        kind: Kind[T],
        operations: Sequence[Operation],
        subresource: str | None,
        selector: str,
        ignore_failure: bool,
    ) -> Callable[[Admit[T]], Admit[T]]:
        entry = {
            "name": name,
            "type": role,
            "kind": alias(kind),
            "operations": strings(operations),
            "subresource": subresource,
            "selector": selector,
            "ignoreFailure": ignore_failure,
        }

        def register(handler: Admit[T]) -> Admit[T]:
            self._webhooks.append(_Webhook(entry, kind, lambda request: _admit(kind, handler, request)))
            return handler

        return register

    def _webhook_at(self, path: str) -> _Webhook | None:
        return next((it for it in self._webhooks if path == f"/{it.entry['name']}"), None)


def _same(value: Hub) -> Hub:
    return value


def _admit(kind: Kind[Any], handler: Callable[[Pass, Admission[Any]], object], request: Object) -> Object:
    new, old, user = request.get("object"), request.get("oldObject"), request.get("userInfo", {})
    if new is None:
        new, old = old, None
    try:
        new, old = (None if it is None else conform(kind, it) for it in (new, old))
    except ValueError as error:
        return {"refusals": [" ".join(str(error).split())]}
    # A model has only some of the fields, so the host carries over just what the handler changes.
    read = None if kind.model is None else json.loads(encode(new))
    admission = Admission(
        operation=request["operation"],
        object=new,
        old=old,
        user=User(user.get("username", ""), user.get("groups", [])),
        dry_run=bool(request.get("dryRun")),
    )
    # Otherwise `return False`, or an async handler, would admit everything.
    if handler(Pass(Key(request.get("namespace"), request.get("name", ""))), admission) is not None:
        raise TypeError("a webhook is a plain def that returns nothing: call refuse, or change the object")
    return {
        "refusals": admission._refusals,
        "warnings": admission._warnings,
        "read": read,
        "object": admission.object,
    }
