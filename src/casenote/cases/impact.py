"""Each plan's record, and which memories helped, from recalls in which they were withheld at random."""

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
    outcomes_needed,
    wilson,
    z_for_many,
    z_for_repeated_looks,
)
from casenote.cases.fields import steps_of, worked
from casenote.cases.kinds import group_cases
from casenote.cases.reading import tallies
from casenote.cases.vectors import Scale, scale_of, unpack
from casenote.context import Context
from casenote.errors import EmbedderError, NotFoundError, StoreError
from casenote.records.impact import CurvePoint, Effect, Impact, PlanRecord
from casenote.store import blocks, cases, notes, recalls
from casenote.store.cases import StoredCase
from casenote.store.database import Transaction
from casenote.store.recalls import StoredRecall
from casenote.store.values import to_micros
from casenote.times import now

_MAX_RECALLS = 20_000
_MAX_CASES = 2_000
_USUAL_SHARE = 0.63  # of memories that are shown, with explore=0.3
_USUAL_Z = 3.1  # the bound for repeated looks, about where it gives a verdict
_OUTCOMES_PER_COVARIATE = 20
_MAX_COMPANIONS = 12
_CURVE_POINTS = 30
_MIN_PER_POINT = 10


def measure_impact(context: Context) -> Impact:
    overall, memories = review(context)
    with context.read() as transaction:
        curve, unblocked = learning_curve(recalls.rewards(transaction)), blocks.reversed_blocks(transaction)
        stored = cases.page(transaction, _MAX_CASES)
        wins = {case.id: tally.wins for case, tally in zip(stored, tallies(transaction, stored, 0), strict=True)}
    effects = {effect.id: effect for effect in memories if effect.kind == "case"}
    groups = _groups(context, [case for case in stored if case.fields.plan])
    plans = sorted((_plan_record(group, wins, effects) for group in groups), key=lambda one: (-one.tries, -one.reward))
    return Impact(overall, memories, curve, tuple(plans), tuple(unblocked))


def review(context: Context, corrected: Sequence[str] = ()) -> tuple[Effect, tuple[Effect, ...]]:
    """Estimate the effects, and block each memory that is shown to harm.

    An outcome of the `corrected` memories has changed, so their blocks must be earned anew.
    """
    with context.read() as transaction:
        logged = recalls.judged(transaction, _MAX_RECALLS, explored=True)
        logged = [one for one in logged if one.explore < 1 and (one.served.notes or one.served.cases)]
        latest = list(dict.fromkeys(memory for one in reversed(logged) for memory in one.served.cases))
        stored = list(cases.by_id(transaction, latest[:_MAX_CASES]).values())
        kinds = _kinds(
            transaction, list({memory for one in logged for memory in (*one.served.notes, *one.served.cases)})
        )
        blocked = {effect.id: effect for effect in blocks.in_force(transaction, "note", "case")}
        lifted = blocks.lifted(transaction)
    if not logged:
        return _effect("overall", "overall", Estimate(0, math.inf), Z_95, 0, _USUAL_SHARE), tuple(blocked.values())
    # Each recall may pick another case to stand for a plan. The oldest gathers the evidence of all.
    firsts = {
        case.id: group[0].id
        for side in (True, False)
        for group in _groups(context, [case for case in stored if worked(case.fields) == side])
        for case in group
    }
    chosen = [
        one.served.notes | {firsts.get(id, id): shown for id, shown in one.served.cases.items()} for one in logged
    ]
    rewards = np.array([one.reward for one in logged], float)
    expected = expected_rewards(_task_vectors(logged), rewards)
    found = {effect.id: effect for effect in _memory_effects(logged, chosen, rewards, expected, kinds, lifted)}
    harmful = [effect for effect in found.values() if effect.verdict == "harms"]
    doubted = blocked.keys() & {firsts.get(id, id) for id in corrected}
    # A store that is read-only or full still gives its report.
    with suppress(StoreError):
        if (fresh := [effect for effect in harmful if effect.id not in blocked.keys() - doubted]) or doubted:
            renewed = _block(context, fresh, doubted, lifted)
            blocked = {id: effect for id, effect in blocked.items() if id not in doubted} | renewed
    ordered = sorted((found | blocked).values(), key=lambda e: (e.verdict == "unclear", e.high - e.low >= 2, -e.lift))
    return _overall(logged, chosen, rewards, expected), tuple(ordered)


def unblock(transaction: Transaction, memory_id: str) -> None:
    if not blocks.lift(transaction, memory_id, to_micros(now())):
        raise NotFoundError(f"no blocked memory has the id {memory_id!r} in scope {transaction.scope!r}")


