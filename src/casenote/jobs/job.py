"""What a kind of queued work must do. A new kind is a subclass of `Job`, named in `KINDS`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Self

from casenote.context import Context
from casenote.llm import Model
from casenote.settings import Settings
from casenote.store import queue
from casenote.store.database import Transaction

if TYPE_CHECKING:
    from casenote.llm.structured import Structured

# By name, so that a kind's module, and pydantic with it, loads only once a model is used.
KINDS = {
    queue.ENRICH: "casenote.notes.enrichment.job:Enrichment",
    queue.DESCRIBE: "casenote.notes.images.job:Describing",
    queue.EXTRACT: "casenote.notes.extraction:Extraction",
    "lesson": "casenote.cases.lesson_job:LessonJob",
}


class Job(ABC):
    """One request to the model, about the queued notes or cases in `ids`.

    Queueing an item again, or removing it from the queue, voids a request that is under way: `commit` is then not
    called, and the request's other items wait again.
    """

    size: ClassVar[int] = 1  # the most items to a request
    ids: Sequence[str]

    @classmethod
    def is_enabled(cls, settings: Settings) -> bool:
        """Whether this kind of work has what it needs, such as a model of its own."""
        return True

    @classmethod
    def queue_backlog(cls, transaction: Transaction) -> None:
        """Queue what was stored while no model was named, if this kind of work catches up."""
        return

    @classmethod
    @abstractmethod
    def read(cls, context: Context, items: Sequence[queue.Item]) -> Self | None:
        """The request for some of these items; the rest wait. None takes them all off the queue."""

    @abstractmethod
    def ask(self, model: Model) -> "Structured[Any]":
        """Runs on a thread of its own, which may be abandoned, so it must not touch the store."""

    @abstractmethod
    def prepare(self, reply: Any) -> None:
        """Check the reply, and embed what it leads to. No transaction is open."""

    @abstractmethod
    def commit(self, transaction: Transaction) -> bool:
        """Store what was prepared. False puts the items back in the queue."""

    def quoted_in(self, transaction: Transaction, error: str) -> Sequence[str] | None:
        """The items whose deletion must take this error with it; None if one of them is gone already."""
        return self.ids if len(self.ids) > 1 else ()


def job_types() -> dict[str, type[Job]]:
    return {kind: resolve_name(name) for kind, name in KINDS.items()}
