"""The steps of a run so far, which the planner and the executor share, cut to a token budget."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from casenote.llm import Message

# Fewer than tokenizers average in any script, so that a budget holds without knowing the model.
BYTES_PER_TOKEN = 3
_LONG_PROMPT_BYTES = 6_000
_REMINDER_BYTES = 1_000

Exchange = list[Message]
"""An assistant's turn with all that answers it. It is kept or dropped whole."""


@dataclass(slots=True)
class Work:
    """One step of a plan. `result` is None while it is under way."""

    step: str
    exchanges: list[Exchange] = field(default_factory=list)
    result: str | None = None


def size(messages: Iterable[Message]) -> int:
    """In bytes."""
    texts = (message.text + "".join(c.name + c.arguments for c in message.tool_calls) for message in messages)
    return sum(len(text.encode(errors="replace")) for text in texts)


def cut(text: str, most: int) -> str:
    """At most `most` bytes."""
    encoded = text.encode(errors="replace")
    return text if len(encoded) <= most else encoded[: max(most - 3, 0)].decode(errors="ignore") + "..."[: max(most, 0)]


def conversation(history: Sequence[Work], budget: int) -> list[Message]:
    """The executor's view. The oldest tool exchanges go first, then the oldest steps.

    The current step and its last exchange always stay, with its results cut short if they must be.
    """
    room = budget * BYTES_PER_TOKEN
    kept = [replace(work, exchanges=list(work.exchanges)) for work in history]
    current = kept[-1]
    while size(_messages(kept)) > room:
        if oldest := next((work for work in kept if len(work.exchanges) > (work is current)), None):
            del oldest.exchanges[0]
        elif len(kept) > 1:
            del kept[0]
        else:
            if current.exchanges:
                turn, *answers = current.exchanges[0]
                share = (room - size(_messages(kept)) + size(answers)) // len(answers)
                current.exchanges[0] = [turn, *(replace(one, text=cut(one.text, share)) for one in answers)]
            break
    return _messages(kept)


def with_reminder(messages: list[Message], task: str) -> list[Message]:
    """A long prompt also ends with the task, since Ollama drops the start of one that outgrows its context."""
    if size(messages) <= _LONG_PROMPT_BYTES:
        return messages
    *earlier, last = messages
    return [*earlier, replace(last, text=f"{last.text}\n\n(The task is still: {cut(task, _REMINDER_BYTES)})")]


def summary(history: Sequence[Work], budget: int) -> str:
    """The planner's view: each step with its result."""
    share = budget * BYTES_PER_TOKEN // max(len(history), 1)
    entries = (f"Step: {cut(work.step, share // 3)}\nResult: {work.result or '(none)'}" for work in history)
    return "\n".join(cut(entry, share - 1) for entry in entries)


def _messages(history: Sequence[Work]) -> list[Message]:
    messages = []
    for work in history:
        messages.append(Message("user", f"Step: {work.step}"))
        messages += (message for exchange in work.exchanges for message in exchange)
        if work.result is not None:
            messages.append(Message("assistant", work.result or "(no result)"))
    return messages
