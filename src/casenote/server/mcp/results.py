"""What the tools return. Every text and list is cut short, so that no result can flood a model's context."""

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

from mcp.types import CallToolResult, ContentBlock, ImageContent, TextContent
from pydantic import BaseModel, Field, create_model

from casenote.records import forgetting, notes
from casenote.records.cases import Case, Lesson, LoggedRecall, Recall
from casenote.records.notes import Hit, Note
from casenote.records.statements import Profile
from casenote.search.excerpts import shorten_hit

MAX_HITS = 50
MAX_STATEMENTS = 25  # of each kind

_PAGE_CHARS = 12_000
_SEARCH_CHARS = 12_000  # for all hits together
_PROMPT_CHARS = 24_000  # the most that the recall tool gives
_HIT_CHARS = 2_000
_FIELD_CHARS = 2_000
_REASON_CHARS = 200
_LABEL_CHARS = 60
_MAX_LABELS = 10
_MAX_LINKS = 12
_MAX_PICTURES = 5
_MAX_PICTURE_CHARS = 5_000_000  # of base64; providers refuse larger ones


class Saved(BaseModel):
    id: str


class SavedMessages(BaseModel):
    ids: list[str] = Field(description="Of the notes that are new")


class Mentioned(BaseModel):
    id: str
    kind: Literal["note", "case", "recall", "run", "item"]
    text: str


class Forgotten(BaseModel):
    id: str | None = None
    erased: bool
    total: int = Field(default=1, description="How many items there are")
    items: list[Mentioned] = Field(default=[], description="The first of those on the subject")
    related: list[Mentioned] = Field(
        default=[], description="Follow-up turns, and notes close in meaning; kept unless picked with only"
    )
    related_total: int = Field(default=0, description="How many are related; give offset for more of either list")


class Match(BaseModel):
    id: str
    text: str
    truncated: bool = Field(description="Only the part that matches is here; get has the whole text")
    author: str | None
    role: str | None
    time: str
    scope: str
    score: float
    relevance: float = Field(description="The chance that it holds what was asked for")
    why: str
    superseded_by: str | None = Field(description="If set, this is outdated: prefer that note")
    outdated_parts: list[str] = Field(description="Its clauses that no longer hold")


class Matches(BaseModel):
    hits: list[Match]


class Stated(BaseModel):
    id: str
    text: str
    note: str = Field(description="The id of its source")
    date: str
    author: str | None
    was: str | None = Field(description="What it replaced")


class Profiled(BaseModel):
    facts: list[Stated]
    preferences: list[Stated]
    instructions: list[Stated]


class Listed(BaseModel):
    id: str
    text: str
    truncated: bool = Field(description="Only its start is here; get has the whole text")
    author: str | None
    role: str | None
    thread: str | None
    time: str
    superseded_by: str | None = Field(description="If set, this is outdated: prefer that note")


class Recent(BaseModel):
    notes: list[Listed]


class Linked(BaseModel):
    id: str
    kind: str
    reason: str
    incoming: bool


def _small(metadata: dict[str, Any]) -> dict[str, Any] | None:
    return metadata if len(json.dumps(metadata, ensure_ascii=False)) <= _FIELD_CHARS else None


# For each kind of field, its type here and how a value is cut short.
_SHOWN: dict[notes.Kind, tuple[Any, Callable[[Any], Any]]] = {
    notes.NAME: (str | None, lambda name: name),
    notes.ROLE: (str | None, lambda role: role),
    notes.SENTENCE: (str | None, lambda text: text and _cut(text, _FIELD_CHARS)),
    notes.TIME: (str | None, lambda time: time and time.isoformat(timespec="seconds")),
    notes.NAMES: (list[str], lambda names: [_cut(name, _LABEL_CHARS) for name in names[:_MAX_LABELS]]),
    notes.OBJECT: (Annotated[dict[str, Any] | None, Field(description="Null if it is too large to show")], _small),
    notes.FLAG: (bool, bool),
}
_NOTE_FIELDS = {name: _SHOWN[notes.KINDS[name]] for name in notes.OWN_FIELDS if name != "text"}
if TYPE_CHECKING:
    _NoteFields = BaseModel
