"""Benchmarks that need an LLM."""

from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path

import click

from casenote.bench import answers
from casenote.bench.enrichment import Cost, FactsResult, TurnsResult, measure_facts, measure_turns
from casenote.bench.recording import RecordedModel
from casenote.cli.common import chosen, json_option, store_options
from casenote.cli.output import progress_bar, report, shorten, table
from casenote.context import Context
from casenote.limits import check_count
from casenote.llm import resolve_model
from casenote.memory import Memory

_data_argument = click.argument("data", type=click.Path(exists=True, dir_okay=False, path_type=Path))
_replies_option = click.option(
    "--replies",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A file that keeps the model's replies, to resume a run or score it again without the model.",
)


@click.command("enrich")
@_data_argument
@click.option("--conversation", help="A sample_id; by default the last.")
@click.option("--turns", default=60, show_default=True, type=click.IntRange(min=1))
@_replies_option
@json_option
@store_options
def enrich(data: Path, conversation: str | None, turns: int, replies: Path | None, as_json: bool) -> None:
    """Enrich LoCoMo turns and changed facts; report cost, supersessions and recall."""
    model = RecordedModel(resolve_model(chosen("model")), replies)
    context = Context.open(":memory:", scope="turns", llm=model, embedder=chosen("embedder"))
    with Memory(context) as memory:
        with progress_bar("Turns", "notes") as progress:
            chat = measure_turns(memory, model, data, conversation, turns, progress)
        with progress_bar("Facts", "notes") as progress:
            facts = measure_facts(memory.scoped("facts"), context.scoped("facts"), model, progress)
    report({"model": model.name, "turns": chat, "facts": facts}, as_json, _enrich_lines(chat, facts))


@click.command("answers")
@_data_argument
@click.option("--conversation", "conversations", multiple=True, help="A sample_id; may be repeated. By default, all.")
@click.option("--sample", type=click.IntRange(min=1), help="Ask only this many questions, spread over the categories.")
@click.option("-k", "--k", default=10, show_default=True, help="How many notes the model is shown.")
@click.option("--enrich", "enriched", is_flag=True, help="Enrich every turn first, at one call each.")
@_replies_option
@json_option
@store_options
def score_answers(
    data: Path,
    conversations: tuple[str, ...],
    sample: int | None,
    k: int,
    enriched: bool,
    replies: Path | None,
    as_json: bool,
) -> None:
    """Have the model answer LoCoMo's questions; report F1, BLEU-1 and tokens by category."""
    check_count(k, "k")
    model = RecordedModel(resolve_model(chosen("model")), replies)
    questions = answers.choose_questions(data, conversations, sample)
    with Memory(":memory:", llm=model, embedder=chosen("embedder")) as memory:
        answers.load_conversations(memory, data, questions, enrich=enriched)
        with progress_bar("Answering", "questions") as progress:
            given = answers.answer_all(memory, model, questions, k, progress)
    scores = answers.scores(given)
    rows = [("category", "questions", "F1", "BLEU-1", "tokens per question"), *map(astuple, scores)]
    report({"model": model.name, "scores": scores, "answers": given}, as_json, table(rows))


def _enrich_lines(chat: TurnsResult, facts: FactsResult) -> Iterator[str]:
    costs = [
        (name.replace("_", " "), getattr(chat.cost, name), getattr(facts.cost, name)) for name in Cost.__match_args__
    ]
    yield from table([("", chat.conversation, "facts"), *costs])
    yield ""
    yield f"Turns: {chat.links} links, {chat.neighbour_updates} neighbour updates, {len(chat.superseded)} superseded"
    yield from _pair_lines(chat.superseded)
    for depth, before in chat.recall_before.items():
        yield f"Recall@{depth} on {chat.questions} questions: {before:.3f} before, {chat.recall_after[depth]:.3f} after"
    yield f"Facts: {facts.found} of {facts.changes} changes found, {len(facts.wrong)} wrong supersessions"
    yield from _pair_lines(facts.wrong)


def _pair_lines(pairs: list[tuple[str, str]]) -> Iterator[str]:
    return (f"    {shorten(old, 100)} -> {shorten(new, 100)}" for old, new in pairs)
