"""The hub's own client, against a stand-in for the hub."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from casenote.embedding.loading import DEFAULT_EMBEDDER
from casenote.embedding.model_files import find_model_files

MOVED = "f" * 40


class Hub(BaseHTTPRequestHandler):
    """Each file holds the commit that it is from. The branch has moved."""

    def do_HEAD(self):
        revision, _, file = self.path.partition("/resolve/")[2].partition("/")
        self.content = f"{MOVED if revision == 'main' else revision} {file}".encode()
        self.send_response(200 if file in self.server.files else 404)
        self.send_header("X-Repo-Commit", self.content[:40].decode())
        self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("ETag", hashlib.sha1(self.content).hexdigest())
        self.send_header("Content-Length", str(len(self.content)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("parts", [[], ["model.onnx_data", "model.onnx_data_1"], ["model.onnx.data"]])
def test_weights_kept_beside_the_graph_are_fetched(hub, parts):
    hub.files = ["tokenizer.json", "onnx/model.onnx", *(f"onnx/{part}" for part in parts)]
    weights = find_model_files("maker/large").weights
    assert sorted(file.name for file in weights.parent.iterdir()) == ["model.onnx", *parts]
    hub.files = []
    assert find_model_files("maker/large").weights == weights


def test_the_default_model_stays_put_when_its_branch_moves(hub):
    hub.files = ["tokenizer.json", "onnx/model_quantized.onnx"]
    files = find_model_files(DEFAULT_EMBEDDER)
    assert MOVED not in files.weights.read_text() + files.tokenizer.read_text()
    hub.files = []
    assert find_model_files(DEFAULT_EMBEDDER) == files
