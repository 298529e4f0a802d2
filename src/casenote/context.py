"""What every operation works with: a database, its models, and one scope."""

import os
import random
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Self, cast

from casenote.embedding.base import Embedder, Encoding, WordEmbedder, encode
from casenote.embedding.loading import DEFAULT_EMBEDDER, EmbedderChoice, load_embedder
from casenote.errors import AccessError, EmbedderError, StoreError
from casenote.limits import check_name
from casenote.llm import Model, resolve_model
from casenote.settings import DEFAULT_SCOPE, Settings
from casenote.store import embedder_stamp, notes, views
from casenote.store.database import WHOLE_STORE, Database, Transaction
from casenote.store.embedder_stamp import Stamp
from casenote.store.index import Index
from casenote.store.opening import open_database
from casenote.store.passages import Corpus

_SAVE_RETRIEVALS_EVERY = 2.0  # seconds


class Embedding:
    """The embedder in use: the caller's choice, else the store's own, else the default."""

    def __init__(self, database: Database, choice: EmbedderChoice | None, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._embedder = None if choice is None else load_embedder(choice, settings)
        self._loadable = choice is None or self._embedder is not choice or isinstance(choice, WordEmbedder)
        self.reembedding = False

    @property
    def embedder(self) -> Embedder:
        if self._embedder is None:
            with self._database.read(WHOLE_STORE) as transaction:
                stamp = embedder_stamp.read(transaction)
            return self._load(stamp)
        return self._embedder

    def load(self, transaction: Transaction) -> None:
        """Have the embedder at hand, from within a transaction."""
        if self._embedder is None:
            self._load(embedder_stamp.read(transaction))

    def _load(self, stamp: Stamp | None) -> Embedder:
        if stamp and not stamp.loadable:
            raise _mismatch(stamp, DEFAULT_EMBEDDER)
        self._embedder = load_embedder(stamp.name if stamp else DEFAULT_EMBEDDER, self._settings)
        return self._embedder

    def adopt(self, other: Self) -> None:
        self._embedder, self._loadable = other._embedder, other._loadable

    def stamp(self) -> Stamp:
        return Stamp(self.embedder.name, int(self.embedder.dim), self._loadable)

    def verify_name(self, transaction: Transaction) -> None:
        """The part of `verify` that needs no model loaded."""
        stamp = embedder_stamp.read(transaction)
        if stamp and self._embedder and stamp.name != self._embedder.name:
            raise _mismatch(stamp, self._embedder.name)

    def verify(self, transaction: Transaction, *, claim: bool = False) -> None:
        """Refuse to mix vectors. With `claim`, a store that has no embedder yet takes this one."""
        if self._embedder is None:
            return
        stamp = embedder_stamp.read(transaction)
        if stamp is None:
            if claim:
                embedder_stamp.write_first(transaction, self.stamp())
                self.verify(transaction)
        elif stamp.name != self._embedder.name:
            raise _mismatch(stamp, self._embedder.name)
        elif stamp.dim != self._embedder.dim:
            raise _mismatch(stamp, f"{self._embedder.name} with {self._embedder.dim} dimensions, not {stamp.dim}")
        elif not (stamp.complete or self.reembedding):
            raise EmbedderError(
                f"the store is only partly re-embedded; if nothing is doing that now, finish with: "
                f"casenote reembed --embedder {stamp.name}"
            )


def _mismatch(stamp: Stamp, wanted: str) -> EmbedderError:
    return EmbedderError(
        f"this store was embedded with {stamp.name!r}, not {wanted!r}; use that embedder, or switch with "
        "`casenote reembed --embedder NAME` or Memory.reembed(embedder)"
    )


class Retrievals:
    """Counts of served notes. They are saved in batches, so that a search never waits for the disk."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._pending: dict[str, dict[str, tuple[int, int]]] = {}
        self._saved_at = time.monotonic()
        self._lock = threading.Lock()

    def count(self, scope: str, served: Sequence[notes.StoredNote]) -> None:
        """Also brings the given notes' own counts up to date."""
        moment = time.time_ns() // 1000
        with self._lock:
            pending = self._pending.setdefault(scope, {})
            for note in served:
                count = pending.get(note.id, (0, 0))[0] + 1
                pending[note.id] = (count, moment)
                note.retrieval_count += count
                note.last_accessed = moment

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_at > _SAVE_RETRIEVALS_EVERY:
            self.save(wait=False)

    def save(self, *, wait: bool = True) -> None:
        self._saved_at = time.monotonic()
        for scope in list(self._pending):
            # A store that is busy, full or read-only can still be searched.
            with suppress(StoreError), self._database.write(scope, wait=wait) as transaction:
                with self._lock:
                    pending = self._pending.pop(scope, {})
                notes.add_retrievals(transaction, pending)


@dataclass(frozen=True, slots=True)
class Context:
    database: Database
    embedding: Embedding
    retrievals: Retrievals
    model: Model | None
    scope: str
    settings: Settings
    scope_was_named: bool = True
    read_only: bool = False
    rules: tuple[Callable[[str], bool], ...] = ()  # Each must allow a scope.
    # Not the module's own generator: a caller who seeds that for each task would withhold the same memories each time.
    chance: random.Random = field(default_factory=random.SystemRandom)
    # Given while the store has scopes of an older format. It is called with a scope before each use.
    upgrade: Callable[[str], None] | None = None

    @classmethod
    def open(
        cls,
        db: str | os.PathLike[str] | None = None,
        *,
        scope: str | None = None,
        llm: str | Model | None = None,
        embedder: EmbedderChoice | None = None,
    ) -> "Context":
        """The arguments are `Memory`'s. Close the result, or hand it to a `Memory`, which then does."""
        settings = Settings.read()
        named = settings.scope if scope is None else scope
        scope = DEFAULT_SCOPE if named is None else check_name(named, "scope")
        model = resolve_model(llm, settings)
        with ExitStack() as on_failure:
            database = on_failure.enter_context(closing(open_database(settings.database_location(db), settings)))
            embedding = Embedding(database, settings.embedder if embedder is None else embedder, settings)
            with database.read(WHOLE_STORE) as transaction:
                embedding.verify_name(transaction)
            on_failure.pop_all()
        return cls(database, embedding, Retrievals(database), model, scope, settings, named is not None)

    def close(self) -> None:
        self.retrievals.save()
        self.database.close()

    def scoped(self, scope: str, *, read_only: bool = False, allowed: Callable[[str], bool] | None = None) -> "Context":
        """Rights only ever narrow."""
        other = replace(self, scope=check_name(scope, "scope"), scope_was_named=True)
        if allowed:
            database = cast(Database, views.Confined(other.database, allowed))
            other = replace(other, database=database, rules=(*self.rules, allowed))
        if not other.reaches(scope):
            raise views.outside(scope)
        if read_only:
            database = cast(Database, views.ReadOnly(other.database))
            other = replace(other, database=database, retrievals=Retrievals(database), read_only=True)
        return other

    def reaches(self, scope: str) -> bool:
        return all(allows(scope) for allows in self.rules)

    def require_whole_store(self, feature: str) -> None:
        if self.rules:
            raise AccessError(f"{feature} needs the whole store, and this memory is kept to some scopes")

    def once(self, key: str) -> "Context":
        return replace(self, database=cast(Database, views.Once(self.database, check_name(key, "key"))))

    def read(self) -> AbstractContextManager[Transaction]:
        self._upgrade()
        return self.database.read(self.scope)

    def write(self) -> AbstractContextManager[Transaction]:
        """Never open another transaction, or call a model, inside this one."""
        self._upgrade()
        return self.database.write(self.scope)

    def _upgrade(self) -> None:
        if self.upgrade and self.reaches(self.scope):
            self.upgrade(self.scope)

    def encode(self, texts: Sequence[str]) -> list[Encoding]:
        return encode(self.embedding.embedder, texts)

    @contextmanager
    def index(self, corpus: Corpus) -> Iterator[tuple[Transaction, Index]]:
        """A read transaction and the index as it sees it."""
        with self.read() as transaction, ExitStack() as stack:
            try:
                # This comes first, so that the index cannot be newer than the transaction's snapshot.
                index = stack.enter_context(self.database.index(transaction, corpus))
            finally:
                self.embedding.verify(transaction)  # Mixed vectors are also why an index may fail to load.
            yield transaction, index
