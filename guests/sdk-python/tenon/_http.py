"""Calls to systems outside the cluster, and requests that the policy answers."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal, Self, TypeAlias

from componentize_py_types import Err
from wit_world.imports import http

from ._kind import encode, text, unsigned

Headers: TypeAlias = Sequence[tuple[str, str]]
Reason: TypeAlias = Literal["denied", "withheld", "credential-missing", "timeout", "transport", "other"]

_REASONS: dict[type, Reason] = {
    http.SendError_Denied: "denied",
    http.SendError_Withheld: "withheld",
    http.SendError_CredentialMissing: "credential-missing",
    http.SendError_Timeout: "timeout",
    http.SendError_Transport: "transport",
}


class SendError(Exception):
    """A request got no response. A dry run withholds those that change things."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(f"{reason}: {detail}" if detail else reason)
        self.reason = reason


class _Message:
    headers: Headers
    body: bytes

    def header(self, name: str) -> str | None:
        """The first header of this name, in any case."""
        return next((value for key, value in self.headers if key.lower() == name.lower()), None)

    def text(self) -> str:
        """The body as UTF-8."""
        return self.body.decode(errors="replace")

    def json(self) -> Any:
        """The body, parsed."""
        return json.loads(self.body)


@dataclass
class Response(_Message):
    """What `Pass.http` returns, and what `serve` must."""

    status: int
    body: bytes = b""
    headers: Headers = ()

    @classmethod
    def of_json(cls, value: object, status: int = 200) -> Self:
        """A JSON response."""
        return cls(status, encode(value).encode(), [("content-type", "application/json")])

    @classmethod
    def of_text(cls, body: str, status: int = 200) -> Self:
        """A plain text response."""
        return cls(status, body.encode(), [("content-type", "text/plain; charset=utf-8")])


@dataclass(kw_only=True)
class Incoming(_Message):
    """A request for `serve`. `query` is what followed `?` after `path`; `peer` is the caller's address."""

    method: str
    path: str
    query: str
    headers: Headers
    body: bytes
    peer: str


class Calls:
    """Outbound HTTP, limited to the policy's `egress` rules."""

    def http(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        body: bytes | str | None = None,
        json: object = None,
        timeout: timedelta | None = None,
        client_certificate: str | None = None,
        bearer_token: str | None = None,
        basic_auth: str | None = None,
        form_login: tuple[str, str] | None = None,
        client_certificate_keys: tuple[str, str, str] | None = None,
        basic_auth_keys: tuple[str, str, str] | None = None,
        authorization: tuple[str, str, str] | None = None,
        trust_pem: str | None = None,
        trust_secret: tuple[str, str] | None = None,
        trust_config_map: tuple[str, str] | None = None,
        trust_system: bool = False,
    ) -> Response:
        """Sends a request now, and raises `SendError` only if there is no response.

        Each credential is the name of a Secret, which the host attaches and the policy never sees.
        A name is `NAME`, in the reconciled object's namespace, or `NAMESPACE/NAME`.

        - `form_login` is a Secret and the URL to log in at.
        - `client_certificate_keys` is a Secret, the key of the certificate and that of its private key.
        - `basic_auth_keys` is a Secret, the key of the user name and that of the password.
        - `authorization` is a scheme such as `Token`, a Secret and a key.
        - One `trust_` argument gives the only authorities to trust. Those of objects are a name and a key.
        """
        request = http.Request(text(method), text(url))
        for name, value in (headers or {}).items():
            request.header(text(name), text(value))
        if json is not None:
            if body is not None:
                raise TypeError("give a request `body` or `json`, not both")
            body = encode(json)
            if "content-type" not in map(str.lower, headers or {}):
                request.header("content-type", "application/json")
        if body is not None:
            request.body(body.encode() if isinstance(body, str) else bytes(body))
        if timeout is not None:
            request.timeout(unsigned(timeout / timedelta(milliseconds=1)))
        if client_certificate is not None:
            request.client_certificate(text(client_certificate))
        if bearer_token is not None:
            request.bearer_token(text(bearer_token))
        if basic_auth is not None:
            request.basic_auth(text(basic_auth))
        if form_login is not None:
            request.form_login(*map(text, form_login))
        if client_certificate_keys is not None:
            request.client_certificate_keys(*map(text, client_certificate_keys))
        if basic_auth_keys is not None:
            request.basic_auth_keys(*map(text, basic_auth_keys))
        if authorization is not None:
            request.authorization(*map(text, authorization))
        _trust(request, trust_pem, trust_secret, trust_config_map, trust_system)
        try:
            response = request.send()
        except Err as error:
            reason = _REASONS.get(type(error.value), "other")
            raise SendError(reason, getattr(error.value, "value", "")) from None
        return Response(response.status, response.body, response.headers)


def _trust(
    request: http.Request,
    pem: str | None,
    secret: tuple[str, str] | None,
    config_map: tuple[str, str] | None,
    system: bool,
) -> None:
    if sum(source is not None for source in (pem, secret, config_map)) + system > 1:
        raise TypeError("give a request one `trust_` argument at most")
    if pem is not None:
        request.trust_pem(text(pem))
    if secret is not None:
        request.trust_secret(*map(text, secret))
    if config_map is not None:
        request.trust_config_map(*map(text, config_map))
    if system:
        request.trust_system()