else:
    _NoteFields = create_model("NoteFields", **{name: (shown, ...) for name, (shown, _) in _NOTE_FIELDS.items()})


class StoredNote(_NoteFields):
    superseded_by: str | None
    retired: bool
    links: list[Linked] = Field(description="The strongest ones")
    images: list[str] = Field(description="The name or the URL of each; stored ones follow as image content")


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


class RecalledPlan(BaseModel):
    case_id: str = Field(description="get has its whole plan")
    plan: str
    wins: int
    tries: int = Field(description="On tasks like this one")
    chance: float = Field(description="That it works here")
    advice: Literal["imitate", "try", "avoid"] | None


class Recalled(BaseModel):
    recall_id: str = Field(description="Give this to feedback when the task is over")
    prompt: str = Field(description="The memories as text; empty when none is relevant")
    notes: list[str] = Field(description="The ids of the notes in the prompt")
    imitate: list[str] = Field(description="The ids of its cases that worked")
    avoid: list[str] = Field(description="The ids of its cases that failed")
    plans: list[RecalledPlan] = Field(description="The evidence on each plan, best first")


class PastRecall(BaseModel):
    recall_id: str
    time: str
    task: str | None
    reward: float | None = Field(description="Null until it gets feedback")
    prompt: str = Field(description="As it was served, less what has been erased")
    truncated: bool = Field(description="Only the prompt's start is here; ask for it by its recall_id")


class PastRecalls(BaseModel):
    recalls: list[PastRecall]


class Learned(BaseModel):
    text: str
    wins: int
    tries: int = Field(description="Tasks that it was shown for")
    retired: bool = Field(description="It did not help, and is no longer shown")
    cases: list[str] = Field(description="The ids of the failure and the success that it came from")


class Lessons(BaseModel):
    lessons: list[Learned]


class Recorded(BaseModel):
    case_id: str | None = Field(description="The case that was stored, if a plan or a lesson was given")


