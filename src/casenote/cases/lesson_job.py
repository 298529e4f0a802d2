"""A model writes or revises one lesson. This loads pydantic."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel

from casenote.cases.fields import steps_of, worked
from casenote.cases.lessons import LESSON, Contrast, find_contrast
from casenote.context import Context
from casenote.jobs.job import Job
from casenote.llm import Message, Model
from casenote.llm.structured import Structured, ask_structured
from casenote.llm.text import one_line, storable
from casenote.records.cases import Lesson
from casenote.store import cases, lessons, queue
from casenote.store.cases import CaseFields, StoredCase
from casenote.store.database import Transaction
from casenote.store.values import new_id
from casenote.times import now

_MAX_QUOTED_CHARS = 600
_MAX_LESSON_CHARS = 300
_MAX_REPLY_TOKENS = 100
_BACKLOG = 200

_INSTRUCTION = (
    "One plan failed and another worked, on similar tasks. "
    "Write the lesson in one short sentence: for what kind of task to use which plan."
)
_REVISION = "This lesson has not been enough. Change as little of it as you can: {}"
# Without this, a small model retells the two cases.
_EXAMPLE = (
    Message(
        "user",
        "Failed task: The kitchen tap drips\nFailed plan: tighten the handle\n"
        "Solved task: Our bath tap keeps dripping\nPlan that worked: replace the washer",
    ),
    Message("assistant", '{"lesson":"When a tap drips, replace the washer."}'),
)


def _usable(text: str) -> str:
    if not (lesson := one_line(storable(text), _MAX_LESSON_CHARS)):
        raise ValueError("it is empty")
    return lesson


class Reply(BaseModel):
    lesson: Annotated[str, AfterValidator(_usable)]


class LessonJob(Job):
    _text: str

    def __init__(self, context: Context, case_id: str, contrast: Contrast) -> None:
        self.ids = [case_id]
        self._context = context
        self._contrast = contrast
        self._overtaken = False

    @classmethod
    def queue_backlog(cls, transaction: Transaction) -> None:
        latest = cases.page(transaction, _BACKLOG)
        if any(worked(case.fields) for case in latest):
            failures = [case for case in latest if not (worked(case.fields) or queue.has(transaction, LESSON, case.id))]
            queue.put(transaction, LESSON, {case.id: case.seq for case in failures})

    @classmethod
    def read(cls, context: Context, items: Sequence[queue.Item]) -> Self | None:
        (item,) = items
        with context.read() as transaction:
            case = cases.by_id(transaction, [item.id]).get(item.id)
        contrast = case and find_contrast(context, case)
        return cls(context, item.id, contrast) if contrast else None

    def ask(self, model: Model) -> Structured[Reply]:
        failure, success, earlier = self._contrast
        lines = [
            *_told(failure.fields, "Failed task", "Failed plan"),
            *_told(success.fields, "Solved task", "Plan that worked"),
        ]
        lines += [_REVISION.format(earlier.text)] if earlier else []
        messages = [Message("system", _INSTRUCTION), *_EXAMPLE, Message("user", "\n".join(lines))]
        return ask_structured(model, messages, Reply, max_tokens=_MAX_REPLY_TOKENS)

    def prepare(self, reply: Reply) -> None:
        self._text = reply.lesson
        # Another worker may have written the lesson on such tasks meanwhile.
        again = find_contrast(self._context, self._queued())
        self._overtaken = again is None or _id_of(again.revises) != _id_of(self._contrast.revises)

    def commit(self, transaction: Transaction) -> bool:
        failure, success, earlier = self._contrast
        if not self._is_as_read(transaction):
            return False
        if not self._overtaken and self._text != (earlier and earlier.text):
            lesson = Lesson(new_id(), self._text, failure.id, success.id, 0, 0, None, False, _id_of(earlier), now())
            lessons.insert(transaction, lesson)
        return True

    def quoted_in(self, transaction: Transaction, error: str) -> Sequence[str] | None:
        return [case.id for case in self._contrast[:2]] if self._is_as_read(transaction) else None

    def _queued(self) -> StoredCase:
        return next(case for case in self._contrast[:2] if case.id in self.ids)

    def _is_as_read(self, transaction: Transaction) -> bool:
        failure, success, earlier = self._contrast
        stored = cases.by_id(transaction, [failure.id, success.id])
        same = all(case.id in stored and stored[case.id].content_key == case.content_key for case in (failure, success))
        return same and (not earlier or bool(lessons.by_id(transaction, [earlier.id])))


def _told(fields: CaseFields, task_label: str, plan_label: str) -> list[str]:
    parts = {task_label: fields.task, plan_label: "; ".join(steps_of(fields.plan)), "Judged": fields.reason}
    return [f"{label}: {one_line(text, _MAX_QUOTED_CHARS)}" for label, text in parts.items() if text]


def _id_of(lesson: Lesson | None) -> str | None:
    return lesson.id if lesson else None
