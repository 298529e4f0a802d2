"""Memory for LLM agents that learns what helped.

The public interface is the names in `__all__`, `casenote.testing` and `casenote.compat.amem`.
"""

from typing import TYPE_CHECKING

from casenote.embedding.base import Embedder
from casenote.errors import (
    AccessError,
    CasenoteError,
    ConflictError,
    EmbedderError,
    InputError,
    ModelError,
    NotFoundError,
    ReadOnlyError,
    StoreError,
)
from casenote.lazy import lazy_names
from casenote.llm import Message, Model, Reply, ToolCall, ToolSpec, Usage
from casenote.records.access import Stats, Token
from casenote.records.cases import Case, Exposure, Lesson, Line, LoggedRecall, PlanEvidence, Recall
from casenote.records.forgetting import Forgotten, ForgottenItem
from casenote.records.images import Image
from casenote.records.impact import Blame, CurvePoint, Effect, Impact, PlanRecord
from casenote.records.imports import ImportReport, Sample
from casenote.records.items import Item
from casenote.records.notes import Description, Hit, Link, Note
from casenote.records.revisions import Consequences, Revision
from casenote.records.runs import Run, RunUsage, Step
from casenote.records.statements import Profile, Statement
from casenote.records.training import Checkpoint, TrainReport
from casenote.records.upkeep import EnrichReport, Proposal, QueueStatus

# Each of these takes long to import, and few programs need them all.
if TYPE_CHECKING:
    from casenote.agent.agent import Agent
    from casenote.agent.limits import Limits
    from casenote.agent.tools.tool import Tool
    from casenote.aio import AsyncMemory
    from casenote.llm.openai_model import OpenAIModel
    from casenote.memory import Memory
    from casenote.remote.client import Client
else:
    _LAZY = {
        "Memory": "casenote.memory",
        "AsyncMemory": "casenote.aio",
        "Client": "casenote.remote.client",
        "Agent": "casenote.agent.agent",
        "Limits": "casenote.agent.limits",
        "Tool": "casenote.agent.tools.tool",
        "OpenAIModel": "casenote.llm.openai_model",
    }
    __getattr__ = lazy_names(__name__, _LAZY)

    def __dir__() -> list[str]:
        return [*globals(), *_LAZY]


__all__ = [
    "AccessError",
    "Agent",
    "AsyncMemory",
    "Case",
    "Blame",
    "Consequences",
    "Exposure",
    "Lesson",
    "Line",
    "LoggedRecall",
    "PlanEvidence",
    "PlanRecord",
    "CasenoteError",
    "Checkpoint",
    "Client",
    "ConflictError",
    "CurvePoint",
    "Description",
    "Effect",
    "Embedder",
    "EmbedderError",
    "EnrichReport",
    "Forgotten",
    "ForgottenItem",
    "Hit",
    "Image",
    "Impact",
    "ImportReport",
    "InputError",
    "Item",
    "Limits",
    "Link",
    "Memory",
    "Message",
    "Model",
    "ModelError",
    "NotFoundError",
    "Note",
    "OpenAIModel",
    "Profile",
    "Proposal",
    "QueueStatus",
    "ReadOnlyError",
    "Recall",
    "Reply",
    "Revision",
    "Run",
    "RunUsage",
    "Sample",
    "Statement",
    "Stats",
    "Step",
    "StoreError",
    "Token",
    "Tool",
    "ToolCall",
    "ToolSpec",
    "TrainReport",
    "Usage",
]
