"""A loopback server that speaks enough of OpenAI's API for tests.

    with OpenAIServer(["hello", {"ready": True}, Answer(status=500)]) as server:
        run(["enrich", "--model", "m"], env=server.env)
        assert server.requests[0].body["model"] == "m"

A scripted reply is a string, a dict (sent as JSON text), an `Answer`, or a function from the `Request` to
one of those. A function in place of the list answers every request. Embeddings need no script.
"""

import hashlib
import json
import random
import threading
from collections import deque
from dataclasses import dataclass, field
from email import policy
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

INPUT_TOKENS, OUTPUT_TOKENS = 11, 7


@dataclass
class Answer:
    text: str = ""  # With an error status, the error's message.
    tool_calls: list = field(default_factory=list)  # Pairs of name and arguments.
    truncated: bool = False
    status: int = 200
    delay: float = 0
    body: object = None  # JSON or bytes, sent in place of the usual body.


@dataclass
class Request:
    path: str
    headers: dict
    body: dict  # JSON, or the fields of a form, where a file is (name, bytes).


class OpenAIServer:
    def __init__(self, replies=(), *, dim=8):
        self.requests = []
        self.dim = dim
        self._responder = replies if callable(replies) else None
        self.replies = deque(() if callable(replies) else replies)
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.answer = self._answer
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        self.env = {"OPENAI_BASE_URL": self.url}

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def _answer(self, request):
        route = urlsplit(request.path).path.rpartition("/")[2]
        with self._lock:
            self.requests.append(request)
            number = len(self.requests)
            if route == "embeddings" and not (self.replies and _is_for_any_route(self.replies[0])):
                return 200, _embeddings(request.body, self.dim)
            answer = self.replies.popleft() if self.replies else self._responder
        if callable(answer):
            answer = answer(request)
        if answer is None:
            answer = Answer("the mock has no reply left", status=404)
        elif not isinstance(answer, Answer):
            answer = Answer(answer if isinstance(answer, str) else json.dumps(answer))
        self._closing.wait(answer.delay)
        if answer.body is not None:
            return answer.status, answer.body
        if answer.status != 200:
            return answer.status, {"error": {"message": answer.text or "scripted failure"}}
        calls = [
            (
                f"call_{number}_{index}",
                name,
                arguments if isinstance(arguments, str) else json.dumps(arguments),
            )
            for index, (name, arguments) in enumerate(answer.tool_calls)
        ]
        if route == "transcriptions":
            return 200, {"text": answer.text}
        return 200, {"completions": _chat, "responses": _response}[route](answer, calls)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        kind = self.headers["Content-Type"]
        body = _form(kind, raw) if kind.startswith("multipart/") else json.loads(raw)
        headers = {name.lower(): value for name, value in self.headers.items()}
        status, reply = self.server.answer(Request(self.path, headers, body))
        payload = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        try:
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(payload)))
            self.send_header("Retry-After-Ms", "1")  # Keeps the client's backoff short.
            self.end_headers()
            self.wfile.write(payload)
        except ConnectionError:
            pass  # The client timed out, as its test intended.

    def log_message(self, *_):
        pass


def _is_for_any_route(answer):
    return isinstance(answer, Answer) and (answer.status != 200 or answer.body is not None)


def _form(kind, raw):
    form = BytesParser(policy=policy.HTTP).parsebytes(f"Content-Type: {kind}\r\n\r\n".encode() + raw)
    fields = {}
    for part in form.iter_parts():
        name, content = part.get_param("name", header="content-disposition"), part.get_payload(decode=True)
        fields[name] = (part.get_filename(), content) if part.get_filename() else content.decode()
    return fields


def _chat(answer, calls):
    message = {"role": "assistant", "content": answer.text or None}
    if calls:
        message["tool_calls"] = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
            for id, name, arguments in calls
        ]
    reason = "length" if answer.truncated else "tool_calls" if calls else "stop"
    return {
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS},
    }


def _response(answer, calls):
    output = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}]
    if answer.text:
        content = [{"type": "output_text", "text": answer.text, "annotations": []}]
        output.append({"type": "message", "id": "msg_1", "role": "assistant", "content": content})
    output += [
        {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name, "arguments": arguments}
        for id, name, arguments in calls
    ]
    return {
        "status": "incomplete" if answer.truncated else "completed",
        "output": output,
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
    }


def _embeddings(body, dim):
    """Sums of one fixed random vector per word, so texts that share words are near."""
    texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
    data = []
    for index, text in enumerate(texts):
        words = [random.Random(hashlib.sha256(word.encode()).digest()) for word in text.lower().split() or [""]]
        vector = [sum(word.gauss() for word in words) for _ in range(dim)]
        data.append({"object": "embedding", "index": index, "embedding": vector})
    return {"object": "list", "model": body["model"], "data": data}
