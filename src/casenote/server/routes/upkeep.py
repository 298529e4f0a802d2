"""The LLM queue, and tidying."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from casenote.limits import MAX_K, UNUSED_DAYS
from casenote.records.upkeep import EnrichReport, Proposal, QueueStatus
from casenote.server.routes.common import Body, Names, Page, Paged, Reader, Writer

router = APIRouter(tags=["Upkeep"])

_MAX_DAYS = 100_000


class Enrich(Body):
    limit: Annotated[int, Field(ge=0, le=MAX_K, description="With 0, only hand all to the worker, failures too")] = 20


class Tidy(Body):
    apply: bool = False
    only: Names | None = None
    reject: Names | None = None
    restore: Names | None = None
    unused_days: Annotated[int, Field(ge=0, le=_MAX_DAYS)] = UNUSED_DAYS


@dataclass(frozen=True, slots=True)
class Tidied:
    proposals: list[Proposal]


@router.get("/queue")
def queue_status(memory: Reader) -> QueueStatus:
    """How enrichment stands in this scope, with its errors and its cost."""
    return memory.queue_status()


@router.post("/enrich")
def enrich(memory: Writer, options: Enrich | None = None) -> EnrichReport:
    """Queue every note that the model has not seen, and wait for the first `limit`. The worker does the rest."""
    return memory.enrich(limit=(options or Enrich()).limit)


@router.get("/tidy")
def list_proposals(
    memory: Reader, paging: Paged, unused_days: Annotated[int, Query(ge=0, le=_MAX_DAYS)] = UNUSED_DAYS
) -> Page[Proposal]:
    """Proposed merges, summaries, retirements and compressions. Nothing is changed."""
    return paging.cut(memory.tidy(unused_days=unused_days))


@router.post("/tidy")
def tidy(memory: Writer, options: Tidy | None = None) -> Tidied:
    """With `apply`, make every proposal, or `only` some. Those in `reject` are not made again, until `restore`."""
    return Tidied(memory.tidy(**dict(options or Tidy())))


@router.get("/rejections")
def list_rejections(memory: Reader, paging: Paged) -> Page[Proposal]:
    """The proposals that were rejected or undone, and so are not made again."""
    return paging.cut(memory.rejections())
