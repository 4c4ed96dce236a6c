"""Runs a hook's script up to where it would listen, and then hands its handler one request at a time."""

import http.client
import http.server
import importlib.util
import io
import json
import random
import socketserver
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn
from unittest.mock import MagicMock

from tenon_top_level import no_secrets

_BUILT = Path(__file__).with_name("built.json").read_text(encoding="utf-8")
# Where the build mounts the project.
_PROJECT = Path("/0")


class _Listening(BaseException):
    """Ends the script, whatever it catches."""

    def __init__(self, server: "_Server") -> None:
        self.server = server


class _Server:
    """Takes the place of every server class."""

    def __init__(self, address: tuple[str, int], handler: Callable[..., object], *_: object) -> None:
        self.server_address, self.RequestHandlerClass, self.socket = address, handler, MagicMock()
        self.server_name, self.server_port = address[:2]

    def __enter__(self) -> "_Server":
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def server_close(self) -> None:
        pass

    def serve_forever(self, *_: object, **__: object) -> NoReturn:
        raise _Listening(self)


class _Connection:
    """A socket that yields `received`, and keeps what is sent."""

    def __init__(self, received: bytes) -> None:
        self.received, self.sent = received, bytearray()

    def makefile(self, *_: object) -> io.BytesIO:
        return io.BytesIO(self.received)

    def sendall(self, data: bytes) -> None:
        self.sent += data

    def settimeout(self, *_: object) -> None:
        pass

    setsockopt = settimeout


def _start(script: str) -> _Server:
    for module, names in ((http.server, "HTTPServer"), (socketserver, "TCPServer")):
        for name in (names, f"Threading{names}"):
            setattr(module, name, _Server)
    # Nothing travels, so there is nothing to encrypt.
    sys.modules["ssl"] = MagicMock()
    spec = importlib.util.spec_from_file_location("__main__", _PROJECT / script)
    if spec is None or spec.loader is None:
        raise ImportError(f"{script} is not a Python file")
    sys.modules["__main__"], sys.argv = importlib.util.module_from_spec(spec), [script]
    try:
        spec.loader.exec_module(sys.modules["__main__"])
    except _Listening as listening:
        return listening.server
    raise RuntimeError(f"{script} ended without calling serve_forever() on a server of http.server")


with no_secrets():
    _server = _start(json.loads(_BUILT)["code"][0])
# A call has no files to import from.
for _name in ("encodings.ascii", "encodings.latin_1", "copy", "traceback", "_strptime"):
    importlib.import_module(_name)
_handler: Any = _server.RequestHandlerClass
_handler.wbufsize, _handler.log_request = 0, lambda *_: None


class Companion:
    """`tenon:policy/companion`."""

    def describe(self) -> str:
        return _BUILT

    def post(self, path: str, body: str) -> tuple[int, str]:
        # Otherwise every call would draw the numbers that follow the build's seed.
        random.seed()
        data = body.encode()
        head = (f"POST {path} HTTP/1.0", "Content-Type: application/json", f"Content-Length: {len(data)}")
        connection = _Connection("\r\n".join((*head, "", "")).encode() + data)
        try:
            _handler(connection, ("127.0.0.1", 0), _server)
            replied: Any = _Connection(bytes(connection.sent))
            response = http.client.HTTPResponse(replied)
            response.begin()
            return response.status, response.read().decode()
        except Exception as error:
            sys.modules["traceback"].print_exc()
            return 500, ascii(error)
        finally:
            sys.stdout.flush()
            sys.stderr.flush()
