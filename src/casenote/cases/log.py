"""Log a recall with what it showed, and read it back as it was then."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from datetime import datetime

from casenote.cases import prompt
from casenote.cases.fields import note_version, steps_of
from casenote.context import Context
from casenote.limits import check_name, check_page
from casenote.records.cases import Exposure, Line, LoggedRecall, PlanEvidence
from casenote.store import cases, lessons, notes, recalls, revisions
from casenote.store.database import Transaction
from casenote.store.passages import Corpus
from casenote.store.recalls import StoredRecall
from casenote.store.revisions import StoredRevision
from casenote.store.values import from_micros

_PRUNE_EVERY = 64  # recalls, on average
_WORDS = {"text", "task", "plan", "lesson"}


def log_recall(context: Context, logged: StoredRecall, lines: Sequence[Line]) -> None:
    versioned = [(line, note_version(line.text or "")) for line in lines]
    served = logged.served._replace(lines=[(*astuple(line)[:-1], version) for line, version in versioned])
    with context.write() as transaction:
        transaction.tick(0)  # A scope exists from its first tick.
        recalls.insert(transaction, replace(logged, served=served))
        # A memory may have been erased since it was read.
        stored = still_stored(transaction, lines)
        recalls.keep_shown(transaction, [pair for pair in versioned if pair[0].source in stored], logged.time)
        notes.add_retrievals(transaction, dict.fromkeys(served.versions, (1, logged.time)))
        if int(logged.id, 16) % _PRUNE_EVERY == 0:
            recalls.prune(transaction)


def still_stored(transaction: Transaction, lines: Sequence[Line]) -> set[str]:
    """The ids of those of their sources that have not been erased."""
    stored: set[str] = set()
    for kind, find in (("note", notes.seqs_of), ("case", cases.by_id), ("lesson", lessons.by_id)):
        if ids := list({line.source for line in lines if line.kind == kind}):
            stored.update(find(transaction, ids))
    return stored


def get_recall(context: Context, recall_id: str) -> LoggedRecall:
    with context.read() as transaction:
        return record(transaction, recalls.get(transaction, check_name(recall_id, "recall_id")))


def list_recalls(context: Context, limit: int | None, offset: int) -> list[LoggedRecall]:
    with context.read() as transaction:
        return [record(transaction, one) for one in recalls.page(transaction, *check_page(limit, offset))]


def record(transaction: Transaction, logged: StoredRecall) -> LoggedRecall:
    served, time = logged.served, from_micros(logged.time)
    lines = recalls.shown(transaction, served)
    stored_notes = notes.seqs_of(transaction, list(served.notes))
    stored_cases = cases.by_id(transaction, [*served.cases, *(plan[-1] for plan in served.plans)])
    histories = {
        id: revisions.of_item(transaction, corpus, id)
        for corpus, ids in ((Corpus.NOTES, stored_notes), (Corpus.CASES, stored_cases))
        for id in ids
    }
    later = {id: [step for step in own if datetime.fromisoformat(step.time) > time] for id, own in histories.items()}

    def exposure(id: str, kind: str, shown: bool) -> Exposure:
        if id not in histories:
            return Exposure(id, kind, shown)
        earlier = [f"add:{id}", *(step.id for step in histories[id])][-len(later[id]) - 1]
        return Exposure(id, kind, shown, earlier, any(step.changes.keys() & _WORDS for step in later[id]))

    kinds = (("note", served.notes), ("case", served.cases))
    return LoggedRecall(
        id=logged.id,
        time=time,
        task=logged.task or None,
        explore=logged.explore,
        held_out=served.held_out,
        chosen=tuple(exposure(id, kind, shown) for kind, chosen in kinds for id, shown in chosen.items()),
        considered=tuple(served.considered),
        checkpoint=served.checkpoint,
        reward=logged.reward,
        prompt=prompt.render(lines),
        lines=lines,
        plans=tuple(
            PlanEvidence(_plan_then(stored_cases[plan[-1]], later[plan[-1]]), *plan)
            for plan in served.plans
            if plan[-1] in stored_cases
        ),
        case=cases.cases_of_outcomes(transaction, [logged.id]).get(logged.id),
    )


def _plan_then(case: cases.StoredCase, later: list[StoredRevision]) -> tuple[str, ...]:
    return steps_of(next((step.changes["plan"][0] for step in later if "plan" in step.changes), case.fields.plan))
