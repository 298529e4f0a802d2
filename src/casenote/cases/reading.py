"""Stored cases as records. Staleness is worked out here, so that no change to a note can miss it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from casenote.cases.fields import note_version, spell_times, steps_of, worked
from casenote.records.cases import SUCCESS, Case
from casenote.search.terms import fold
from casenote.store import blocks, cases, notes, revisions, runs
from casenote.store.cases import StoredCase
from casenote.store.database import Transaction
from casenote.store.passages import Corpus
from casenote.store.values import from_micros


def get_case(transaction: Transaction, case_id: str) -> Case:
    [case] = records(transaction, [cases.get(transaction, case_id)])
    steps = revisions.of_item(transaction, Corpus.CASES, case_id)
    has_run = bool(case.run and runs.find(transaction, case.run))
    return replace(case, has_run=has_run, revision=steps[-1].id if steps else f"add:{case_id}")


def mentions(query: str | None, *texts: str | None) -> bool:
    """Whether each word of the query is somewhere in the texts, whatever its case and accents."""
    whole = fold("\n".join(filter(None, texts))) if query else ""
    return all(word in whole for word in fold(query or "").split())


def records(transaction: Transaction, stored: Sequence[StoredCase]) -> list[Case]:
    stale = stale_among(transaction, stored)
    blocked = blocks.blocked_among(transaction, [case.id for case in stored])
    return [record(case, stale=case.id in stale, blocked=case.id in blocked) for case in stored]


def record(case: StoredCase, *, stale: bool, blocked: bool) -> Case:
    fields = case.fields
    return Case(
        id=case.id,
        task=fields.task,
        plan=steps_of(fields.plan),
        reward=fields.reward,
        lesson=fields.lesson,
        outcomes=fields.outcomes,
        worked=worked(fields),
        run=fields.run,
        reason=fields.reason,
        notes=tuple(fields.notes or ()),
        stale=stale,
        blocked=blocked,
        merged_into=fields.merged_into,
        created=from_micros(case.created),
    )


class Tally(NamedTuple):
    """A case's successes, and its latest tries as their times and rewards, oldest first."""

    wins: int
    tries: list[tuple[str, float]]


def tallies(transaction: Transaction, stored: Sequence[StoredCase], repeats: int) -> list[Tally]:
    """Each case's last try, and about `repeats` earlier ones in all."""
    repeated = [case.id for case in stored if case.fields.outcomes > 1]
    totals = cases.outcome_totals(transaction, repeated)
    earlier = cases.latest_outcomes(transaction, repeated, repeats + len(repeated)) if repeats else {}
    times = [time for own in earlier.values() for time, _ in own[:-1]]
    spelled, found = dict(zip(times, spell_times(times), strict=True)), []
    for case in stored:
        fields = case.fields
        count, total, wins = totals.get(case.id, (0, 0.0, 0))
        if count == fields.outcomes and math.isclose(total, fields.reward * count, abs_tol=1e-6):
            own = [(spelled[time], reward) for time, reward in earlier.get(case.id, [])[:-1]]
        else:  # It was tried once, or it was corrected or merged since, and then only its mean is known.
            wins = round(fields.reward * fields.outcomes) if fields.outcomes > 1 else int(fields.reward >= SUCCESS)
            own = [(fields.last_tried, fields.reward)] * min(fields.outcomes - 1, repeats // 4)
        found.append(Tally(wins, [*own, (fields.last_tried, fields.last_reward)]))
    return found


def stale_among(transaction: Transaction, stored: Sequence[StoredCase]) -> set[str]:
    """The ids of cases that relied on a note which has since been corrected, superseded or deleted."""
    relied_on = list({note_id for case in stored for note_id in case.fields.notes or ()})
    if not relied_on:
        return set()
    found = notes.records(transaction, list(notes.by_id(transaction, relied_on).values()))
    current = {note.id: note_version(note.text) for note in found if not note.superseded_by}
    return {case.id for case in stored if not (case.fields.notes or {}).items() <= current.items()}
