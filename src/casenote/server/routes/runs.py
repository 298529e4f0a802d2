"""The agent's stored runs."""

from dataclasses import replace

from fastapi import APIRouter

from casenote.agent import runs
from casenote.records.runs import Run
from casenote.server.routes.common import Body, Calling, Page, Paged, Share, Writer

router = APIRouter(tags=["Runs"])


class Rating(Body):
    reward: Share
    lesson: str | None = None
    reason: str | None = None


@router.get("/runs")
def list_runs(caller: Calling, paging: Paged) -> Page[Run]:
    """The latest first, without their `steps`."""
    found = runs.list_runs(caller.context, limit=paging.limit, offset=paging.offset)
    return paging.page([replace(run, steps=()) for run in found], runs.count_runs(caller.context))


@router.get("/runs/{id}")
def get_run(id: str, caller: Calling) -> Run:
    """One run, with its trace and the ids of the memories that it was shown."""
    return runs.get_run(caller.context, id)


@router.post("/runs/{id}/rating")
def rate_run(id: str, rating: Rating, memory: Writer) -> Run:
    """Give a run its reward, once, and store its task and plan as a case."""
    return runs.rate_run(memory._context, id, **dict(rating))
