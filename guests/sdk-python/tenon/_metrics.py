"""The policy's own counters and gauges, which the host serves as `policy_POLICY__NAME`."""

from collections.abc import Mapping
from dataclasses import dataclass

from wit_world.imports import helpers, metrics

from ._kind import text
from ._plan import Step
from ._telemetry import printable


@dataclass(frozen=True)
class Counter:
    """A number that only grows. Its name is in `lower_snake_case`."""

    name: str
    help: str

    def add(self, amount: float = 1, /, *, if_changed: Step | None = None, **labels: object) -> None:
        """Adds to it: each time that a pass gets here, or only if a step changes something."""
        step = None if if_changed is None else helpers.step_at(if_changed._number)
        metrics.count(text(self.name), text(self.help), _pairs(labels), float(amount), step)


@dataclass(frozen=True)
class Gauge:
    """A sum over the reconciled objects. Its name is in `lower_snake_case`."""

    name: str
    help: str

    def set(self, value: float, /, **labels: object) -> None:
        """Sets this object's part of the sum. That stands until its next pass, so set it in every one."""
        metrics.gauge(text(self.name), text(self.help), _pairs(labels), float(value))


def _pairs(labels: Mapping[str, object]) -> list[tuple[str, str]]:
    return [(printable(name), printable(value)) for name, value in labels.items() if value is not None]
