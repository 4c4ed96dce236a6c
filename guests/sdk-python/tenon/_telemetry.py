"""Spans, and the bridge from `logging` to the host's log."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from wit_world.imports import telemetry

_LEVELS = [
    (logging.ERROR, telemetry.Level.ERROR),
    (logging.WARNING, telemetry.Level.WARN),
    (logging.INFO, telemetry.Level.INFO),
    (logging.DEBUG, telemetry.Level.DEBUG),
]
_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}


@contextmanager
def span(name: str, /, **fields: object) -> Iterator[None]:
    """Times a block, or a function that it decorates, in the pass's trace."""
    with telemetry.Span(printable(name), _pairs(fields)):
        yield


class Handler(logging.Handler):
    """Sends each record to the host, with its `extra` as fields."""

    def emit(self, record: logging.LogRecord) -> None:
        level = next((level for least, level in _LEVELS if record.levelno >= least), telemetry.Level.TRACE)
        extra = {name: value for name, value in vars(record).items() if name not in _STANDARD}
        telemetry.log(level, printable(self.format(record)), _pairs(extra))


def printable(value: object) -> str:
    """Any value as text that the host can take."""
    return str(value).encode(errors="backslashreplace").decode()


def _pairs(fields: Mapping[str, object]) -> list[tuple[str, str]]:
    return [(printable(name), printable(value)) for name, value in fields.items()]
