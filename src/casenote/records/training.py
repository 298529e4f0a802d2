"""Trained retrievers, and how they scored."""

from dataclasses import dataclass
from datetime import datetime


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
