"""A note's fields, as REST and MCP take them."""

from typing import Annotated, Any

from pydantic import Field

from casenote.limits import MAX_LIST_ITEMS, MAX_NAME_CHARS
from casenote.records import notes

Name = Annotated[str, Field(max_length=MAX_NAME_CHARS)]
Names = Annotated[list[Name], Field(max_length=MAX_LIST_ITEMS)]
Time = Annotated[str, Field(max_length=MAX_NAME_CHARS, examples=["2026-05-03T09:30:00Z"])]

_TYPES: dict[notes.Kind, Any] = {
    notes.NAME: Name,
    notes.ROLE: Name,
    notes.SENTENCE: str,
    notes.TIME: Time,
    notes.NAMES: Names,
    notes.OBJECT: dict[str, Any],
    notes.FLAG: bool,
}
# The annotation of each, the text aside.
OPTIONAL_FIELDS: dict[str, Any] = {
    name: Annotated[_TYPES[notes.KINDS[name]] | None, Field(description=about)]
    for name, about in notes.OWN_FIELDS.items()
    if name != "text"
}
