"""A note's fields and a search's options, as REST and MCP take them."""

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
# Never a path, since a server opens no file for a caller.
_ImageUrl = Annotated[str, Field(pattern=r"^(data:|https?://|$)")]
OPTIONAL_FIELDS["image"] = Annotated[
    _ImageUrl | None,
    Field(description="A PNG, JPEG, GIF or WebP as a base64 data: URL, or an http URL, which is kept and not fetched"),
]
SEARCH_OPTIONS: dict[str, Any] = {
    name: Annotated[kind | None, Field(description=about)]
    for name, kind, about in (
        ("tags", Names, "Only notes with all of these"),
        ("author", Name, "Only this author's notes"),
        ("role", Name, "Only the notes of this role, such as user or assistant"),
        ("thread", Name, "Only this thread's notes"),
        ("since", Time, "Only notes from this date or time on"),
        ("until", Time, "Only notes up to this date or time"),
        ("where", dict[str, Any], "Metadata to match; $gt, $in, $or and the like as in MongoDB"),
        ("as_of", Time, "Only what held at this date"),
        ("timezone", str, "Where days begin, such as Europe/Berlin"),
        ("min_relevance", Annotated[float, Field(ge=0, le=1)], "Only notes at least this likely to help"),
        ("scopes", Names, "Take notes from these scopes in place of your own"),
    )
}
