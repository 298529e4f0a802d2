"""Fit a retriever, and promote it if it chooses cases better than the one in use on held-out queries."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from casenote.cases import retriever
from casenote.cases.estimation import Numbers
from casenote.cases.retriever import InUse, Scorer, cosines
from casenote.cases.trials import Trial, Trials, gather
from casenote.context import Context
from casenote.records.cases import SUCCESS
from casenote.records.training import Checkpoint, TrainReport
from casenote.store import checkpoints
from casenote.store.index import Floats
from casenote.store.values import from_micros, new_id
from casenote.times import now

_FOLDS = 5
_MIN_ROWS = 20
# One-sided, at 5%: 1.65 times the root of 2, since folds train on each other's rows and so count each pair twice.
_PROMOTION_Z = 2.33
_CLOSE_CALL = 1  # How the folds were dealt moves z by about half of this, so a close call is dealt again.
_QUERY_RANK = 32
_CASE_RANK = 160
_DIFFICULTY_RIDGE = 4.0
_LIFT_RIDGE = 4.0
_MAX_STEPS = 60
Ranker = Callable[[Floats, Floats], Floats]


class Gain(NamedTuple):
    """`variance` is that of `value` if the new ranker were no better."""

    value: float
    variance: float


def train(context: Context, seed: int = 0) -> TrainReport:
    """`seed` deals the queries into folds."""
    data = gather(context)
    queries = len({trial.query for trial in data.trials})
    report = TrainReport(False, "", sum(len(trial.shown) for trial in data.trials), queries)
    if report.rows < _MIN_ROWS or queries < _FOLDS:
        needed = f"{_MIN_ROWS} rows from {_FOLDS} different tasks"
        return replace(
            report, reason=f"too little feedback: training needs {needed}; a row is a case shown or a plan used"
        )
    with context.read() as transaction:
        current = retriever.in_use(context, transaction)
    design = Design(data)
    scores, gains = _cross_validate(data, design, current, seed)
    z, rival = z_score(gains), f"checkpoint {current.id}" if current else "similarity"
    if abs(z - _PROMOTION_Z) < _CLOSE_CALL:
        z = fmean([z, *(z_score(_cross_validate(data, design, current, seed + more)[1]) for more in (1, 2))])
    if promoted := z >= _PROMOTION_Z:
        reason = f"it chose cases better than {rival} on held-out tasks (z = {z:.1f})"
    elif gains:
        reason = f"it did not clearly choose cases better than {rival} (z = {z:.1f}; promotion needs {_PROMOTION_Z})"
    else:
        reason = (
            f"no feedback shows that it chooses cases better than {rival}; that takes feedback on several plans "
            "for similar tasks, or new recalls with explore above 0"
        )
    checkpoint_id = new_id()
    report = TrainReport(promoted, reason, report.rows, queries, checkpoint_id, **scores)
    scorer = design.fit(np.ones(len(data.trials), np.bool_))[1]
    until = from_micros(max(trial.time for trial in data.trials))
    with context.write() as transaction:
        context.embedding.verify(transaction)
        latest = retriever.in_use(context, transaction)
        if promoted and (latest and latest.id) != (current and current.id):
            report = replace(report, promoted=False, reason="the retriever in use changed meanwhile; train again")
        checkpoint = Checkpoint(checkpoint_id, now(), context.embedding.embedder.name, until, report.promoted, report)
        retriever.save(transaction, checkpoint, scorer)
    return report


def train_every(context: Context, outcomes: int) -> None:
    with context.write() as transaction:
        transaction.tick(0)  # A scope exists from its first tick.
        checkpoints.save_learner(transaction, replace(checkpoints.learner(transaction), train_every=outcomes))


def _cross_validate(
    data: Trials, design: "Design", current: InUse | None, seed: int
) -> tuple[dict[str, float], list[Gain]]:
    """Score every trial with a model that saw none of its query's rows."""
    used, positions = np.unique(design.query_of, return_inverse=True)
    folds = np.random.default_rng(seed).permutation(len(used))[positions] % _FOLDS
    similarity = np.array(
        [by_similarity(data.queries[t.query], data.cases[t.shown]).mean() if t.shown else 0 for t in data.trials]
    )
    predicted = {name: np.zeros(len(folds)) for name in ("", "baseline_", "query_")}
    gains: list[Gain] = []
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


