"""Declaring a policy: its controllers, the kinds that it uses, its settings and its CRDs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from types import CoroutineType
from typing import Any, TypeAlias

from wit_world.imports import context

from ._kind import Key, Kind, Object, T, alias, decode, describe, encode, strings
from ._pass import Pass
from ._webhook import Webhooks

Reconcile: TypeAlias = Callable[[Pass, T], None]


@dataclass
class _Controller:
    entry: Object
    kind: Kind[Any]
    reconcile: Callable[[Pass, Any], object]
    on_deleted: Callable[[Pass], object] | None


@dataclass
class Policy(Webhooks):
    """A whole module. This becomes its manifest, and the host refuses whatever that leaves out."""

    name: str
    version: str
    _: KW_ONLY
    kinds: Sequence[Kind[Any]] = ()
    """Every kind that it uses. Those of its controllers are added, with the right to read them."""
    settings: Mapping[str, object] | None = None
    """A JSON Schema. Without one the policy takes no settings."""
    crds: Sequence[str] = ()
    """YAML or JSON texts, for `tenon crds` to print."""
    one_at_a_time: bool = False
    """Run one pass at a time across all controllers, each seeing the writes of the one before."""
    _controllers: list[_Controller] = field(default_factory=list, init=False, repr=False)

    def controller(
        self,
        name: str,
        kind: Kind[T],
        *,
        selector: str = "",
        fields: Sequence[str] | None = None,
        finalizers: Sequence[str] = (),
        on_deleted: Callable[[Pass], None] | None = None,
    ) -> Callable[[Reconcile[T]], Reconcile[T]]:
        """Decorates a function to call for each object of `kind`, when it or anything that it read changes.

        An exception discards the plan and retries with backoff. `on_deleted` runs once an object is gone,
        if the host was running then; cleanup that must happen needs a finalizer. With `fields` it is given
        only those JSON pointers, and its own writes bring another pass only if they change what it read.
        """

        def register(reconcile: Reconcile[T]) -> Reconcile[T]:
            entry = {
                "name": name,
                "kind": alias(kind),
                "selector": selector,
                "finalizers": strings(finalizers),
                **({} if fields is None else {"fields": strings(fields)}),
            }
            self._controllers.append(_Controller(entry, kind, reconcile, on_deleted))
            return reconcile

        return register

    def _describe(self) -> str:
        primary = [controller.kind for controller in self._controllers]
        kinds: list[Kind[Any]] = []
        for kind in [*primary, *self.kinds]:
            if kind not in kinds:
                kinds.append(kind)
        for webhook in self._webhooks:
            if all(alias(kind) != alias(webhook.kind) for kind in kinds):
                kinds.append(
                    replace(webhook.kind, can=(), selector="", fields=None, members=False, finalizers=())
                )
        return encode(
            {
                "manifestVersion": 1,
                "name": self.name,
                "version": self.version,
                "controllers": [controller.entry for controller in self._controllers],
                "kinds": [describe(kind, is_primary=kind in primary) for kind in kinds],
                **({"webhooks": [it.entry for it in self._webhooks]} if self._webhooks else {}),
                "oneAtATime": self.one_at_a_time,
                "settings": self.settings,
                "crds": strings(self.crds),
            }
        )

    def _reconcile(self, name: str, key: Key) -> None:
        controller = {known.entry["name"]: known for known in self._controllers}[name]
        returned = None
        if (found := context.object()) is not None:
            returned = controller.reconcile(Pass(key), decode(controller.kind, found))
        elif controller.on_deleted is not None:
            returned = controller.on_deleted(Pass(key))
        if isinstance(returned, CoroutineType):
            returned.close()
            raise TypeError(f"the controller {name} is async, and nothing awaits it: use a plain def")
