"""What was learned from outcomes."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Effect:
    """The change in reward from serving a memory, over `n` outcomes. `verdict` is "helps", "harms" or "unclear".

    `kind` is "note", "case" or "overall". A `blocked` memory is no longer served.
    """

    id: str
    kind: str
    lift: float
    low: float
    high: float
    n: int
    verdict: str
    blocked: bool = False


@dataclass(frozen=True, slots=True)
class CurvePoint:
    """The mean reward, with its 95% interval, of the outcomes since the last point. `outcomes` counts from 1."""

    outcomes: int
    reward: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Impact:
    """`memories` come with the clear verdicts first. `curve` is the reward over time, explored or not."""

    overall: Effect
    memories: tuple[Effect, ...]
    curve: tuple[CurvePoint, ...]


@dataclass(frozen=True, slots=True)
class TrainReport:
    """Scores are on held-out queries: the new model's, similarity's (`baseline_`) and a query-only model's.

    They are None with too little data. `reason` says why the `checkpoint` was promoted or not.
    """

    promoted: bool
    reason: str
    rows: int
    queries: int
    checkpoint: str | None = None
    auc: float | None = None
    accuracy: float | None = None
    f1: float | None = None
    baseline_auc: float | None = None
    baseline_accuracy: float | None = None
    baseline_f1: float | None = None
    query_auc: float | None = None
    query_accuracy: float | None = None
    query_f1: float | None = None


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A trained retriever. It learned from `report.rows` rows, the latest of which dates from `trained_until`."""

    id: str
    created: datetime
    embedder: str
    trained_until: datetime
    active: bool
    report: TrainReport
