"""The vectors of tasks and plans, as they are stored and as they are used."""

from collections.abc import Callable, Sequence

import numpy as np

from casenote.cases.fields import Plan, steps_of
from casenote.context import Context
from casenote.embedding.loading import DEFAULT_EMBEDDER
from casenote.store.cases import StoredCase
from casenote.store.index import Floats
from casenote.store.index.vectors import unit_rows

_EMBEDDED_CHARS = 2_000
_UNRELATED = (
    "Prune apple trees before spring",
    "Why does my compiler report undefined symbols?",
    "She booked two tickets to Lisbon",
    "Quarterly revenue fell by nine percent",
    "Simmer lentils with garlic",
    "Who won yesterday's hockey final?",
)
_USUAL_UNRELATED_COSINE = 0.1
_floors = {DEFAULT_EMBEDDER: 0.0}

Scale = Callable[[Floats], Floats]


def scale_of(context: Context) -> Scale:
    """From this embedder's cosines to closeness, which is about 0 for unrelated texts. Some put those at 0.7."""
    embedder = context.embedding.embedder
    if embedder.name not in _floors:
        vectors = np.array([encoding.vector for encoding in context.encode(_UNRELATED)])
        _floors[embedder.name] = min(0.95, float(np.median((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)])))
    floor = _floors[embedder.name]
    if floor <= _USUAL_UNRELATED_COSINE:
        return np.asarray
    return lambda cosines: (cosines - floor) / (1 - floor)


def task_text(task: str) -> str:
    """What is embedded of a task."""
    return task.strip()[:_EMBEDDED_CHARS]


def plan_text(plan: Plan) -> str:
    return " ".join(steps_of(plan))[:_EMBEDDED_CHARS] or "no plan"


def embed_packed(context: Context, texts: Sequence[str]) -> dict[str, bytes]:
    distinct = list(dict.fromkeys(texts))
    packed: dict[str, bytes] = {}
    for start in range(0, len(distinct), 256):  # An encoding also holds word vectors, which add up.
        batch = distinct[start : start + 256]
        packed.update(zip(batch, (pack(encoding.vector) for encoding in context.encode(batch)), strict=True))
    return packed


def pack(vector: Floats) -> bytes:
    return bytes(np.rint(vector * (127 / max(float(np.abs(vector).max()), 1e-12))).astype(np.int8))


def unpack(packed: Sequence[bytes], dim: int) -> Floats:
    """Unit rows."""
    return unit_rows(np.frombuffer(b"".join(packed), np.int8).reshape(-1, dim))


def case_features(vectors: Sequence[bytes], rewards: Sequence[float], dim: int) -> Floats:
    """A row for each case: its task's vector, its plan's vector, and its reward around zero."""
    both = unpack(vectors, dim).reshape(len(vectors), 2 * dim)
    return np.column_stack([both, np.array(rewards, np.float32) - np.float32(0.5)])


def features_of(cases: Sequence[StoredCase], dim: int) -> Floats:
    return case_features([case.vectors for case in cases], [case.fields.reward for case in cases], dim)