@dataclass(frozen=True, slots=True)
class Difficulty:
    """The query-only model."""

    weights: Floats
    offset: float

    def rewards(self, queries: Floats) -> Floats:
        return queries @ self.weights + np.float32(self.offset)


class Design:
    """The trials as arrays. Its bases come from the vectors alone, so folds can share them."""

    def __init__(self, data: Trials) -> None:
        self.query_of = np.array([trial.query for trial in data.trials])
        self.rewards = np.array([trial.reward for trial in data.trials], np.float32)
        self.queries = data.queries[self.query_of]
        # The model is linear in the case, so a trial's cases can be summed into one.
        self.exposures = np.zeros((len(data.trials), data.cases.shape[1]), np.float32)
        self._weights = np.ones(len(data.trials), np.float32)
        repeats = np.bincount(self.query_of)
        for position, trial in enumerate(data.trials):
            amounts = trial.draws or dict.fromkeys(trial.shown, 1 / len(trial.shown))
            self.exposures[position] = np.array(list(amounts.values()), np.float32) @ data.cases[list(amounts)]
            if not trial.draws:  # Such rows of one query tend to repeat one outcome.
                self._weights[position] = repeats[trial.query] ** -0.5
        self._all_queries = data.queries
        self._centre = data.queries.mean(axis=0)
        self._query_basis = _basis(data.queries - self._centre, _QUERY_RANK)
        self._case_basis = _basis(data.cases, _CASE_RANK)
        self._left = np.column_stack([(self.queries - self._centre) @ self._query_basis, np.ones_like(self.rewards)])
        self._right = self.exposures @ self._case_basis
        self._cosines = cosines(self.queries, self.exposures)

    def fit(self, rows: NDArray[np.bool_]) -> tuple[Difficulty, Scorer]:
        difficulty = self._fit_difficulty(rows)
        surprise = self.rewards[rows] - difficulty.rewards(self.queries[rows])
        left, right, close, weights = self._left[rows], self._right[rows], self._cosines[rows], self._weights[rows]
        shape = (left.shape[1], right.shape[1])

        def predict(flat: Floats) -> Floats:
            predicted: Floats = ((left @ flat[2:].reshape(shape)) * right).sum(axis=1) + close @ flat[:2]
            return predicted

        def gradient(errors: Floats) -> Floats:
            weighted = errors * weights
            return np.concatenate([weighted @ close, ((left * weighted[:, None]).T @ right).ravel()])

        flat = _solve(lambda flat: gradient(predict(flat)) + np.float32(_LIFT_RIDGE) * flat, gradient(surprise))
        query_map = np.column_stack([self._query_basis, np.zeros_like(self._centre)])
        offset = np.append(-self._centre @ self._query_basis, np.float32(1))
        return difficulty, Scorer(query_map, offset, self._case_basis @ flat[2:].reshape(shape).T, flat[:2])

    def _fit_difficulty(self, rows: NDArray[np.bool_]) -> Difficulty:
        """Ridge regression on each query's mean reward."""
        used, positions = np.unique(self.query_of[rows], return_inverse=True)
        means = np.bincount(positions, self.rewards[rows]) / np.bincount(positions)
        centre = self._all_queries[used].mean(axis=0)
        centred = self._all_queries[used] - centre
        gram = centred.T @ centred + _DIFFICULTY_RIDGE * np.eye(len(centre))
        weights = np.linalg.solve(gram, centred.T @ (means - means.mean())).astype(np.float32)
        return Difficulty(weights, float(means.mean() - centre @ weights))


