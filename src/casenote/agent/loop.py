"""Plan, execute and review until there is an answer or a limit is reached."""

import asyncio
from dataclasses import dataclass
from typing import Literal

from casenote.agent.executor import Executor
from casenote.agent.grounding import miscopied, swapped, ungrounded
from casenote.agent.planner import Planner
from casenote.agent.progress import LimitReached, Progress
from casenote.llm import CallError
from casenote.records.runs import Step


@dataclass(frozen=True, slots=True)
class Ending:
    status: Literal["answered", "stopped", "failed"]
    answer: str | None
    error: str | None = None


async def solve(planner: Planner, executor: Executor, progress: Progress) -> Ending:
    seconds = progress.limits.seconds
    try:
        async with asyncio.timeout(seconds - progress.usage.seconds):
            return await _cycles(planner, executor, progress)
    except LimitReached as limit:
        return Ending("stopped", _best_so_far(progress), str(limit))
    except CallError as error:
        return Ending("failed", _best_so_far(progress), str(error))
    except TimeoutError:
        # A slow or hung provider says nothing about the plan, so that must not pass for a wrong answer.
        if progress.waiting_for_model:
            return Ending("failed", _best_so_far(progress), f"the model had not finished after {seconds:g} seconds")
        return Ending("stopped", _best_so_far(progress), f"it reached the limit of {seconds:g} seconds")


async def _cycles(planner: Planner, executor: Executor, progress: Progress) -> Ending:
    limits, cycle, doubted = progress.limits, 0, ""
    steps = await planner.plan()
    while steps:
        cycle += 1
        progress.add(Step("plan", plan=tuple(steps)))
        for step in steps:
            await executor.carry_out(step)
            if executor.out_of_calls:
                break
        executor.raise_if_never_answered()
        may_plan = cycle < limits.cycles and not executor.out_of_calls
        review = await planner.review(may_plan=may_plan)
        if not doubted and progress.tool_results and (unfounded := ungrounded(review.answer, progress.sources)):
            doubted = review.answer
            remark = f"{unfounded[0]} is in no result. Copy the number from the results."
            progress.problem(remark)
            review = await planner.review(may_plan=may_plan, remark=remark)
        steps = review.steps
    if answer := review.answer or doubted:
        return Ending("answered", _grounded(answer, progress))
    if executor.out_of_calls:
        return Ending("stopped", _best_so_far(progress), f"it reached the limit of {limits.tool_calls} tool calls")
    return Ending("stopped", _best_so_far(progress), f"the planner gave no answer in {cycle} of {limits.cycles} cycles")


def _grounded(answer: str, progress: Progress) -> str:
    """Put back a tool's number that the model keeps miscopying, and flag any other that came from nowhere."""
    for number in ungrounded(answer, progress.sources):
        if original := miscopied(number, progress.tool_results):
            progress.problem(f"the answer's {number} was replaced by {original}, which a tool gave")
            answer = swapped(answer, number, original)
        else:
            progress.problem(f"the answer's {number} is in no note or tool result")
    return answer


def _best_so_far(progress: Progress) -> str | None:
    found = (step.text for step in reversed(progress.steps) if step.kind in ("result", "tool") and not step.is_error)
    return next(filter(None, found), None)
