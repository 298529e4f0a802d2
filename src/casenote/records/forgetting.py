"""What is stored on one subject."""

from dataclasses import dataclass

from casenote.records.cases import Case, LoggedRecall
from casenote.records.notes import Note
from casenote.records.runs import Run


@dataclass(frozen=True, slots=True)
class ForgottenItem:
    """An item that has no note. `text` is the start of its JSON.

    `id` is for `only`. A tool's call and its result share one, and go together.
    """

    id: str
    collection: str
    key: str
    text: str


@dataclass(frozen=True, slots=True)
class Forgotten:
    """What `forget` would erase, or has erased if `applied`.

    `traces` counts other mentions that go too: earlier versions, links' reasons, lessons and training rows.
    `related` notes do not name the subject, and stay unless `only` picks them. First come the turns that go on
    about it, as a reply or with a pronoun; then those close in meaning.
    """

    notes: tuple[Note, ...]
    cases: tuple[Case, ...]
    recalls: tuple[LoggedRecall, ...]
    runs: tuple[Run, ...]
    traces: int
    related: tuple[Note, ...]
    applied: bool
    items: tuple[ForgottenItem, ...] = ()
