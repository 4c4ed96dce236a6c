"""The module's exports. The build imports this and keeps the memory, and each pass starts there."""

import importlib
import linecache
import logging
import random
import re
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from componentize_py_types import Err
from tenon_top_level import no_secrets
from wit_world import exports
from wit_world.imports import http, types

from ._http import Incoming, Response
from ._kind import Key, text, unsigned
from ._pass import Pass
from ._policy import Policy
from ._reads import ReadError
from ._telemetry import Handler, printable

R = TypeVar("R")

# A pass has no files, so what the standard library imports on first use must be here already.
_LAZY = (
    "_strptime _suggestions _colorize ast copy copyreg difflib encodings.ascii encodings.idna "
    "encodings.latin_1 encodings.unicode_escape encodings.utf_16 encodings.utf_16_be encodings.utf_16_le "
    "encodings.utf_32 encodings.utf_8_sig hashlib heapq locale tokenize unicodedata warnings"
)
# Where the build mounts the project.
_PROJECT = "/0/"

for _name in _LAZY.split():
    with suppress(ImportError):
        importlib.import_module(_name)

with no_secrets():
    _module = importlib.import_module("policy")
if not isinstance(getattr(_module, "policy", None), Policy):
    raise TypeError("policy.py must define `policy`, a tenon.Policy")
if hasattr(_module, "serve") and not hasattr(exports, "Server"):
    raise TypeError("to answer HTTP requests, policy.py must have a line that starts with `def serve(`")
_policy: Policy = _module.policy
if _policy._webhooks and not hasattr(exports, "Server"):
    raise TypeError(
        "the build finds webhooks by `.validating(`, `.mutating(` or `.conversion(` in the project's source"
    )
_manifest = _policy._describe()

# Tracebacks quote the project's source. An entry with no time is never checked against its file.
for _loaded in list(sys.modules.values()):
    _file = getattr(_loaded, "__file__", None) or ""
    if _file.startswith(_PROJECT) and _file.endswith(".py"):
        linecache.cache[_file] = (0, None, linecache.getlines(_file), _file)

# A level that the policy chose stays. Its handlers go, as they would log each line again.
logging.basicConfig(
    level=logging.root.level
    if logging.root.handlers or logging.root.level != logging.WARNING
    else logging.DEBUG,
    format="%(message)s",
    handlers=[Handler()],
    force=True,
)


def _call(work: Callable[[], R]) -> R:
    """Runs the policy's code, and logs the traceback of whatever it raises."""
    # Otherwise every pass would draw the numbers that follow the build's seed.
    random.seed()
    try:
        return work()
    except BaseException as error:
        if isinstance(error, ImportError):
            error.add_note(
                "A pass has no files. Import this at the top of a module, so that the build keeps it."
            )
        frames = error.__traceback__
        while frames and frames.tb_next and frames.tb_frame.f_globals.get("__package__") == __package__:
            frames = frames.tb_next
        report = "".join(traceback.format_exception(type(error), error, frames))
        sys.stderr.write(re.sub(r'File "/\d+/', 'File "', report))
        raise
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


class Reconciler:
    """`tenon:policy/reconciler`."""

    def describe(self) -> str:
        return _manifest

    def reconcile(self, controller: str, key: types.Key) -> None:
        try:
            _call(lambda: _policy._reconcile(controller, Key(key.namespace, key.name)))
        except BaseException as error:
            raise Err(printable(f"{type(error).__name__}: {error}".removesuffix(": "))) from None


class Server:
    """`tenon:policy/server`, if the policy has webhooks or defines `serve`."""

    def handle(
        self, method: str, path: str, headers: list[tuple[str, str]], body: bytes, peer: str
    ) -> http.Response:
        path, _, query = path.partition("?")
        request = Incoming(method=method, path=path, query=query, headers=headers, body=body, peer=peer)
        try:
            return _call(lambda: _lower(_serve(request)))
        except BaseException as error:
            if isinstance(error, ReadError) and error.reason == "unavailable":
                return _lower(Response.of_text("not in sync yet\n", 503))
            return _lower(Response.of_text("the policy failed; its log says why\n", 500))


def _serve(request: Incoming) -> Response:
    if webhook := _policy._webhook_at(request.path):
        return Response.of_json(webhook.answer(request.json()["request"]))
    if not hasattr(_module, "serve"):
        return Response.of_text("not found\n", 404)
    response: Response = _module.serve(Pass(Key(None, "")), request)
    return response


def _lower(response: Response) -> http.Response:
    headers = [(text(name), text(value)) for name, value in response.headers]
    return http.Response(unsigned(response.status, 16), headers, bytes(response.body))
