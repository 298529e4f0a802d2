"""Memory for LLM agents that learns what helped.

The public interface is the names in `__all__`, `casenote.testing` and `casenote.compat.amem`.
"""

from casenote.embedding.base import Embedder
from casenote.errors import (
    CasenoteError,
    ConflictError,
    EmbedderError,
    InputError,
    ModelError,
    NotFoundError,
    StoreError,
)
from casenote.llm import Message, Model, OpenAIModel, Reply, ToolCall, ToolSpec, Usage
from casenote.memory import Memory
from casenote.records.cases import Case, Recall
from casenote.records.imports import ImportReport
from casenote.records.learning import Checkpoint, CurvePoint, Effect, Impact, TrainReport
from casenote.records.notes import Description, Hit, Link, Note
from casenote.records.revisions import Revision

__all__ = [
    "Case",
    "CasenoteError",
    "Checkpoint",
    "ConflictError",
    "CurvePoint",
    "Description",
    "Effect",
    "Embedder",
    "EmbedderError",
    "Hit",
    "Impact",
    "ImportReport",
    "InputError",
    "Link",
    "Memory",
    "Message",
    "Model",
    "ModelError",
    "NotFoundError",
    "Note",
    "OpenAIModel",
    "Recall",
    "Reply",
    "Revision",
    "StoreError",
    "ToolCall",
    "ToolSpec",
    "TrainReport",
    "Usage",
]
