"""Find a failure and a success on similar tasks, from which a model can draw a lesson."""

from typing import NamedTuple

from casenote.cases.fields import steps_of, worked
from casenote.cases.rewording import pool_plans
from casenote.cases.vectors import features_of, scale_of, unpack
from casenote.context import Context
from casenote.records.cases import Lesson
from casenote.store import blocks, cases, lessons, queue
from casenote.store.cases import StoredCase
from casenote.store.passages import PART_BITS, Corpus

LESSON = "lesson"  # the kind of queued work

_NEAREST = 24
_SIMILAR = 0.6
_FAILURES_TO_REVISE = 3


class Contrast(NamedTuple):
    """`revises` is the lesson on such tasks that keeps failing, if there is one."""

    failure: StoredCase
    success: StoredCase
    revises: Lesson | None


def queue_lesson(context: Context, case_id: str) -> None:
    if not context.model:
        return
    with context.read() as transaction:
        case = cases.by_id(transaction, [case_id]).get(case_id)
    if contrast := case and find_contrast(context, case):
        with context.write() as transaction:
            if cases.by_id(transaction, [contrast.failure.id]):
                queue.put(transaction, LESSON, {contrast.failure.id: transaction.tick()})


def find_contrast(context: Context, case: StoredCase) -> Contrast | None:
    """The nearest case that went the other way with another plan. A kind of task has one lesson at most."""
    dim, scale = len(case.vectors) // 2, scale_of(context)
    task = features_of([case], dim)[0, :dim]
    with context.index(Corpus.CASES) as (transaction, index):
        ids, cosines = index.nearest(task, _NEAREST)
        seqs = (ids[scale(cosines) >= _SIMILAR] >> PART_BITS).tolist()
        near = sorted(cases.by_seq(transaction, seqs), key=lambda other: seqs.index(other.seq))
        blocked = blocks.blocked_among(transaction, [one.id for one in (case, *near)])
        written = lessons.in_use(transaction, None, retired=True)
    others = [
        other
        for other in near
        if worked(other.fields) != worked(case.fields) and steps_of(other.fields.plan) and other.id not in blocked
    ]
    if not others or not steps_of(case.fields.plan) or case.fields.merged_into or case.id in blocked:
        return None
    plans = features_of([case, *others], dim)[:, dim:-1]
    own, *numbers = pool_plans([one.fields for one in (case, *others)], plans, scale)
    other = next((other for other, number in zip(others, numbers, strict=True) if number != own), None)
    if other is None:
        return None
    failure, success = (other, case) if worked(case.fields) else (case, other)
    closeness = scale(unpack([vector for _, vector in written], dim) @ features_of([failure], dim)[0, :dim])
    if not written or closeness.max() < _SIMILAR:
        return Contrast(failure, success, None)
    lesson = written[int(closeness.argmax())][0]
    failing = not lesson.retired and lesson.tries - lesson.wins >= _FAILURES_TO_REVISE and (lesson.lift or 0) < 0
    return Contrast(failure, success, lesson) if failing and failure is case else None
