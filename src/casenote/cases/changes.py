"""Plans' chances on one kind of task, when these may have changed along the way. Only arithmetic.

Each try is weighed as the first since the last change, by how well that explains the outcomes. A change that shows
in one plan casts doubt on the others' records too, so their old failures count less and they are tried again.
"""

import math
from typing import NamedTuple

import numpy as np

from casenote.cases.estimation import Numbers

_HAZARD = 0.05  # the odds of a change, at each try
_AFFECTED = 0.75  # the share of plans that a change gives a new chance
_HALF_LIFE = 25  # tries of the kind. It follows drifts that are too slow or small to show as a change.
_KEPT = 0.75


class Record(NamedTuple):
    """`chance` is by plan. By try, `fresh` is how far it still speaks for its plan, and `current` for the kind.

    `changed` is the chance that there was a change at all.
    """

    chance: Numbers
    fresh: Numbers
    current: Numbers
    changed: float


def weigh_changes(member: Numbers, near: Numbers, rewards: Numbers) -> Record:
    """`member` has a row for each try, oldest first, with a 1 for its plan. `near` is how much each try counts."""
    faded = 0.5 ** ((near.sum() - near.cumsum()) / _HALF_LIFE)
    counts = np.stack([rewards, 1 - rewards])[:, :, None] * (member * near[:, None])
    # Successes and failures, from each try on, by plan.
    since, recent = (np.cumsum(one[:, ::-1], axis=1)[:, ::-1] for one in (counts, counts * faded[:, None]))
    whole = since[:, :1]
    affected = math.log(_AFFECTED) + _log_evidence(whole - since) + _log_evidence(since) - _log_evidence(whole)
    either = np.logaddexp(affected, math.log(1 - _AFFECTED))
    odds = np.log(_HAZARD * near + 1e-12) + either.sum(axis=1)
    odds[0] = 0  # A change before the first try is none.
    first = np.exp(odds - np.logaddexp.reduce(odds))
    starts = first[:, None] * np.exp(affected - either)  # the chance that each plan's record starts at each try
    starts[0] += 1 - starts.sum(axis=0)
    # A plan that is merely out of use keeps most of its record.
    recent /= np.maximum((member * faded[:, None]).max(axis=0), 0.1) ** _KEPT
    chance = (starts * (recent[0] + 1) / (recent.sum(axis=0) + 2)).sum(axis=0)
    fresh = faded * (starts.cumsum(axis=0) * member).sum(axis=1)
    return Record(chance, fresh, faded * first.cumsum(), float(1 - first[0]))


def _log_evidence(counts: Numbers) -> Numbers:
    """Of these successes and failures, if any one chance is as likely as another: the log of the beta function."""
    evidence: Numbers = _log_gamma(counts + 1).sum(axis=0) - _log_gamma(counts.sum(axis=0) + 2)
    return evidence


def _log_gamma(values: Numbers) -> Numbers:
    """Stirling's series, since NumPy has no gamma function. From 1 on, it is off by less than 0.003."""
    result: Numbers = (values - 0.5) * np.log(values) - values + 1 / (12 * values) + math.log(math.tau) / 2
    return result
