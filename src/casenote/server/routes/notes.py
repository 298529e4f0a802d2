"""Notes, search, links and history."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field, create_model

from casenote.errors import InputError, NotFoundError
from casenote.limits import MAX_K, MAX_QUERY_CHARS, MAX_TEXT_CHARS
from casenote.memory import Memory
from casenote.records.forgetting import Forgotten
from casenote.records.images import MEDIA_TYPES
from casenote.records.notes import Hit, Link, Note
from casenote.records.revisions import Consequences, Revision
from casenote.server.note_fields import OPTIONAL_FIELDS, SEARCH_OPTIONS
from casenote.server.routes.common import Body, Calling, Name, Names, Page, Paged, Reader, Share, Time, Writer

router = APIRouter(tags=["Notes"])

Around = Annotated[int, Query(ge=0, le=MAX_K)]
Text = Annotated[str, Field(min_length=1, max_length=MAX_TEXT_CHARS, examples=["I moved to Lisbon"])]


_FIELDS: dict[str, Any] = {name: (annotation, None) for name, annotation in OPTIONAL_FIELDS.items()}
_OPTIONS: dict[str, Any] = {name: (annotation, None) for name, annotation in SEARCH_OPTIONS.items()}
if TYPE_CHECKING:
    _NoteFields = Body
    SearchOptions = Body
else:
    _NoteFields = create_model("NoteFields", __base__=Body, **_FIELDS)
    SearchOptions = create_model("SearchOptions", __base__=Body, **_OPTIONS)


class NewNote(_NoteFields):
    text: Text
    id: Name | None = None


class NoteChange(_NoteFields):
    text: Text | None = None
    revision: Annotated[str | None, Field(description="Refuse with 409 if the note was edited after this one")] = None


class NewNotes(Body):
    notes: Annotated[list[NewNote], Field(max_length=MAX_K, fail_fast=True)]


class NewMessages(Body):
    messages: Annotated[
        list[dict[str, Any]], Field(fail_fast=True, examples=[[{"role": "user", "content": "I moved to Lisbon"}]])
    ]
    thread: Name | None = None
    time: Time | None = None
    tags: Names | None = None
    source: str | None = None
    metadata: dict[str, Any] | None = None
    scrub: bool = False


class Search(SearchOptions):
    query: Annotated[str, Field(max_length=MAX_QUERY_CHARS, examples=["Where does Alice live?"])]
    k: Annotated[int, Field(ge=1, le=MAX_K)] = 10
    log: Annotated[bool, Field(description="If false, the hits do not count as used")] = True


class NewLink(Body):
    source: Name
    target: Name
    kind: Name = "related"
    reason: str = ""
    strength: Share = 1.0


class Doomed(Body):
    ids: Annotated[list[Name], Field(max_length=MAX_K, fail_fast=True)]


class Forget(Body):
    about: Annotated[Name, Field(examples=["Priya"])]
    apply: bool = False
    only: list[Name] | None = None


class Undo(Body):
    revision_id: Name


@dataclass(frozen=True, slots=True)
class Added:
    notes: list[Note]


@dataclass(frozen=True, slots=True)
class Turns:
    notes: list[Note]


@dataclass(frozen=True, slots=True)
class Found:
    hits: list[Hit]


@router.post("/notes", status_code=201)
def add_note(note: NewNote, memory: Writer) -> Note:
    """Store a note. Adding the same thing again returns the stored note; an existing `id` updates that note."""
    return memory.add(**dict(note))


@router.post("/notes/batch", status_code=201)
def add_notes(batch: NewNotes, memory: Writer) -> Added:
    """Store several notes. If one is bad, none is stored."""
    return Added(memory.add_many([dict(note) for note in batch.notes]))


@router.post("/messages", status_code=201)
def add_messages(chat: NewMessages, memory: Writer) -> Added:
    """Store what is new in a conversation: OpenAI Chat or Responses items, or Anthropic or LangChain messages."""
    return Added(memory.add_messages(**dict(chat)))


@router.get("/notes")
def list_notes(
    memory: Reader,
    paging: Paged,
    tags: Annotated[list[str] | None, Query()] = None,
    author: str | None = None,
    thread: str | None = None,
    since: str | None = None,
    until: str | None = None,
    where: Annotated[str | None, Query(description="A JSON object of the metadata to match")] = None,
    as_of: str | None = None,
    timezone: str | None = None,
    role: str | None = None,
    retired: bool = False,
) -> Page[Note]:
    """The notes that pass every filter, the last added first."""
    try:
        wanted = None if where is None else json.loads(where)
    except (ValueError, RecursionError):
        raise InputError('where must be a JSON object, such as {"project": "atlas"}') from None
    filters: dict[str, Any] = {
        "tags": tags, "author": author, "thread": thread, "since": since, "until": until,
        "where": wanted, "as_of": as_of, "timezone": timezone, "role": role, "retired": retired,
    }  # fmt: skip
    return paging.page(memory.list(limit=paging.limit, offset=paging.offset, **filters), memory.count(**filters))


@router.post("/search")
def search(search: Search, memory: Reader) -> Found:
    """The best `k` notes among those that pass every filter, each with the reason why."""
    return Found(memory.search(**dict(search)))


@router.get("/notes/{id:any_id}")
def get_note(id: str, memory: Reader) -> Note:
    """One note, with its links. Each stored picture is in its `url`, as a `data:` URL."""
    return _note(memory, id)


@router.get(
    "/images/{id:any_id}", response_class=Response, responses={200: {"content": {kind: {} for kind in MEDIA_TYPES}}}
)
def get_image(id: str, memory: Reader, index: Annotated[int, Query(ge=0)] = 0) -> Response:
    """The bytes of a picture of the note `id`."""
    for image in _note(memory, id).images[index : index + 1]:
        if data := image.data:
            return Response(data, media_type=image.media_type)
    raise NotFoundError(f"the note {id!r} has no stored picture at index {index}")


@router.patch("/notes/{id:any_id}")
def update_note(id: str, change: NoteChange, memory: Writer) -> Note:
    """Change the fields that are given. Null clears one."""
    _note(memory, id)
    if change.text is None and "text" in change.model_fields_set:
        raise InputError("text can be changed but not cleared; delete the note instead")
    memory.update(id, **{name: getattr(change, name) for name in change.model_fields_set})
    return _note(memory, id)


@router.delete("/notes/{id:any_id}", status_code=204)
def delete_note(id: str, memory: Writer) -> None:
    """Erase a note with its history, its links and what was derived from it. It cannot be undone."""
    memory.delete(_note(memory, id).id)


@router.post("/delete", status_code=204)
def delete_many(doomed: Doomed, memory: Writer) -> None:
    """Erase notes and cases, all at once. If an id is unknown, none is erased. It cannot be undone."""
    memory.delete_many(doomed.ids)


@router.get("/consequences/{id:any_id}")
def consequences(id: str, memory: Reader) -> Consequences:
    """What deleting a note or a case would take with it."""
    return memory.consequences(id)


@router.post("/forget")
def forget(subject: Forget, caller: Calling) -> Forgotten:
    """List the notes, cases, logged recalls, runs and items on a subject. With `apply`, erase them for good."""
    return (caller.writable() if subject.apply else caller.memory).forget(**dict(subject))


@router.get("/conversations/{id:any_id}")
def conversation(id: str, memory: Reader, before: Around = 20, after: Around = 20) -> Turns:
    """A note with the turns around it in its thread, oldest first."""
    return Turns(memory.conversation(id, before=before, after=after))


@router.get("/authors")
def list_authors(memory: Reader, paging: Paged) -> Page[str]:
    """The authors of the latest notes, the most frequent first."""
    return paging.cut(memory.authors())


@router.post("/links", status_code=201)
def link_notes(link: NewLink, memory: Writer) -> Link:
    """Link two notes. The kind `supersedes` marks the target as outdated by the source."""
    return memory.link(link.source, link.target, link.kind, link.reason, link.strength)


@router.get("/history/{id:any_id}")
def history(id: str, memory: Reader, paging: Paged) -> Page[Revision]:
    """The revisions of a note or a case, the latest first."""
    return paging.cut(memory.history(id)[::-1])


@router.post("/undo")
def undo(undo: Undo, memory: Writer) -> Revision:
    """Reverse a revision, and return the new revision that did so."""
    return memory.undo(undo.revision_id)


def _note(memory: Memory, id: str) -> Note:
    if not isinstance(item := memory.get(id), Note):
        raise NotFoundError(f"{id!r} is the id of a case; find it under /v1/cases")
    return item
