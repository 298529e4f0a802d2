"""Model calls. `structured` loads pydantic, so it is imported by its own name."""

from typing import TYPE_CHECKING

from casenote.lazy import lazy_names

if TYPE_CHECKING:
    from casenote.llm.calls import call_model, require_model
    from casenote.llm.choosing import Model, resolve_model
    from casenote.llm.media import image_url, transcribe
    from casenote.llm.model import BadReplyError, CallError, Message, Reply, ToolCall, ToolSpec, UnavailableError, Usage
    from casenote.llm.openai_model import OpenAIModel
else:
    _HOMES = {
        "calls": "call_model require_model",
        "choosing": "Model resolve_model",
        "media": "image_url transcribe",
        "model": "BadReplyError CallError Message Reply ToolCall ToolSpec UnavailableError Usage",
        "openai_model": "OpenAIModel",
    }
    __getattr__ = lazy_names(__name__, _HOMES)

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
