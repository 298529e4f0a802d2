"""Find which memory caused one result, by running its task again with memories left out.

This reads nothing and stores nothing, so it runs wherever the caller's function does.
"""

from collections.abc import Callable

import numpy as np

from casenote.cases import prompt
from casenote.cases.estimation import Numbers
from casenote.errors import ConflictError, InputError
from casenote.limits import check_count, check_share
from casenote.records.cases import LoggedRecall
from casenote.records.impact import Blame, Effect

MAX_RERUNS = 2_000
_FALSE_ALARM = 0.02  # the chance of naming any memory when none matters
_SHUFFLES = 2_000
_DRAFTS = 64


def blame(recall: LoggedRecall, rerun: Callable[[str], float], budget: int) -> Blame:
    """The prompts depend on the recall alone, so the same recall is always tried in the same way."""
    reruns = check_count(budget, "budget", least=2, most=MAX_RERUNS) // 2 * 2
    if not callable(rerun):
        raise InputError("rerun must be a function that takes a prompt and returns a reward from 0 to 1")
    if not recall.lines and any(one.shown for one in recall.chosen) and not recall.plans:
        raise ConflictError(f"recall {recall.id} was logged without its prompt, so it cannot be replayed")
    kinds = {line.memory: line.kind for line in recall.lines if line.text}
    if not kinds:
        return Blame(recall.id, (), 0)
    chance = np.random.default_rng(list(recall.id.encode()))
    signs = _design(reruns, len(kinds), chance)
    rewards = []
    for row in signs:
        kept = {memory for memory, sign in zip(kinds, row, strict=True) if sign > 0}
        reward = rerun(prompt.render([line for line in recall.lines if line.memory in kept]))
        rewards.append(
            check_share(float(reward) if isinstance(reward, bool | np.generic) else reward, "rerun's result")
        )
    effects = [
        Effect(memory, kind, lift, max(-1.0, lift - reach), min(1.0, lift + reach), reruns, _verdict(lift, reach))
        for (memory, kind), (lift, reach) in zip(kinds.items(), _lifts(signs, np.array(rewards), chance), strict=True)
    ]
    return Blame(recall.id, tuple(sorted(effects, key=lambda e: (e.verdict == "unclear", -abs(e.lift)))), reruns)


def _design(reruns: int, count: int, chance: np.random.Generator) -> Numbers:
    """1 where a rerun shows a memory, else -1. Each is shown in half, as unlike the others as can be found."""
    half = np.repeat([1.0, -1.0], reruns // 2)
    signs = np.empty((reruns, 0))
    for _ in range(count):
        drafts = chance.permuted(np.tile(half, (_DRAFTS, 1)), axis=1)
        signs = np.column_stack([signs, drafts[np.square(drafts @ signs).sum(axis=1).argmin()]])
    return signs


def _lifts(signs: Numbers, rewards: Numbers, chance: np.random.Generator) -> list[tuple[float, float]]:
    """Each memory's lift, and how large a lift luck gives any of them when the rewards are shuffled.

    The strongest memory that beats luck is named and its share taken out, and then the rest are tried again.
    """
    found: dict[int, tuple[float, float]] = {}
    while left := [column for column in range(signs.shape[1]) if column not in found]:
        named = np.column_stack([np.ones(len(rewards)), signs[:, list(found)]])
        unexplained = rewards - named @ np.linalg.lstsq(named, rewards, rcond=None)[0]
        contrasts = signs[:, left] * (2 / len(rewards))
        lifts = (unexplained @ contrasts).round(9)
        lucky = np.abs(chance.permuted(np.tile(unexplained, (_SHUFFLES, 1)), axis=1) @ contrasts).max(axis=1)
        reach = float(np.quantile(lucky, 1 - _FALSE_ALARM)) + 1e-6
        strongest = int(np.abs(lifts).argmax())
        settled = [strongest] if abs(lifts[strongest]) > reach else range(len(left))
        found |= {left[one]: (float(lifts[one]), reach) for one in settled}
    return [found[column] for column in range(signs.shape[1])]


def _verdict(lift: float, reach: float) -> str:
    return "helps" if lift > reach else "harms" if lift < -reach else "unclear"
