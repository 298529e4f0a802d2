"""Each plan's chance of working on a new task, from the tries on other tasks. Only arithmetic.

A first guess comes from where the task lies among the plans' successes, failures and own words. The plan's record
on similar tasks then corrects it. How similar is similar enough differs between workloads, so several reaches are
weighed by how well each would have foretold the latest tries.

That guess takes a failure for a sign of another kind of task. Where plans both work and fail on the very same kind,
it is luck or change instead, and the record alone decides.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from casenote.cases.changes import weigh_changes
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

_RECORD_ODDS = np.array([-1, -0.5, 0, -2], np.float32)  # of each reach, where the record alone decides
_REFUTED = 2  # It does not, if the guess foretold the latest tries better by these log odds.
_MIXED = 2.5  # the tries that must go against their plan's record
_TWIN = 0.8  # the closeness from which two tasks' wording cannot be why a plan worked on only one
_CHANGED = 0.7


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
    `current` is a `Record`'s, where the record alone decides.
    """

    chance: Numbers
    low: Numbers
    high: Numbers
    weight: Numbers
    gained: Numbers
    fresh: Numbers
    reaches: Numbers
    current: Numbers | None = None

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
    odds = _foretell(tries, rows[:-1], guesses[:-1])
    totals = np.logaddexp.reduce(odds, axis=1)
    reaches, record_reaches = np.exp(odds - totals[:, None])
    member = np.eye(tries.fits.shape[1], dtype=np.float32)[tries.plans]
    if totals[0] - totals[1] < _REFUTED and (by_record := _by_record(tries, member, record_reaches)):
        return by_record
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


def _by_record(tries: Tries, member: Numbers, reaches: Numbers) -> Chances | None:
    """None unless plans have both worked and failed on the same tasks, or clearly at different times."""
    near, worked = reaches @ _kernels(tries.closeness[-1]), tries.rewards >= SUCCESS
    if np.minimum((near * worked) @ member, (near * ~worked) @ member).sum() < _MIXED:
        return None
    chance, fresh, current, changed = weigh_changes(member, near, tries.rewards)
    twins = (tries.closeness[:-1] > _TWIN) & (member.T * worked > 0)[tries.plans]
    if near @ (twins.any(axis=1) & ~worked) < _MIXED and changed < _CHANGED:
        return None
    weight, gained = (near * fresh) @ member, (near * fresh * tries.rewards) @ member
    return Chances(chance, *wilson(chance, weight + 1), weight, gained, fresh, reaches, current)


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


def _foretell(tries: Tries, rows: Positions, guesses: Numbers) -> Numbers:
    """Each reach's log odds, by how well it foretold these tries: a row with the first guess, and one without."""
    plans, rewards = tries.plans[rows], tries.rewards[rows]
    own = (np.arange(len(tries.plans)) < rows[:, None]) & (tries.plans == plans[:, None])
    weights, worth = _kernels(tries.closeness[rows]) * own, _GUESS_TRIES[:, None]
    guessed = guesses[np.arange(len(rows)), plans]
    from_guess = (weights @ tries.rewards + worth * guessed) / (weights.sum(axis=-1) + worth)
    weights *= 0.5 ** (np.cumsum(weights[0, :, ::-1], axis=1)[:, ::-1] / _OWN_HALF_LIFE)
    gained, weight = weights @ tries.rewards, weights.sum(axis=-1)
    # A narrower reach starts from the widest, so it wins only if closeness tells something.
    widest = (gained[0] + 1) / (weight[0] + 2)
    from_record = np.vstack([widest, (gained[1:] + 2 * widest) / (weight[1:] + 2)])
    foretold = np.clip([from_guess, from_record], 0.03, 0.97)
    odds: Numbers = np.log(foretold) @ rewards + np.log(1 - foretold) @ (1 - rewards) + [_REACH_ODDS, _RECORD_ODDS]
    return odds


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
