"""How fast a simulated agent that follows its memory finds the best plan, from no cases at all."""

from dataclasses import dataclass
from statistics import fmean

from casenote.bench.impact import Progress
from casenote.bench.simulation import Follower
from casenote.embedding.base import Embedder
from casenote.memory import Memory

OUTCOMES = 200
CHANGE_AFTER, FOLLOW_WITHIN = 60, 30


@dataclass
class Following:
    """`success` and the two counts of plans are means over the runs, and the rest are totals.

    `plans` are those that `impact` lists, and `tried` the real pairs of a kind of task and a plan that were tried.
    """

    runs: int
    success: float = 0.0
    plans: float = 0.0
    tried: float = 0.0
    contradictions: int = 0
    followed_change: int = 0
    promoted: int = 0
    promoted_without_signal: int = 0


def measure_following(embedder: Embedder, seeds: range, progress: Progress) -> Following:
    total = Following(len(seeds))
    for done, seed in enumerate(seeds, 1):
        with Memory(":memory:", embedder=embedder) as memory:
            follower = Follower(memory, seed)
            recalls, chances = zip(*(follower.act() for _ in range(OUTCOMES)), strict=True)
            total.success += fmean(chances[OUTCOMES // 2 :]) / len(seeds)
            total.plans += len(memory.impact().plans) / len(seeds)
            total.tried += len({case.plan for case in memory.cases()}) / len(seeds)
            total.contradictions += sum(
                not {case.plan for case in one.imitate}.isdisjoint(case.plan for case in one.avoid) for one in recalls
            )
            total.promoted += memory.train().promoted
            aimless = Follower(without := memory.scoped("no signal"), seed, signal=False)
            for _ in range(OUTCOMES):
                aimless.act()
            total.promoted_without_signal += without.train().promoted
            total.followed_change += follows_a_change(memory.scoped("change"), seed)
        progress(done, len(seeds))
    return total


def follows_a_change(memory: Memory, seed: int) -> bool:
    """Whether the advice soon names the new best plan, once the best and the worst have changed places."""
    follower = Follower(memory, seed, kinds=1)
    for _ in range(CHANGE_AFTER):
        follower.act()
    follower.swap_best_and_worst()
    [plans] = follower.chances.values()
    later = (follower.act() for _ in range(FOLLOW_WITHIN + 1))
    return any(recall.imitate and chance == max(plans.values()) for recall, chance in later)
