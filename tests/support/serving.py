import socket
import threading
from contextlib import contextmanager

import uvicorn

from casenote.server.app import create_app


@contextmanager
def served(memory):
    """Serves a memory on a real port from this process, which starts sooner than the command. Gives its URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(create_app(memory), log_config=None, ws="none"))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()
