"""Group cases by their plan and their kind of task, so that a report can speak of plans and not of single tries."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from casenote.cases.rewording import pool_plans
from casenote.cases.vectors import Scale, features_of
from casenote.store.cases import StoredCase
from casenote.store.index import Floats

_SAME_KIND = 0.55  # the mean closeness between two groups' tasks


def group_cases(stored: Sequence[StoredCase], scale: Scale) -> list[list[StoredCase]]:
    """Each group has its oldest case first."""
    stored = sorted(stored, key=lambda case: case.seq)
    if not stored:
        return []
    dim = len(stored[0].vectors) // 2
    features = features_of(stored, dim)
    tasks, plans = features[:, :dim], features[:, dim:-1]
    by_plan: defaultdict[int, list[int]] = defaultdict(list)
    for position, number in enumerate(pool_plans([case.fields for case in stored], plans, scale)):
        by_plan[number].append(position)
    return [[stored[own[one]] for one in kind] for own in by_plan.values() for kind in _kinds(tasks[own], scale)]


def _kinds(tasks: Floats, scale: Scale) -> list[list[int]]:
    """Each task joins the group that it is nearest on average; then groups join in the same way, until none does."""
    groups = [[position] for position in range(len(tasks))]
    while True:
        joined: list[list[int]] = []
        means = np.empty((len(groups), tasks.shape[1]), np.float32)
        for group in groups:
            mean = tasks[group].mean(axis=0)
            closeness = scale(means[: len(joined)] @ mean)
            if joined and closeness[nearest := int(closeness.argmax())] >= _SAME_KIND:
                joined[nearest] += group
                means[nearest] += (mean - means[nearest]) * len(group) / len(joined[nearest])
            else:
                means[len(joined)] = mean
                joined.append(group)
        if len(joined) == len(groups):
            return [sorted(group) for group in groups]
        groups = joined
