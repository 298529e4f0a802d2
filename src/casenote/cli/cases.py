"""Commands that recall cases and learn from outcomes."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from casenote.cases.recalling import DEFAULT_BUDGET
from casenote.cli.common import json_option, open_memory, store_options, text_or_input
from casenote.cli.notes import search_options
from casenote.cli.output import report, say, shorten, table
from casenote.errors import InputError
from casenote.records.cases import Case
from casenote.records.impact import Effect, Impact
from casenote.records.training import Checkpoint, TrainReport

if TYPE_CHECKING:
    from casenote.remote.client import AnyMemory
_MAX_UNCLEAR = 20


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
@json_option
@store_options
def feedback(
    recall_id: str, given: float | None, reward: float | None, plan: tuple[str, ...], lesson: str | None, as_json: bool
) -> None:
    """Record how a recall's task went."""
    if (reward := given if reward is None else reward) is None:
        raise InputError("give a reward from 0 (failed) to 1 (worked), as in: --reward 1")
    case = open_memory().feedback(recall_id, reward, plan or None, lesson)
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
@json_option
@store_options
def impact(unblock: str | None, as_json: bool) -> None:
    """Show which memories helped or harmed."""
    memory = open_memory()
    if unblock is not None:
        memory.unblock(unblock)
        report({"unblocked": unblock}, as_json, f"{unblock} is served again.")
    else:
        result = memory.impact()
        report(result, as_json, impact_lines(memory, result))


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
    overall = result.overall
    if not overall.n and not result.memories:
        yield "Unclear: no outcome is from an exploring recall. Recall with --explore 0.3, and give feedback."
        return
    outcomes = _count(overall.n, "outcome")
    yield f"Overall: {overall.verdict}. Lift {overall.lift:+.2f}, 95% interval {_interval(overall)}, from {outcomes}."
    shown = result.memories[: _MAX_UNCLEAR + sum(effect.verdict != "unclear" for effect in result.memories)]
    rows = [
        (e.id, e.verdict + ", blocked" * e.blocked, f"{e.lift:+.2f}", _interval(e), e.n, _gist(memory, e.id))
        for e in shown
    ]
    yield from table([("Id", "Verdict", "Lift", "Interval", "Outcomes", "Memory"), *rows]) if rows else ()
    if more := len(result.memories) - len(shown):
        yield f"{more:,} more are unclear; --json lists all."
    if any(effect.blocked for effect in shown):
        yield "To serve a blocked memory again: casenote impact --unblock ID"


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
    return (
        f"{shorten(item.task, 30)}: {shorten('; '.join(item.plan), 40)}"
        if isinstance(item, Case)
        else shorten(item.text, 72)
    )


def _interval(effect: Effect) -> str:
    return f"{effect.low:+.2f} to {effect.high:+.2f}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
