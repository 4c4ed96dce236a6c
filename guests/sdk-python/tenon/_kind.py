"""Kinds of object, their keys, and what a policy may do with them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar

from ._crd import Crd, Model, as_json, describe_crd

Object: TypeAlias = dict[str, Any]
"""A Kubernetes object, as parsed JSON."""

Body: TypeAlias = Mapping[str, object] | Model
"""What a policy writes. A mapping may hold models too."""

Can: TypeAlias = Literal[
    "read", "apply", "create", "patch", "delete", "evict", "adopt", "status", "scale", "log"
]
"""A verb or a subresource. `apply` includes `read`. `adopt` tells `tenon rbac` that owners change."""

T = TypeVar("T", default=Object)

_SUBRESOURCES = {"status", "scale", "log"}


class Key(NamedTuple):
    """Names an object. In a plan, no namespace means that of the reconciled object."""

    namespace: str | None
    name: str


@dataclass(frozen=True)
class Kind(Generic[T]):
    """A kind of object, and what the policy does with it."""

    api_version: str
    kind: str
    _: KW_ONLY
    can: Sequence[Can] = ("read",)
    model: type[T] | None = None
    """A pydantic model to read objects as. Otherwise they are dicts, which `Kind[MyTypedDict]` types."""
    crd: Crd | None = None
    """Ship its CRD, for `tenon crds` to print."""
    alias: str | None = None
    """Tells apart two kinds of one name, or one kind watched with two selectors."""
    plural: str | None = None
    """Its resource, for `tenon rbac`, where that is not the English plural and no CRD is shipped."""
    selector: str = ""
    """Watch only objects with matching labels. The rest read as absent."""
    fields: Sequence[str] | None = None
    """Cache only these JSON pointers. Nothing else can then be read or patched."""
    optional: bool = False
    """Run even while this kind is not installed. Reads of it are then `unavailable`."""
    members: bool = False
    """Use it in the policy's member clusters too."""
    finalizers: Sequence[str] = ()
    """Finalizers that any controller may add and remove. A final `*` matches any ending."""
    bind: Sequence[str] = ()
    """For a kind of binding: each `Role/NAME` or `ClusterRole/NAME` to bind without holding its rights."""
    escalate: Sequence[str] = ()
    """For a kind of role: the names of those to apply or patch with rights that the policy does not hold."""


def alias(kind: Kind[Any]) -> str:
    """The name by which the host knows a kind."""
    return kind.alias or kind.kind


def describe(kind: Kind[Any], *, is_primary: bool) -> Object:
    """An entry of the manifest's `kinds`."""
    rights: set[str] = {*strings(kind.can), *(["read"] if is_primary else [])}
    roles = {"bind": strings(kind.bind), "escalate": strings(kind.escalate)}
    return {
        "alias": alias(kind),
        "apiVersion": kind.api_version,
        "kind": kind.kind,
        "plural": kind.plural,
        "verbs": sorted(rights - _SUBRESOURCES),
        "subresources": sorted(rights & _SUBRESOURCES),
        "selector": kind.selector,
        "optional": kind.optional,
        "members": kind.members,
        "finalizers": strings(kind.finalizers),
        **{field: names for field, names in roles.items() if names},
        **({} if kind.fields is None else {"fields": strings(kind.fields)}),
        **({} if kind.crd is None else {"crd": describe_crd(kind.crd, kind.model)}),
    }


def decode(kind: Kind[T], found: str) -> T:
    """An object's text as its kind is read."""
    return conform(kind, json.loads(found))


def conform(kind: Kind[T], parsed: Any) -> T:
    """The same for parsed JSON. An object that does not fit the model raises a `ValueError`."""
    model: Any = kind.model
    typed: T = parsed if model is None else model.parse_obj(parsed)
    return typed


def strings(values: Sequence[str]) -> list[str]:
    """Checks values on their way to the host, as the bindings abort on a wrong type with no traceback."""
    return [text(values)] if isinstance(values, str) else [text(value) for value in values]


def text(value: object) -> str:
    """Checks one value as `strings` does."""
    if not isinstance(value, str):
        raise TypeError(f"expected a string, not {type(value).__name__}")
    value.encode()  # Refuses a lone surrogate.
    return value


def unsigned(value: float, bits: int = 32) -> int:
    """The nearest number that the host can take."""
    return min(max(round(value), 0), (1 << bits) - 1)


def encode(value: object) -> str:
    """Compact JSON. NaN, an infinity or a lone surrogate raises a `ValueError`."""
    # Unescaped, so that `text` sees every surrogate.
    written = json.dumps(value, separators=(",", ":"), ensure_ascii=False, allow_nan=False, default=_as_dict)
    return text(written)


def _as_dict(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Model) and hasattr(value, "__fields__"):
        return as_json(value)
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")
