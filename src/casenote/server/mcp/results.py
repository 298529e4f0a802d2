"""What the tools return. Every text and list is cut short, so that no result can flood a model's context."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field

from casenote.agent.tools.excerpt import passages
from casenote.records.cases import Case, Recall
from casenote.records.notes import Hit, Note

MAX_HITS = 50

_PAGE_CHARS = 12_000
_SEARCH_CHARS = 12_000  # for all hits together
_HIT_CHARS = 2_000
_FIELD_CHARS = 2_000
_REASON_CHARS = 200
_LABEL_CHARS = 60
_MAX_LABELS = 10
_MAX_LINKS = 12


class Saved(BaseModel):
    id: str


class Forgotten(BaseModel):
    id: str


class Match(BaseModel):
    id: str
    text: str
    truncated: bool = Field(description="Only the parts that match are here; get has the whole text")
    author: str | None
    time: str
    score: float
    why: str
    superseded_by: str | None = Field(description="If set, this is outdated: prefer that note")


class Matches(BaseModel):
    hits: list[Match]


class Linked(BaseModel):
    id: str
    kind: str
    reason: str
    incoming: bool


class StoredNote(BaseModel):
    author: str | None
    time: str
    thread: str | None
    tags: list[str]
    context: str | None
    source: str | None
    metadata: dict[str, Any] | None = Field(description="Null if it is too large to show")
    superseded_by: str | None
    retired: bool
    links: list[Linked] = Field(description="The strongest ones")


class StoredCase(BaseModel):
    task: str
    lesson: str | None
    reward: float
    outcomes: int
    worked: bool
    stale: bool = Field(description="A note that it relied on has changed")


class Stored(BaseModel):
    id: str
    kind: Literal["note", "case"]
    text: str = Field(description="A note's text, or a case's plan with one step on each line")
    next_offset: int | None = Field(description="If set, call get with this offset for more of the text")
    note: StoredNote | None = None
    case: StoredCase | None = None


class Recalled(BaseModel):
    recall_id: str = Field(description="Give this to feedback when the task is over")
    prompt: str = Field(description="The memories as text; empty when none is relevant")
    notes: list[str] = Field(description="The ids of the notes in the prompt")
    imitate: list[str] = Field(description="The ids of its cases that worked")
    avoid: list[str] = Field(description="The ids of its cases that failed")


class Recorded(BaseModel):
    case_id: str | None = Field(description="The case that was stored, if a plan or a lesson was given")


def matches(hits: Sequence[Hit], query: str) -> Matches:
    room = min(_HIT_CHARS, _SEARCH_CHARS // max(len(hits), 1))
    return Matches(
        hits=[
            Match(
                id=hit.note.id,
                text=passages(hit.note.text, query, room),
                truncated=len(hit.note.text) > room,
                author=hit.note.author and _cut(hit.note.author, _LABEL_CHARS),
                time=hit.note.time.isoformat(timespec="seconds"),
                score=round(hit.score, 3),
                why=_cut(hit.why, _REASON_CHARS),
                superseded_by=hit.note.superseded_by if hit.outdated else None,
            )
            for hit in hits
        ]
    )


def stored(item: Note | Case, offset: int) -> Stored:
    text, end = item.text if isinstance(item, Note) else "\n".join(item.plan), offset + _PAGE_CHARS
    return Stored(
        id=item.id,
        kind="note" if isinstance(item, Note) else "case",
        text=text[offset:end],
        next_offset=end if end < len(text) else None,
        note=_note(item) if isinstance(item, Note) else None,
        case=_case(item) if isinstance(item, Case) else None,
    )


def recalled(recall: Recall) -> Recalled:
    notes, imitate, avoid = ([item.id for item in items] for items in (recall.notes, recall.imitate, recall.avoid))
    return Recalled(recall_id=recall.id, prompt=recall.prompt, notes=notes, imitate=imitate, avoid=avoid)


def _note(note: Note) -> StoredNote:
    strongest = sorted(note.links, key=lambda link: -link.strength)[:_MAX_LINKS]
    return StoredNote(
        author=note.author,
        time=note.time.isoformat(timespec="seconds"),
        thread=note.thread,
        tags=[_cut(tag, _LABEL_CHARS) for tag in note.tags[:_MAX_LABELS]],
        context=note.context and _cut(note.context, _FIELD_CHARS),
        source=note.source and _cut(note.source, _FIELD_CHARS),
        metadata=note.metadata if len(json.dumps(note.metadata, ensure_ascii=False)) <= _FIELD_CHARS else None,
        superseded_by=note.superseded_by,
        retired=note.retired,
        links=[
            Linked(id=link.target, kind=link.kind, reason=_cut(link.reason, _REASON_CHARS), incoming=link.incoming)
            for link in strongest
        ],
    )


def _case(case: Case) -> StoredCase:
    return StoredCase(
        task=_cut(case.task, _FIELD_CHARS),
        lesson=case.lesson and _cut(case.lesson, _FIELD_CHARS),
        reward=case.reward,
        outcomes=case.outcomes,
        worked=case.worked,
        stale=case.stale,
    )


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
