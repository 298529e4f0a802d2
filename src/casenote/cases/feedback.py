"""Record how a recall's task went, and set off the learning that is due."""

import logging
from collections.abc import Mapping
from typing import Any

from casenote.cases.editing import Try, editing, prepare_cases
from casenote.cases.fields import check_fields
from casenote.cases.impact import review
from casenote.cases.reading import get_case
from casenote.cases.training import train
from casenote.context import Context
from casenote.errors import CasenoteError, ConflictError
from casenote.limits import check_name
from casenote.records.cases import Case
from casenote.store import cases, checkpoints, recalls
from casenote.store.cases import CaseFields
from casenote.store.database import Transaction
from casenote.store.values import to_micros
from casenote.times import now

# A review reads the whole log, so it waits for this many outcomes, or for this share of the log if that is more.
_REVIEW_AFTER = 20
_REVIEW_AFTER_SHARE = 0.05


def give_feedback(
    context: Context, recall_id: str, fields: Mapping[str, Any], *, repeat_ok: bool = False
) -> Case | None:
    """`fields` has the reward, and any of plan, lesson, run and reason. A plan or a lesson makes a case.

    With `repeat_ok`, a second feedback changes nothing and returns the case of the first.
    """
    check_name(recall_id, "recall_id")
    values = check_fields({name: value for name, value in fields.items() if value is not None or name == "reward"})

    tried: list[CaseFields] = []
    if values.get("plan") or values.get("lesson"):
        with context.read() as transaction:
            logged = recalls.get(transaction, recall_id)
        if logged.task and not logged.judged:
            tried = [CaseFields(logged.task, **{"plan": [], **values}, notes=logged.served.versions or None)]
    review_due = training_due = False
    with editing(context, prepare_cases(context, tried)) as editor:
        transaction = editor.transaction
        logged = recalls.get(transaction, recall_id)
        if logged.judged and not repeat_ok:
            raise ConflictError(f"recall {recall_id} already has its feedback (reward {logged.reward:g})")
        if not logged.judged:
            if (values.get("plan") or values.get("lesson")) and not logged.task:
                raise ConflictError(
                    f"the task of recall {recall_id} was erased with its case; give a reward alone, or recall again"
                )
            editor.add([Try(fields, recall_id) for fields in tried])
            recalls.judge(transaction, recall_id, values["reward"], to_micros(now()))
            review_due, training_due = _count_outcome(transaction, explored=logged.explore > 0)
        case_id = cases.cases_of_outcomes(transaction, [recall_id]).get(recall_id)
        case = get_case(transaction, case_id) if case_id else None
    try:
        if review_due:
            review(context)
        if training_due:
            train(context)
    except CasenoteError as error:
        logging.getLogger("casenote").warning("the feedback is saved, but learning from it failed: %s", error)
    return case


def _count_outcome(transaction: Transaction, *, explored: bool) -> tuple[bool, bool]:
    """Whether a review and a training are due. Each is claimed here, so that only one process runs it."""
    learner = checkpoints.learner(transaction)
    learner.since_training += 1
    learner.until_review -= explored
    if review_due := explored and learner.until_review <= 0:
        learner.until_review = max(_REVIEW_AFTER, int(_REVIEW_AFTER_SHARE * recalls.count_judged(transaction)))
    if training_due := 0 < learner.train_every <= learner.since_training:
        learner.since_training = 0
    checkpoints.save_learner(transaction, learner)
    return review_due, training_due
