"""What `Memory` does with files: import them whole, and write exports."""

import os
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import IO, TextIO

from casenote.context import Context
from casenote.errors import CasenoteError, InputError
from casenote.files.exporting import export_rows
from casenote.files.importing import write_intake
from casenote.files.intake import Progress, report, take_in
from casenote.files.memento_rows import memento_rows
from casenote.files.reading import Input
from casenote.files.source import Options
from casenote.records.imports import ImportReport
from casenote.records.plain import json_line
from casenote.store import notes
from casenote.store.database import WHOLE_STORE
from casenote.store.filters import Filters
from casenote.store.scopes import names as scope_names

EXPORT_FORMATS = ("jsonl", "memento-memory", "memento-memo", "memento-training")

PathLike = str | os.PathLike[str]
_SPOOLED_IN_MEMORY = 8_000_000  # bytes


def import_files(
    context: Context, inputs: Iterable[object], options: Options, progress: Progress | None, *, dry_run: bool
) -> ImportReport:
    with take_in(inputs, options, context.scope, progress) as intakes:
        found = report(intakes, 0, dry_run=dry_run)
        done, total, before = 0, sum(intake.size for intake in intakes), _notes_in(context, found.scopes)
        if dry_run:
            return found

        def advance(count: int) -> None:
            nonlocal done
            done += count
            if progress:
                progress(done, max(done, total))

        advance(0)
        try:
            for intake in intakes:
                write_intake(context, intake, advance)
        except CasenoteError as error:
            if done:
                error.args = (f"{error}; {done:,} of {total:,} items were imported, so import again for the rest",)
            raise
        return replace(found, new_notes=_notes_in(context, found.scopes) - before)


def import_bytes(
    context: Context, content: bytes, options: Options, *, keep_scopes: bool, dry_run: bool
) -> ImportReport:
    if not isinstance(content, bytes):
        raise InputError(f"content must be bytes, not {type(content).__name__}")
    return import_files(context, [Input(content, options, keep_scopes=keep_scopes)], options, None, dry_run=dry_run)


def export(context: Context, target: PathLike | TextIO, *, all_scopes: bool, format: str) -> int:
    check_export(format, all_scopes=all_scopes)
    context.retrievals.save()
    with context.database.read(WHOLE_STORE) as transaction:
        scopes = list(filter(context.reaches, scope_names(transaction))) if all_scopes else [context.scope]
    if format == "jsonl":
        rows = export_rows(context.database, scopes, with_tokens=all_scopes and not context.rules)
    else:
        rows = memento_rows(context, format)
    if isinstance(target, str | os.PathLike) and str(Path(target).expanduser().resolve()) == context.database.name:
        raise InputError(f"{context.database.name} is the store itself; export to another file")
    return write_export((json_line(row) + "\n" for row in rows), target)


def check_export(format: str, *, all_scopes: bool) -> None:
    if format not in EXPORT_FORMATS:
        raise InputError(f"format must be one of {', '.join(EXPORT_FORMATS)}, not {format!r:.40}")
    if all_scopes and format != "jsonl":
        raise InputError("Memento's files have no scopes; export one scope at a time")


def write_export(lines: Iterable[str], target: PathLike | TextIO) -> int:
    if not isinstance(target, str | os.PathLike):
        return _write_spooled(lines, target)
    path = Path(target).expanduser().resolve()
    # An earlier export is replaced only by a whole one. Devices and pipes cannot be replaced.
    partial = path if path.exists() and not path.is_file() else path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="\n") as file:
            count = (_write_spooled if partial == path else _write_lines)(lines, file)
        if partial != path:
            partial.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if partial != path:
            partial.unlink(missing_ok=True)
    return count


def _notes_in(context: Context, scopes: Iterable[str]) -> int:
    total = 0
    for scope in scopes:
        with context.scoped(scope).read() as transaction:
            total += sum(notes.count(transaction, Filters().selection(scope, retired=r)) for r in (False, True))
    return total


def _write_spooled(lines: Iterable[str], stream: TextIO) -> int:
    """Read the store to its end first. A stream can pause, and deletes wait for whoever still reads the store."""
    with tempfile.SpooledTemporaryFile(_SPOOLED_IN_MEMORY, "w+", encoding="utf-8", newline="\n") as spool:
        try:
            _write_lines(lines, spool)
        except OSError as error:
            raise InputError(f"cannot hold the export in {tempfile.gettempdir()}: {error.strerror}") from None
        spool.seek(0)
        return _write_lines(spool, stream)


def _write_lines(lines: Iterable[str], file: IO[str]) -> int:
    count = 0
    for line in lines:
        file.write(line)
        count += 1
    return count
