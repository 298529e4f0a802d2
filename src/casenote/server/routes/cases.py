"""Cases, the recall and feedback loop, and what is learned from it."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from casenote.cases.recalling import DEFAULT_BUDGET
from casenote.errors import NotFoundError
from casenote.limits import MAX_K, MAX_QUERY_CHARS
from casenote.memory import Memory
from casenote.records.cases import Case, Recall
from casenote.records.impact import CurvePoint, Effect
from casenote.records.training import Checkpoint, TrainReport
from casenote.server.routes.common import Body, Calling, Name, Names, Page, Paged, Reader, Share, Writer
from casenote.server.routes.notes import SearchOptions

router = APIRouter(tags=["Cases"])

Task = Annotated[str, Field(min_length=1, max_length=MAX_QUERY_CHARS, examples=["Refund a duplicate charge"])]
Plan = str | Annotated[list[str], Field(fail_fast=True)]


class NewCase(Body):
    task: Task
    plan: Plan
    reward: Share
    lesson: str | None = None
    run: Name | None = None
    reason: str | None = None
    notes: Names | None = None


class CaseChange(Body):
    task: Task | None = None
    plan: Plan | None = None
    reward: Share | None = None
    lesson: str | None = None
    run: Name | None = None
    reason: str | None = None


class RecallRequest(SearchOptions):
    task: Task
    k: Annotated[int, Field(ge=0, le=MAX_K)] | None = None
    explore: Share = 0.0
    budget: Annotated[int, Field(ge=0, le=10**7)] = DEFAULT_BUDGET


class Feedback(Body):
    recall_id: Name
    reward: Share
    plan: Plan | None = None
    lesson: str | None = None


class Unblock(Body):
    id: Name


class Train(Body):
    every: Annotated[int, Field(ge=0, le=10**9)] | None = None


class Rollback(Body):
    to: Name | None = None


@dataclass(frozen=True, slots=True)
class Recorded:
    case: Case | None


@dataclass(frozen=True, slots=True)
class PagedImpact:
    overall: Effect
    curve: tuple[CurvePoint, ...]
    memories: Page[Effect]


@dataclass(frozen=True, slots=True)
class InUse:
    checkpoint: Checkpoint | None


@router.post("/cases", status_code=201)
def add_case(case: NewCase, memory: Writer) -> Case:
    """Store how a plan went. A repeat of a task and plan pools into the stored case."""
    return memory.add_case(**dict(case))


@router.get("/cases")
def list_cases(memory: Reader, paging: Paged) -> Page[Case]:
    """The bank, the last added first."""
    return paging.page(memory.cases(limit=paging.limit, offset=paging.offset), memory.stats().cases)


@router.get("/cases/{id:any_id}")
def get_case(id: str, memory: Reader) -> Case:
    """One case."""
    return _case(memory, id)


@router.patch("/cases/{id:any_id}")
def update_case(id: str, change: CaseChange, memory: Writer) -> Case:
    """Change the fields that are given. Null clears one."""
    _case(memory, id)
    memory.update(id, **change.model_dump(exclude_unset=True))
    return _case(memory, id)


@router.delete("/cases/{id:any_id}", status_code=204)
def delete_case(id: str, memory: Writer) -> None:
    """Erase a case with its history. It cannot be undone."""
    memory.delete(_case(memory, id).id)


@router.post("/recall")
def recall(request: RecallRequest, caller: Calling) -> Recall:
    """Relevant notes, cases to imitate and to avoid, and a ready prompt. Send its `id` to /v1/feedback."""
    return caller.memory.recall(**dict(request))


@router.post("/feedback")
def feedback(feedback: Feedback, memory: Writer) -> Recorded:
    """Record, once, how a recall's task went. With a plan or a lesson, also store a case."""
    return Recorded(memory.feedback(**dict(feedback)))


@router.get("/impact")
def impact(memory: Reader, paging: Paged) -> PagedImpact:
    """What memory adds to the reward, overall and one by one with the clear verdicts first, and the learning curve."""
    found = memory.impact()
    return PagedImpact(found.overall, found.curve, paging.cut(found.memories))


@router.post("/unblock", status_code=204)
def unblock(memory_id: Unblock, memory: Writer) -> None:
    """Serve a blocked memory again."""
    memory.unblock(memory_id.id)


@router.post("/train")
def train(memory: Writer, options: Train | None = None) -> TrainReport:
    """Fit the retriever, and use it if it chooses cases better. With `every`, retrain after that many outcomes."""
    return memory.train(every=options.every if options else None)


@router.get("/checkpoints")
def list_checkpoints(memory: Reader, paging: Paged) -> Page[Checkpoint]:
    """The trained retrievers, the latest first."""
    return paging.cut(memory.checkpoints())


@router.post("/rollback")
def rollback(memory: Writer, options: Rollback | None = None) -> InUse:
    """Go back to the retriever before the one in use, or `to` a checkpoint's id or `similarity`."""
    return InUse(memory.rollback(options.to if options else None))


def _case(memory: Memory, id: str) -> Case:
    if not isinstance(item := memory.get(id), Case):
        raise NotFoundError(f"{id!r} is the id of a note; find it under /v1/notes")
    return item
