"""One input, read and checked whole before any of it is stored."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from casenote.errors import InputError
from casenote.files.checking import Load, check_row
from casenote.files.reading import Input
from casenote.files.rows import NOTE_TYPES, Row
from casenote.files.source import Options
from casenote.notes.conversations.messages import Message, worth_keeping
from casenote.notes.images.pictures import usable
from casenote.records.imports import ImportReport, Sample
from casenote.scrubbing import REDACTED, scrub_value
from casenote.times import parse_time

Progress = Callable[[int, int], object]

_UNSCRUBBED_TYPES = ("export", "token", "image")
_UNSCRUBBED = ("id", "image", "time", "expires", "vector")
_SAMPLES = 3
_SAMPLE_CHARS = 300
_ROWS_PER_REPORT = 2_000


class Intake:
    """`rows` holds all but the bulky ones, which `bulky_rows` reads again. Each row has the scope that it goes to."""

    def __init__(self, given: Input, scope: str, counted: Callable[[int], object]) -> None:
        self.input, self._scope = given, scope
        self.read: Counter[str] = Counter()
        self.samples: list[Sample] = []
        self.bulky_count = 0
        self.people: Counter[tuple[str, str]] = Counter()  # messages, by role and author
        self._refused: set[str] = set()
        held: list[Row] = []
        bulky_scopes: dict[str | None, None] = {}
        for row in self._kept(given.rows(), first_time=True):
            if not row.is_bulky:
                held.append(row)
            elif self._passes(Load(), row):
                bulky_scopes[row.scope] = None
                self.bulky_count += 1
                if self.bulky_count % _ROWS_PER_REPORT == 0:
                    counted(self.bulky_count)
        # A file of one scope goes to the caller's, if the caller named that.
        named = {*bulky_scopes, *(row.scope for row in held)} - {None}
        self._redirect = given.options.scope_was_named and len(named) == 1
        self.loads = {self._target(scope): Load() for scope in bulky_scopes}
        self.rows = []
        for row in held:
            target = self._target(row.scope)
            load = self.loads.get(target) or Load()
            # A token opens the scope that it was made for, and no other.
            if row.type == "token" and target != row.scope:
                self.read[row.type] += 1
            elif self._passes(load, row) and row.type != "export":
                self.loads[target] = load
                self.rows.append(replace(row, scope=target))
        self.is_empty = not self.read and not held
        if self.is_empty and not given.has_export:
            raise given.empty()

    @property
    def size(self) -> int:
        return self.bulky_count + sum(load.size for load in self.loads.values())

    def bulky_rows(self) -> Iterator[Row]:
        for row in self._kept(self.input.bulky_rows(), first_time=False):
            if row.origin not in self._refused or _is_sound(row):
                yield replace(row, scope=self._target(row.scope))

    def _target(self, scope: str | None) -> str:
        return self._scope if self._redirect or not scope else scope

    def _passes(self, load: Load, row: Row) -> bool:
        try:
            check_row(load, row)
        except InputError as error:
            if row.type == "export" or not self.input.is_tolerant:
                raise
            self.input.findings.warn(f"{error}; it was left out")
            self._refused.add(row.origin)
            return False
        if row.type != "export":
            self.read["note" if row.type in NOTE_TYPES else row.type] += 1
        if row.type in NOTE_TYPES and len(self.samples) < _SAMPLES:
            self.samples.append(_sample(row))
        return True

    def _kept(self, rows: Iterable[Row], *, first_time: bool) -> Iterator[Row]:
        """Messages as `add_messages` would keep them."""
        findings, previous = self.input.findings, None
        for row in map(_scrubbed, rows) if self.input.options.scrub else rows:
            if row.type != "message" or not (row.fields.get("role") and isinstance(row.fields.get("text"), str)):
                yield row
                continue
            if first_time and row.fields.get("author"):
                self.people[row.fields["role"], row.fields["author"]] += 1
            images = usable(row.fields.get("image") or (), lambda problem: findings.warn(f"{row.origin}: {problem}"))  # noqa: B023
            message = Message(row.fields["text"], row.fields["role"], images=tuple(images))
            # A client sifts before it uploads, and the question that a "yes" answers may be in another part.
            if kept := message if self.input.is_sifted else worth_keeping(message, previous):
                yield replace(row, fields=row.fields | {"text": kept.text, "image": images})
            elif first_time:
                findings.skipped["system prompts" if message.role == "system" else "bare acknowledgements"] += 1
            previous = message


@contextmanager
def take_in(
    inputs: Iterable[object], options: Options, scope: str, progress: Progress | None = None
) -> Iterator[list[Intake]]:
    """While they are read, `progress` is told that nothing is done, and how much is known so far."""
    with ExitStack() as opened:
        intakes: list[Intake] = []
        for given in inputs:
            known = sum(intake.size for intake in intakes)
            source = opened.enter_context(given if isinstance(given, Input) else Input(_path(given), options))
            intakes.append(Intake(source, scope, lambda count: progress and progress(0, known + count)))  # noqa: B023
        for empty in (intake.input for intake in intakes if intake.is_empty):
            if all(intake.is_empty for intake in intakes):
                raise empty.empty()
            empty.findings.warn(str(empty.empty()))
        _warn_of_unknown_name(intakes, options)
        yield intakes


def _warn_of_unknown_name(intakes: Sequence[Intake], options: Options) -> None:
    people = sum((intake.people for intake in intakes), Counter[tuple[str, str]]())
    names = [author for (role, author), _ in people.most_common() if role == "participant"]
    if (me := options.me) and names and not any(options.is_me(author) for _, author in people):
        listed = ", ".join(f"{name!r:.60}" for name in names[:5])
        intakes[0].input.findings.warn(
            f"nobody is called {me!r:.60} (from --me); the most frequent authors are {listed}"
        )


def report(intakes: Sequence[Intake], new_notes: int, *, dry_run: bool = False) -> ImportReport:
    def total(counts: Iterable[Counter[str]]) -> dict[str, int]:
        return dict(sum(counts, Counter()))

    findings = [intake.input.findings for intake in intakes]
    return ImportReport(
        total(intake.read for intake in intakes),
        new_notes,
        tuple(dict.fromkeys(scope for intake in intakes for scope in intake.loads)),
        total(found.formats for found in findings),
        total(found.skipped for found in findings),
        tuple(warning for found in findings for warning in found.warnings),
        tuple(sample for intake in intakes for sample in intake.samples)[: _SAMPLES if dry_run else 0],
    )


def _scrubbed(row: Row) -> Row:
    if row.type in _UNSCRUBBED_TYPES:
        return row
    text = {name: _scrubbed_column(value) for name, value in row.fields.items() if name not in _UNSCRUBBED}
    if row.type in NOTE_TYPES and row.fields.get("text") and not str(text["text"]).strip():
        text["text"] = REDACTED  # All of it was private, but links may lead to it.
    return replace(row, fields=row.fields | text)


def _scrubbed_column(value: object) -> object:
    """Some columns hold JSON as text, which must still be JSON afterwards."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            scrubbed = scrub_value(parsed := json.loads(value))
            return value if scrubbed == parsed else json.dumps(scrubbed, ensure_ascii=False)
    return scrub_value(value)


def _path(given: object) -> str:
    if isinstance(given, str | os.PathLike) and isinstance(path := os.fspath(given), str) and "\0" not in path:
        return path
    hint = "; to store notes that are in memory, use add_many or add_messages" * isinstance(given, list | tuple | dict)
    raise InputError(f"import_file takes the paths of files or folders, each as an argument, not {given!r:.60}{hint}")


def _is_sound(row: Row) -> bool:
    try:
        check_row(Load(), row)
    except InputError:
        return False
    return True


def _sample(row: Row) -> Sample:
    text, role, author, time, thread = map(row.fields.get, ("text", "role", "author", "time", "thread"))
    return Sample(str(text)[:_SAMPLE_CHARS], role, author, parse_time(time) if time else None, thread)
