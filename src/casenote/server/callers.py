"""Who is calling, and the part of the store that they get."""

from dataclasses import dataclass, replace
from typing import NoReturn, cast

from casenote.cases.recalling import DEFAULT_BUDGET, RecallOptions, recall
from casenote.context import Context, Retrievals
from casenote.errors import StoreError
from casenote.memory import Memory
from casenote.records.cases import Recall
from casenote.store.database import Database


class ReadOnlyError(StoreError):
    def __init__(self) -> None:
        super().__init__("this token is read-only; to change the memory, use one made without --read-only")


@dataclass(frozen=True, slots=True)
class Caller:
    """`memory` is the one scope that the caller can reach. `has_token` is false on a store that needs none."""

    memory: Memory
    read_only: bool = False
    has_token: bool = False

    @classmethod
    def of_token(cls, store: Memory, scope: str, *, read_only: bool) -> "Caller":
        memory = store.scoped(scope)
        if read_only:
            database = cast(Database, _ReadOnlyDatabase(memory._context.database))
            memory._context = replace(memory._context, database=database, retrievals=Retrievals(database))
        return cls(memory, read_only, has_token=True)

    @property
    def context(self) -> Context:
        return self.memory._context

    def writable(self) -> Memory:
        """Refuses a read-only caller before any text is embedded or any model is called."""
        if self.read_only:
            raise ReadOnlyError
        return self.memory

    def recall(self, task: str, k: int | None, explore: float = 0.0, budget: int = DEFAULT_BUDGET) -> Recall:
        """A read-only caller's recall is not logged. It can teach nothing, so nothing is withheld from it."""
        if self.read_only:
            return recall(self.context, task, RecallOptions(k, budget=budget, log=False))
        return self.memory.recall(task, k, explore=explore, budget=budget)


class _ReadOnlyDatabase:
    """Also stops the writes that reading sets off, such as retrieval counts and the blocking of a memory."""

    def __init__(self, database: Database) -> None:
        self.name, self.read, self.index = database.name, database.read, database.index

    def write(self, scope: str, *, wait: bool = True) -> NoReturn:
        raise ReadOnlyError
