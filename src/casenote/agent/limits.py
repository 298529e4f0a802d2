"""What bounds a run."""

from dataclasses import dataclass

from casenote.errors import InputError
from casenote.limits import DEFAULT_BUDGET, check_count

_LEAST = {
    "cycles": 1, "steps": 1, "tool_calls": 1, "tokens": 1, "reply_tokens": 16,
    "memory_tokens": 0, "history_tokens": 100, "result_chars": 200,
}  # fmt: skip


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """A run that reaches a limit ends with its best answer so far."""

    cycles: int = 3  # plans
    steps: int = 5  # in one plan
    tool_calls: int = 20
    seconds: float = 900
    tokens: int = 200_000  # read and written, by all models
    reply_tokens: int = 2_000  # in one reply
    memory_tokens: int = DEFAULT_BUDGET  # of recalled notes and cases
    history_tokens: int = 6_000  # of earlier steps in one prompt
    tool_seconds: float = 120  # for one call
    result_chars: int = 4_000  # of one tool's output

    def __post_init__(self) -> None:
        for name, least in _LEAST.items():
            check_count(getattr(self, name), name, least=least, most=10**9)
        for name in ("seconds", "tool_seconds"):
            if not isinstance(value := getattr(self, name), int | float) or not value > 0:
                raise InputError(f"{name} must be a number above 0, not {value!r:.40}")
