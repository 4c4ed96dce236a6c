"""Typed objects, and CRDs from their types. The host makes a type's JSON Schema structural."""

import importlib
import json
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable


@runtime_checkable
class Model(Protocol):
    """An instance of a pydantic model."""

    def json(self, *, by_alias: bool, exclude_none: bool) -> str: ...


@dataclass(frozen=True, kw_only=True)
class Crd:
    """One version of a CustomResourceDefinition, for `Kind`."""

    schema: Mapping[str, object] | None = None
    """A JSON Schema of the whole object. Default: that of the kind's `model`."""
    cluster_scoped: bool = False
    storage: bool = False
    """Of several versions of a kind, this is the one that is stored."""
    short_names: Sequence[str] = ()
    categories: Sequence[str] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    """What `kubectl get` shows: each heading, with a path such as `.spec.size`."""


def describe_crd(crd: Crd, model: type[Any] | None) -> dict[str, object]:
    """The `crd` of an entry in the manifest's `kinds`."""
    if crd.schema is None and model is None:
        raise TypeError("a Crd needs a `schema`, or a `model` on its Kind")
    return {
        "schema": _schema(model) if crd.schema is None else crd.schema,
        "clusterScoped": crd.cluster_scoped,
        "storage": crd.storage,
        "shortNames": crd.short_names,
        "categories": crd.categories,
        "columns": [{"name": name, "path": path} for name, path in crd.columns.items()],
    }


def as_json(model: Model) -> object:
    """A model as it is stored: under its aliases, and without the fields that are None."""
    return json.loads(model.json(by_alias=True, exclude_none=True))


def _schema(root: Any) -> object:
    library = importlib.import_module("pydantic.schema")
    schema = deepcopy(root.schema())
    for model, name in library.get_model_name_map(library.get_flat_models_from_model(root)).items():
        described = schema.get("definitions", {}).get(name, schema)
        if described.get("description") == "An enumeration.":
            del described["description"]
        # pydantic writes a model within a default without its aliases, which the API server would refuse.
        for each in getattr(model, "__fields__", {}).values():
            if "default" in (found := described.get("properties", {}).get(each.alias, {})):
                found["default"] = json.loads(json.dumps(each.default, default=_plain))
    return schema


def _plain(value: object) -> object:
    if isinstance(value, Model):
        return as_json(value)
    return importlib.import_module("pydantic.json").pydantic_encoder(value)
