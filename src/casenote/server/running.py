"""Bind a port and serve until a signal says to stop."""

import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from casenote.errors import InputError
from casenote.limits import is_loopback
from casenote.memory import Memory
from casenote.server.app import create_app

_SECONDS_TO_FINISH = 60
# A search gives up the interpreter hundreds of times. Beside a busy thread, each time it waits this long to go on.
_SWITCH_SECONDS = 0.0005


def serve(memory: Memory, host: str, port: int, ready: Callable[[str], object]) -> None:
    """`ready` is given the server's URL once it takes connections. Requests in flight finish before this returns."""
    needs_token = memory.tokens.exist()
    if not needs_token and not is_loopback(host):
        raise InputError(
            f"serving on {host!r} would open the store to the network; first make a token with `casenote token create`"
        )
    config = uvicorn.Config(
        create_app(memory, needs_token=needs_token),
        log_config=None,
        access_log=False,
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    sys.setswitchinterval(_SWITCH_SECONDS)
    # uvicorn raises the signal again after its shutdown. As an exception, it lets the caller close the store.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _listen(host, port) as listener, suppress(KeyboardInterrupt):
        ready(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        raise InputError(f"cannot listen on {host} port {port}; choose another --port or --host ({error})") from None
    # Connections inherit this. Without it, each reply on a kept connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
