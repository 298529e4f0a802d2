"""Find out whether a model works."""

import time
from dataclasses import dataclass

from pydantic import BaseModel

from casenote.errors import ModelError
from casenote.llm.model import Message, Model
from casenote.llm.structured import ask_structured


@dataclass(frozen=True)
class ModelCheck:
    """`detail` is one line. After a failure it says how to mend it."""

    ok: bool
    detail: str


class _Probe(BaseModel):
    ready: bool


def check_model(model: Model) -> ModelCheck:
    """Make one tiny structured request, the way that real work does."""
    started = time.monotonic()
    try:
        result = ask_structured(model, [Message("user", "Are you ready?")], _Probe, max_tokens=500)
    except ModelError as error:
        return ModelCheck(False, str(error))
    seconds = time.monotonic() - started
    return ModelCheck(
        True, f"{model.name} gave a valid reply in {seconds:.1f} s, for {result.usage.total_tokens} tokens"
    )
