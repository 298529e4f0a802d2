"""Cases, and what a recall served."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from casenote.records.notes import Note

SUCCESS = 0.5  # the least reward that counts as one


@dataclass(frozen=True, slots=True)
class Case:
    """`reward` is the mean of `outcomes` tries. `worked` says whether the plan is one to imitate.

    `run`, `reason` and `notes` are its source. It is `stale` once one of those notes has changed or gone.
    From `get`, `has_run` says that the run is stored here, and `revision` is the last id in the case's history.
    """

    id: str
    task: str
    plan: tuple[str, ...]
    reward: float
    lesson: str | None
    outcomes: int
    worked: bool
    run: str | None
    reason: str | None
    notes: tuple[str, ...]
    stale: bool
    blocked: bool
    merged_into: str | None
    created: datetime
    has_run: bool = field(default=False, compare=False)
    revision: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class PlanEvidence:
    """A plan worked in `wins` of its `tries` on tasks like this one, for a mean `reward`.

    `chance` is the reward to expect of it here, between `low` and `high`; it favours near and recent tries.
    `advice` is None for a plan that was not served, and "try" for one that fits the task but has not worked on one
    like it yet. `case` is the id of the case that stands for it.
    """

    plan: tuple[str, ...]
    wins: int
    tries: int
    reward: float | None
    chance: float
    low: float
    high: float
    advice: Literal["imitate", "try", "avoid"] | None
    case: str


@dataclass(frozen=True, slots=True)
class Lesson:
    """What a model drew from the case `failure` beside the case `success`. `revises` is its earlier wording's id.

    It was shown before `tries` outcomes, which beat what was expected of them by `lift`. If `retired`, they did not.
    """

    id: str
    text: str
    failure: str
    success: str
    wins: int
    tries: int
    lift: float | None
    retired: bool
    revises: str | None
    created: datetime


@dataclass(frozen=True, slots=True)
class Recall:
    """`plans` has the evidence on each plan, best first. `imitate` and `avoid` have one case of each that is served.

    `prompt` holds the served memories, and is empty when there are none. It leaves out plans to avoid where the
    scope's outcomes say that a warning will not help. `lessons` are those that a model wrote.
    """

    id: str
    notes: tuple[Note, ...]
    imitate: tuple[Case, ...]
    avoid: tuple[Case, ...]
    prompt: str
    plans: tuple[PlanEvidence, ...] = ()
    lessons: tuple[Lesson, ...] = ()


@dataclass(frozen=True, slots=True)
class Line:
    """One entry of a prompt. It is there for the sake of `memory`, and quotes `source`, which is mostly the same.

    `kind` is "note", "case" or "lesson". `text` is None once its source has been erased.
    """

    memory: str
    source: str
    kind: str
    section: str
    text: str | None


@dataclass(frozen=True, slots=True)
class Exposure:
    """A memory that a recall chose, and whether exploration let it through. `kind` is "note" or "case".

    `revision` is the id of the last entry in its history at the time, or None if it has been erased.
    `changed` says that its words have been edited since.
    """

    id: str
    kind: str
    shown: bool
    revision: str | None = None
    changed: bool = False


@dataclass(frozen=True, slots=True)
class LoggedRecall:
    """Each chosen memory was withheld with probability `explore`, unless the recall was `held_out` whole.

    `considered` lists the best cases, chosen or not. `task` is None once a case of that task was deleted.
    `prompt`, its `lines` and `plans` are as they were then, less what has been erased and other scopes' notes.
    `case` is the one that its feedback went to.
    """

    id: str
    time: datetime
    task: str | None
    explore: float
    held_out: bool
    chosen: tuple[Exposure, ...]
    considered: tuple[str, ...]
    checkpoint: str | None
    reward: float | None
    prompt: str = ""
    lines: tuple[Line, ...] = ()
    plans: tuple[PlanEvidence, ...] = ()
    case: str | None = None