def matches(hits: Sequence[Hit], query: str) -> Matches:
    room = min(_HIT_CHARS, _SEARCH_CHARS // max(len(hits), 1))
    return Matches(
        hits=[
            Match(
                id=hit.note.id,
                text=shorten_hit(hit, query, room),
                truncated=len(hit.note.full_text) > room,
                author=hit.note.author and _cut(hit.note.author, _LABEL_CHARS),
                role=hit.note.role,
                time=hit.note.time.isoformat(timespec="seconds"),
                scope=hit.scope,
                score=round(hit.score, 3),
                relevance=round(hit.relevance, 3),
                why=_cut(hit.why, _REASON_CHARS),
                superseded_by=hit.note.superseded_by if hit.outdated else None,
                outdated_parts=[_cut(part, _LABEL_CHARS) for part in hit.outdated_parts[:3]],
            )
            for hit in hits
        ]
    )


def profiled(profile: Profile) -> Profiled:
    facts, preferences, instructions = (
        [
            Stated(
                id=one.id,
                text=_cut(one.text, _REASON_CHARS),
                note=one.note,
                date=one.time.date().isoformat(),
                author=one.author and _cut(one.author, _LABEL_CHARS),
                was=_cut(one.earlier[0].text, _LABEL_CHARS) if one.earlier else None,
            )
            for one in own
        ]
        for own in (profile.facts, profile.preferences, profile.instructions)
    )
    return Profiled(facts=facts, preferences=preferences, instructions=instructions)


def recent(notes: Sequence[Note]) -> Recent:
    room = min(_HIT_CHARS, _SEARCH_CHARS // max(len(notes), 1))
    return Recent(
        notes=[
            Listed(
                id=note.id,
                text=_cut(note.full_text, room),
                truncated=len(note.full_text) > room,
                author=note.author and _cut(note.author, _LABEL_CHARS),
                role=note.role,
                thread=note.thread,
                time=note.time.isoformat(timespec="seconds"),
                superseded_by=note.superseded_by,
            )
            for note in notes
        ]
    )


def with_pictures(item: Note | Case, offset: int) -> CallToolResult:
    """As `stored`. With its first page come a note's pictures, as far as a model can take them."""
    result = stored(item, offset)
    content: list[ContentBlock] = [TextContent(type="text", text=result.model_dump_json(indent=2))]
    pictures = [image for image in item.images if image.id and image.url] if isinstance(item, Note) else []
    for image in pictures[: _MAX_PICTURES * (offset == 0)]:
        if len(encoded := str(image.url).partition(",")[2]) <= _MAX_PICTURE_CHARS:
            content.append(ImageContent(type="image", data=encoded, mime_type=str(image.media_type)))
        else:
            content.append(TextContent(type="text", text=f"{image.name or 'An image'} is too large to show here."))
    return CallToolResult(content=content, structured_content=result.model_dump(mode="json"))


def stored(item: Note | Case, offset: int) -> Stored:
    text, end = item.full_text if isinstance(item, Note) else "\n".join(item.plan), offset + _PAGE_CHARS
    return Stored(
        id=item.id,
        kind="note" if isinstance(item, Note) else "case",
        text=text[offset:end],
        next_offset=end if end < len(text) else None,
        note=_note(item) if isinstance(item, Note) else None,
        case=_case(item) if isinstance(item, Case) else None,
    )


def _mentioned(id: str, kind: Any, text: str | None) -> Mentioned:
    return Mentioned(id=id, kind=kind, text=_cut(text or "", _REASON_CHARS))


def unerased(item: Note | Case) -> Forgotten:
    kind, text = ("note", item.full_text) if isinstance(item, Note) else ("case", item.task)
    return Forgotten(id=item.id, erased=False, items=[_mentioned(item.id, kind, text)])


def on_subject(found: forgetting.Forgotten, offset: int) -> Forgotten:
    items = [_mentioned(note.id, "note", note.full_text) for note in found.notes]
    for kind, own in (("case", found.cases), ("recall", found.recalls), ("run", found.runs)):
        items += [_mentioned(item.id, kind, item.task) for item in own]
    items += [_mentioned(one.id, "item", f"{one.collection}: {one.text}") for one in found.items]
    page = slice(offset, offset + MAX_HITS)
    return Forgotten(
        erased=found.applied and bool(items or found.traces),
        total=len(items),
        items=items[page],
        related=[_mentioned(note.id, "note", note.full_text) for note in found.related[page]],
        related_total=len(found.related),
    )


def recalled(recall: Recall) -> Recalled:
    shown, imitate, avoid = ([item.id for item in items] for items in (recall.notes, recall.imitate, recall.avoid))
    plans = [
        RecalledPlan(
            case_id=one.case,
            plan=_cut("; ".join(one.plan), _REASON_CHARS),
            **{name: getattr(one, name) for name in ("wins", "tries", "chance", "advice")},
        )
        for one in recall.plans
    ]
    return Recalled(recall_id=recall.id, prompt=recall.prompt, notes=shown, imitate=imitate, avoid=avoid, plans=plans)


def past_recalls(recalls: Sequence[LoggedRecall]) -> PastRecalls:
    room = _PROMPT_CHARS if len(recalls) < 2 else _SEARCH_CHARS // len(recalls)
    return PastRecalls(
        recalls=[
            PastRecall(
                recall_id=one.id,
                time=one.time.isoformat(timespec="seconds"),
                task=one.task and _cut(one.task, min(room, _FIELD_CHARS)),
                reward=one.reward,
                prompt=_cut(one.prompt, room),
                truncated=len(one.prompt) > room,
            )
            for one in recalls
        ]
    )


def learned(lessons: Sequence[Lesson]) -> Lessons:
    room = min(_HIT_CHARS, _SEARCH_CHARS // max(len(lessons), 1))
    return Lessons(
        lessons=[
            Learned(
                text=_cut(one.text, room),
                wins=one.wins,
                tries=one.tries,
                retired=one.retired,
                cases=[one.failure, one.success],
            )
            for one in lessons
        ]
    )


def _note(note: Note) -> StoredNote:
    strongest = sorted(note.links, key=lambda link: -link.strength)[:_MAX_LINKS]
    return StoredNote(
        **{name: cut(getattr(note, name)) for name, (_, cut) in _NOTE_FIELDS.items()},
        superseded_by=note.superseded_by,
        retired=note.retired,
        images=[_cut((image.name if image.id else image.url) or "image", _FIELD_CHARS) for image in note.images],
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
