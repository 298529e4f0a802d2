"""A scope in the shapes of Memento's files."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from casenote.cases.trials import training_rows
from casenote.context import Context
from casenote.files import memento
from casenote.store import cases
from casenote.store.cases import Outcome
from casenote.store.database import Transaction
from casenote.store.scanning import in_order


def memento_rows(context: Context, shape: str) -> Iterator[dict[str, Any]]:
    with context.read() as transaction:
        if shape == "memento-training":
            yield from map(memento.to_training_data, training_rows(transaction))
        else:
            yield from map(
                memento.to_memory if shape == "memento-memory" else memento.to_dummy_memo, _tries(transaction)
            )


def _tries(transaction: Transaction) -> Iterator[dict[str, Any]]:
    """A row for each try, in the order they came."""
    outcomes: defaultdict[str, list[Outcome]] = defaultdict(list)
    for outcome in cases.outcomes(transaction):
        outcomes[outcome.case_id].append(outcome)
    timed = []
    for case in in_order(cases.after, transaction):
        fields, own = case.fields, outcomes[case.id]
        count, total = fields.outcomes, fields.reward * fields.outcomes
        if fields.merged_into:
            continue
        if len(own) == count and math.isclose(sum(outcome.reward for outcome in own), total, abs_tol=1e-6):
            for outcome in own:
                task, plan = json.loads(outcome.wording) if outcome.wording else (fields.task, fields.plan)
                timed.append((outcome.time, {"task": task, "plan": plan, "reward": outcome.reward}))
        else:  # It was corrected or merged since, so its tries are given as they now count.
            successes = math.floor(total + 0.5)
            timed += [
                (case.created, {**fields.plain(), "reward": float(count - position <= successes)})
                for position in range(count)
            ]
    return (row for _, row in sorted(timed, key=lambda pair: pair[0]))
