"""The agent's stored runs."""

from dataclasses import replace
from typing import Literal

from fastapi import APIRouter
from pydantic import Field

from casenote.records.runs import Run
from casenote.server.routes.cases import Words
from casenote.server.routes.common import Body, Page, Paged, Reader, Share, Writer

router = APIRouter(tags=["Runs"])


class Rating(Body):
    reward: Share
    lesson: str | None = None
    reason: str | None = None
    replace: bool = Field(False, description="Correct an earlier rating")


@router.get("/runs")
def list_runs(
    memory: Reader,
    paging: Paged,
    q: Words = None,
    status: Literal["answered", "stopped", "failed"] | None = None,
    rated: bool | None = None,
) -> Page[Run]:
    """The latest first, without their `steps`."""
    if q or status or rated is not None:
        return paging.cut([replace(run, steps=()) for run in memory.runs(query=q, status=status, rated=rated)])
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
