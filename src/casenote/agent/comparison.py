"""What the rows of a learning run add up to."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations
from statistics import fmean, pvariance

from casenote.agent.chart import Line, line_chart
from casenote.agent.results import Row
from casenote.cases.estimation import Z_95


@dataclass(frozen=True, slots=True)
class Score:
    """One arm in one pass. The means are over the `judged` tasks, and None if there are none."""

    arm: str
    pass_number: int
    tasks: int
    judged: int
    reward: float | None
    exact: float | None
    f1: float | None


@dataclass(frozen=True, slots=True)
class Difference:
    """The mean reward of `arm` less that of `baseline`, with its 95% interval, over the `tasks` judged in both.

    On `differing` of them the two arms were shown different memories.
    """

    arm: str
    baseline: str
    difference: float
    low: float
    high: float
    tasks: int
    differing: int


def scores(rows: Sequence[Row]) -> list[Score]:
    groups = defaultdict(list)
    for row in rows:
        groups[row["pass"], row["arm"]].append(row)
    found = []
    for (pass_number, arm), own in sorted(groups.items()):
        marks = [{"reward": row["reward"], **row["judgement"]} for row in own if row["reward"] is not None]
        means = (fmean(mark[name] for mark in marks) if marks else None for name in ("reward", "exact", "f1"))
        found.append(Score(arm, pass_number, len(own), len(marks), *means))
    return found


def differences(rows: Sequence[Row]) -> list[Difference]:
    """A task counts once, with its mean over the passes: its tries are not independent."""
    tries, found = _paired(rows), []
    for baseline, arm in combinations(tries[0] if tries else (), 2):
        gains, differing = defaultdict(list), set()
        for one in tries:
            gains[one[arm]["task_id"]].append(one[arm]["reward"] - one[baseline]["reward"])
            if one[arm]["run"] != one[baseline]["run"]:
                differing.add(one[arm]["task_id"])
        means = [fmean(own) for own in gains.values()]
        found.append(Difference(arm, baseline, fmean(means), *paired_interval(means), len(means), len(differing)))
    return found


def paired_interval(gains: Iterable[float]) -> tuple[float, float]:
    """Bonett and Price's adjusted Wald interval. Its one imagined win and loss keep a few ties from looking certain."""
    padded = [*gains, 1.0, -1.0]
    centre, margin = fmean(padded), Z_95 * math.sqrt(pvariance(padded) / len(padded))
    return max(centre - margin, -1.0), min(centre + margin, 1.0)


def curve(rows: Sequence[Row]) -> str:
    """Each arm's mean reward so far, as SVG."""
    tries = _paired(rows)
    counts = range(1, len(tries) + 1)
    lines = []
    for arm in tries[0] if tries else ():
        totals = accumulate(one[arm]["reward"] for one in tries)
        lines.append(Line(arm, counts, [total / count for total, count in zip(totals, counts, strict=True)]))
    return line_chart(lines, title="Reward over the run", x_label="Tasks judged", y_label="Mean reward so far")


def _paired(rows: Sequence[Row]) -> list[dict[str, Row]]:
    """Each try of a task that was judged in every arm, as its rows by arm."""
    tries: dict[tuple[str, int], dict[str, Row]] = defaultdict(dict)
    for row in rows:
        tries[row["task_id"], row["pass"]][row["arm"]] = row
    return [one for one in tries.values() if all(row["reward"] is not None for row in one.values())]
