"""Cases, and what a recall served."""

from dataclasses import dataclass
from datetime import datetime

from casenote.records.notes import Note

SUCCESS = 0.5  # the least reward that counts as one


@dataclass(frozen=True, slots=True)
class Case:
    """`reward` is the mean of `outcomes` tries. `worked` says whether the plan is one to imitate.

    `run`, `reason` and `notes` are its source. It is `stale` once one of those notes has changed or gone.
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


@dataclass(frozen=True, slots=True)
class Recall:
    """`prompt` holds exactly the memories listed here, and is empty when there are none."""

    id: str
    notes: tuple[Note, ...]
    imitate: tuple[Case, ...]
    avoid: tuple[Case, ...]
    prompt: str


@dataclass(frozen=True, slots=True)
class Exposure:
    """A memory that a recall chose, and whether exploration let it through. `kind` is "note" or "case"."""

    id: str
    kind: str
    shown: bool


@dataclass(frozen=True, slots=True)
class LoggedRecall:
    """Each chosen memory was withheld with probability `explore`, unless the recall was `held_out` whole.

    `considered` lists the best cases, chosen or not. `task` is None once a case of that task was deleted.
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
