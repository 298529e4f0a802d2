"""Simulated agents whose success depends, in a way that is known, on what they are shown or on the plan they use."""

import random
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from casenote.embedding.base import Embedder
from casenote.memory import Memory
from casenote.records.cases import Recall

_KINDS = {
    "Refund the duplicate card charge for {}": "payment",
    "Rebook the cancelled flight of {}": "itinerary",
    "Reset the locked password of {}": "login",
    "Trace the missing parcel sent to {}": "shipment",
    "Translate the rental contract signed by {}": "document",
    "Fix the failing build that was pushed by {}": "pipeline",
}
_PLANS = (
    "Read the {} history first, then act",
    "Ask the owner to confirm the {} details",
    "Reuse the last {} template unchanged",
    "Escalate the {} to a specialist",
)
_NAMES = "Ana Ben Chen Dara Eli Femi Gus Hana Ivan Jo Kim Lars Mia Noor Omar Pia Raj Sam Tess Uma Vik Wen Yara Zoe"
_EASIEST, _HARDEST = 0.7, 0.3
_PLAN_CHANCES = (0.9, 0.6, 0.4, 0.2)
_FOLLOWED_KINDS = 5

KINDS = len(_KINDS)
TASKS = [kind.format(name) for name in _NAMES.split() for kind in _KINDS]


class CachedEmbedder:
    """Embeds each text once, however many runs use it."""

    def __init__(self, embedder: Embedder) -> None:
        self.name, self.dim = embedder.name, embedder.dim
        self._embedder = embedder
        self._vectors: dict[str, NDArray[Any]] = {}

    def embed(self, texts: list[str]) -> NDArray[Any]:
        if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            self._vectors.update(zip(new, self._embedder.embed(new), strict=True))
        return np.array([self._vectors[text] for text in texts])


class SeededMemory(Memory):
    def seeded(self, seed: int) -> Self:
        """Make exploration repeatable."""
        self._context = replace(self._context, chance=random.Random(f"explore {seed}"))
        return self


class World:
    """Each kind of task has four look-alike cases, all stored as successes.

    One adds `effect` to the chance of success when it is shown for its kind, one takes as much away, and two
    do nothing. Which is which is drawn from the seed, so the wording gives nothing away.
    """

    def __init__(self, memory: Memory, seed: int, effect: float) -> None:
        self.memory = memory
        self.effects: dict[str, float] = {}
        self._kind_of: dict[str, str] = {}
        self._random = random.Random(seed)
        chances = np.linspace(_HARDEST, _EASIEST, KINDS).tolist()
        self._base = dict(zip(_KINDS, self._random.sample(chances, KINDS), strict=True))
        for kind, subject in _KINDS.items():
            effects = self._random.sample([effect, -effect, 0, 0], len(_PLANS))
            for plan, planted, name in zip(_PLANS, effects, self._random.sample(_NAMES.split(), 4), strict=True):
                case = memory.add_case(kind.format(name), [plan.format(subject)], reward=1.0)
                self.effects[case.id], self._kind_of[case.id] = planted, kind

    def run(self, per_kind: int, *, k: int = 4, explore: float = 0.0) -> Iterator[float]:
        """Recall, act and give feedback, yielding each reward."""
        for _ in range(per_kind):
            for kind in self._random.sample(list(_KINDS), KINDS):
                recall = self.memory.recall(kind.format(self._random.choice(_NAMES.split())), k, explore=explore)
                added = sum(self.effects[case.id] for case in recall.imitate if self._kind_of[case.id] == kind)
                reward = float(self._random.random() < self._base[kind] + added)
                self.memory.feedback(recall.id, reward)
                yield reward

    def served(self) -> set[str]:
        """The ids of all cases that a recall can still return."""
        recalls = (self.memory.recall(kind.format("Lee"), len(self.effects)) for kind in _KINDS)
        return {case.id for recall in recalls for case in recall.imitate}


class Follower:
    """Starts from an empty bank. It uses the first plan to imitate, or else any that it was not told to avoid.

    Each kind of task has four plans. With `signal` their chances of success differ, in an order drawn from the seed.
    """

    def __init__(self, memory: Memory, seed: int, *, signal: bool = True, kinds: int = _FOLLOWED_KINDS) -> None:
        self._memory = memory
        self._random = random.Random(seed)
        self.chances: dict[str, dict[str, float]] = {}
        for kind, subject in list(_KINDS.items())[:kinds]:
            flat = [self._random.uniform(_HARDEST, _EASIEST)] * len(_PLANS)
            chances = self._random.sample(_PLAN_CHANCES, len(_PLANS)) if signal else flat
            self.chances[kind] = {plan.format(subject): chance for plan, chance in zip(_PLANS, chances, strict=True)}

    def act(self) -> tuple[Recall, float]:
        """Do one task, and give its recall and the true chance of the plan that was used."""
        kind = self._random.choice(list(self.chances))
        plans, recall = self.chances[kind], self._memory.recall(kind.format(self._random.choice(_NAMES.split())))
        advised = [case.plan[0] for case in recall.imitate if case.plan[0] in plans]
        open_plans = [plan for plan in plans if (plan,) not in {case.plan for case in recall.avoid}]
        plan = advised[0] if advised else self._random.choice(open_plans or list(plans))
        self._memory.feedback(recall.id, float(self._random.random() < plans[plan]), plan)
        return recall, plans[plan]

    def swap_best_and_worst(self) -> None:
        for plans in self.chances.values():
            worst, *_, best = sorted(plans, key=plans.__getitem__)
            plans[worst], plans[best] = plans[best], plans[worst]
