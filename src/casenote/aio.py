"""`AsyncMemory`: a `Memory` or a `Client`, awaited. It hands each call to a thread, and holds no logic."""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from casenote.embedding.loading import EmbedderChoice
from casenote.errors import InputError
from casenote.limits import DEFAULT_RERUNS
from casenote.llm import Model
from casenote.memory import Memory, PathLike
from casenote.records.impact import Blame
from casenote.remote.client import Client

P = ParamSpec("P")
R = TypeVar("R")


def _awaited(
    method: Callable[Concatenate[Memory, P], R],
) -> Callable[Concatenate["AsyncMemory", P], Coroutine[Any, Any, R]]:
    @functools.wraps(method)
    async def call(self: "AsyncMemory", /, *args: P.args, **kwargs: P.kwargs) -> R:
        bound: Callable[P, R] | None = getattr(self.sync, method.__name__, None)
        if bound is None:
            raise InputError(f"{method.__name__} needs the store itself; run it where the server runs")
        return await asyncio.to_thread(bound, *args, **kwargs)

    return call


class AsyncMemory:
    """`Memory`'s methods, awaited. A call that is cancelled still runs to its end, so a write is never cut in half.

    Args:
        db: A `Memory` or a `Client` to wrap, or else a store to open, with the other arguments as for `Memory`.

    Attributes:
        sync: The memory or client inside. Closing this object closes it.
    """

    def __init__(
        self,
        db: PathLike | Memory | Client | None = None,
        *,
        scope: str | None = None,
        llm: str | Model | None = None,
        embedder: EmbedderChoice | None = None,
    ) -> None:
        if not isinstance(db, Memory | Client):
            db = Memory(db, scope=scope, llm=llm, embedder=embedder)
        elif not (scope is llm is embedder is None):
            raise InputError("a memory or client that is wrapped keeps its own scope, llm and embedder")
        self.sync: Memory | Client = db

    @property
    def scope(self) -> str:
        """Whose memory this is."""
        return self.sync.scope

    def scoped(self, scope: str, *, read_only: bool = False) -> Self:
        """Another scope, as `Memory.scoped` gives. This is not awaited."""
        return type(self)(self.sync.scoped(scope, read_only=read_only))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def blame(
        self, recall_id: str, rerun: Callable[[str], float | Awaitable[float]], *, budget: int = DEFAULT_RERUNS
    ) -> Blame:
        """As `Memory.blame`. `rerun` may be a coroutine function."""
        loop = asyncio.get_running_loop()

        async def finish(reward: Awaitable[float]) -> float:
            return await reward

        def waited(prompt: str) -> float:
            reward = rerun(prompt)
            return (
                asyncio.run_coroutine_threadsafe(finish(reward), loop).result()
                if isinstance(reward, Awaitable)
                else reward
            )

        # A thread of its own: in the shared pool, several of these would leave none for what `rerun` awaits.
        thread = ThreadPoolExecutor(1)
        try:
            return await loop.run_in_executor(
                thread, functools.partial(self.sync.blame, recall_id, waited, budget=budget)
            )
        finally:
            thread.shutdown(wait=False)

    close = _awaited(Memory.close)
    add = _awaited(Memory.add)
    add_many = _awaited(Memory.add_many)
    add_messages = _awaited(Memory.add_messages)
    profile = _awaited(Memory.profile)
    correct_statement = _awaited(Memory.correct_statement)
    dismiss_statement = _awaited(Memory.dismiss_statement)
    search = _awaited(Memory.search)
    list = _awaited(Memory.list)
    count = _awaited(Memory.count)
    conversation = _awaited(Memory.conversation)
    authors = _awaited(Memory.authors)
    link = _awaited(Memory.link)
    get = _awaited(Memory.get)
    update = _awaited(Memory.update)
    delete = _awaited(Memory.delete)
    delete_many = _awaited(Memory.delete_many)
    forget = _awaited(Memory.forget)
    history = _awaited(Memory.history)
    undo = _awaited(Memory.undo)
    add_case = _awaited(Memory.add_case)
    cases = _awaited(Memory.cases)
    recall = _awaited(Memory.recall)
    feedback = _awaited(Memory.feedback)
    impact = _awaited(Memory.impact)
    unblock = _awaited(Memory.unblock)
    consequences = _awaited(Memory.consequences)
    recalls = _awaited(Memory.recalls)
    get_recall = _awaited(Memory.get_recall)
    block = _awaited(Memory.block)
    lessons = _awaited(Memory.lessons)
    delete_lesson = _awaited(Memory.delete_lesson)
    train = _awaited(Memory.train)
    checkpoints = _awaited(Memory.checkpoints)
    rollback = _awaited(Memory.rollback)
    add_run = _awaited(Memory.add_run)
    runs = _awaited(Memory.runs)
    run = _awaited(Memory.run)
    rate = _awaited(Memory.rate)
    put_items = _awaited(Memory.put_items)
    get_items = _awaited(Memory.get_items)
    delete_items = _awaited(Memory.delete_items)
    import_file = _awaited(Memory.import_file)
    import_bytes = _awaited(Memory.import_bytes)
    export = _awaited(Memory.export)
    enrich = _awaited(Memory.enrich)
    queue_status = _awaited(Memory.queue_status)
    tidy = _awaited(Memory.tidy)
    rejections = _awaited(Memory.rejections)
    scopes = _awaited(Memory.scopes)
    stats = _awaited(Memory.stats)
    delete_scope = _awaited(Memory.delete_scope)
    reembed = _awaited(Memory.reembed)
    backup = _awaited(Memory.backup)
