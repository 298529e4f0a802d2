"""The planner: it writes steps, and from their results answers or writes more."""

from collections.abc import Sequence
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator

from casenote.agent.grounding import without_guess
from casenote.agent.history import cut, summary, with_reminder
from casenote.agent.progress import Progress
from casenote.agent.tools import Tool
from casenote.llm import BadReplyError, Message, Model
from casenote.llm.structured import ask_structured
from casenote.llm.text import one_line, storable

_MAX_STEP_BYTES = 2_000
_MAX_DESCRIPTION_CHARS = 120

# Models often send a numeric answer as a number, and nothing as null.
_Text = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, int | float) else value or "")]

_PLAN = (
    "You plan a task for a helper. Write as few steps as you can, each one short sentence that names a tool. "
    "Do not solve the task yourself.\nThe helper's tools:\n{tools}"
)
# Without these, a small model pads its plan with guesses at the answer, and later believes them.
_PLAN_EXAMPLES = (
    Message("user", "Task: Where was the author of Emma born?"),
    Message("assistant", '{"steps":["Search for the author of Emma.","Search for where that author was born."]}'),
    Message("user", "Task: How many eggs are in 30 boxes of 12?"),
    Message("assistant", '{"steps":["Calculate 30 * 12."]}'),
)


class Plan(BaseModel):
    steps: list[str]


_REVIEW = (
    "Answer the task from the results, in as few words as will do. Copy numbers and names exactly. "
    "Only if you cannot answer yet, leave the answer empty and give the next steps."
)


class Review(BaseModel):
    answer: _Text = ""
    steps: list[str] = []


_ANSWER = (
    "Give your best answer to the task from the results, in as few words as will do. Copy numbers and names exactly."
)


class Answer(BaseModel):
    answer: _Text


T = TypeVar("T", bound=BaseModel)


class Planner:
    def __init__(self, model: Model, tools: Sequence[Tool], progress: Progress) -> None:
        self._model = model
        self._tools = tools
        self._progress = progress

    async def plan(self) -> list[str]:
        """With no usable plan, the task itself is the one step."""
        tools = "\n".join(f"{tool.name}: {one_line(tool.description, _MAX_DESCRIPTION_CHARS)}" for tool in self._tools)
        try:
            steps = (await self._ask(_PLAN.format(tools=tools or "none"), Plan, examples=_PLAN_EXAMPLES)).steps
        except BadReplyError as error:
            self._progress.problem(str(error))
            steps = []
        return self._usable(steps) or ["Do the task."]

    async def review(self, *, may_plan: bool, remark: str = "") -> Review:
        """An answer, or else steps that were not tried yet. It has neither if the model gave neither."""
        if may_plan:
            review = await self._ask(_REVIEW, Review, remark)
            if answer := storable(review.answer).strip():
                return Review(answer=answer)
            # A step that gave no result may be tried again.
            done = {work.step.casefold() for work in self._progress.history if work.result}
            if steps := [step for step in self._usable(review.steps) if step.casefold() not in done]:
                return Review(steps=steps)
        return Review(answer=storable((await self._ask(_ANSWER, Answer, remark)).answer).strip())

    async def _ask(
        self, instruction: str, reply_type: type[T], remark: str = "", examples: Sequence[Message] = ()
    ) -> T:
        progress, limits = self._progress, self._progress.limits
        parts = [progress.memory, f"Task: {progress.task}", summary(progress.history, limits.history_tokens), remark]
        messages = [Message("system", instruction), *examples, Message("user", "\n\n".join(filter(None, parts)))]
        messages = with_reminder(messages, progress.task)
        reply = await progress.consult(
            lambda: ask_structured(self._model, messages, reply_type, max_tokens=limits.reply_tokens)
        )
        return reply.value

    def _usable(self, steps: Sequence[str]) -> list[str]:
        sources = self._progress.sources
        cleaned = (without_guess(cut(storable(step).strip(), _MAX_STEP_BYTES), sources) for step in steps)
        return list(dict.fromkeys(filter(None, cleaned)))[: self._progress.limits.steps]
