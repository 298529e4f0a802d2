"""Eight clients in four scopes, against two REST servers that share a store."""

import http.client
import itertools
import json
import re
import socket
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field

from casenote.bench.faults.command import casenote, started
from casenote.bench.faults.ledger import Change, Ledger, Outcome
from casenote.embedding.loading import DEFAULT_EMBEDDER
from casenote.errors import CasenoteError

_HOST = "127.0.0.1"
_SCOPES = ("tenantred", "tenantgreen", "tenantblue", "tenantgold")
_CLIENTS = 8
_START_SECONDS = 120


@dataclass
class _Client:
    name: str
    scope: str
    token: str
    acknowledged: list[Change] = field(default_factory=list)
    in_doubt: list[Change] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def work(self, ports: list[int], deadline: float) -> None:
        """Write to one server, and look for that note at once on the other."""
        for step in itertools.count():
            here, there = ports[step % 2], ports[1 - step % 2]
            id = f"{self.name}n{step}"
            text = f"{self.scope} filed parcel {id} at the depot"
            if self._post(here, "/v1/notes", {"id": id, "text": text}) is None:
                self.in_doubt.append({id: text})
            else:
                self.acknowledged.append({id: text})
                if (found := self._post(there, "/v1/search", {"query": text})) and text not in found:
                    self.problems.append("the other server did not find an acknowledged note")
            if time.monotonic() > deadline:
                return

    def _post(self, port: int, path: str, body: object) -> str | None:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        try:
            with closing(http.client.HTTPConnection(_HOST, port, timeout=120)) as connection:
                connection.request("POST", path, json.dumps(body), headers)
                response = connection.getresponse()
                answer = response.read().decode()
        except (OSError, http.client.HTTPException) as error:
            self.problems.append(f"{path} got no answer: {error}")
            return None
        if response.status >= 300:
            self.problems.append(f"{path} answered {response.status}: {answer:.200}")
            return None
        if set(re.findall("|".join(_SCOPES), answer)) - {self.scope}:
            self.problems.append(f"{path} showed a note of another scope")
        return answer


def two_servers(location: str, seconds: int) -> Outcome:
    tokens = {}
    for scope in _SCOPES:
        made = casenote(location, "token", "create", "--scope", scope)
        if made.returncode:
            raise CasenoteError(made.stderr.strip())
        tokens[scope] = made.stdout.strip()
    clients = [_Client(f"c{n}", *token) for n, token in zip(range(_CLIENTS), itertools.cycle(tokens.items()))]
    with ExitStack() as servers, ThreadPoolExecutor(_CLIENTS) as threads:
        ports = [_serve(location, servers) for _ in range(2)]
        deadline = time.monotonic() + seconds
        list(threads.map(lambda client: client.work(ports, deadline), clients))
    ledger = Ledger()
    for client in clients:
        for change in client.acknowledged:
            ledger.acknowledge(client.scope, change)
        for change in client.in_doubt:
            ledger.doubt(client.scope, change)
    seen = Counter(problem for client in clients for problem in client.problems)
    problems = [f"{problem} ({count:,} times)" for problem, count in seen.most_common(10)]
    detail = f"{_CLIENTS} clients on 2 servers for {seconds} s"
    return Outcome(detail, ledger.acknowledged, problems + ledger.audit(location, DEFAULT_EMBEDDER))


def _serve(location: str, stack: ExitStack) -> int:
    with socket.create_server((_HOST, 0)) as free:
        port: int = free.getsockname()[1]
    log = stack.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
    server = stack.enter_context(started(location, ["serve", "--port", str(port)], stdout=log, stderr=log))
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection((_HOST, port)):
            return port
        time.sleep(0.1)
    log.seek(0)
    raise CasenoteError(f"`casenote serve` did not start: {log.read()[-300:]}")
