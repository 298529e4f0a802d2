"""Which memories helped, from recalls in which they were withheld at random."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from casenote.cases.estimation import (
    Z_95,
    Estimate,
    Numbers,
    estimate,
    expected_rewards,
    z_for_many,
    z_for_repeated_looks,
)
from casenote.cases.vectors import unpack
from casenote.context import Context
from casenote.errors import NotFoundError, StoreError
from casenote.records.impact import CurvePoint, Effect, Impact
from casenote.store import blocks, cases, notes, recalls
from casenote.store.database import Transaction
from casenote.store.recalls import StoredRecall
from casenote.store.values import to_micros
from casenote.times import now

_MAX_RECALLS = 20_000
_OUTCOMES_PER_COVARIATE = 20
_MAX_COMPANIONS = 12
_CURVE_POINTS = 30
_MIN_PER_POINT = 10


def measure_impact(context: Context) -> Impact:
    overall, memories = review(context)
    with context.read() as transaction:
        return Impact(overall, memories, learning_curve(recalls.rewards(transaction)))


def review(context: Context) -> tuple[Effect, tuple[Effect, ...]]:
    """Estimate the effects, and block each memory that is shown to harm."""
    with context.read() as transaction:
        logged = recalls.judged(transaction, _MAX_RECALLS, explored=True)
        logged = [one for one in logged if one.explore < 1 and (one.served.notes or one.served.cases)]
        kinds = _kinds(transaction, list({memory for one in logged for memory in _chosen(one)}))
        blocked = {effect.id: effect for effect in blocks.in_force(transaction, "note", "case")}
        lifted = blocks.lifted(transaction)
    if not logged:
        return _effect("overall", "overall", Estimate(0, math.inf), Z_95, 0), tuple(blocked.values())
    rewards = np.array([one.reward for one in logged], float)
    expected = expected_rewards(_task_vectors(logged), rewards)
    found = {effect.id: effect for effect in _memory_effects(logged, rewards, expected, kinds, lifted)}
    harmful = [effect for effect in found.values() if effect.verdict == "harms" and effect.id not in blocked]
    # A store that is read-only or full still gives its report.
    with suppress(StoreError):
        blocked |= _block(context, harmful, lifted) if harmful else {}
    ordered = sorted((found | blocked).values(), key=lambda e: (e.verdict == "unclear", e.high - e.low >= 2, -e.lift))
    return _overall(logged, rewards, expected), tuple(ordered)


def unblock(transaction: Transaction, memory_id: str) -> None:
    if not blocks.lift(transaction, memory_id, to_micros(now())):
        raise NotFoundError(f"no blocked memory has the id {memory_id!r} in scope {transaction.scope!r}")


def learning_curve(rewards: Sequence[float]) -> tuple[CurvePoint, ...]:
    if not rewards:
        return ()
    points, count = [], 0
    for part in np.array_split(np.array(rewards), max(1, min(_CURVE_POINTS, len(rewards) // _MIN_PER_POINT))):
        count += len(part)
        # Wilson's interval, which also holds for rewards between 0 and 1, as they vary less.
        mean, spread = float(part.mean()), Z_95**2 / len(part)
        reach = math.sqrt(spread * mean * (1 - mean) + spread**2 / 4)
        low, high = ((mean + spread / 2 + side * reach) / (1 + spread) for side in (-1, 1))
        points.append(CurvePoint(count, mean, max(0.0, min(low, mean)), min(1.0, max(high, mean))))
    return tuple(points)


def _overall(logged: list[StoredRecall], rewards: Numbers, expected: Numbers) -> Effect:
    """From no memory to all that was chosen, by the share that was shown."""
    share = np.array([sum(chosen.values()) / len(chosen) for chosen in map(_chosen, logged)])
    chance = np.array([(1 - one.served.holdout_chance) * (1 - one.explore) for one in logged])
    return _effect("overall", "overall", estimate(rewards, share, chance, expected), Z_95, len(logged))


def _memory_effects(
    logged: list[StoredRecall], rewards: Numbers, expected: Numbers, kinds: dict[str, str], lifted: dict[str, int]
) -> list[Effect]:
    chosen = [_chosen(one) for one in logged]
    chances = np.array([1 - one.explore for one in logged])
    positions: defaultdict[str, list[int]] = defaultdict(list)
    for position, one in enumerate(logged):
        # A recall that was held out whole says nothing about any one memory.
        for memory in () if one.served.held_out else chosen[position]:
            if memory in kinds and one.time > lifted.get(memory, 0):
                positions[memory].append(position)
    estimates = {}
    for memory, own in positions.items():
        # Look-alikes are served together, and their own draws explain much of the reward.
        together = Counter(other for position in own for other in chosen[position] if other != memory)
        most = min(_MAX_COMPANIONS, len(own) // _OUTCOMES_PER_COVARIATE)
        companions = [other for other, count in together.most_common(most) if count >= _OUTCOMES_PER_COVARIATE]
        draws = [
            [chosen[position].get(other, chances[position]) - chances[position] for position in own]
            for other in companions
        ]
        shown = np.array([chosen[position][memory] for position in own], float)
        estimates[memory] = estimate(rewards[own], shown, chances[own], np.column_stack([expected[own], *draws]))
    z = z_for_many(list(estimates.values()))
    return [
        _effect(memory, kinds[memory], one, max(z, z_for_repeated_looks(min(one.error, 1))), len(positions[memory]))
        for memory, one in estimates.items()
    ]


def _effect(memory: str, kind: str, found: Estimate, z: float, count: int) -> Effect:
    low, high = max(-1.0, found.lift - z * found.error), min(1.0, found.lift + z * found.error)
    verdict = "helps" if low > 0 else "harms" if high < 0 else "unclear"
    return Effect(memory, kind, float(found.lift), low, high, count, verdict)


def _block(context: Context, harmful: list[Effect], lifted: dict[str, int]) -> dict[str, Effect]:
    with context.write() as transaction:
        # Meanwhile a memory may have been deleted, or its block reversed.
        stored, lifted_now = _kinds(transaction, [effect.id for effect in harmful]), blocks.lifted(transaction)
        harmful = [e for e in harmful if e.id in stored and lifted_now.get(e.id) == lifted.get(e.id)]
        for effect in harmful:
            blocks.add(transaction, effect)
    return {effect.id: replace(effect, blocked=True) for effect in harmful}


def _chosen(logged: StoredRecall) -> dict[str, bool]:
    return logged.served.notes | logged.served.cases


def _kinds(transaction: Transaction, ids: list[str]) -> dict[str, str]:
    return dict.fromkeys(cases.by_id(transaction, ids), "case") | dict.fromkeys(notes.seqs_of(transaction, ids), "note")


def _task_vectors(logged: list[StoredRecall]) -> Numbers:
    """Zeros for tasks that were erased, or embedded by an earlier embedder."""
    embedder = logged[-1].embedder
    dim = max(len(one.vector) for one in logged if one.embedder == embedder) or 1
    usable = (one.vector if one.embedder == embedder and len(one.vector) == dim else bytes(dim) for one in logged)
    return unpack(list(usable), dim)
