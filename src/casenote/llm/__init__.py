"""Model calls. `structured` and `check` load pydantic, so they are imported by their own names."""

from casenote.llm.calls import call_model, require_model, resolve_model
from casenote.llm.failures import BadReplyError, CallError, UnavailableError
from casenote.llm.media import image_url, transcribe
from casenote.llm.model import Message, Model, Reply, ToolCall, ToolSpec, Usage
from casenote.llm.openai_model import OpenAIModel

__all__ = [
    "BadReplyError",
    "CallError",
    "Message",
    "Model",
    "OpenAIModel",
    "Reply",
    "ToolCall",
    "ToolSpec",
    "UnavailableError",
    "Usage",
    "call_model",
    "image_url",
    "require_model",
    "resolve_model",
    "transcribe",
]
