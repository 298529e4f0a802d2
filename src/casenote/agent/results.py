"""The results file of a learning run, which is also the journal that it resumes from."""

import json
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from casenote.agent.tasks import Task
from casenote.errors import InputError
from casenote.records.plain import to_plain
from casenote.records.runs import Run

Row = dict[str, Any]
Key = tuple[str, int]
"""A task's id and the pass."""

_OPENING = b'{"task_id": '
_NEEDED = {"task_id", "pass", "arm", "question", "answers", "status", "reward", "run", "settings"}


def unjudged_row(task: Task, pass_number: int, arm: str, run: Run, settings: Row) -> Row:
    trace = to_plain(run.steps)
    return {
        "task_id": task.id,
        "pass": pass_number,
        "arm": arm,
        "question": task.question,
        "answers": list(task.answers),
        "prediction": run.answer,
        "judgement": None,
        "reward": None,
        "status": run.status,
        "error": run.error,
        "run": run.id,
        "plan": list(run.plan),
        "notes": list(run.notes),
        "cases": list(run.cases),
        "trace": [step for step in trace if step["kind"] != "tool"],
        "tool_history": [step for step in trace if step["kind"] == "tool"],
        "usage": to_plain(run.usage),
        "settings": settings,
    }


def is_settled(row: Row) -> bool:
    """Whether trying again could not change it: it was judged, or was answered and has nothing to be judged by."""
    return row["reward"] is not None or (row["status"] != "failed" and not row["answers"])


class Results:
    """The rows of each task and pass, one for each arm."""

    def __init__(self, path: Path, settings: Row) -> None:
        if not path.parent.is_dir():
            raise InputError(f"the folder {path.parent} does not exist; make it, or name another --output")
        self._path = path
        self.groups: dict[Key, list[Row]] = {}
        for row in _read(path) if path.exists() else ():
            if changed := [name for name in settings if row["settings"].get(name) != settings[name]]:
                raise InputError(
                    f"{path} holds results with {changed[0]} = {row['settings'].get(changed[0])}; "
                    "resume with the same options, or name another --output"
                )
            self.groups.setdefault((row["task_id"], row["pass"]), []).append(row)

    def take_out(self, keys: Collection[Key]) -> dict[Key, list[Row]]:
        """Rewrite the file without these, and without a line that a kill cut short."""
        taken = {key: self.groups.pop(key) for key in keys}
        draft = self._path.with_name(f"{self._path.name}.new")
        _write(draft, "wb", [row for group in self.groups.values() for row in group])
        draft.replace(self._path)
        return taken

    def add(self, key: Key, rows: list[Row]) -> None:
        _write(self._path, "ab", rows)
        self.groups[key] = rows


def _write(path: Path, mode: str, rows: Sequence[Row]) -> None:
    with path.open(mode) as file:
        file.write("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode(errors="replace"))
        file.flush()
        os.fsync(file.fileno())


def _read(path: Path) -> list[Row]:
    if not path.is_file():
        raise InputError(f"{path} is not a regular file; name another --output")
    lines, rows = path.read_bytes().split(b"\n"), []
    for number, line in enumerate(lines, 1):
        try:
            row = json.loads(line)
        except ValueError:
            cut_short = number == len(lines) and _OPENING.startswith(line[: len(_OPENING)])
            if cut_short or not line.strip():
                continue
            row = None
        if not isinstance(row, dict) or not row.keys() >= _NEEDED:
            raise InputError(f"{path}, line {number}: this is not a result of casenote run; name another --output")
        rows.append(row)
    return rows
