"""A run's steps as lines for the terminal."""

from collections.abc import Iterator

from casenote.cli.output import shorten
from casenote.records.runs import Run, Step


def step_lines(step: Step, *, whole: bool) -> Iterator[str]:
    def shown(text: str) -> str:
        return text.replace("\n", "\n      ") if whole else shorten(text, 160)

    if step.kind == "plan":
        yield "Plan:"
        yield from (f"  {number}. {shown(text)}" for number, text in enumerate(step.plan, 1))
    elif step.kind == "tool":
        yield f"  Call: {shown(f'{step.tool} {step.arguments}' if step.tool else '')}"
        yield f"    {'error' if step.is_error else 'gave'}: {shown(step.text)}"
    elif step.kind == "problem":
        yield f"Problem: {shown(step.text) if whole else shorten(step.text, 600)}"
    else:
        yield f"{'  ' * (step.kind == 'result')}{step.kind.capitalize()}: {shown(step.text)}"


def usage_line(run: Run) -> str:
    usage = run.usage
    return (
        f"Run {run.id}: {run.status} in {usage.seconds:.1f} s; model calls: {usage.model_calls}, "
        f"tool calls: {usage.tool_calls}, tokens: {usage.input_tokens + usage.output_tokens:,}."
    )


def run_lines(run: Run) -> Iterator[str]:
    yield run.task
    yield ""
    if run.erased:
        yield "The text of this trace was erased when a memory that it was shown was deleted."
    else:
        yield from (line for step in run.steps for line in step_lines(step, whole=True))
    yield ""
    yield usage_line(run)
    fields = {"notes shown": ", ".join(run.notes), "cases shown": ", ".join(run.cases)}
    named = {name: getattr(run, name) for name in ("planner", "executor", "reward", "reason", "case")}
    yield from (f"{name}: {value}" for name, value in (fields | named).items() if value not in (None, ""))
