"""The LoCoMo benchmark's file: conversations as notes, and its questions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casenote.errors import InputError
from casenote.files.fields import as_text, note_fields
from casenote.files.rows import Row
from casenote.files.source import Source, located
from casenote.limits import check_name, check_text
from casenote.times import parse_time


@dataclass(frozen=True, slots=True)
class Question:
    """`evidence` holds note ids. `answer` is None where the conversation gives none (most of category 5)."""

    scope: str
    text: str
    answer: str | None
    evidence: tuple[str, ...]
    category: int


def _is_sample(value: object) -> bool:
    return isinstance(value, dict) and "sample_id" in value and isinstance(value.get("conversation"), dict)


def recognises(source: Source) -> bool:
    return any(map(_is_sample, source.opening))


def read(source: Source) -> Iterator[Row]:
    for sample, origin in _samples(source):
        yield from _turn_rows(sample, origin)


def _samples(source: Source) -> Iterator[tuple[dict[str, Any], str]]:
    for sample, origin in source.values():
        if not _is_sample(sample):
            raise InputError(f"{origin}: this is not LoCoMo data, which has a sample_id and a conversation")
        yield sample, origin


def _turn_rows(sample: dict[str, Any], origin: str) -> Iterator[Row]:
    conversation = sample["conversation"]
    with located(origin):
        scope = _scope(sample)
    sessions = [key for key in conversation if re.fullmatch(r"session_\d{1,9}", key)]
    for session in sorted(sessions, key=lambda key: int(key.removeprefix("session_"))):
        with located(f"{origin}, {session}"):
            turns = _objects(conversation[session])
            written = conversation.get(f"{session}_date_time")
            time = parse_time(written) if written else None
        for number, turn in enumerate(turns, 1):
            position = f"{origin}, {session}, turn {number}"
            with located(position):
                text = turn.get("text")
                if caption := turn.get("blip_caption"):
                    text = f"{text or ''} [image: {caption}]"
                known = {"id": turn.get("dia_id"), "author": turn.get("speaker"), "time": time}
                yield Row("note", note_fields(text, known | {"thread": session}), position, scope)


def read_questions(path: str | Path) -> list[Question]:
    """Every question in file order, whatever its category and even if it has no evidence."""
    questions = []
    for sample, origin in _samples(Source(Path(path))):
        with located(origin):
            questions += [_question(_scope(sample), entry) for entry in _objects(sample.get("qa", []))]
    return questions


def _question(scope: str, entry: dict[str, Any]) -> Question:
    answer, category = entry.get("answer"), entry.get("category")
    if not isinstance(category, int):
        raise InputError(f"a question's category must be a number, not {category!r:.40}")
    # Some entries hold several ids, so each is picked out.
    evidence = tuple(dict.fromkeys(re.findall(r"D\d+:\d+", str(entry.get("evidence", "")))))
    text = check_text(entry.get("question"), "question")
    return Question(scope, text, None if answer is None else str(answer), evidence, category)


def _scope(sample: dict[str, Any]) -> str:
    return check_name(as_text(sample["sample_id"]), "sample_id")


def _objects(value: object) -> list[dict[str, Any]]:
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise InputError("expected a list of objects")
    return value
