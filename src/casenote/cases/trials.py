"""Gather what the retriever learns from: judged recalls and imported training rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from casenote.cases.fields import content_key, task_key
from casenote.cases.vectors import EMBEDDED_CHARS, case_features, embed_packed, plan_text, unpack
from casenote.context import Context
from casenote.store import cases, recalls
from casenote.store.database import Transaction
from casenote.store.index import Floats

_MOST_RECALLS = 5_000
_MOST_EXAMPLES = 20_000


@dataclass(frozen=True, slots=True)
class Trial:
    """One outcome. `query` is a row of `Trials.queries`, and every case is a row of `Trials.cases`.

    `draws` is empty unless cases were withheld at random. Then it has each chosen case's exposure less its chance.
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
    embedder = context.embedding.embedder
    with context.read() as transaction:
        context.embedding.verify(transaction)
        logged = [one for one in recalls.judged(transaction, _MOST_RECALLS) if one.task and one.served.cases]
        ids = {case_id for one in logged for case_id in (*one.served.cases, *one.served.considered)}
        stored = cases.by_id(transaction, sorted(ids))
        examples = recalls.examples(transaction, _MOST_EXAMPLES)
        keys = [content_key(row["task"], row["plan"]) for _, row in examples]
        banked = {key: case.vectors for key in set(keys) if (case := cases.with_content(transaction, key))}

    # Only texts that have no stored vector are embedded.
    known = {one.task: one.vector for one in logged if (one.embedder, len(one.vector)) == (embedder.name, embedder.dim)}
    asked = [*(one.task for one in logged), *(row["query"] for _, row in examples)]
    unbanked = [text for key, (_, row) in zip(keys, examples, strict=True) if key not in banked for text in _texts(row)]
    known |= embed_packed(context, [text for text in (*asked, *unbanked) if text not in known])

    texts = {task_key(text): text for text in asked}
    queries = {key: place for place, key in enumerate(texts)}
    places: dict[object, int] = {
        case_id: place for place, case_id in enumerate(sorted(stored, key=lambda id: stored[id].seq))
    }
    described = [(stored[str(case_id)].vectors, stored[str(case_id)].fields["reward"]) for case_id in places]
    trials = []
    for one in logged:
        chosen = {places[case_id]: shown for case_id, shown in one.served.cases.items() if case_id in places}
        if chosen and not one.served.held_out and one.reward is not None:
            draws = {case: shown - (1 - one.explore) for case, shown in chosen.items() if 0 < one.explore < 1}
            considered = list({*chosen, *(places[other] for other in one.served.considered if other in places)})
            shown = [case for case, was_shown in chosen.items() if was_shown]
            if shown or draws:
                trials.append(Trial(queries[task_key(one.task)], shown, draws, considered, one.reward, one.judged))
    for key, (time, row) in zip(keys, examples, strict=True):
        case = places.setdefault((key, row["reward"]), len(places))
        if case == len(described):
            described.append((banked.get(key) or b"".join(known[text] for text in _texts(row)), row["reward"]))
        trials.append(Trial(queries[task_key(row["query"])], [case], {}, [case], row["outcome"], time))
    return Trials(
        trials,
        unpack([known[text] for text in texts.values()], embedder.dim),
        case_features([vectors for vectors, _ in described], [reward for _, reward in described], embedder.dim),
    )


def training_rows(transaction: Transaction) -> Iterator[dict[str, Any]]:
    """The imported rows, then one for each case that a judged recall showed."""
    yield from (row for _, row in recalls.examples(transaction, np.iinfo(np.int64).max))
    logged = [one for one in recalls.judged(transaction, recalls.MOST_JUDGED) if one.task]
    stored = cases.by_id(transaction, list({case_id for one in logged for case_id in one.served.cases}))
    for one in logged:
        for case_id, shown in one.served.cases.items():
            if shown and case_id in stored:
                yield {**stored[case_id].fields, "query": one.task, "outcome": one.reward}


def _texts(row: dict[str, Any]) -> tuple[str, str]:
    return row["task"][:EMBEDDED_CHARS], plan_text(row["plan"])