def _basis(rows: Floats, rank: int) -> Floats:
    """The directions in which the rows vary most."""
    if len(rows) < rows.shape[1]:
        return np.ascontiguousarray(np.linalg.svd(rows, full_matrices=False)[2][:rank].T, np.float32)
    return np.ascontiguousarray(np.linalg.eigh(rows.T @ rows)[1][:, -rank:], np.float32)


def _solve(apply: Callable[[Floats], Floats], target: Floats) -> Floats:
    """Conjugate gradients: the x for which apply(x) is `target`."""
    solution, residual, direction = np.zeros_like(target), target.copy(), target.copy()
    size = first = residual @ residual
    for _ in range(_MAX_STEPS):
        if size <= first * 1e-7:
            break
        applied = apply(direction)
        step = size / (direction @ applied)
        solution += step * direction
        residual -= step * applied
        size, previous = residual @ residual, size
        direction *= size / previous
        direction += residual
    return solution


def by_similarity(query: Floats, cases: Floats) -> Floats:
    return cases[:, : len(query)] @ query


def auc(scores: Numbers, labels: NDArray[np.bool_]) -> float:
    """The chance that a success scores above a failure."""
    return float(_ranks(scores)[labels].mean() - (labels.sum() - 1) / 2) / int((~labels).sum())


def accuracy_and_f1(predicted: NDArray[np.bool_], labels: NDArray[np.bool_]) -> tuple[float, float]:
    return float((predicted == labels).mean()), float(2 * (predicted & labels).sum() / (predicted.sum() + labels.sum()))


def choice_gains(data: Trials, trials: Sequence[Trial], expected: Numbers, new: Ranker, old: Ranker) -> list[Gain]:
    """Independent pieces of evidence that `new` ranks the cases that help above where `old` ranks them.

    Cases are only ever compared within one query, so knowing how hard a query is earns nothing. The evidence is a
    recall's random draws, or else the outcomes of one query with different cases. `expected` is by query.
    """

    def promotions(query: int, cases: list[int]) -> dict[int, float]:
        vector, features = data.queries[query], data.cases[cases]
        moved = _standardised(new(vector, features)) - _standardised(old(vector, features))
        return dict(zip(cases, moved.tolist(), strict=True))

    drawn = []  # each trial's surprise, and how far `new` would have foretold it
    by_query: defaultdict[int, list[Trial]] = defaultdict(list)
    for trial in trials:
        if trial.draws:
            moved = promotions(trial.query, trial.considered)
            surprise = trial.reward - float(expected[trial.query])
            drawn.append((surprise, sum(moved[case] * draw for case, draw in trial.draws.items())))
        else:
            by_query[trial.query].append(trial)
    noise = sum(surprise**2 for surprise, _ in drawn) / max(len(drawn), 1)
    gains = [Gain(surprise * foretold, noise * foretold**2) for surprise, foretold in drawn]
    for query, own in by_query.items():
        mean = sum(trial.reward for trial in own) / len(own)
        moved = promotions(query, sorted({case for trial in own for case in trial.shown}))
        value = sum((t.reward - mean) * sum(moved[c] for c in t.shown) / len(t.shown) for t in own) / len(own)
        gains.append(Gain(value, value**2))
    return [gain for gain in gains if gain.variance > 1e-12]


def z_score(gains: Sequence[Gain]) -> float:
    """Variances are about zero and not about the mean, so that a few equal gains prove nothing."""
    return sum(gain.value for gain in gains) / math.sqrt(sum(gain.variance for gain in gains)) if gains else 0.0


def _standardised(scores: Floats) -> Floats:
    standard: Floats = (scores - scores.mean()) / (scores.std() + np.float32(1e-4))
    return standard


def _ranks(scores: Numbers) -> Numbers:
    """From 0; ties share their mean rank."""
    _, positions, counts = np.unique(scores, return_inverse=True, return_counts=True)
    ranks: Numbers = (np.cumsum(counts) - (counts + 1) / 2)[positions]
    return ranks
