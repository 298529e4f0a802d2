"""Commands that recall cases, and learn from outcomes."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from casenote.cli.common import json_option, open_memory, store_options, text_or_input
from casenote.cli.notes import search_options
from casenote.cli.output import report, say, shorten, table
from casenote.errors import InputError
from casenote.limits import DEFAULT_BUDGET, DEFAULT_RERUNS
from casenote.records.cases import Case
from casenote.records.impact import Effect, Impact
from casenote.records.training import Checkpoint, TrainReport

if TYPE_CHECKING:
    from casenote.remote.client import AnyMemory

_MAX_UNCLEAR = 20
_MAX_PLANS = 30


@click.command()
@click.argument("task")
@click.option("-k", "--k", type=int, help="How many cases.  [env: MEMORY_TOP_K; default: 4]")
@click.option("--explore", default=0.0, help="The chance that each memory is withheld, to measure its impact.")
@click.option("--budget", default=DEFAULT_BUDGET, show_default=True, help="The most tokens in the prompt.")
@search_options
@json_option
@store_options
def recall(task: str, k: int | None, explore: float, budget: int, as_json: bool, **options: Any) -> None:
    """Print the notes and cases for a task, as a prompt. TASK may be - for standard input."""
    result = open_memory().recall(text_or_input(task), k, explore=explore, budget=budget, **options)
    report(result, as_json, result.prompt.splitlines())
    if not as_json:
        hint = f"Say how it went with: casenote feedback {result.id} --reward 1 --plan STEP"
        say(hint if result.prompt else f"No memory for this task. {hint}", err=True)


@click.command()
@click.argument("recall_id")
@click.argument("given", metavar="[REWARD]", type=float, required=False)
@click.option("--reward", type=float, help="From 0 (failed) to 1 (worked). The same as REWARD.")
@click.option("--plan", multiple=True, help="A step of the plan that was followed; repeat for more. Makes a case.")
@click.option("--lesson", help="What to do, or not to do, next time.")
@click.option("--replace", is_flag=True, help="Correct an earlier feedback, and every count that came from it.")
@json_option
@store_options
def feedback(
    recall_id: str,
    given: float | None,
    reward: float | None,
    plan: tuple[str, ...],
    lesson: str | None,
    replace: bool,
    as_json: bool,
) -> None:
    """Record how a recall's or a run's task went."""
    if (reward := given if reward is None else reward) is None:
        raise InputError("give a reward from 0 (failed) to 1 (worked), as in: --reward 1")
    case = open_memory().feedback(recall_id, reward, plan or None, lesson, replace=replace)
    stored = f" Case {case.id} has reward {case.reward:.2g} over {_count(case.outcomes, 'outcome')}." if case else ""
    report({"recall_id": recall_id, "reward": reward, "case": case}, as_json, f"Recorded.{stored}")


@click.command()
@click.option("--every", type=int, help="Also retrain after each that many outcomes from now on; 0 stops that.")
@click.option("--list", "listing", is_flag=True, help="List the checkpoints instead.")
@click.option(
    "--rollback",
    is_flag=False,
    flag_value="",
    metavar="[ID]",
    help="Instead go back to the previous retriever, to a checkpoint, or to 'similarity'.",
)
@json_option
@store_options
def train(every: int | None, listing: bool, rollback: str | None, as_json: bool) -> None:
    """Fit the retriever on feedback, and use it if it chooses cases better."""
    if (every is not None) + listing + (rollback is not None) > 1:
        raise InputError("give only one of --every, --list and --rollback")
    memory = open_memory()
    if listing:
        checkpoints = memory.checkpoints()
        report(checkpoints, as_json, _checkpoint_lines(checkpoints))
    elif rollback is not None:
        active = memory.rollback(rollback or None)
        report(active, as_json, f"Cases are now ranked by {f'checkpoint {active.id}' if active else 'similarity'}.")
    else:
        result = memory.train(every=every)
        report(result, as_json, training_lines(result))


@click.command()
@click.option("--unblock", metavar="ID", help="Serve a blocked memory again.")
@click.option("--block", metavar="ID", help="Reverse an unblocking.")
@json_option
@store_options
def impact(unblock: str | None, block: str | None, as_json: bool) -> None:
    """Show each plan's record, and which memories helped or harmed."""
    if unblock is not None and block is not None:
        raise InputError("give only one of --unblock and --block")
    memory = open_memory()
    if unblock is not None:
        memory.unblock(unblock)
        report({"unblocked": unblock}, as_json, f"{unblock} is served again.")
    elif block is not None:
        memory.block(block)
        report({"blocked": block}, as_json, f"{block} is blocked again.")
    else:
        result = memory.impact()
        report(result, as_json, impact_lines(memory, result))


@click.command()
@click.argument("recall_id")
@click.argument("command", nargs=-1, required=True)
@click.option("--budget", default=DEFAULT_RERUNS, show_default=True, help="How many times to run it.")
@json_option
@store_options
def blame(recall_id: str, command: tuple[str, ...], budget: int, as_json: bool) -> None:
    """Find which memory caused a result, by running COMMAND with memories left out.

    Put -- before COMMAND. It gets a prompt on standard input, and prints the reward as its last line.
    """
    import subprocess

    def rerun(prompt: str) -> float:
        try:
            done = subprocess.run(command, input=prompt, stdout=subprocess.PIPE, encoding="utf-8", check=True)
            return float(done.stdout.strip().rpartition("\n")[2])
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            raise InputError(f"{command[0]} must end by printing a reward from 0 to 1 ({error})") from None

    memory = open_memory()
    found = memory.blame(recall_id, rerun, budget=budget)
    report(found, as_json, _effect_table(memory, found.memories) or ["That recall showed no memory."])


