"""Train a retriever, and promote it if it chooses cases better than the one in use."""

from dataclasses import replace

import numpy as np

from casenote.cases import checkpoints
from casenote.cases.checkpoints import InUse
from casenote.cases.fitting import Design
from casenote.cases.trials import Trials, gather
from casenote.cases.validation import accuracy_and_f1, auc, by_similarity, choice_gains, z_score
from casenote.context import Context
from casenote.records.cases import SUCCESS
from casenote.records.learning import Checkpoint, TrainReport
from casenote.store import learning
from casenote.store.values import from_micros, new_id
from casenote.times import now

_FOLDS = 5
_MIN_ROWS = 20
# Two standard errors, times the square root of 2 because the folds train on each other's rows.
_PROMOTION_Z = 2.8


def train(context: Context, seed: int = 0) -> TrainReport:
    """`seed` deals the queries into folds."""
    data = gather(context)
    queries = len({trial.query for trial in data.trials})
    report = TrainReport(False, "", sum(len(trial.shown) for trial in data.trials), queries)
    if report.rows < _MIN_ROWS or queries < _FOLDS:
        needed = f"{_MIN_ROWS} rows from {_FOLDS} different tasks"
        return replace(report, reason=f"too little feedback: training needs {needed}; a row is a case that was shown")
    with context.read() as transaction:
        current = checkpoints.in_use(context, transaction)
    design = Design(data)
    scores, gains = _cross_validate(data, design, current, seed)
    z, rival = z_score(gains), f"checkpoint {current.id}" if current else "similarity"
    if promoted := z >= _PROMOTION_Z:
        reason = f"it chose cases better than {rival} on held-out tasks (z = {z:.1f})"
    elif gains:
        reason = f"it did not clearly choose cases better than {rival} (z = {z:.1f}; promotion needs {_PROMOTION_Z})"
    else:
        reason = (
            f"no feedback shows that it chooses cases better than {rival}; that takes new recalls with explore "
            "above 0, or tasks that went differently with different cases"
        )
    checkpoint_id = new_id()
    report = TrainReport(promoted, reason, report.rows, queries, checkpoint_id, **scores)
    scorer = design.fit(np.ones(len(data.trials), np.bool_))[1]
    until = from_micros(max(trial.time for trial in data.trials))
    with context.write() as transaction:
        context.embedding.verify(transaction)
        latest = checkpoints.in_use(context, transaction)
        if promoted and (latest and latest.id) != (current and current.id):
            report = replace(report, promoted=False, reason="the retriever in use changed meanwhile; train again")
        checkpoint = Checkpoint(checkpoint_id, now(), context.embedding.embedder.name, until, report.promoted, report)
        checkpoints.save(transaction, checkpoint, scorer)
    return report


def train_every(context: Context, outcomes: int) -> None:
    with context.write() as transaction:
        transaction.tick(0)  # A scope exists from its first tick.
        learning.save_learner(transaction, replace(learning.learner(transaction), train_every=outcomes))


def _cross_validate(
    data: Trials, design: Design, current: InUse | None, seed: int
) -> tuple[dict[str, float], list[float]]:
    """Score every trial with a model that saw none of its query's rows."""
    used, positions = np.unique(design.query_of, return_inverse=True)
    folds = np.random.default_rng(seed).permutation(len(used))[positions] % _FOLDS
    similarity = np.array(
        [by_similarity(data.queries[t.query], data.cases[t.shown]).mean() if t.shown else 0 for t in data.trials]
    )
    predicted = {name: np.zeros(len(folds)) for name in ("", "baseline_", "query_")}
    gains: list[float] = []
    for fold in range(_FOLDS):
        held = folds == fold
        difficulty, scorer = design.fit(~held)
        expected = difficulty.rewards(data.queries)
        predicted["query_"][held] = expected[design.query_of[held]]
        predicted[""][held] = predicted["query_"][held] + scorer.lifts(design.queries[held], design.exposures[held])
        # Similarity predicts success for as many rows as succeeded in training.
        cut = np.quantile(similarity[~held], (design.rewards[~held] < SUCCESS).mean())
        predicted["baseline_"][held] = similarity[held] - cut + SUCCESS
        # The checkpoint in use has seen the older rows, so only newer ones are a fair test.
        since = current.trained_until if current else 0
        fair = [trial for trial, out in zip(data.trials, held, strict=True) if out and trial.time > since]
        gains += choice_gains(data, fair, expected, scorer.scores, current.scorer.scores if current else by_similarity)
    judged = np.array([bool(trial.shown) for trial in data.trials])
    labels, scores = design.rewards[judged] >= SUCCESS, {}
    if labels.any() and not labels.all():
        for name, values in predicted.items():
            scores[f"{name}auc"] = auc((similarity if name == "baseline_" else values)[judged], labels)
            scores[f"{name}accuracy"], scores[f"{name}f1"] = accuracy_and_f1(values[judged] >= SUCCESS, labels)
    return scores, gains
