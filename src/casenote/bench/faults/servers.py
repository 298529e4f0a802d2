"""Eight clients in four scopes, against two REST servers that share a store."""

import itertools
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field

from casenote.bench.faults.command import casenote, request, serving
from casenote.bench.faults.ledger import Change, Ledger, Outcome
from casenote.embedding.loading import DEFAULT_EMBEDDER
from casenote.errors import CasenoteError

_SCOPES = ("tenantred", "tenantgreen", "tenantblue", "tenantgold")
_CLIENTS = 8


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
        try:
            answer = request(port, self.token, "POST", path, body)
        except CasenoteError as error:
            self.problems.append(str(error))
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
        ports = [servers.enter_context(serving(location)) for _ in range(2)]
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
