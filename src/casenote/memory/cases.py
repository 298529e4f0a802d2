"""Memory's methods for cases."""

import builtins
import random
from collections.abc import Iterable, Sequence

from casenote.cases import checkpoints, impact, reading, training
from casenote.cases.adding import Try, add_tries, note_versions
from casenote.cases.editing import CaseEditor, edit_cases
from casenote.cases.feedback import give_feedback
from casenote.cases.fields import check_fields
from casenote.cases.recalling import CHANCE, DEFAULT_BUDGET, RecallOptions, recall
from casenote.limits import check_count, check_name, check_names
from casenote.memory.notes import NoteMethods, check_page
from casenote.records.cases import Case, Recall
from casenote.records.learning import Checkpoint, Impact, TrainReport
from casenote.store import cases


class CaseMethods(NoteMethods):
    _chance: random.Random = CHANCE

    def add_case(
        self,
        task: str,
        plan: str | Sequence[str],
        reward: float,
        *,
        lesson: str | None = None,
        run: str | None = None,
        reason: str | None = None,
        notes: Iterable[str] | None = None,
    ) -> Case:
        """Store how a plan went, from 0 to 1. A repeat of a task and plan pools into the stored case.

        `run`, the judge's `reason`, and the ids of the `notes` that the plan relied on say where it came from.
        """
        given = {"task": task, "plan": plan, "reward": reward, "lesson": lesson, "run": run, "reason": reason}
        fields, note_ids = check_fields(given), check_names(notes, "notes")

        def work(editor: CaseEditor) -> Case:
            one = Try({**fields, "notes": note_versions(editor.transaction, note_ids) or None})
            return reading.records(editor.transaction, add_tries(editor, [one]))[0]

        return edit_cases(self._context, work)

    def cases(self, *, limit: int | None = None, offset: int = 0) -> builtins.list[Case]:
        """The bank, the last added first."""
        with self._context.read() as transaction:
            return reading.records(transaction, cases.page(transaction, *check_page(limit, offset)))

    def recall(self, task: str, k: int | None = None, *, explore: float = 0.0, budget: int = DEFAULT_BUDGET) -> Recall:
        """Relevant notes and up to `k` cases (by default 4), with a prompt of at most `budget` tokens.

        Each memory is withheld with probability `explore`, so that `impact` can tell what it adds.
        """
        return recall(self._context, task, RecallOptions(k, explore, budget, chance=self._chance))

    def feedback(
        self, recall_id: str, reward: float, plan: str | Sequence[str] | None = None, lesson: str | None = None
    ) -> Case | None:
        """Record, once, how a recall's task went. With a plan or a lesson, also store a case and return it."""
        return give_feedback(self._context, recall_id, {"reward": reward, "plan": plan, "lesson": lesson})

    def impact(self) -> Impact:
        """What memory adds to the reward, overall and one by one. A memory that harms is no longer served."""
        return impact.measure_impact(self._context)

    def unblock(self, id: str) -> None:
        """Serve a blocked memory again. Only later outcomes can block it anew."""
        with self._context.write() as transaction:
            impact.unblock(transaction, check_name(id, "id"))

    def train(self, *, every: int | None = None) -> TrainReport:
        """Fit the retriever, and use it if it chooses cases better than the one in use.

        With `every`, feedback in this scope also retrains after each that many outcomes; 0 stops that.
        """
        if every is not None:
            training.train_every(self._context, check_count(every, "every", least=0, most=10**9))
        return training.train(self._context)

    def checkpoints(self) -> builtins.list[Checkpoint]:
        """The trained retrievers, the latest first."""
        with self._context.read() as transaction:
            return checkpoints.listed(transaction)

    def rollback(self, to: str | None = None) -> Checkpoint | None:
        """Go back to the retriever before the one in use, or `to` a checkpoint's id or "similarity".

        Returns the checkpoint that is now in use, or None for similarity.
        """
        with self._context.write() as transaction:
            return checkpoints.roll_back(transaction, None if to is None else check_name(to, "checkpoint"))