@click.command()
@click.option("--delete", metavar="ID", help="Erase this lesson instead.")
@json_option
@store_options
def lessons(delete: str | None, as_json: bool) -> None:
    """List the lessons that a model drew from failures beside successes."""
    memory = open_memory()
    if delete is not None:
        memory.delete_lesson(delete)
        report({"deleted": delete}, as_json, f"Deleted {delete}.")
        return
    found = memory.lessons()
    rows = [
        (one.id, f"{one.wins} of {one.tries}" + ", retired" * one.retired, f"{one.failure} {one.success}", one.text)
        for one in found
    ]
    none = ["No lessons. With a model named, casenote enrich writes them."]
    report(found, as_json, table([("Id", "Worked", "Failure, success", "Lesson"), *rows]) if rows else none)


def training_lines(result: TrainReport) -> Iterator[str]:
    if result.auc is not None:
        yield f"{result.rows:,} rows from {result.queries:,} tasks, scored on held-out tasks:"
        yield from table(
            [
                ("", "AUC", "Accuracy", "F1"),
                ("Trained", result.auc, result.accuracy, result.f1),
                ("Similarity", result.baseline_auc, result.baseline_accuracy, result.baseline_f1),
                ("Query only", result.query_auc, result.query_accuracy, result.query_f1),
            ]
        )
    yield f"{f'Promoted {result.checkpoint}' if result.promoted else 'Not promoted'}: {result.reason}."


def impact_lines(memory: "AnyMemory", result: Impact) -> Iterator[str]:
    if result.plans:
        yield "Each plan's record, as observed. It does not show that memory was the cause."
        rows = [
            (p.case, f"{p.wins} of {p.tries}", f"{p.low:.2f} to {p.high:.2f}", _plan_gist(p.task, p.plan))
            for p in result.plans[:_MAX_PLANS]
        ]
        yield from table([("Id", "Worked", "Reward", "Plan"), *rows])
        yield from _more(len(result.plans) - _MAX_PLANS, "plans")
        yield ""
    overall = result.overall
    if not overall.n and not result.memories:
        yield (
            "Unclear: no outcome is from an exploring recall. Recall with --explore 0.3, and give feedback; "
            f"a verdict takes about {overall.needs} outcomes."
        )
        return
    outcomes = _count(overall.n, "outcome")
    yield f"Overall: {overall.verdict}. Lift {overall.lift:+.2f}, 95% interval {_interval(overall)}, from {outcomes}."
    yield from [f"A verdict takes about {overall.needs} more."] * bool(overall.needs)
    shown = result.memories[: _MAX_UNCLEAR + sum(effect.verdict != "unclear" for effect in result.memories)]
    yield from _effect_table(memory, shown)
    yield from _more(len(result.memories) - len(shown), "are unclear")
    if any(effect.blocked for effect in shown):
        yield "To serve a blocked memory again: casenote impact --unblock ID"
    if result.unblocked:
        yield "Served again despite this evidence; casenote impact --block ID reverses that:"
        yield from _effect_table(memory, result.unblocked)


def _effect_table(memory: "AnyMemory", effects: Sequence[Effect]) -> list[str]:
    rows = [
        (
            e.id,
            e.verdict + ", blocked" * e.blocked,
            f"{e.lift:+.2f}",
            _interval(e),
            f"{e.n}, needs about {e.needs} more" if e.needs else e.n,
            "a lesson" if e.kind == "lesson" else _gist(memory, e.id),
        )
        for e in effects
    ]
    return table([("Id", "Verdict", "Lift", "Interval", "Outcomes", "Memory"), *rows]) if rows else []


def _more(count: int, what: str) -> list[str]:
    return [f"{count:,} more {what}; --json lists all."] * (count > 0)


def _checkpoint_lines(checkpoints: Sequence[Checkpoint]) -> list[str]:
    rows = [
        (
            one.id,
            f"{one.created:%Y-%m-%d %H:%M}",
            "in use" if one.active else "promoted" if one.report.promoted else "not promoted",
            one.report.rows,
            "" if one.report.auc is None else one.report.auc,
            one.embedder,
        )
        for one in checkpoints
    ]
    return table([("Id", "Trained", "State", "Rows", "AUC", "Embedder"), *rows]) if rows else ["No checkpoints."]


def _gist(memory: "AnyMemory", memory_id: str) -> str:
    item = memory.get(memory_id)
    return _plan_gist(item.task, item.plan) if isinstance(item, Case) else shorten(item.text, 72)


def _plan_gist(task: str, plan: Sequence[str]) -> str:
    return f"{shorten(task, 30)}: {shorten('; '.join(plan), 40)}"


def _interval(effect: Effect) -> str:
    return f"{effect.low:+.2f} to {effect.high:+.2f}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
