"""What every request passes: the check of access, the cap on its body, and the headers of its reply."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from casenote.errors import CasenoteError, StoreError
from casenote.server.access import Access
from casenote.server.problems import explain

# Room for the longest note, even with every character escaped.
MAX_BODY_BYTES = 16 * 2**20
# Room for the largest batch, with the most tags and keywords on every note.
MAX_BODY_VALUES = 500_000
_BLOCK_BYTES = 2**16
_PROBE_SECONDS = 0.05

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Gate:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access
        self._probe = _Probe(access.look)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            if scope["path"].startswith(("/v1/", "/mcp")):
                request.state.caller = await run_in_threadpool(self._access.admit, request)
                receive = _replaying(await _read_body(request), receive)
            else:
                await self._probe.run()
                self._access.admit_to_page(request)
        except (CasenoteError, HTTPException) as error:
            return await explain(request, error)(scope, receive, send_with_headers)
        except ClientDisconnect:
            return None
        return await self._app(scope, receive, send_with_headers)


class _Probe:
    """Reads the store in a thread of its own, so that `/health` waits for neither a lock nor a free worker."""

    def __init__(self, read: Callable[[], None]) -> None:
        self._read = read
        self._thread = ThreadPoolExecutor(1, "casenote-health")
        self._running: asyncio.Future[None] | None = None
        self._failure: BaseException | None = None

    async def run(self) -> None:
        """While a read is held up, the last one that ended stands for it."""
        if self._running is None:
            self._running = asyncio.get_running_loop().run_in_executor(self._thread, self._read)
            self._running.add_done_callback(self._ended)
        await asyncio.wait([self._running], timeout=_PROBE_SECONDS)
        if self._failure:
            raise StoreError(str(self._failure))

    def _ended(self, read: asyncio.Future[None]) -> None:
        self._running, self._failure = None, read.exception()


async def _read_body(request: Request) -> bytes:
    _check_size(int(request.headers.get("content-length", 0)))
    received = bytearray()
    async for block in request.stream():
        received += block
        _check_size(len(received))
    body = bytes(received)
    if request.scope["path"] != "/v1/import" and _has_too_many_values(body):
        raise HTTPException(422, f"body: the limit is {MAX_BODY_VALUES:,} JSON values; send it in parts")
    return body


def _has_too_many_values(body: bytes) -> bool:
    """Counted from the commas and brackets outside strings, since parsing them would hold up every other caller."""
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    values = quotes = 0
    for start in range(0, len(unescaped), _BLOCK_BYTES):
        parts = unescaped[start : start + _BLOCK_BYTES].split(b'"')
        values += sum(map(b"".join(parts[quotes % 2 :: 2]).count, b",[{"))
        quotes += len(parts) - 1
        if values > MAX_BODY_VALUES:
            return True
    return False


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise HTTPException(413, f"body: the limit is {MAX_BODY_BYTES:,} bytes; send it in parts")
