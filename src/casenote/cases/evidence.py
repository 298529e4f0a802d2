"""Each plan's chance of working on a new task, from the tries on other tasks. Only arithmetic.

A first guess comes from where the task lies among the plans' successes, failures and own words. The plan's record
on similar tasks then corrects it. How similar is similar enough differs between workloads, so several reaches are
weighed by how well each would have foretold the latest tries.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from casenote.cases.estimation import Numbers, wilson
from casenote.records.cases import SUCCESS

Positions = NDArray[np.intp]

# A logistic regression on `signals`, from scripts/fit_first_guess.py.
WEIGHTS = np.array([-0.9, -2.9, 5.8, 5.3, 5.9, -0.6, 3.9, -5.0, -2.0, 1.7, -4.7], np.float32)

# For each reach: the closeness at which a try counts half, how many tries the first guess is worth, and its log odds.
_REACHES, _GUESS_TRIES, _REACH_ODDS = np.array([[0.4, 0.55, 0.7, 0.85], [1, 2, 4, 4], [-1, -0.5, 0, 0]], np.float32)
_SOFTNESS = 0.06
_FORETOLD = 48
# A try counts half after this many later ones on similar tasks: of its own plan, or of any.
_OWN_HALF_LIFE, _ANY_HALF_LIFE = 12, 50
_NEAR_COPY = 0.75
_PROVEN_TRIES, _PROVEN_REWARD = 3, 0.6


@dataclass(frozen=True, slots=True)
class Tries:
    """Oldest first. `closeness` and `fits` have a row for each try and a last one for the new task.

    `closeness` is to each try's task, and `fits` to each plan's own words. `plans` numbers each try's plan.
    """

    closeness: Numbers
    fits: Numbers
    plans: Positions
    rewards: Numbers


class Chances(NamedTuple):
    """The first five are by plan: `weight` is its tries and `gained` their reward, counted by closeness and age.

    `fresh` is by try: how much of its weight age has left it. `reaches` weighs each reach.
    """

    chance: Numbers
    low: Numbers
    high: Numbers
    weight: Numbers
    gained: Numbers
    fresh: Numbers
    reaches: Numbers

    def weigh(self, closeness: Numbers) -> Numbers:
        """How much tries at these closenesses count."""
        weights: Numbers = self.reaches @ _kernels(closeness)
        return weights

    @property
    def similar(self) -> float:
        """The closeness from which a task is called similar, and its tries are in a plan's printed record."""
        return float(np.clip(self.reaches @ _REACHES - 0.18, 0.45, 0.6))

    def guess_share(self) -> Numbers:
        """By plan, how much of its chance is still the first guess."""
        share: Numbers = 1 - self.weight / (self.weight + self.reaches @ _GUESS_TRIES)
        return share


def estimate_chances(tries: Tries) -> Chances:
    count = len(tries.rewards)
    rows = np.arange(max(0, count - _FORETOLD), count + 1)
    guesses = _first_guesses(tries, rows)
    reaches = _weigh_reaches(tries, rows[:-1], guesses[:-1])
    member = np.eye(tries.fits.shape[1], dtype=np.float32)[tries.plans]
    near = reaches @ _kernels(tries.closeness[-1])
    later = np.cumsum((member * near[:, None])[::-1], axis=0)[::-1] - member * near[:, None]
    fresh = 0.5 ** ((later * member).sum(axis=1) / _OWN_HALF_LIFE + later.sum(axis=1) / _ANY_HALF_LIFE)
    weight, gained = (near * fresh) @ member, (near * fresh * tries.rewards) @ member
    worth = reaches @ _GUESS_TRIES
    chance = (gained + worth * guesses[-1]) / (weight + worth)
    # No guess outweighs a record of mostly failures that the latest try bears out.
    latest = np.ones_like(chance)
    latest[tries.plans[near > 0.5]] = tries.rewards[near > 0.5]
    failing = (latest < SUCCESS) & (gained < 0.45 * weight)
    chance = np.where(failing, np.minimum(chance, (gained + 0.5) / (weight + 1)), chance)
    # Nor does it lift a few lucky tries over a long, good record on the same tasks.
    proven = weight[gained >= _PROVEN_REWARD * weight].max(initial=0)
    lucky = (proven >= _PROVEN_TRIES) & (gained >= 0.5) & (2 * weight < proven)
    chance = np.where(lucky, np.minimum(chance, (gained + 1) / (weight + 2)), chance)
    return Chances(chance, *wilson(chance, weight + 1), weight, gained, fresh, reaches)


