"""What `Memory` does with files: import them whole, and write exports."""

import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO, Any, TextIO

from casenote.context import Context
from casenote.errors import CasenoteError, InputError
from casenote.files.checking import check_rows
from casenote.files.exporting import export_rows
from casenote.files.importing import write_load
from casenote.files.memento_rows import memento_rows
from casenote.files.reading import read_rows, read_upload
from casenote.records.imports import ImportReport
from casenote.records.plain import json_line
from casenote.records.rows import Row
from casenote.store import notes
from casenote.store.database import WHOLE_STORE
from casenote.store.filters import Filters
from casenote.store.scopes import names as scope_names

EXPORT_FORMATS = ("jsonl", "memento-memory", "memento-memo", "memento-training")

PathLike = str | os.PathLike[str]
Progress = Callable[[int, int], object]
_SPOOLED_IN_MEMORY = 8_000_000  # bytes


def import_files(
    context: Context, paths: Iterable[PathLike], progress: Progress | None, *, scope_was_named: bool, **options: Any
) -> ImportReport:
    return _import(context, [read_rows(path, **options) for path in paths], progress, scope_was_named=scope_was_named)


def import_bytes(context: Context, content: bytes, *, tabular: bool, **options: Any) -> ImportReport:
    if not isinstance(content, bytes):
        raise InputError(f"content must be bytes, not {type(content).__name__}")
    return _import(context, [read_upload(content, tabular=tabular, **options)], None, scope_was_named=False)


def _import(
    context: Context, files: list[list[Row]], progress: Progress | None, *, scope_was_named: bool
) -> ImportReport:
    loads = [
        load for rows in files for load in check_rows(rows, context.scope, scope_was_named=scope_was_named).items()
    ]
    scopes = tuple(dict.fromkeys(scope for scope, _ in loads))
    done, total, before = 0, sum(load.size for _, load in loads), _notes_in(context, scopes)

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if progress:
            progress(done, total)

    advance(0)
    try:
        for scope, load in loads:
            write_load(context.scoped(scope), load, advance)
    except CasenoteError as error:
        if done:
            error.args = (f"{error}; {done:,} of {total:,} items were imported, so import again for the rest",)
        raise
    read = Counter(row.type for rows in files for row in rows if row.type != "export")
    return ImportReport(dict(read), _notes_in(context, scopes) - before, scopes)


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
