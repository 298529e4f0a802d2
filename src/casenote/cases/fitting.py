"""Fit the retriever in two steps: how hard each task is, and then what its cases add to that."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from casenote.cases.scorer import Scorer, cosines
from casenote.cases.trials import Trials
from casenote.store.index import Floats

_QUERY_RANK = 32
_CASE_RANK = 160
_DIFFICULTY_RIDGE = 4.0
_LIFT_RIDGE = 4.0
_MAX_STEPS = 60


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
