import math
import random
from dataclasses import replace

import numpy as np
import pytest
from support.word_embedder import WordCounts

from casenote import NotFoundError
from casenote.bench.impact import measure_detection
from casenote.bench.simulation import SeededMemory
from casenote.cases.estimation import Z_95, Estimate, estimate, expected_rewards, z_for_many, z_for_repeated_looks

TASK = "refund the duplicate charge"


@pytest.fixture
def memory(db):
    with SeededMemory(db, embedder=WordCounts()) as opened:
        yield opened.seeded(0)


def play(memory, rounds, chance_of, explore=0.5):
    luck = random.Random(0)
    for _ in range(rounds):
        recall = memory.recall(TASK, explore=explore)
        memory.feedback(recall.id, float(luck.random() < chance_of({m.id for m in (*recall.notes, *recall.imitate)})))


def test_without_exploration_or_with_little_data_nothing_is_claimed(memory):
    case = memory.add_case(TASK, "refund it", 1)
    play(memory, 12, lambda shown: case.id in shown, explore=0)
    impact = memory.impact()
    assert (impact.overall.verdict, impact.overall.n, impact.memories) == ("unclear", 0, ())
    assert impact.curve[0].reward == 1 and impact.overall.needs > 50
    assert [(plan.case, plan.wins, plan.tries) for plan in impact.plans] == [(case.id, 1, 1)]
    play(memory, 12, lambda shown: case.id in shown)
    assert [(effect.verdict, effect.low, effect.high) for effect in memory.impact().memories] == [("unclear", -1, 1)]


def test_feedback_alone_blocks_a_harmful_note_and_the_user_can_reverse_it(memory):
    good, note = memory.add_case(TASK, "refund the later", 1), memory.add(f"never {TASK}")
    play(memory, 120, lambda shown: 0.5 + 0.5 * (good.id in shown) - 0.5 * (note.id in shown))
    assert memory.recall(TASK).notes == ()
    effects = {effect.id: effect for effect in memory.impact().memories}
    assert (effects[note.id].verdict, effects[note.id].blocked, effects[good.id].verdict) == ("harms", True, "helps")
    assert effects[good.id].low < 0.5 < effects[good.id].high

    memory.unblock(note.id)
    assert not any(effect.blocked for effect in memory.impact().memories)
    assert [one.id for one in memory.recall(TASK).notes] == [note.id]
    with pytest.raises(NotFoundError):
        memory.unblock(note.id)
    assert memory.impact().unblocked == (replace(effects[note.id], blocked=False),)
    memory.block(note.id)
    assert memory.recall(TASK).notes == () and effects[note.id] in memory.impact().memories
    memory.delete(good.id)
    assert good.id not in {effect.id for effect in memory.impact().memories}


@pytest.mark.one_database
def test_a_plan_is_judged_and_blocked_across_its_cases(memory):
    first, *_ = [memory.add_case(f"{TASK} {number}", "shrug", 1) for number in range(10)]
    recalls = []
    for number in range(40):
        recalls.append(memory.recall(f"{TASK} {number % 10}", explore=0.5))
        memory.feedback(recalls[-1].id, not recalls[-1].imitate)
    [effect] = memory.impact().memories
    assert (effect.id, effect.blocked, memory.impact().plans[0].effect) == (first.id, True, effect)
    assert memory.recall(f"{TASK} 7").imitate == ()
    for recall in recalls:
        memory.feedback(recall.id, 1, replace=True)
    assert memory.recall(f"{TASK} 7", explore=1e-9).imitate


def test_the_simulation_finds_planted_effects():
    result = measure_detection(WordCounts(), range(1), 300, 0.3, 0.3, lambda *_: None)
    assert result.found >= 11 and result.stopped >= 5 and result.misjudged == 0


def test_intervals_cover_when_the_chance_of_exposure_follows_difficulty():
    rng, covered, lifts = np.random.default_rng(0), [], []
    kinds = np.arange(300) % 2
    chance = np.where(kinds, 0.9, 0.4)
    for _ in range(600):
        shown = (rng.random(300) < chance).astype(float)
        rewards = (rng.random(300) < 0.2 + 0.5 * kinds + 0.2 * shown).astype(float)
        found = estimate(rewards, shown, chance, expected_rewards(np.eye(2)[kinds], rewards))
        covered.append(abs(found.lift - 0.2) < Z_95 * found.error)
        lifts.append(found.lift)
    assert 0.93 < np.mean(covered) < 0.98
    assert np.mean(lifts) == pytest.approx(0.2, abs=0.01)


def test_looking_after_every_outcome_rarely_misleads():
    counts = np.arange(1, 2_001)
    scores = np.abs(np.random.default_rng(0).normal(size=(500, 2_000)).cumsum(axis=1)) / np.sqrt(counts)
    bounds = [z_for_repeated_looks(1 / math.sqrt(count)) for count in counts]
    assert (scores > bounds).any(axis=1).mean() <= 0.05 < (scores > Z_95).any(axis=1).mean()


def test_more_memories_need_stronger_evidence():
    lucky = Estimate(0.33, 0.1)
    assert z_for_many([lucky]) < 3.3 < z_for_many([lucky, *[Estimate(0, 0.1)] * 500])
