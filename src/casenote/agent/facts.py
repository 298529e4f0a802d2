"""Keep what a run found as notes that cite their source."""

import json
from contextlib import suppress

from pydantic import BaseModel

from casenote.agent.grounding import ungrounded
from casenote.agent.history import BYTES_PER_TOKEN, cut
from casenote.agent.limits import Limits
from casenote.limits import MAX_NAME_CHARS
from casenote.llm import Message, Model
from casenote.llm.structured import ask_structured
from casenote.llm.text import one_line, storable
from casenote.records.notes import Note
from casenote.records.runs import Run, Step
from casenote.remote.client import AnyMemory

_MAX_FACTS = 5
_INSTRUCTION = (
    "From the numbered sources, list the facts that bear on the task. Write each as one full sentence that "
    "makes sense alone, with the number of its source."
)
_EXAMPLE = (
    Message("user", "Task: When does the bakery open?\n\nSource 1, shops.txt: Shops\nBakery, from 7. Bank, from 9."),
    Message("assistant", '{"facts":[{"text":"The bakery opens at 7.","source":1}]}'),
)


class Fact(BaseModel):
    text: str
    source: int


class Facts(BaseModel):
    facts: list[Fact]


def keep_facts(memory: AnyMemory, model: Model, run: Run, limits: Limits) -> list[Note]:
    """A fact is dropped if it cites no source, or has a long number that its source lacks."""
    sources = [step for step in run.steps if step.tool not in (None, "search_memory") and not step.is_error]
    if not sources:
        return []
    share = limits.history_tokens * BYTES_PER_TOKEN // len(sources)
    listed = (cut(f"Source {n}, {_citation(step)}: {step.text}", share) for n, step in enumerate(sources, 1))
    messages = [
        Message("system", _INSTRUCTION),
        *_EXAMPLE,
        Message("user", "\n\n".join([f"Task: {run.task}", *listed])),
    ]
    drafts = []
    for fact in ask_structured(model, messages, Facts, max_tokens=limits.reply_tokens).value.facts[:_MAX_FACTS]:
        if 1 <= fact.source <= len(sources) and (text := storable(fact.text).strip()):
            step = sources[fact.source - 1]
            if not ungrounded(text, [run.task, step.arguments or "", step.text]):
                drafts.append(
                    {"text": text, "source": _citation(step), "metadata": {"run": run.id, "model": model.name}}
                )
    return memory.add_many(drafts)


def _citation(step: Step) -> str:
    """The page or file that the tool read, else the call itself."""
    position = None
    with suppress(ValueError, AttributeError):
        arguments = json.loads(step.arguments or "")
        position = arguments.get("url") or arguments.get("path")
    return one_line(str(position or f"{step.tool} {step.arguments}"), MAX_NAME_CHARS)
