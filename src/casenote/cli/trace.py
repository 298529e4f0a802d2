"""A run's steps as lines for the terminal."""

from collections.abc import Iterator

from casenote.cli.output import shorten
from casenote.records.runs import Run, Step


def step_lines(step: Step, *, whole: bool) -> Iterator[str]:
    def shown(label: str, text: str, most: int = 160) -> Iterator[str]:
        first, *rest = (text if whole else shorten(text, most)).splitlines() or [""]
        yield f"{label} {first}"
        yield from (f"      {line}" for line in rest)

    if step.kind == "plan":
        yield "Plan:"
        for number, text in enumerate(step.plan, 1):
            yield from shown(f"  {number}.", text)
    elif step.kind == "tool":
        yield from shown("  Call:", f"{step.tool} {step.arguments}" if step.tool else "")
        yield from shown("    error:" if step.is_error else "    gave:", step.text)
    elif step.kind == "problem":
        yield from shown("Problem:", step.text, 600)
    else:
        yield from shown(f"{'  ' * (step.kind == 'result')}{step.kind.capitalize()}:", step.text)


def usage_line(run: Run) -> str:
    usage = run.usage
    return (
        f"Run {run.id}: {run.status} in {usage.seconds:.1f} s; model calls: {usage.model_calls}, "
        f"tool calls: {usage.tool_calls}, tokens: {usage.input_tokens + usage.output_tokens:,}."
    )


def run_lines(run: Run) -> Iterator[str]:
    yield from run.task.splitlines()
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
