import asyncio
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from casenote.agent.tools import Builtins, Toolbox

SETTINGS = """SEARXNG_URL SEARXNG_HOST SERPAPI_API_KEY CASENOTE_SANDBOX CASENOTE_ALLOW_PRIVATE
CASENOTE_VISION_MODEL CASENOTE_AUDIO_MODEL CASENOTE_AUDIO_BASE_URL CASENOTE_AUDIO_API_KEY"""


@pytest.fixture(autouse=True)
def no_tool_settings(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in SETTINGS.split():
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def call(tmp_path):
    """Call one built-in tool, with tmp_path/work as the workspace."""
    (tmp_path / "work").mkdir()

    def call(name, arguments, **options):
        async def run():
            builtins = Builtins(**{"sandbox": "off", "workspace": tmp_path / "work", **options})
            async with Toolbox(builtins=builtins) as toolbox:
                return await toolbox.call(name, arguments)

        return asyncio.run(run())

    return call


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers["Host"]))
        status, headers, body = self.server.pages.get(urlsplit(self.path).path, (404, {}, b""))
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    """A loopback web server. `pages` maps a path to its status, headers and body."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        server.pages, server.seen, server.url = {}, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def _no_sandbox():
    """Replaces the agent tests' fixture of this name: here the sandbox is the subject."""
