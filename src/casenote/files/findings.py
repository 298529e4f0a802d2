"""What reading one input finds out beside its rows: its formats, what was left out, and what went wrong."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_log = logging.getLogger("casenote")
_MAX_WARNINGS = 100
_LEAST_PROSE_CHARS = 16


@dataclass
class Findings:
    formats: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    # An export's other files: patterns by the folder that they apply in, and those that a message took.
    companions: dict[Path, set[str]] = field(default_factory=dict)
    attached: set[Path | None] = field(default_factory=set)
    # What the files of one export all need, such as a list of users.
    shared: dict[tuple[str, Path | None], Any] = field(default_factory=dict)
    quiet: bool = False

    def warn(self, problem: str) -> None:
        if self.quiet or problem in self.warnings:
            return
        if len(self.warnings) < _MAX_WARNINGS:
            self.warnings.append(problem)
            _log.warning("%s", problem)
        else:
            self.skipped[f"warnings after the first {_MAX_WARNINGS}"] += 1


def prose_chars(value: object) -> int:
    """How much of a JSON value is text that somebody wrote, and not ids, dates or labels."""
    total, pending = 0, [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            is_prose = (len(item) >= _LEAST_PROSE_CHARS and item.count(" ") > 1) or not item.isascii()
            total += len(item) * (is_prose and not item[:1].isdigit() or item.count(" ") > 4)
        elif isinstance(item, dict | list | tuple):
            pending += item.values() if isinstance(item, dict) else item
    return total
