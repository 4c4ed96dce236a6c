"""A kind with every sort of field. sample.rs and sample.ts have the same."""

from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel, Field
from tenon import Admission, Crd, Kind, Pass


class Mode(StrEnum):
    FAST = "fast"
    SAFE = "safe"


class Disk(BaseModel):
    """Where the data goes."""

    size_gb: int = Field(default=10, gt=0, alias="sizeGb")
    storage_class: str | None = Field(default=None, alias="storageClass")


class Git(BaseModel):
    type: Literal["git"]
    url: str


class Image(BaseModel):
    type: Literal["image"]
    reference: str


class Spec(BaseModel):
    title: str = Field(description="What to call it.", regex="^[a-z]+$")
    replicas: int = Field(default=1, ge=0)
    note: str | None = None
    mode: Mode = Mode.SAFE
    fallback: Mode | None = None
    disk: Disk = Disk()
    spares: dict[str, Disk] | None = None
    ports: list[int | str] | None = None
    tags: set[str] | None = None
    source: Git | Image | None = Field(default=None, discriminator="type")
    extra: Any = None


class Status(BaseModel):
    conditions: list[Any]


class Sample(BaseModel):
    spec: Spec
    status: Status | None = None


CRD = Crd(short_names=["smp"], categories=["samples-of-types"], columns={"Size": ".spec.disk.sizeGb"})
SAMPLE = Kind("python.example.com/v1", "Sample", model=Sample, crd=CRD)
DRAFT = Kind("test.example.com/v1", "Draft", model=Sample, optional=True)


def double(_: Pass, request: Admission[Sample]) -> None:
    request.object.spec.disk.size_gb *= 2
