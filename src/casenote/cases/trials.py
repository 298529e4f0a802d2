"""Gather what the retriever learns from: the cases shown, the plans used, and imported training rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from casenote.cases.fields import content_key, task_key
from casenote.cases.rewording import pool_plans
from casenote.cases.vectors import (
    Scale,
    case_features,
    embed_packed,
    features_of,
    plan_text,
    scale_of,
    task_text,
    unpack,
)
from casenote.context import Context
from casenote.store import cases, recalls
from casenote.store.cases import StoredCase
from casenote.store.database import Transaction
from casenote.store.index import Floats
from casenote.store.recalls import Example, StoredRecall

_MAX_RECALLS = 5_000
_MAX_CHOICES = 2_000
_MAX_EXAMPLES = 20_000
_SIMILAR = 0.5
_MAX_RIVALS = 12


@dataclass(frozen=True, slots=True)
class Trial:
    """One outcome. `query` is a row of `Trials.queries`, and every case is a row of `Trials.cases`.

    `draws` has each case's exposure less its chance, if cases were withheld at random. For a plan that was used, it
    has the same for that plan and its rivals. Otherwise it is empty.
    """

    query: int
    shown: list[int]
    draws: dict[int, float]
    considered: list[int]
    reward: float
    time: int


@dataclass(frozen=True, slots=True)
class Trials:
    trials: list[Trial]
    queries: Floats
    cases: Floats


def gather(context: Context) -> Trials:
    dim = context.embedding.embedder.dim
    with context.read() as transaction:
        context.embedding.verify(transaction)
        logged = [one for one in recalls.judged(transaction, _MAX_RECALLS) if one.task]
        case_ids = cases.cases_of_outcomes(transaction, [one.id for one in logged[-_MAX_CHOICES:]])
        by_id = cases.by_id(transaction, list(set(case_ids.values())))
        used = {
            id: by_id[case_id] for id, case_id in case_ids.items() if case_id in by_id and by_id[case_id].fields.plan
        }
        logged = [one for one in logged if one.served.cases or one.id in used]
        ids = {case_id for one in logged for case_id in (*one.served.cases, *one.served.considered)}
        stored = sorted(cases.by_id(transaction, list(ids)).values(), key=lambda case: case.seq)
        examples = recalls.examples(transaction, _MAX_EXAMPLES)
        identities = [(content_key(one.fields["task"], one.fields["plan"]), one.fields["reward"]) for one in examples]
        quoted = {identity: one.fields for identity, one in zip(identities, examples, strict=True)}
        twins = [cases.with_content(transaction, key) for key, _ in quoted]

    vectors = _query_vectors(context, logged, examples)
    texts = {task_key(text): text for text in vectors}
    numbers = {key: number for number, key in enumerate(texts)}
    queries = {text: numbers[task_key(text)] for text in vectors}

    positions = {case.id: position for position, case in enumerate(stored)}
    # Where the plan is known, what was shown says no more, unless it was shown at random.
    exposed = [one for one in logged if one.id not in used or one.explore]
    trials = [trial for one in exposed if (trial := _recall_trial(one, queries[one.task], positions))]
    quoted_positions = {identity: position for position, identity in enumerate(quoted, len(stored))}
    for identity, one in zip(identities, examples, strict=True):
        own = [quoted_positions[identity]]
        trials.append(Trial(queries[one.fields["query"]], own, {}, own, one.fields["outcome"], one.time))

    features = case_features(
        [*(case.vectors for case in stored), *_quoted_vectors(context, list(quoted.values()), twins)],
        [*(case.fields.reward for case in stored), *(reward for _, reward in quoted)],
        dim,
    )
    tasks = unpack([vectors[text] for text in texts.values()], dim)
    if choices := [(one, queries[one.task], used[one.id]) for one in logged if one.id in used]:
        chosen, plans = _choice_trials(choices, tasks, scale_of(context), len(features))
        trials, features = trials + chosen, np.vstack([features, plans])
    return Trials(trials, tasks, features)


def training_rows(transaction: Transaction) -> Iterator[dict[str, Any]]:
    """The imported rows, then one for each case that a judged recall showed."""
    yield from (one.fields for one in recalls.examples(transaction, np.iinfo(np.int64).max))
    logged = [one for one in recalls.judged(transaction, recalls.MAX_JUDGED) if one.task]
    stored = cases.by_id(transaction, list({case_id for one in logged for case_id in one.served.cases}))
    for one in logged:
        for case_id, shown in one.served.cases.items():
            if shown and case_id in stored:
                yield {**stored[case_id].fields.plain(), "query": one.task, "outcome": one.reward}


def _recall_trial(logged: StoredRecall, query: int, positions: dict[str, int]) -> Trial | None:
    served = logged.served
    chosen = {positions[case_id]: shown for case_id, shown in served.cases.items() if case_id in positions}
    draws = {case: shown - (1 - logged.explore) for case, shown in chosen.items() if 0 < logged.explore < 1}
    shown = [case for case, was_shown in chosen.items() if was_shown]
    if served.held_out or logged.reward is None or not (shown or draws):
        return None
    considered = list({*chosen, *(positions[other] for other in served.considered if other in positions)})
    return Trial(query, shown, draws, considered, logged.reward, logged.judged)


def _choice_trials(
    choices: list[tuple[StoredRecall, int, StoredCase]], tasks: Floats, scale: Scale, first_row: int
) -> tuple[list[Trial], Floats]:
    """A trial for each plan that was used, against the plans used on similar tasks, and a row for each plan.

    A plan's row has its words alone. Its case's task and reward would give the outcome away.
    """
    dim, tried = tasks.shape[1], [case for _, _, case in choices]
    features = features_of(tried, dim)
    features[:, :dim] = features[:, -1] = 0
    numbers = np.array(pool_plans([case.fields for case in tried], features[:, dim:-1], scale))
    own = tasks[[query for _, query, _ in choices]]
    trials = []
    for (logged, query, _), number, closeness in zip(choices, numbers.tolist(), scale(own @ own.T), strict=True):
        usual = Counter(numbers[closeness >= _SIMILAR].tolist()).most_common(_MAX_RIVALS)
        counts = {number: 1} | dict(usual)
        draws = {first_row + plan: (plan == number) - count / sum(counts.values()) for plan, count in counts.items()}
        trials.append(Trial(query, [first_row + number], draws, list(draws), logged.reward or 0.0, logged.judged))
    return trials, features[np.unique(numbers, return_index=True)[1]]


def _query_vectors(context: Context, logged: list[StoredRecall], examples: list[Example]) -> dict[str, bytes]:
    """By text. Only queries that have no stored vector from this embedder are embedded."""
    name, dim = context.embedding.embedder.name, context.embedding.embedder.dim
    rows = [(one.task, one.embedder, one.vector) for one in logged]
    rows += [(one.fields["query"], one.embedder, one.vector) for one in examples]
    known = {text: vector for text, embedder, vector in rows if embedder == name and len(vector) == dim}
    fresh = embed_packed(context, [text for text, _, _ in rows if text not in known])
    # One row of each query is enough to hold its vector.
    if postings := {one.fields["query"]: one.id for one in examples if one.fields["query"] in fresh}:
        with context.write() as transaction:
            recalls.cache_example_vectors(transaction, name, {id: fresh[query] for query, id in postings.items()})
    return {text: known.get(text) or fresh[text] for text, _, _ in rows}


def _quoted_vectors(context: Context, quoted: list[dict[str, Any]], twins: list[StoredCase | None]) -> list[bytes]:
    """The vectors of the cases that training rows quote. Those with a twin in the bank have them already."""
    texts = [(task_text(fields["task"]), plan_text(fields["plan"])) for fields in quoted]
    fresh = embed_packed(context, [text for pair, twin in zip(texts, twins, strict=True) if not twin for text in pair])
    return [
        twin.vectors if twin else fresh[task] + fresh[plan] for (task, plan), twin in zip(texts, twins, strict=True)
    ]