def block_again(transaction: Transaction, memory_id: str) -> None:
    if not blocks.restore(transaction, memory_id):
        raise NotFoundError(f"no memory that was unblocked has the id {memory_id!r} in scope {transaction.scope!r}")


def learning_curve(rewards: Sequence[float]) -> tuple[CurvePoint, ...]:
    if not rewards:
        return ()
    parts = np.array_split(np.array(rewards), max(1, min(_CURVE_POINTS, len(rewards) // _MIN_PER_POINT)))
    means, counts = np.array([part.mean() for part in parts]), np.array([float(len(part)) for part in parts])
    points = zip(np.cumsum(counts), means, *wilson(means, counts), strict=True)
    return tuple(CurvePoint(int(count), *map(float, figures)) for count, *figures in points)


def _groups(context: Context, stored: list[StoredCase]) -> list[list[StoredCase]]:
    scale: Scale = np.asarray
    if stored:
        with suppress(EmbedderError):  # A report can do without an embedder that this process does not have.
            scale = scale_of(context)
    # Halfway through a change of embedder, only some vectors can be compared.
    return group_cases([case for case in stored if len(case.vectors) == len(stored[0].vectors)], scale)


def _plan_record(group: list[StoredCase], wins: dict[str, int], effects: dict[str, Effect]) -> PlanRecord:
    first, tries = group[0], sum(case.fields.outcomes for case in group)
    mean = sum(case.fields.outcomes * case.fields.reward for case in group) / tries
    low, high = (float(end[0]) for end in wilson(np.array([mean]), np.array([float(tries)])))
    effect = max((effects[case.id] for case in group if case.id in effects), key=lambda one: one.n, default=None)
    won = sum(wins[case.id] for case in group)
    return PlanRecord(steps_of(first.fields.plan), first.fields.task, first.id, won, tries, mean, low, high, effect)


def _overall(logged: list[StoredRecall], chosen: list[dict[str, bool]], rewards: Numbers, expected: Numbers) -> Effect:
    """From no memory to all that was chosen, by the share that was shown."""
    share = np.array([sum(own.values()) / len(own) for own in chosen])
    chance = np.array([(1 - one.served.holdout_chance) * (1 - one.explore) for one in logged])
    return _effect("overall", "overall", estimate(rewards, share, chance, expected), Z_95, len(logged), chance.mean())


def _memory_effects(
    logged: list[StoredRecall],
    chosen: list[dict[str, bool]],
    rewards: Numbers,
    expected: Numbers,
    kinds: dict[str, str],
    lifted: dict[str, int],
) -> list[Effect]:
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
        _effect(
            memory, kinds[memory], one, max(z, z_for_repeated_looks(min(one.error, 1))), len(own), chances[own].mean()
        )
        for (memory, one), own in zip(estimates.items(), positions.values(), strict=True)
    ]


def _effect(memory: str, kind: str, found: Estimate, z: float, count: int, share_shown: float) -> Effect:
    low, high = max(-1.0, found.lift - z * found.error), min(1.0, found.lift + z * found.error)
    verdict = "helps" if low > 0 else "harms" if high < 0 else "unclear"
    needs = outcomes_needed(found, count, float(share_shown), min(z, _USUAL_Z)) if verdict == "unclear" else None
    return Effect(memory, kind, float(found.lift), low, high, count, verdict, needs=needs)


def _block(context: Context, harmful: list[Effect], doubted: set[str], lifted: dict[str, int]) -> dict[str, Effect]:
    with context.write() as transaction:
        # Meanwhile a memory may have been deleted, or its block reversed.
        stored, lifted_now = _kinds(transaction, [effect.id for effect in harmful]), blocks.lifted(transaction)
        harmful = [e for e in harmful if e.id in stored and lifted_now.get(e.id) == lifted.get(e.id)]
        for memory_id in doubted - lifted_now.keys():
            blocks.forget(transaction, memory_id)
        for effect in harmful:
            blocks.add(transaction, effect)
    return {effect.id: replace(effect, blocked=True) for effect in harmful}


def _kinds(transaction: Transaction, ids: list[str]) -> dict[str, str]:
    return dict.fromkeys(cases.by_id(transaction, ids), "case") | dict.fromkeys(notes.seqs_of(transaction, ids), "note")


def _task_vectors(logged: list[StoredRecall]) -> Numbers:
    """Zeros for tasks that were erased, or embedded by an earlier embedder."""
    embedder = logged[-1].embedder
    dim = max(len(one.vector) for one in logged if one.embedder == embedder) or 1
    usable = (one.vector if one.embedder == embedder and len(one.vector) == dim else bytes(dim) for one in logged)
    return unpack(list(usable), dim)
