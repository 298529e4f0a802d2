"""What memories did to the reward."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Effect:
    """The change in reward from serving a memory, over `n` outcomes. `verdict` is "helps", "harms" or "unclear".

    `kind` is "note", "case" or "overall". A `blocked` memory is no longer served.
    """

    id: str
    kind: str
    lift: float
    low: float
    high: float
    n: int
    verdict: str
    blocked: bool = False


@dataclass(frozen=True, slots=True)
class CurvePoint:
    """The mean reward, with its 95% interval, of the outcomes since the last point. `outcomes` counts from 1."""

    outcomes: int
    reward: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Impact:
    """`memories` come with the clear verdicts first. `curve` is the reward over time, explored or not."""

    overall: Effect
    memories: tuple[Effect, ...]
    curve: tuple[CurvePoint, ...]
