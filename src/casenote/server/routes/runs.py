"""The agent's stored runs."""

from dataclasses import replace

from fastapi import APIRouter

from casenote.records.runs import Run
from casenote.server.routes.common import Body, Page, Paged, Reader, Share, Writer

router = APIRouter(tags=["Runs"])


class Rating(Body):
    reward: Share
    lesson: str | None = None
    reason: str | None = None


@router.get("/runs")
def list_runs(memory: Reader, paging: Paged) -> Page[Run]:
    """The latest first, without their `steps`."""
    found = memory.runs(limit=paging.limit, offset=paging.offset)
    return paging.page([replace(run, steps=()) for run in found], memory.stats().runs)


@router.get("/runs/{id}")
def get_run(id: str, memory: Reader) -> Run:
    """One run, with its trace and the ids of the memories that it was shown."""
    return memory.run(id)


@router.post("/runs/{id}/rating")
def rate_run(id: str, rating: Rating, memory: Writer) -> Run:
    """Give a run its reward, once, and store its task and plan as a case."""
    return memory.rate(id, **dict(rating))
