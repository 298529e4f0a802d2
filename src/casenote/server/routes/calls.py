"""`Client`'s way in: a method of `Memory` by its name. Its form is private, so it is not in the OpenAPI document."""

import asyncio
import inspect
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import partial

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from casenote.errors import InputError
from casenote.memory import Memory
from casenote.remote import wire
from casenote.remote.client import CALLS, Does
from casenote.server.access import Caller

router = APIRouter(include_in_schema=False)

# A caller must not choose the server's threads, and cannot send a function.
_LOCAL_ARGUMENTS = {"progress", "workers"}
_KEPT_SECONDS = 600
_MAX_KEPT_BYTES = 32 * 2**20
_BYTES_PER_ENTRY = 500


class Replies:
    """The replies to recent writes, for a client that never got them. They stay in RAM, as they may quote notes."""

    def __init__(self) -> None:
        self._running: dict[Hashable, asyncio.Task[bytes]] = {}
        self._kept: OrderedDict[Hashable, tuple[float, bytes]] = OrderedDict()
        self._size = 0

    async def to(self, key: Hashable, work: Callable[[], bytes]) -> bytes:
        if key in self._kept:
            return self._kept[key][1]
        if key not in self._running:
            self._running[key] = asyncio.create_task(self._run(key, work))
        return await asyncio.shield(self._running[key])

    async def _run(self, key: Hashable, work: Callable[[], bytes]) -> bytes:
        try:
            reply = await run_in_threadpool(work)
        finally:
            del self._running[key]
        oldest = time.monotonic() - _KEPT_SECONDS
        while self._kept and (self._size > _MAX_KEPT_BYTES or next(iter(self._kept.values()))[0] < oldest):
            self._size -= len(self._kept.popitem(last=False)[1][1]) + _BYTES_PER_ENTRY
        self._kept[key] = time.monotonic(), reply
        self._size += len(reply) + _BYTES_PER_ENTRY
        return reply


@router.post("/call/{method}")
async def call(method: str, request: Request) -> Response:
    if method not in CALLS:
        raise HTTPException(404, f"this server has no method {method!r:.60}")
    caller: Caller = request.state.caller
    memory, key = caller.memory, request.headers.get(wire.KEY_HEADER)
    assert isinstance(memory, Memory)
    if wire.READ_ONLY_HEADER in request.headers:
        memory = memory.scoped(memory.scope, read_only=True)
    if key and CALLS[method] is Does.CHANGE:
        # The key is stored with the write, for a retry that reaches another server, or this one after a restart.
        memory = memory.once(key)
    work = partial(_carry_out, caller, memory, method, await request.body())
    if key:
        replies: Replies = request.app.state.replies
        reply = await replies.to((caller.token and caller.token.id, memory.scope, method, key[:200]), work)
    else:
        reply = await run_in_threadpool(work)
    return Response(reply, media_type="application/json")


def _carry_out(caller: Caller, memory: Memory, name: str, body: bytes) -> bytes:
    method, arguments = getattr(memory, name), wire.load_arguments(body)
    signature = inspect.signature(method)
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(f"{name}: {error!s:.200}; is this server as new as the client?") from None
    if local := _LOCAL_ARGUMENTS & arguments.keys() & signature.parameters.keys():
        raise InputError(f"{name} cannot take {min(local)} from a client")
    applies = arguments.get("apply", signature.parameters["apply"].default) if "apply" in signature.parameters else True
    if applies and CALLS[name] is not Does.READ:
        caller.writable()
    return wire.dump_result(method(**arguments))
