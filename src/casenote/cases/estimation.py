"""The statistics of impact: effects of random exposure, and intervals that bear many tests and many looks."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.floating[Any]]

ALPHA = 0.05
Z_95 = NormalDist().inv_cdf(1 - ALPHA / 2)

_MIN_PER_ARM = 10
_RIDGE = 2.0
_FOLDED_DIMENSIONS = 48
_TYPICAL_LIFT = 0.2  # the size of effect at which the bound for repeated looks is tightest


class Estimate(NamedTuple):
    """`error` is the standard error, and infinite with too little data."""

    lift: float
    error: float


def expected_rewards(vectors: Numbers, rewards: Numbers) -> Numbers:
    """How hard each task is, by ridge regression on all the other tasks' outcomes.

    Leaving its own outcome out keeps the value independent of what was withheld from it.
    """
    # This runs inside feedback. A few dimensions tell kinds of task apart, and einsum, unlike BLAS, does not
    # wait for a second core on a busy machine.
    padded = np.pad(vectors, ((0, 0), (0, -vectors.shape[1] % _FOLDED_DIMENSIONS)))
    folded = padded.reshape(len(vectors), -1, _FOLDED_DIMENSIONS).sum(axis=1)
    centred = folded - folded.mean(axis=0)
    deviations = rewards - rewards.mean()
    gram = np.einsum("ij,ik->jk", centred, centred) + _RIDGE * np.eye(_FOLDED_DIMENSIONS)
    solved = np.einsum("ij,jk->ik", centred, np.linalg.inv(gram).astype(centred.dtype))
    leverage = np.einsum("ij,ij->i", solved, centred)
    fitted = np.einsum("ij,j->i", solved, np.einsum("ij,i->j", centred, deviations))
    expected: Numbers = (fitted - leverage * deviations) / (1 - leverage)
    return expected


def estimate(rewards: Numbers, exposure: Numbers, chance: Numbers, covariates: Numbers) -> Estimate:
    """Regress the reward on exposure less its logged expectation.

    That difference is independent of everything else about the task, even if `explore` changed along the way.
    The covariates only take up noise.
    """
    shown = int(np.count_nonzero(exposure))
    withheld = len(exposure) - shown
    if not shown or not withheld:
        return Estimate(0.0, math.inf)
    if min(shown, withheld) < _MIN_PER_ARM:
        return Estimate(float(rewards[exposure > 0].mean() - rewards[exposure == 0].mean()), math.inf)
    design = np.column_stack([exposure - chance, np.ones(len(rewards)), covariates])
    solver = np.linalg.pinv(design.T @ design, hermitian=True) @ design.T
    coefficients = solver @ rewards
    residuals = rewards - design @ coefficients
    leverage = np.minimum(np.einsum("ij,ji->i", design, solver), 0.99)
    robust = np.sum((solver[0] * residuals / (1 - leverage)) ** 2)  # HC3
    # A small arm whose few rewards happen to agree would look certain. It gets at least the pooled
    # variance, and the doubt of one more outcome going the other way.
    pooled = np.sum(solver[0] ** 2) * np.sum(residuals**2) / (len(rewards) - design.shape[1])
    doubt = np.ptp(rewards) ** 2 * (1 / shown**2 + 1 / withheld**2) or 1 / min(shown, withheld) ** 2
    return Estimate(float(np.clip(coefficients[0], -1, 1)), math.sqrt(max(robust, pooled) + doubt))


def wilson(means: Numbers, counts: Numbers) -> tuple[Numbers, Numbers]:
    """Wilson's 95% interval, which also holds for rewards between 0 and 1, as they vary less."""
    spread = Z_95**2 / counts
    reach = np.sqrt(spread * np.maximum(means * (1 - means), 0) + spread**2 / 4)
    low, high = ((means + spread / 2 + side * reach) / (1 + spread) for side in (-1, 1))
    return np.clip(low, 0, means), np.clip(high, means, 1)


def outcomes_needed(found: Estimate, count: int, share_shown: float, z: float) -> int:
    """About how many more outcomes would give a verdict, if the lift is as it seems or else of a typical size."""
    known = math.isfinite(found.error)
    variance = found.error**2 * count if known else 0.25 / (share_shown * (1 - share_shown))
    lift = max(abs(found.lift) * known, _TYPICAL_LIFT)
    return max(_MIN_PER_ARM, int(round(variance * (z / lift) ** 2 - count, -1)))


def z_for_many(estimates: Sequence[Estimate]) -> float:
    """The Benjamini-Hochberg threshold: at most 5% of the memories that pass it are expected to be neutral."""
    scores = sorted((abs(one.lift) / one.error for one in estimates if math.isfinite(one.error)), reverse=True)
    for found in range(len(scores), 0, -1):
        z = NormalDist().inv_cdf(1 - ALPHA * found / len(scores) / 2)
        if scores[found - 1] > z or found == 1:
            return z
    return Z_95


def z_for_repeated_looks(error: float) -> float:
    """Robbins' normal-mixture boundary, which a neutral memory ever crosses with probability at most 5%."""
    information = (_TYPICAL_LIFT / error) ** 2
    return math.sqrt((1 + 1 / information) * math.log((1 + information) / ALPHA**2))
