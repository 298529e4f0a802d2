"""Pool the cases near a task into plans, and decide which are worth showing."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal

import numpy as np

from casenote.cases.estimation import Numbers
from casenote.cases.evidence import Chances, Tries, estimate_chances
from casenote.cases.fields import spell_times, steps_of, task_key, worked
from casenote.cases.nearby import Nearby, read_nearby
from casenote.cases.reading import record
from casenote.cases.rewording import names_its_task, pool_plans
from casenote.cases.vectors import Scale, features_of, scale_of, unpack
from casenote.context import Context
from casenote.records.cases import SUCCESS, Case, Lesson, PlanEvidence
from casenote.settings import Settings
from casenote.store.index import Floats
from casenote.store.index.vectors import product

_LISTED = 10
_CONSIDERED = 12
_LESSONS = 2
_WITNESSES = 5
_UNKNOWN_RECORD = 0.5  # what is assumed of an agent alone, until outcomes tell
_SCOPE_RECORD_TRIES = 5  # what its record on all tasks is worth, beside that on similar ones
_MARGIN = 0.07
# An agent that is always shown a middling plan never finds a better one, so such a plan is withheld until the agent
# has had a few tries alone.
_CURIOSITY = 0.5
_CURIOSITY_HALF_LIFE = 80  # outcomes, after which such a try counts half
_GOOD_ENOUGH = 0.75
# Where the record alone decides, a plan is served if its chance may well be this high. A lesser one waits until the
# agent has lately had this many tries alone, or they have cost this many successes.
_PROMISING, _SEARCHES, _SEARCH_COST = 0.82, 12, 2.5
_SURE = 0.95
_BEHIND_THE_BEST = 0.15
_FAILING = 0.45
_HASTE = 4
_IMPROVED = 0.2
_NEAR, _LABEL_WORDS = 0.5, 3
_SEASONED = 5  # outcomes without advice
_STALE_PENALTY = 0.1
_LESSON_BONUS = 0.1

Side = Literal["imitate", "try", "avoid"]


@dataclass(frozen=True, slots=True)
class Pick:
    """A plan to serve, and the case that stands for it. `teacher` is another of its cases, which has a lesson.

    If it has `improved`, its whole record undersells it. If it `is_example`, it is shown but not urged.
    """

    side: Side
    case: Case
    evidence: PlanEvidence
    teacher: Case | None
    improved: bool
    is_example: bool = False


@dataclass(frozen=True, slots=True)
class Advice:
    """`plans` and `picks` come best first. `expected` is the reward to expect of following them.

    `teachers` are cases whose plan is not served, but whose lesson is.
    Without `warn`, failed plans are better not named: a small model takes one for a hint, and an agent that is
    told what works, or seldom fails, has no need of them.
    If `seasoned`, the scope has outcomes enough to judge a plan against the agent alone.
    """

    plans: list[PlanEvidence] = field(default_factory=list)
    picks: list[Pick] = field(default_factory=list)
    teachers: list[Case] = field(default_factory=list)
    lessons: list[Lesson] = field(default_factory=list)
    considered: list[str] = field(default_factory=list)
    checkpoint: str | None = None
    expected: float = _UNKNOWN_RECORD
    warn: bool = True
    seasoned: bool = False


@dataclass(slots=True)
class _Plan:
    """`members` are positions among the nearby cases, nearest first; `similar` are those that count in its record.

    `example` is the one that stands for it.
    """

    number: int
    members: list[int]
    similar: list[int]
    chance: float
    example: int = 0
    rank: float = 0.0


def advise(
    context: Context, task: str, vector: Floats, k: int, *, trained: bool, same_task: bool, exploring: bool
) -> Advice:
    """While `exploring`, every plan with a good record is chosen: the experiment will tell what it adds."""
    nearby = read_nearby(context, task, vector, k, trained=trained, same_task=same_task) if k else Nearby()
    if not nearby.cases:
        return Advice()
    return _Adviser(nearby, task, vector, scale_of(context), context.settings).advise(k, exploring)


class _Adviser:
    def __init__(self, nearby: Nearby, task: str, vector: Floats, scale: Scale, settings: Settings) -> None:
        self._nearby, self._cases, self._settings = nearby, nearby.cases, settings
        self._vector, self._scale = vector, scale
        self._seasoned = len(nearby.alone) >= _SEASONED
        dim, key = len(vector), task_key(task)
        self._features = features_of(self._cases, dim)
        tasks, plans = self._features[:, :dim], self._features[:, dim:-1]
        self._cosines = np.where([case.task_key == key for case in self._cases], 1, tasks @ vector)
        self._closeness = scale(self._cosines)
        self._numbers = np.array(pool_plans([case.fields for case in self._cases], plans, scale))
        self._times, tried_cases, rewards = zip(*nearby.tries, strict=True)
        self._tried = tried = np.array(tried_cases)
        self._rewards = np.array(rewards, np.float32)
        wordings = plans[np.unique(self._numbers, return_index=True)[1]]
        between, rows = scale(product(tasks, tasks.T)), np.append(tried, -1)
        closeness = np.vstack([between, self._closeness]).take(tried, axis=1)[rows]
        fits = scale(product(np.vstack([tasks, vector]), wordings.T))[rows]
        self._chances: Chances = estimate_chances(Tries(closeness, fits, self._numbers[tried], self._rewards))
        self._is_similar = (self._closeness >= self._chances.similar) & (self._cosines >= settings.case_similarity)
        if self._is_similar.sum() > _WITNESSES:
            # A task of another kind may be near this one by luck, but not near its neighbours too.
            witnesses = np.argsort(-self._closeness)[:_WITNESSES]
            self._is_similar &= (between[witnesses].mean(axis=0) + self._closeness) / 2 >= self._chances.similar

    def advise(self, k: int, exploring: bool) -> Advice:
        plans = self._ranked()
        own, picks = _UNKNOWN_RECORD, list[Pick]()
        if plans:
            own, bars = self._bars(plans[0])
            # An agent that was advised from the start has no record alone, and gets one once a plan starts to fail.
            compared = self._nearby.alone or (self._nearby.has_feedback and self._chances.current is not None)
            picks = self._picks(plans, bars if compared and not exploring else None)
            if not (self._seasoned and own >= _GOOD_ENOUGH) and all(pick.side == "avoid" for pick in picks):
                picks = [*islice(self._worked_examples(plans), 1), *picks]
        picks = self._within(picks, k)
        served = {self._numbers[self._position(pick.case.id)]: pick for pick in picks}
        listed = [
            served[plan.number].evidence if plan.number in served else self._evidence(plan, None)
            for plan in plans[: max(k, _LISTED)] + [plan for plan in plans[max(k, _LISTED) :] if plan.number in served]
            if plan.similar or plan.number in served
        ]
        teachers = (self._teacher(plan) for plan in plans if plan.number not in served)
        lessons, advised = self._nearby.lessons, [pick for pick in picks if pick.side != "avoid"]
        near = self._scale(unpack([vector for _, vector in lessons], len(self._vector)) @ self._vector)
        return Advice(
            plans=sorted((one for one in listed if one.plan), key=lambda one: one.advice not in ("imitate", "try")),
            picks=picks,
            teachers=list(islice(filter(None, teachers), min(_LESSONS, k - len(picks)))),
            lessons=[lessons[one][0] for one in np.argsort(-near)[:_LESSONS] if near[one] >= self._chances.similar],
            considered=[self._cases[plan.example].id for plan in plans[:_CONSIDERED]],
            checkpoint=self._nearby.retriever and self._nearby.retriever.id,
            expected=advised[0].evidence.chance if advised else own,
            warn=self._nearby.heeds_warnings and not (self._seasoned and (advised or own >= _GOOD_ENOUGH)),
            seasoned=self._seasoned,
        )

    def _ranked(self) -> list[_Plan]:
        plans: dict[int, _Plan] = {}
        numbers, is_similar = self._numbers.tolist(), self._is_similar.tolist()
        for position in np.lexsort((-np.arange(len(self._cases)), -self._closeness)).tolist():
            if (number := numbers[position]) not in plans:
                plans[number] = _Plan(number, [], [], float(self._chances.chance[number]))
            plans[number].members.append(position)
            plans[number].similar += [position] * is_similar[position]
        for plan in plans.values():
            plan.example = self._example(plan)
        examples = [plan.example for plan in plans.values()]
        lifts = np.zeros(len(examples), np.float32)
        if retriever := self._nearby.retriever:
            # The retriever speaks for a plan only as far as the plan's own record does not.
            lifts = 2 * retriever.scorer.lifts(self._vector, self._features[examples])
            lifts *= self._chances.guess_share()[list(plans)]
        for plan, lift in zip(plans.values(), lifts.tolist(), strict=True):
            plan.rank = plan.chance + lift - _STALE_PENALTY * (self._cases[plan.example].id in self._nearby.stale)
        return sorted((plan for plan in plans.values() if not self._is_blocked(plan)), key=lambda plan: -plan.rank)

    def _is_blocked(self, plan: _Plan) -> bool:
        """A block on one case holds for its plan on all tasks like that case's, in the role that did the harm."""
        role = worked(self._cases[plan.example].fields)
        cases = (self._cases[position] for position in plan.similar or plan.members)
        return any(case.id in self._nearby.blocked and worked(case.fields) == role for case in cases)

    def _bars(self, best: _Plan) -> tuple[float, Numbers]:
        """The agent's record without advice when it does something else than this plan, and each plan's bar."""
        alone, chances = self._nearby.alone.values(), self._chances
        members = {self._cases[position].id for position in best.members}
        other = np.array([one.case_id not in members for one in alone])
        rewards = np.array([one.reward for one in alone])
        near = chances.weigh(self._scale(unpack([one.vector for one in alone], len(self._vector)) @ self._vector))
        if chances.current is not None:
            own_tries = np.searchsorted(self._times, spell_times([one.time for one in alone])) - 1
            near = near * chances.current[np.maximum(own_tries, 0)]
        overall = (rewards @ other + 2 * _UNKNOWN_RECORD) / (other.sum() + 2)
        own = float(((near * rewards) @ other + _SCOPE_RECORD_TRIES * overall) / (near @ other + _SCOPE_RECORD_TRIES))
        searches = near * (2 - other)  # An agent that comes back to this plan by itself has little else to find.
        if chances.current is None:
            explored = searches @ 0.5 ** (np.array(list(self._nearby.alone)) / _CURIOSITY_HALF_LIFE)
            failures = chances.weight[best.number] - chances.gained[best.number]
            curiosity = _CURIOSITY * min(1.0, failures / 2) / (1 + explored / 2)
            wanted = np.full_like(chances.chance, min(_GOOD_ENOUGH, own + _MARGIN + curiosity))
        else:
            is_curious = searches.sum() < _SEARCHES and searches.sum() * (best.chance - own) < _SEARCH_COST
            doubt = np.sqrt(chances.chance * (1 - chances.chance) / (chances.weight + 3))
            wanted = is_curious * (_PROMISING - doubt)
        return own, np.minimum(_SURE, np.maximum(own + _MARGIN, wanted))

    def _worked_examples(self, plans: list[_Plan]) -> Iterator[Pick]:
        """Plans that are more than a label, and did well lately and on every similar task, one of them near.

        The first guess takes plans for answers of which one is right, so it doubts one that has rivals. But several
        procedures may work, and a model adapts one that comes with its task.
        """
        for plan in plans:
            example = plan.example
            if example in plan.similar and self._closeness[example] >= _NEAR and self._is_servable(example):
                steps = steps_of(self._cases[example].fields.plan)
                is_label = len(steps) <= 1 and len("".join(steps).split()) <= _LABEL_WORDS
                lately = self._chances.gained[plan.number] / max(self._chances.weight[plan.number], 1e-9)
                worst = min(lately, *(self._cases[one].fields.reward for one in plan.similar))
                if not is_label and worst >= _GOOD_ENOUGH:
                    yield replace(self._pick(plan, "imitate"), is_example=True)

    def _pick(self, plan: _Plan, side: Side) -> Pick:
        case, evidence = self._record(plan.example), self._evidence(plan, side)
        improved = self._chances.current is not None and plan.chance >= (evidence.reward or 0) + _IMPROVED
        return Pick(side, case, evidence, None if case.lesson else self._teacher(plan), improved and side == "imitate")

    def _picks(self, plans: list[_Plan], bars: Numbers | None) -> list[Pick]:
        """With no `bars`, a good record is enough."""
        good, bad = list[Pick](), list[tuple[float, Pick]]()
        for plan in plans:
            if side := self._side(plan, plans[0], None if bars is None else bars[plan.number]):
                pick = self._pick(plan, side)
                if side == "avoid":
                    taught = bool(pick.case.lesson or pick.teacher)
                    bad.append((self._closeness[plan.example] + _LESSON_BONUS * taught, pick))
                else:
                    good.append(pick)
        return good + [pick for _, pick in sorted(bad, key=lambda pair: -pair[0])]

    def _side(self, plan: _Plan, best: _Plan, bar: float | None) -> Side | None:
        example, chances = plan.example, self._chances
        fields = self._cases[example].fields
        if not self._is_servable(example):
            return None
        if not steps_of(fields.plan):  # A lesson alone has no rival to beat.
            return ("imitate" if worked(fields) else "avoid") if plan.similar else None
        weight, gained = chances.weight[plan.number], chances.gained[plan.number]
        if bar is None:
            is_good = plan.chance >= _UNKNOWN_RECORD or (plan.similar and gained > SUCCESS * weight)
        else:
            is_good = plan.chance >= bar and plan.rank >= best.rank - _BEHIND_THE_BEST
        if is_good and self._nearby.wins[example] and self._cosines[example] >= self._settings.case_similarity:
            return "imitate"
        if is_good and bar and plan is best and self._may_guess(example):
            return "try"
        if not plan.similar or gained >= SUCCESS * weight or plan.chance >= _FAILING:
            return None
        # An old failure is forgiven, and sooner while no plan is good: it was unlucky, or things have changed.
        failures = chances.fresh[np.isin(self._tried, plan.similar) & (self._rewards < SUCCESS)]
        if best.chance < _GOOD_ENOUGH:
            # However many failures came before a change, they must not keep a plan from one new try.
            failures = failures**_HASTE if chances.current is None else failures.max(initial=0, keepdims=True) ** 2
        return "avoid" if failures.sum() >= 0.5 else None

    def _may_guess(self, example: int) -> bool:
        """Only a single step whose own words bear on the task is offered unproven."""
        fields, dim = self._cases[example].fields, len(self._vector)
        steps, fit = steps_of(fields.plan), self._features[example, dim:-1] @ self._vector
        fits = len(steps) == 1 and fit >= self._settings.case_similarity
        return bool(self._seasoned and fits and not names_its_task(steps, fields.task))

    def _teacher(self, plan: _Plan) -> Case | None:
        """The plan's nearest case that has a lesson."""
        taught = (one for one in plan.similar if self._is_servable(one) and self._cases[one].fields.lesson)
        return next(map(self._record, taught), None)

    def _within(self, picks: list[Pick], k: int) -> list[Pick]:
        good, bad = ([pick for pick in picks if (pick.side == "avoid") == failed] for failed in (False, True))
        good, bad = good[: self._settings.max_successes][:k], bad[: self._settings.max_failures]
        if len(good) == k and bad and (bad[0].case.lesson or bad[0].teacher):
            last, first = (self._closeness[self._position(pick.case.id)] for pick in (good[-1], bad[0]))
            good = good[:-1] if first > last else good  # The lesson of a nearer failure takes the last place.
        return (good + bad)[:k]

    def _example(self, plan: _Plan) -> int:
        """The nearest case that agrees with the plan's record, and rather one with a lesson than a stale one."""
        chances = self._chances
        works = plan.chance >= _FAILING or chances.gained[plan.number] >= SUCCESS * chances.weight[plan.number]

        def merit(position: int) -> tuple[bool, bool, float]:
            case = self._cases[position]
            bonus = _LESSON_BONUS * bool(case.fields.lesson) - _STALE_PENALTY * (case.id in self._nearby.stale)
            return worked(case.fields) == works, self._is_servable(position), self._closeness[position] + bonus

        return max(plan.members if works else plan.similar or plan.members, key=merit)

    def _evidence(self, plan: _Plan, side: Side | None) -> PlanEvidence:
        example = plan.example
        counted = plan.similar or [example] * (side == "imitate")
        tries = sum(self._cases[one].fields.outcomes for one in counted)
        total = sum(self._cases[one].fields.outcomes * self._cases[one].fields.reward for one in counted)
        return PlanEvidence(
            plan=steps_of(self._cases[example].fields.plan),
            wins=sum(self._nearby.wins[one] for one in counted),
            tries=tries,
            reward=round(total / tries, 4) if tries else None,
            chance=round(plan.chance, 4),
            low=round(float(self._chances.low[plan.number]), 4),
            high=round(float(self._chances.high[plan.number]), 4),
            advice=side,
            case=self._cases[example].id,
        )

    def _is_servable(self, position: int) -> bool:
        return self._cases[position].id not in self._nearby.blocked

    def _position(self, case_id: str) -> int:
        return next(position for position, case in enumerate(self._cases) if case.id == case_id)

    def _record(self, position: int) -> Case:
        case = self._cases[position]
        return record(case, stale=case.id in self._nearby.stale, blocked=False)
