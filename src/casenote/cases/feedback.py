"""Record how a recall's or a run's task went, in one transaction, and set off the learning that is due."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from casenote.cases.editing import CaseEditor, Try, editing, prepare_cases
from casenote.cases.fields import check_fields, content_key
from casenote.cases.history import delete_case
from casenote.cases.impact import review
from casenote.cases.lessons import queue_lesson
from casenote.cases.reading import get_case
from casenote.cases.rewording import pool_plans
from casenote.cases.training import train
from casenote.cases.vectors import Scale, features_of, scale_of
from casenote.context import Context
from casenote.errors import CasenoteError, ConflictError
from casenote.limits import check_name
from casenote.records.cases import Case
from casenote.records.runs import Run
from casenote.store import cases, checkpoints, lessons, recalls, runs
from casenote.store.cases import CaseFields, Outcome, StoredCase
from casenote.store.database import Transaction
from casenote.store.recalls import StoredRecall
from casenote.store.revisions import Origin
from casenote.store.values import to_micros
from casenote.times import now

# A review reads the whole log, so it waits for this many outcomes, or for this share of the log if that is more.
_REVIEW_AFTER = 20
_REVIEW_AFTER_SHARE = 0.05
_CORRECTION = Origin(reason="its feedback was corrected")


def give_feedback(context: Context, recall_id: str, given: Mapping[str, Any], *, correct: bool = False) -> Case | None:
    """`given` has the reward, and any of plan, lesson and reason. A plan or a lesson makes a case.

    The run of that id, if there is one, is rated too, and lends its plan. With `correct`, this replaces an earlier
    feedback, which keeps what is not given again.
    """
    check_name(recall_id, "recall_id")
    values = check_fields({name: value for name, value in given.items() if value is not None or name == "reward"})
    with context.read() as transaction:
        tried = _tried(transaction, *_rateable(transaction, recall_id, correct), values)
    prepared, scale = prepare_cases(context, [tried] if tried else []), scale_of(context) if tried else None
    with editing(context, prepared) as editor:
        transaction = editor.transaction
        logged, run = _rateable(transaction, recall_id, correct)
        stored = _store_try(editor, recall_id, _tried(transaction, logged, run, values), values)
        due = (False, False)
        if logged:
            repeated = _repeated_a_warning(transaction, logged, stored, scale) if stored and scale else None
            due = _judge(transaction, logged, values["reward"], repeated)
        if run:
            runs.update(transaction, replace(run, reward=values["reward"], reason=values.get("reason", run.reason)))
            if stored:
                runs.add_source(transaction, run.id, stored.id)
        case = get_case(transaction, stored.id) if stored else None
    try:
        if due[0]:
            review(context, [*logged.served.notes, *logged.served.cases] if logged and logged.judged else ())
        if due[1]:
            train(context)
        if stored:
            queue_lesson(context, stored.id)
    except CasenoteError as error:
        logging.getLogger("casenote").warning("the feedback is saved, but learning from it failed: %s", error)
    return case


def _rateable(transaction: Transaction, id: str, correct: bool) -> tuple[StoredRecall | None, Run | None]:
    """A run outlives its recall, which may have been pruned or never logged."""
    run = runs.find(transaction, id)
    logged = recalls.find(transaction, id) if run else recalls.get(transaction, id)
    reward = run.reward if run else logged and logged.reward
    if reward is not None and not correct:
        rated = f"run {id} is already rated" if run else f"recall {id} already has its feedback"
        raise ConflictError(f"{rated} (reward {reward:g}); to correct that, give it again with replace")
    return logged, run


def _tried(
    transaction: Transaction, logged: StoredRecall | None, run: Run | None, values: Mapping[str, Any]
) -> CaseFields | None:
    subject = run or logged
    assert subject
    if outcome := cases.find_outcome(transaction, subject.id):
        earlier = cases.get(transaction, outcome.case_id).fields
        # A case of this try alone holds nothing that another try brought.
        own = earlier if earlier.outcomes == 1 else CaseFields(earlier.task, earlier.plan, 0, notes=earlier.notes)
        return replace(own, **values, merged_into=None)
    fields = CaseFields(subject.task, list(run.plan) if run else [], 0, run=run.id if run else None)
    fields = replace(fields, **values, notes=(logged.served.versions or None) if logged else None)
    if not (fields.plan or fields.lesson):
        return None
    if not subject.task:
        raise ConflictError(
            f"the task of recall {subject.id} was erased with its case; give a reward alone, or recall again"
        )
    return fields


def _store_try(editor: CaseEditor, id: str, tried: CaseFields | None, values: Mapping[str, Any]) -> StoredCase | None:
    if tried is None:
        return None
    transaction = editor.transaction
    outcome = cases.find_outcome(transaction, id)
    if outcome is None:
        return editor.add([Try(tried, id)])[0]
    case = cases.get(transaction, outcome.case_id)
    cases.delete_outcome(transaction, outcome)
    twin = cases.with_content(transaction, content_key(tried.task, tried.plan))
    only_try = case.fields.outcomes == 1 and not case.fields.merged_into
    if case.content_key == content_key(tried.task, tried.plan) or (only_try and not twin):
        cases.add_outcome(transaction, outcome._replace(reward=tried.reward))
        said = {name: value for name, value in values.items() if name != "reward" and (name != "plan" or not twin)}
        return _recount(editor, case, outcome, tried.reward, said)
    [moved] = editor.add([Try(tried, id)])
    _recount(editor, case, outcome, None, {})
    if only_try:
        runs.drop_source(transaction, id, case.id)
        delete_case(transaction, case)
    return moved


def _recount(
    editor: CaseEditor, case: StoredCase, old: Outcome, reward: float | None, said: Mapping[str, Any]
) -> StoredCase:
    """Count `reward`, or with None nothing, in place of an outcome: in its case, and in any that pools that one."""
    latest = cases.latest_outcomes(editor.transaction, [case.id], 1).get(case.id)
    chain = editor.merge_chain(case)
    for one in chain:
        fields = one.fields
        count = fields.outcomes - (reward is None)
        if count:
            total = fields.reward * fields.outcomes - old.reward if fields.outcomes > 1 else 0
            mean = min(1.0, max(0.0, round((total + (reward or 0)) / count, 12)))
            is_last = latest and fields.last_tried == case.fields.last_tried
            last = latest[0][1] if latest and is_last else fields.last_reward
            fields = replace(fields, **(said if one is case else {}), reward=mean, outcomes=count, last_reward=last)
            editor.revise(one, fields, _CORRECTION)
    return chain[-1]


def _repeated_a_warning(transaction: Transaction, logged: StoredRecall, case: StoredCase, scale: Scale) -> int | None:
    """None if the recall cannot tell: it warned of nothing, or it also advised a plan, which was easier to follow."""
    warned = list(cases.by_id(transaction, logged.served.in_section("avoid")).values())
    if not warned or not case.fields.plan:
        return None
    dim = len(case.vectors) // 2
    plans = features_of([*warned, case], dim)[:, dim:-1]
    *others, own = pool_plans([one.fields for one in (*warned, case)], plans, scale)
    return 1 if own in others else None if logged.advised else 0


def _judge(transaction: Transaction, logged: StoredRecall, reward: float, repeated: int | None) -> tuple[bool, bool]:
    """Whether a review and a training are due. Each is claimed here, so that only one process runs it."""
    served, explored = logged.served, logged.explore > 0
    recalls.judge(transaction, logged.id, reward, logged.judged or to_micros(now()), repeated)
    lessons.count_outcome(transaction, served.in_section("lessons"), reward, served.expected, 1)
    if logged.reward is not None:
        lessons.count_outcome(transaction, served.in_section("lessons"), logged.reward, served.expected, -1)
        return explored, False
    learner = checkpoints.learner(transaction)
    learner.since_training += 1
    learner.until_review -= explored
    if review_due := explored and learner.until_review <= 0:
        learner.until_review = max(_REVIEW_AFTER, int(_REVIEW_AFTER_SHARE * recalls.count_judged(transaction)))
    if training_due := 0 < learner.train_every <= learner.since_training:
        learner.since_training = 0
    checkpoints.save_learner(transaction, learner)
    return review_due, training_due
