"""Opening, scoping and closing."""

import copy
import os
import weakref
from dataclasses import replace
from typing import Self

from casenote.context import Context, Embedding, Retrievals
from casenote.embedding.loading import EmbedderChoice
from casenote.limits import check_name
from casenote.llm import Model, resolve_model
from casenote.settings import DEFAULT_SCOPE, database_location, setting
from casenote.store import scopes
from casenote.store.database import WHOLE_STORE, Database
from casenote.store.opening import open_database


class MemoryBase:
    def __init__(
        self,
        db: str | os.PathLike[str] | None = None,
        *,
        scope: str | None = None,
        llm: str | Model | None = None,
        embedder: EmbedderChoice | None = None,
    ) -> None:
        """`db` is a file, ":memory:" or a postgresql:// URL. An LLM is called only if one is named."""
        scope = setting("CASENOTE_SCOPE", scope)
        self._scope_was_named = scope is not None
        scope = DEFAULT_SCOPE if scope is None else check_name(scope, "scope")
        model = resolve_model(llm)
        database = open_database(database_location(db))
        retrievals = Retrievals(database)
        # Also runs at exit, and once neither this object nor a scope of it is in use.
        self._close = weakref.finalize(self, _close, database, retrievals)
        self._owner: MemoryBase | None = None
        embedding = Embedding(database, setting("CASENOTE_EMBEDDER") if embedder is None else embedder)
        self._context = Context(database, embedding, retrievals, model, scope)
        with database.read(WHOLE_STORE) as transaction:
            embedding.verify_name(transaction)

    @property
    def scope(self) -> str:
        return self._context.scope

    def scoped(self, scope: str) -> Self:
        """Another scope on the same store and models. It stays open until the first `Memory` closes."""
        other = copy.copy(self)
        other._context = replace(self._context, scope=check_name(scope, "scope"))
        other._scope_was_named = True
        other._owner = self._owner or self
        return other

    def scopes(self) -> list[str]:
        """The names of the store's scopes."""
        with self._context.database.read(WHOLE_STORE) as transaction:
            return scopes.names(transaction)

    def delete_scope(self) -> None:
        """Erase everything in this scope. It cannot be undone."""
        with self._context.write() as transaction:
            scopes.delete(transaction)

    def close(self) -> None:
        if self._owner is None:
            self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _close(database: Database, retrievals: Retrievals) -> None:
    retrievals.save()
    database.close()
