"""What memories did to the reward."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Effect:
    """The change in reward from serving a memory, over `n` outcomes. `verdict` is "helps", "harms" or "unclear".

    `kind` is "note", "case", "lesson" or "overall". A case speaks for its plan on all tasks of its kind.
    A `blocked` memory is no longer served. An unclear one `needs` about that many more exploring outcomes.
    """

    id: str
    kind: str
    lift: float
    low: float
    high: float
    n: int
    verdict: str
    blocked: bool = False
    needs: int | None = None


@dataclass(frozen=True, slots=True)
class CurvePoint:
    """The mean reward, with its 95% interval, of the outcomes since the last point. `outcomes` counts from 1."""

    outcomes: int
    reward: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class PlanRecord:
    """How a plan has done on one kind of task, of which `task` is the first. This is observed, and proves no cause.

    `low` and `high` bound its mean `reward` at 95%. `effect` is what showing it adds, where exploration tells that.
    """

    plan: tuple[str, ...]
    task: str
    case: str
    wins: int
    tries: int
    reward: float
    low: float
    high: float
    effect: Effect | None


@dataclass(frozen=True, slots=True)
class Impact:
    """`memories` come with the clear verdicts first. `curve` is the reward over time, explored or not.

    `plans` come with the most tried first. `unblocked` has the evidence against each memory that is served again.
    """

    overall: Effect
    memories: tuple[Effect, ...]
    curve: tuple[CurvePoint, ...]
    plans: tuple[PlanRecord, ...] = ()
    unblocked: tuple[Effect, ...] = ()


@dataclass(frozen=True, slots=True)
class Blame:
    """What each memory of one recall did to its result, over `reruns` of the task, with the clear verdicts first."""

    recall_id: str
    memories: tuple[Effect, ...]
    reruns: int
