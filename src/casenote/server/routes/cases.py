"""Cases, the recall and feedback loop, and what is learned from it."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from casenote.cases.blame import MAX_RERUNS
from casenote.errors import InputError, NotFoundError
from casenote.limits import DEFAULT_BUDGET, DEFAULT_RERUNS, MAX_K, MAX_QUERY_CHARS
from casenote.memory import Memory
from casenote.records.cases import Case, Lesson, LoggedRecall, Recall
from casenote.records.impact import Blame, CurvePoint, Effect, PlanRecord
from casenote.records.training import Checkpoint, TrainReport
from casenote.server.routes.common import Body, Calling, Name, Names, Page, Paged, Reader, Share, Writer
from casenote.server.routes.notes import SearchOptions

router = APIRouter(tags=["Cases"])

Task = Annotated[str, Field(min_length=1, max_length=MAX_QUERY_CHARS, examples=["Refund a duplicate charge"])]
Plan = str | Annotated[list[str], Field(fail_fast=True)]
Words = Annotated[str | None, Query(description="Words that must all be in it, in any case")]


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
    revision: Name | None = Field(None, description="Refuse the change unless this is still the case's revision")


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
    replace: bool = Field(False, description="Correct an earlier feedback")


class BlameRequest(Body):
    budget: Annotated[int, Field(ge=2, le=MAX_RERUNS)] = DEFAULT_RERUNS
    rewards: list[Share] | None = Field(None, description="How the task went with each of the prompts, in order")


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
    plans: Page[PlanRecord]
    unblocked: tuple[Effect, ...]


@dataclass(frozen=True, slots=True)
class Reruns:
    prompts: list[str]
    blame: Blame | None


@dataclass(frozen=True, slots=True)
class InUse:
    checkpoint: Checkpoint | None


@router.post("/cases", status_code=201)
def add_case(case: NewCase, memory: Writer) -> Case:
    """Store how a plan went. A repeat of a task and plan pools into the stored case."""
    return memory.add_case(**dict(case))


@router.get("/cases")
def list_cases(
    memory: Reader,
    paging: Paged,
    q: Words = None,
    worked: bool | None = None,
    stale: bool | None = None,
    blocked: bool | None = None,
) -> Page[Case]:
    """The bank, the last added first."""
    if q or {worked, stale, blocked} != {None}:
        return paging.cut(memory.cases(query=q, worked=worked, stale=stale, blocked=blocked))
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


@router.get("/recalls")
def list_recalls(memory: Reader, paging: Paged) -> Page[LoggedRecall]:
    """The log, the latest first."""
    return paging.page(memory.recalls(limit=paging.limit, offset=paging.offset), memory.stats().recalls)


@router.get("/recalls/{id}")
def get_recall(id: str, memory: Reader) -> LoggedRecall:
    """One recall as it was then: its prompt, its plans' evidence and its reward. A run has the id of its recall."""
    return memory.get_recall(id)


@router.post("/recalls/{id}/blame")
def blame(id: str, request: BlameRequest, memory: Reader) -> Reruns:
    """Find which memory caused a result. Run the task with each of the `prompts`, then ask again with the `rewards`."""
    prompts: list[str] = []
    rewards = iter(request.rewards or ())

    def rerun(prompt: str) -> float:
        prompts.append(prompt)
        return next(rewards, 0.0)

    found = memory.blame(id, rerun, budget=request.budget)
    if request.rewards is not None and len(request.rewards) != len(prompts):
        raise InputError(f"rewards must have one number for each of the {len(prompts)} prompts")
    return Reruns(prompts, None if request.rewards is None else found)


@router.get("/lessons")
def list_lessons(memory: Reader, paging: Paged) -> Page[Lesson]:
    """What a model drew from failures beside successes, the latest first."""
    return paging.cut(memory.lessons())


@router.delete("/lessons/{id}", status_code=204)
def delete_lesson(id: str, memory: Writer) -> None:
    """Erase a lesson with its earlier wordings."""
    memory.delete_lesson(id)


@router.get("/impact")
def impact(memory: Reader, paging: Paged) -> PagedImpact:
    """What memory adds to the reward, overall and one by one; each plan's observed record; the learning curve."""
    found = memory.impact()
    return PagedImpact(found.overall, found.curve, paging.cut(found.memories), paging.cut(found.plans), found.unblocked)


@router.post("/unblock", status_code=204)
def unblock(memory_id: Unblock, memory: Writer) -> None:
    """Serve a blocked memory again."""
    memory.unblock(memory_id.id)


@router.post("/block", status_code=204)
def block(memory_id: Unblock, memory: Writer) -> None:
    """Reverse an unblocking."""
    memory.block(memory_id.id)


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
