"""`Client`: `Memory`'s methods, carried out by a server."""

import builtins
import copy
import functools
import inspect
import uuid
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from enum import Enum
from typing import Any, Concatenate, ParamSpec, Self, TextIO, TypeVar

from casenote.cases.blame import blame
from casenote.limits import DEFAULT_RERUNS, MAX_LISTED, check_count, check_name
from casenote.memory import Memory, PathLike
from casenote.records.impact import Blame
from casenote.records.imports import ImportReport
from casenote.records.upkeep import EnrichReport
from casenote.remote import wire
from casenote.remote.transport import Transport
from casenote.settings import Settings

P = ParamSpec("P")
R = TypeVar("R")

_NOTES_PER_REQUEST = 4  # to enrich, so that no request outlasts the timeout


class Does(Enum):
    """What a method does to the store, which decides what a second try may do."""

    READ = "read"  # It may also count or log what it served.
    SET = "set"  # A repeat stores nothing more.
    CHANGE = "change"  # A repeat would count twice, or be refused.


# The only methods that a server carries out. `_remote` adds to this.
CALLS = {"enrich": Does.SET}


def _remote(method: Callable[Concatenate[Memory, P], R], does: Does) -> Callable[Concatenate["Client", P], R]:
    CALLS[method.__name__] = does
    signature = inspect.signature(method)

    @functools.wraps(method)
    def call(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> R:
        bound = signature.bind(self, *args, **kwargs)
        named = dict(zip(list(signature.parameters)[1:], bound.args[1:], strict=False)) | bound.kwargs
        result: R = self._call(method, named)  # noqa: SLF001 - this becomes a method
        return result

    return call


class Client:
    """`Memory`'s methods on a `casenote serve`, with the same records and errors. Threads can share a client.

    A method also raises `AccessError` if the token is refused, and `StoreError` if the server cannot be reached.
    `backup`, `reembed`, `tokens` and `enrich_in_background` need the store itself, and are not here.

    Args:
        url: The server, such as "https://memory.example.com".
        token: By default CASENOTE_TOKEN.
        scope: By default CASENOTE_SCOPE, or the token's own, or the server's.
        timeout: The seconds that each try may wait for the server.
        retries: How many more tries follow a failed connection or a timeout. A retried write is stored once.
    """

    def __init__(
        self, url: str, *, token: str | None = None, scope: str | None = None, timeout: float = 60.0, retries: int = 2
    ) -> None:
        settings = Settings.read()
        scope = settings.scope if scope is None else scope
        self._named = self._scope = None if scope is None else check_name(scope, "scope")
        self._transport = Transport(url, settings.token if token is None else token, timeout, retries)
        self._owns_transport = True
        self._read_only = False

    def close(self) -> None:
        """Close the connections. On a client that `scoped` gave, this does nothing."""
        if self._owns_transport:
            self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def scope(self) -> str:
        """Whose memory this is. If none was named, the server is asked once."""
        if self._scope is None:
            self._scope = str(self._transport.json("GET", "/scope", {})["scope"])
        return self._scope

    def scoped(self, scope: str, *, read_only: bool = False) -> Self:
        """Another scope, over the same connections. The token must cover it."""
        other: Self = copy.copy(self)
        other._named = other._scope = check_name(scope, "scope")
        other._read_only, other._owns_transport = read_only or self._read_only, False
        return other

    add = _remote(Memory.add, Does.SET)
    add_many = _remote(Memory.add_many, Does.SET)
    add_messages = _remote(Memory.add_messages, Does.SET)
    profile = _remote(Memory.profile, Does.READ)
    correct_statement = _remote(Memory.correct_statement, Does.SET)
    dismiss_statement = _remote(Memory.dismiss_statement, Does.SET)
    search = _remote(Memory.search, Does.READ)
    list = _remote(Memory.list, Does.READ)
    count = _remote(Memory.count, Does.READ)
    conversation = _remote(Memory.conversation, Does.READ)
    authors = _remote(Memory.authors, Does.READ)
    link = _remote(Memory.link, Does.SET)
    get = _remote(Memory.get, Does.READ)
    update = _remote(Memory.update, Does.CHANGE)
    delete = _remote(Memory.delete, Does.CHANGE)
    delete_many = _remote(Memory.delete_many, Does.CHANGE)
    forget = _remote(Memory.forget, Does.CHANGE)
    history = _remote(Memory.history, Does.READ)
    undo = _remote(Memory.undo, Does.CHANGE)

    add_case = _remote(Memory.add_case, Does.CHANGE)
    cases = _remote(Memory.cases, Does.READ)
    recall = _remote(Memory.recall, Does.READ)
    feedback = _remote(Memory.feedback, Does.CHANGE)
    impact = _remote(Memory.impact, Does.READ)
    unblock = _remote(Memory.unblock, Does.CHANGE)
    consequences = _remote(Memory.consequences, Does.READ)
    recalls = _remote(Memory.recalls, Does.READ)
    get_recall = _remote(Memory.get_recall, Does.READ)
    block = _remote(Memory.block, Does.CHANGE)
    lessons = _remote(Memory.lessons, Does.READ)
    delete_lesson = _remote(Memory.delete_lesson, Does.CHANGE)
    train = _remote(Memory.train, Does.CHANGE)
    checkpoints = _remote(Memory.checkpoints, Does.READ)
    rollback = _remote(Memory.rollback, Does.CHANGE)

    add_run = _remote(Memory.add_run, Does.CHANGE)
    runs = _remote(Memory.runs, Does.READ)
    run = _remote(Memory.run, Does.READ)
    rate = _remote(Memory.rate, Does.CHANGE)

    put_items = _remote(Memory.put_items, Does.SET)
    get_items = _remote(Memory.get_items, Does.READ)
    delete_items = _remote(Memory.delete_items, Does.CHANGE)

    import_bytes = _remote(Memory.import_bytes, Does.SET)
    queue_status = _remote(Memory.queue_status, Does.READ)
    tidy = _remote(Memory.tidy, Does.CHANGE)
    rejections = _remote(Memory.rejections, Does.READ)
    scopes = _remote(Memory.scopes, Does.READ)
    stats = _remote(Memory.stats, Does.READ)
    delete_scope = _remote(Memory.delete_scope, Does.SET)

    def blame(self, recall_id: str, rerun: Callable[[str], float], *, budget: int = DEFAULT_RERUNS) -> Blame:
        """As `Memory.blame`. The reruns happen here."""
        return blame(self.get_recall(recall_id), rerun, budget)

    def import_file(
        self,
        *paths: PathLike,
        format: str | None = None,
        encoding: str | None = None,
        date_order: str | None = None,
        text_column: str | None = None,
        me: str | None = None,
        scrub: bool = False,
        dry_run: bool = False,
        progress: Callable[[int, int], object] | None = None,
    ) -> ImportReport:
        """As `Memory.import_file`. The files are read and checked here, and their tokens are left out."""
        from casenote.files.source import Options
        from casenote.remote.files import upload

        zone, named = Settings.read().timezone, self._named is not None
        options = Options(format, encoding, date_order, text_column, me, scrub, zone, named)
        return upload(self, paths, options, progress, dry_run=dry_run)

    def export(self, target: PathLike | TextIO, *, all_scopes: bool = False, format: str = "jsonl") -> int:
        """As `Memory.export`. `all_scopes` means all that the token covers, and tokens are left out."""
        from casenote.remote.files import download

        scopes: builtins.list[str | None] = [*self.scopes()] if all_scopes else []
        return download(self._transport, scopes or [self._named], target, all_scopes=all_scopes, format=format)

    def enrich(
        self,
        *,
        workers: int | None = None,
        limit: int | None = None,
        progress: Callable[[int, int], object] | None = None,
    ) -> EnrichReport:
        """As `Memory.enrich`, with the server's model, `workers` notes to a request. It stops at the first failure."""
        batch = _NOTES_PER_REQUEST if workers is None else check_count(workers, "workers")
        limit = MAX_LISTED if limit is None else check_count(limit, "limit", least=0, most=MAX_LISTED)
        total = EnrichReport()
        while True:
            part: EnrichReport = self._call(Memory.enrich, {"limit": min(batch, limit - total.enriched)})
            summed = {field.name: getattr(total, field.name) + getattr(part, field.name) for field in _SUMMED}
            total = replace(part, **summed)
            if progress:
                progress(total.enriched, total.enriched + total.remaining)
            if part.failed or not (part.enriched and part.remaining) or total.enriched >= limit:
                return total

    def _call(self, method: Callable[..., object], arguments: Mapping[str, Any]) -> Any:
        headers = {"Content-Type": "application/json"}
        if CALLS[method.__name__] is not Does.READ:
            headers[wire.KEY_HEADER] = uuid.uuid4().hex
        if self._read_only:
            headers[wire.READ_ONLY_HEADER] = "1"
        path, body = f"/call/{method.__name__}", wire.dump_arguments(arguments)
        plain = self._transport.json("POST", path, {"scope": self._named}, content=body, headers=headers)
        return wire.load_result(method, plain)


AnyMemory = Memory | Client

_SUMMED = [field for field in fields(EnrichReport) if field.name not in ("remaining", "errors")]
