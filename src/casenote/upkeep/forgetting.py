"""Find all that is stored on one subject, and erase it."""

import json
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from itertools import compress, islice

import numpy as np

from casenote.cases import log
from casenote.cases.history import delete_case
from casenote.cases.reading import records as case_records
from casenote.context import Context
from casenote.embedding.loading import DEFAULT_EMBEDDER
from casenote.errors import InputError, NotFoundError
from casenote.limits import MAX_NAME_CHARS, check_flag, check_name, check_text
from casenote.notes.editing import commit
from casenote.notes.removal import erase_notes, prepare_erasure
from casenote.records.forgetting import Forgotten, ForgottenItem
from casenote.store import cases, lessons, mentions, notes, recalls, runs
from casenote.store.database import Transaction
from casenote.store.mentions import Mention
from casenote.store.passages import PART_BITS, Corpus
from casenote.upkeep.subjects import Subject, goes_on, has_lapsed

_LISTED = ("notes", "cases", "recalls", "runs")
_CANDIDATES = 200
_MAX_RELATED = 10
_SHOWN_CHARS = 1_000  # of an item
# Cosines of the default embedder. Any other has a scale of its own, so by it nothing is erased.
_RELATED, _SAME_SUBJECT = 0.35, 0.55
_ONE_SUBJECT_CHARS = 400
_MAX_FOLLOW_UPS = 200
_TURNS_PER_MENTION = 200


def forget(context: Context, about: str, *, apply: bool, only: Iterable[str] | None) -> Forgotten:
    subject = Subject(check_text(about, "about", MAX_NAME_CHARS))
    apply = check_flag(apply, "apply")
    meant, near = _by_meaning(context, subject)
    with context.read() as transaction:
        subject.learn(text for row in mentions.read(transaction, "notes") for text in row.texts)
        found = [
            row
            for table in mentions.TABLES
            for row in mentions.read(transaction, table)
            if (table in _LISTED and row.owner in meant) or any(map(subject.is_in, row.texts))
        ]
        found = _with_whole_items(transaction, found)
        listed = _listed(found)
        near = [note_id for note_id in near if note_id not in listed][:_MAX_RELATED]
        near = list(dict.fromkeys([*islice(_follow_ups(transaction, subject, found), _MAX_FOLLOW_UPS), *near]))
        if only is not None:
            if not isinstance(only, Iterable):
                raise InputError(f"only must be a list of ids, not {type(only).__name__}")
            picked = {check_name(one, "each of only") for one in ([only] if isinstance(only, str) else only)}
            if unknown := picked - listed - set(near):
                raise NotFoundError(f"nothing on this subject has the id {min(unknown)!r} now; list it again")
            found = (
                [row for row in found if row.owner in picked or row.owner not in listed] if picked or not listed else []
            )
            found += [Mention("notes", (note_id,), note_id, []) for note_id in near if note_id in picked]
            near = [note_id for note_id in near if note_id not in picked]
        report = _report(transaction, found, near)
    if apply and found:
        _erase(context, found)
    return replace(report, applied=apply)


def _by_meaning(context: Context, subject: Subject) -> tuple[set[str], list[str]]:
    """The ids of what says the subject in other words; and of the notes that are near it, the nearest first."""
    vector = context.encode([subject.text])[0].vector
    calibrated = context.embedding.embedder.name == DEFAULT_EMBEDDER
    with context.index(Corpus.NOTES) as (transaction, index):
        ids, cosines = index.nearest(vector, _CANDIDATES)
        nearest: dict[int, float] = {}
        for seq, cosine in zip((ids >> PART_BITS).tolist(), cosines.tolist(), strict=True):
            nearest.setdefault(seq, cosine)
        stored = notes.by_seq(transaction, [seq for seq, cosine in nearest.items() if cosine >= _RELATED])
        scored = [(stored[seq].id, stored[seq].text, cosine) for seq, cosine in nearest.items() if seq in stored]
        near = [note_id for note_id, _, _ in scored]
        if not (calibrated and subject.is_description):
            return set(), near
        for recall in recalls.page(transaction, recalls.MAX_WAITING + recalls.MAX_JUDGED, 0):
            if recall.vector and recall.embedder == DEFAULT_EMBEDDER:
                asked = np.frombuffer(recall.vector, np.int8).astype(np.float32)
                scored.append((recall.id, recall.task, float(asked @ vector / np.linalg.norm(asked))))
    # "My current employer" is as near to "my old employer" as "my last job" is, but it repeats one of its words.
    return {
        item_id
        for item_id, text, cosine in scored
        if cosine >= _SAME_SUBJECT and len(text) <= _ONE_SUBJECT_CHARS and not subject.shares_a_word_with(text)
    }, near


