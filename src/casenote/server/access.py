"""Decide whether a request may come in, and as whom."""

import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request

from casenote.errors import ReadOnlyError
from casenote.memory import Memory

_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


@dataclass(frozen=True, slots=True)
class Caller:
    """`memory` is the one scope that the caller can reach. `has_token` is false on a store that needs none."""

    memory: Memory
    read_only: bool = False
    has_token: bool = False

    @classmethod
    def of_token(cls, store: Memory, scope: str, *, read_only: bool) -> "Caller":
        return cls(store.scoped(scope, read_only=read_only), read_only, has_token=True)

    def writable(self) -> Memory:
        """Refuses a read-only caller before any text is embedded or any model is called."""
        if self.read_only:
            raise ReadOnlyError("this token is read-only; to change the memory, use one made without --read-only")
        return self.memory


class Access:
    """Tokens are looked up for every request, so a revocation holds at once on every server of the store."""

    def __init__(self, store: Memory, *, needs_token: bool) -> None:
        self._store = store
        # Never turns off again: revoking the last token must not open a running server to everyone.
        self._needs_token = needs_token

    def admit(self, request: Request) -> Caller | None:
        """The caller of a data route. The other routes hold nothing of the store, and have none."""
        wants_data = request.scope["path"].startswith(("/v1/", "/mcp"))
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        secret = secret.strip() if scheme.lower() == "bearer" else ""
        token = self._store.tokens.find(secret) if secret else None
        if token or self._store.tokens.exist():
            self._needs_token = True
        if not self._needs_token:
            _refuse_other_sites(request, wants_data)
        if not wants_data:
            return None
        scope = request.query_params.get("scope")
        if token:
            if scope not in (None, token.scope):
                raise HTTPException(403, "scope: the token decides the scope, and it is for another; leave this out")
            return Caller.of_token(self._store, token.scope, read_only=token.read_only)
        if secret:
            raise _unauthorized("this token is unknown or was revoked")
        if self._needs_token:
            raise _unauthorized("this server needs the header `Authorization: Bearer TOKEN`")
        return Caller(self._store if scope is None else self._store.scoped(scope))


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _refuse_other_sites(request: Request, wants_data: bool) -> None:
    """Any web page can make the user's browser call a local port, directly or under its own rebound name."""
    host = request.headers.get("host", "")
    try:
        local = "@" not in host and is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        local = False
    if not local:
        raise _foreign("Host")
    if request.headers.get("origin", f"http://{host}").lower() != f"http://{host}".lower():
        raise _foreign("Origin")
    if wants_data and request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise _foreign("site")
    if any(name in request.headers for name in _PROXY_HEADERS):
        raise _foreign("client, sent through a proxy,")


def _foreign(what: str) -> HTTPException:
    return HTTPException(403, f"a foreign {what} is refused while the store has no token; run `casenote token create`")


def _unauthorized(reason: str) -> HTTPException:
    return HTTPException(401, f"{reason}; `casenote token create` makes a token", {"WWW-Authenticate": "Bearer"})