def signals(tries: Tries, rows: Positions) -> Numbers:
    """For each of these rows and each plan, what earlier tries alone say of it. Floors stand in for what is missing."""
    count, plans = len(tries.rewards), tries.plans
    member = np.eye(tries.fits.shape[1], dtype=np.float32)[plans]
    earlier, closeness = np.arange(count) < rows[:, None], tries.closeness[rows]
    worked = tries.rewards >= SUCCESS
    known, won = earlier @ member > 0, (earlier & worked) @ member > 0
    # A plan's centre is the sum of the vectors of its own words and of the tasks that it worked on.
    before = np.vecdot(tries.closeness[:-1], np.tri(count, k=-1, dtype=bool) & (member.T * worked > 0)[plans])
    growth = worked * (1 + 2 * (tries.fits[np.arange(count), plans] + before))
    length = np.sqrt(np.maximum(1 + (earlier * growth) @ member, 0.1))
    centre = np.where(known, (tries.fits[rows] + (closeness * (earlier & worked)) @ member) / length, 0.25)
    fit = np.where(known, tries.fits[rows], 0.2)
    order = np.argsort(plans, kind="stable")
    starts = np.searchsorted(plans[order], np.arange(member.shape[1]))
    success, failure = (
        np.maximum.reduceat(np.where(earlier & side, np.maximum(closeness, floor), floor)[:, order], starts, axis=1)
        for side, floor in ((worked, 0.3), (~worked, 0.4))
    )
    columns = (
        np.ones_like(fit), fit, fit - _best_other(fit, 0.2), centre, centre - _best_other(centre, 0.25), won,
        success, failure, _best_other(success, 0.3), fit * ~won, np.maximum(failure - np.maximum(success, 0.4), 0),
    )  # fmt: skip
    return np.stack(columns, axis=-1, dtype=np.float32)


def _first_guesses(tries: Tries, rows: Positions) -> Numbers:
    found = signals(tries, rows)
    won, success, failure = found[..., 5] > 0, found[..., 6], found[..., 7]
    guesses = _logistic(found @ WEIGHTS)
    # The weights were fitted where one plan is right for each task. Elsewhere several work, or none.
    repeated = np.maximum(guesses, 0.7 * _logistic((success - _NEAR_COPY) / _SOFTNESS) * (success > failure))
    plans_that_work = won.sum(axis=1, keepdims=True)
    unproven = guesses * plans_that_work / (plans_that_work + 0.5) * _logistic((_NEAR_COPY - failure) / _SOFTNESS)
    member = np.eye(tries.fits.shape[1], dtype=np.float32)[tries.plans] * (tries.rewards >= SUCCESS)[:, None]
    usual_reward = (tries.rewards @ member + 1e-6) / (member.sum(axis=0) + 1e-6)
    clipped: Numbers = np.clip(np.where(won, repeated * usual_reward, unproven), 0.02, 0.97)
    return clipped


def _weigh_reaches(tries: Tries, rows: Positions, guesses: Numbers) -> Numbers:
    plans, rewards = tries.plans[rows], tries.rewards[rows]
    own = (np.arange(len(tries.plans)) < rows[:, None]) & (tries.plans == plans[:, None])
    weights, worth = _kernels(tries.closeness[rows]) * own, _GUESS_TRIES[:, None]
    guessed = guesses[np.arange(len(rows)), plans]
    foretold = np.clip((weights @ tries.rewards + worth * guessed) / (weights.sum(axis=-1) + worth), 0.03, 0.97)
    odds = _REACH_ODDS + np.log(foretold) @ rewards + np.log(1 - foretold) @ (1 - rewards)
    shares: Numbers = np.exp(odds - np.logaddexp.reduce(odds))
    return shares


def _kernels(closeness: Numbers) -> Numbers:
    """One more axis in front, for the reaches."""
    return _logistic(np.subtract.outer(_REACHES, closeness) / -_SOFTNESS)


def _best_other(values: Numbers, floor: float) -> Numbers:
    """For each column, the greatest of the others in its row."""
    ranked = np.sort(np.hstack([values, np.full_like(values[:, :1], floor)]), axis=1)
    best: Numbers = np.where(values >= ranked[:, -1:], ranked[:, -2:-1], ranked[:, -1:])
    return best


def _logistic(values: Numbers) -> Numbers:
    result: Numbers = 0.5 + 0.5 * np.tanh(values / 2)
    return result