def _follow_ups(transaction: Transaction, subject: Subject, found: list[Mention]) -> Iterator[str]:
    """The ids of the turns that go on about the subject without naming it."""
    on_subject = notes.by_id(transaction, _ids(found, "notes"))
    naming = {note.id: note for note in on_subject.values() if subject.is_in(note.text)}
    mentions_in = Counter(note.fields.thread for note in naming.values())
    read: set[str] = set()
    for first in sorted(naming.values(), key=lambda note: (note.time, note.seq)):
        if first.id not in read and (first.fields.thread or first.fields.role):
            # Each read sorts the thread, so one that often names the subject is read in larger steps.
            turns = _stretch(transaction, first, naming, _TURNS_PER_MENTION * mentions_in[first.fields.thread])
            read.update(turn.id for turn in turns)
            going_on = goes_on((turn.fields, turn.id in naming) for turn in turns)
            yield from (turn.id for turn in compress(turns, going_on) if turn.id not in on_subject)


def _stretch(
    transaction: Transaction, first: notes.StoredNote, naming: Container[str], step: int
) -> list[notes.StoredNote]:
    """A turn and those after it, up to a point where the subject has lapsed."""
    turns = [first]
    while not has_lapsed((turn.fields, turn.id in naming) for turn in reversed(turns)):
        turns += (page := notes.beside(transaction, turns[-1], step))
        if len(page) < step:
            break
        step *= 2
    return turns


def _with_whole_items(transaction: Transaction, found: list[Mention]) -> list[Mention]:
    """An item takes the note that stands for it, and the other items that have its id."""
    if not (owners := {str(row.owner) for row in found if row.table == "items"}):
        return found
    standing_for = notes.seqs_of(transaction, list(owners)).keys() - set(_ids(found, "notes"))
    return [
        *(row for row in found if row.table != "items"),
        *(Mention("notes", (note_id,), note_id, []) for note_id in standing_for),
        *(row for row in mentions.read(transaction, "items") if row.owner in owners),
    ]


def _listed(found: list[Mention]) -> set[str | None]:
    return {row.owner for row in found if row.table in (*_LISTED, "items")}


def _ids(found: list[Mention], table: str) -> list[str]:
    return [row.key[0] for row in found if row.table == table]


def _report(transaction: Transaction, found: list[Mention], near: list[str]) -> Forgotten:
    listed, noted = _listed(found), set(_ids(found, "notes"))
    on_subject = sorted(notes.by_id(transaction, _ids(found, "notes")).values(), key=lambda note: note.seq)
    related = notes.by_id(transaction, near)
    return Forgotten(
        notes=tuple(notes.records(transaction, on_subject)),
        cases=tuple(case_records(transaction, list(cases.by_id(transaction, _ids(found, "cases")).values()))),
        recalls=tuple(log.record(transaction, recalls.get(transaction, one)) for one in _ids(found, "recalls")),
        runs=tuple(runs.get(transaction, run_id) for run_id in _ids(found, "runs")),
        traces=sum(row.owner not in listed for row in found),
        related=tuple(notes.records(transaction, [related[note_id] for note_id in near if note_id in related])),
        applied=False,
        items=tuple(
            ForgottenItem(str(row.owner), row.key[0], row.key[1], _opening(row.value))
            for row in found
            if row.table == "items" and row.owner not in noted
        ),
    )


def _opening(value: object) -> str:
    """An item may be huge, or hold half of a surrogate pair."""
    return json.dumps(value, ensure_ascii=False)[:_SHOWN_CHARS].encode(errors="replace").decode()


def _erase(context: Context, found: list[Mention]) -> None:
    """In one transaction, so that a crash leaves all of it or none."""
    with commit(prepare_erasure(context, _ids(found, "notes"))) as editor:
        transaction = editor.transaction
        erase_notes(editor, _ids(found, "notes"))
        for case_id in _ids(found, "cases"):
            if case := cases.by_id(transaction, [case_id]).get(case_id):
                delete_case(transaction, case)
        lessons.forget(transaction, _ids(found, "lessons"))
        for row in found:
            if row.table not in ("notes", "cases"):
                mentions.erase(transaction, row)
