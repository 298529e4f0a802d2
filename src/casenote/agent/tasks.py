"""Task files for learning runs: JSON Lines or a JSON array, as Memento, GAIA and most QA sets write them."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from casenote.errors import InputError
from casenote.files.fields import as_text, is_blank, plain_name
from casenote.files.source import Source, digest, located
from casenote.limits import MAX_QUERY_CHARS, check_name, check_text

_QUESTION = ("question", "task", "query", "prompt", "problem", "input")
_ANSWER = ("groundtruth", "finalanswer", "answer", "answers", "goldenanswers", "expected", "expectedanswer", "target")
_FILES = ("filename", "files", "file", "filepath")
_ID = ("taskid", "id", "questionid")
_ANSWER_SPLIT = "<|answer_split|>"
_WITHHELD = "?"  # what GAIA's test set has for an answer


@dataclass(frozen=True, slots=True)
class Task:
    """Any of `answers` is right. With none, the task cannot be judged."""

    id: str
    question: str
    answers: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()


def read_tasks(path: Path) -> list[Task]:
    """A task with no id gets one from its content, so that it keeps it when the file is reordered."""
    values = list(Source(path).values())
    tasks: dict[str, Task] = {}
    repeats = Counter[str]()
    for record, origin in _unwrapped(values):
        with located(origin):
            task = _task(record, path.parent)
            if not task.id:
                key = digest(task.question, [file.name for file in task.files])
                repeats[key] += 1
                task = replace(task, id=key if repeats[key] == 1 else f"{key}-{repeats[key]}")
            if tasks.setdefault(task.id, task) is not task:
                raise InputError(f"an earlier task also has the id {task.id!r}")
    if not tasks:
        raise InputError(f'{path} has no tasks; write one a line, as {{"question": "...", "answer": "..."}}')
    return list(tasks.values())


def _unwrapped(values: list[tuple[Any, str]]) -> list[tuple[Any, str]]:
    """The items, if the file is one object around a list of tasks, such as {"data": [...]}."""
    if len(values) == 1 and isinstance(outer := values[0][0], Mapping) and _first(outer, _QUESTION) is None:
        lists = [value for value in outer.values() if isinstance(value, list)]
        if len(lists) == 1:
            return [(item, f"{values[0][1]}, item {number}") for number, item in enumerate(lists[0], 1)]
    return values


def _task(record: object, folder: Path) -> Task:
    if not isinstance(record, Mapping):
        raise InputError(f"a task must be a JSON object, not {type(record).__name__}")
    if (question := _first(record, _QUESTION)) is None:
        present = ", ".join(key for key, value in record.items() if not is_blank(value))
        raise InputError(f'the "question" is missing or empty; the task has {present[:200] or "nothing"}')
    task_id = _first(record, _ID)
    return Task(
        id="" if task_id is None else check_name(as_text(task_id), "the id").strip(),
        question=check_text(as_text(question), "the question", MAX_QUERY_CHARS).strip(),
        answers=_answers(_first(record, _ANSWER)),
        files=tuple(_attachment(name, folder) for name in _listed(_first(record, _FILES))),
    )


def _first(record: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    filled = {plain_name(key): value for key, value in record.items() if not is_blank(value)}
    return next((filled[name] for name in names if name in filled), None)


def _listed(value: object) -> list[object]:
    return [item for item in (value if isinstance(value, list) else [value]) if not is_blank(item)]


def _answers(value: object) -> tuple[str, ...]:
    texts = (json.dumps(item) if isinstance(item, bool) else as_text(item) for item in _listed(value))
    parts = (part.strip() for text in texts for part in check_text(text, "the answer").split(_ANSWER_SPLIT))
    return tuple(dict.fromkeys(part for part in parts if part and part != _WITHHELD))


def _attachment(name: object, folder: Path) -> Path:
    """Task files are often downloaded, so one may not hand the model any file on the machine."""
    given = Path(check_name(name, "the attached file").strip())
    path = folder / given
    # A symlink may lead out: Hugging Face's cache is made of them.
    if ".." in given.parts or not path.absolute().is_relative_to(folder.absolute()):
        raise InputError(f"the attached file {given} is outside the task file's folder; move it there")
    if not path.is_file():
        raise InputError(f"the attached file {path} does not exist")
    return path
