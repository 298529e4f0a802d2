"""Decide whether a request may come in, and as whom."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request

from casenote.errors import InputError, ReadOnlyError
from casenote.limits import is_loopback
from casenote.memory import Memory
from casenote.records.access import Token
from casenote.remote.client import AnyMemory

_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


@dataclass(frozen=True, slots=True)
class Caller:
    """`memory` reaches only what the `token` covers. There is no token on a store that needs none."""

    memory: AnyMemory  # MCP over stdio may stand in front of another server.
    token: Token | None = None

    @property
    def read_only(self) -> bool:
        return self.token is not None and self.token.read_only

    def writable(self) -> AnyMemory:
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

    def look(self) -> None:
        """Read the store, to learn whether it has gained a token."""
        if self._store.tokens.exist():
            self._needs_token = True

    def admit_to_page(self, request: Request) -> None:
        """For the routes that hold nothing of the store. This does not read it."""
        if not self._needs_token:
            _refuse_other_sites(request, wants_data=False)

    def admit(self, request: Request) -> Caller:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        secret = secret.strip() if scheme.lower() == "bearer" else ""
        token = self._store.tokens.find(secret) if secret else None
        if token:
            self._needs_token = True
        else:
            self.look()
        if not self._needs_token:
            _refuse_other_sites(request, wants_data=True)
        scope = request.query_params.get("scope")
        if len(request.query_params.getlist("scope")) > 1:
            raise InputError("scope: give it only once")
        if token:
            scope = token.scope if scope is None else scope
            return Caller(self._store.scoped(scope, read_only=token.read_only, allowed=token.covers), token)
        if secret:
            raise _unauthorized("this token is unknown or was revoked")
        if self._needs_token:
            raise _unauthorized("this server needs the header `Authorization: Bearer TOKEN`")
        return Caller(self._store if scope is None else self._store.scoped(scope))


def _refuse_other_sites(request: Request, *, wants_data: bool) -> None:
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
