"""A run of the agent, and its trace."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal


@dataclass(frozen=True, slots=True)
class Step:
    """One event of a run, `seconds` after its start.

    A "plan" has its steps in `plan`. A "step" starts one of them and a "result" ends it. A "tool" has the `tool`'s
    name, its `arguments` as the model wrote them, and its output in `text`. A "problem" says what went wrong.
    """

    kind: Literal["plan", "step", "tool", "result", "problem", "answer"]
    text: str = ""
    plan: tuple[str, ...] = ()
    tool: str | None = None
    arguments: str | None = None
    is_error: bool = False
    seconds: float = 0.0


@dataclass(frozen=True, slots=True)
class RunUsage:
    """Tokens are as the models reported them."""

    input_tokens: int = 0
    output_tokens: int = 0
    model_calls: int = 0
    tool_calls: int = 0
    seconds: float = 0.0


@dataclass(frozen=True, slots=True)
class Run:
    """A run is "stopped" by a limit and "failed" by its model. Then `error` says why, and `answer` is the best so far.

    `plan` lists the steps that were carried out. `notes` and `cases` are the ids of the memories that it was shown.
    Once one of those is deleted the run is `erased`: its answer, plan and trace lose their text.
    `reward`, `reason` and `case` come with its rating.
    """

    id: str
    task: str
    status: Literal["answered", "stopped", "failed"]
    answer: str | None
    error: str | None
    plan: tuple[str, ...]
    steps: tuple[Step, ...]
    notes: tuple[str, ...]
    cases: tuple[str, ...]
    planner: str
    executor: str
    usage: RunUsage
    created: datetime
    erased: bool = False
    reward: float | None = None
    reason: str | None = None
    case: str | None = None
