"""The profile, and its statements."""

from typing import Annotated

from fastapi import APIRouter, Query

from casenote.limits import DEFAULT_PROFILE_LIMIT, MAX_K
from casenote.records.notes import Note
from casenote.records.statements import Profile
from casenote.server.routes.common import Body, Reader, Writer
from casenote.server.routes.notes import Text

router = APIRouter(tags=["Profile"])


class Correction(Body):
    text: Text


@router.get("/profile")
def get_profile(memory: Reader, limit: Annotated[int, Query(ge=0, le=MAX_K)] = DEFAULT_PROFILE_LIMIT) -> Profile:
    """The facts, preferences and instructions that hold now, each with its source and the values that it replaced."""
    return memory.profile(limit=limit)


@router.put("/statements/{id:any_id}")
def correct_statement(id: str, correction: Correction, memory: Writer) -> Note:
    """Store a note that replaces a statement. Deleting that note restores it."""
    return memory.correct_statement(id, correction.text)


@router.delete("/statements/{id:any_id}", status_code=204)
def dismiss_statement(id: str, memory: Writer) -> None:
    """Take a statement out of the profile and the standing section of prompts. Its note stays."""
    memory.dismiss_statement(id)
