"""Write everything in a scope, as lines of JSON."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import IO, Any, TextIO

from casenote.context import Context
from casenote.errors import InputError
from casenote.files import plain_tables
from casenote.files.case_rows import case_row
from casenote.files.memento_rows import memento_rows
from casenote.files.source import expanded
from casenote.records.notes import KINDS
from casenote.records.plain import json_line
from casenote.store import cases, links, notes, revisions
from casenote.store.database import WHOLE_STORE, Database, Transaction
from casenote.store.migrations import FORMAT
from casenote.store.notes import StoredNote
from casenote.store.scanning import in_order
from casenote.store.scopes import names as scope_names
from casenote.store.values import from_micros

EXPORT_FORMATS = ("jsonl", "memento-memory", "memento-memo", "memento-training")

PathLike = str | os.PathLike[str]
_SPOOLED_IN_MEMORY = 8_000_000  # bytes


def export(context: Context, target: PathLike | TextIO, *, all_scopes: bool, format: str) -> int:
    check_export(format, all_scopes=all_scopes)
    context.retrievals.save()
    with context.database.read(WHOLE_STORE) as transaction:
        scopes = list(filter(context.reaches, scope_names(transaction))) if all_scopes else [context.scope]
    if format == "jsonl":
        rows = export_rows(context.database, scopes, with_tokens=all_scopes and not context.rules)
    else:
        rows = memento_rows(context, format)
    if isinstance(target, str | os.PathLike) and str(expanded(target).resolve()) == context.database.name:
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
    path = expanded(target).resolve()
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


def export_rows(database: Database, scopes: list[str], *, with_tokens: bool) -> Iterator[dict[str, Any]]:
    """Each scope is read as one consistent state."""
    yield {"type": "export", "format": FORMAT}
    for scope in scopes:
        with database.read(scope) as transaction:
            for row_type, fields in _scope_rows(transaction):
                if with_tokens or row_type != "token":
                    yield {"type": row_type, "scope": scope, **fields}


def _scope_rows(transaction: Transaction) -> Iterator[tuple[str, dict[str, Any]]]:
    for note in in_order(notes.after, transaction):
        yield "note", _note_row(note)
    for case in in_order(cases.after, transaction):
        yield "case", case_row(case)
    for source, link in links.of_scope(transaction):
        fields = {"target": link.target, "kind": link.kind, "reason": link.reason, "strength": link.strength}
        yield "link", {"source": source, **fields}
    for revision in revisions.of_scope(transaction):
        row = asdict(revision)
        row["shelf"] = row.pop("corpus").name.lower()
        yield "revision", row
    for row_type in plain_tables.tables_by_type():
        for row in plain_tables.export_rows(transaction, row_type):
            yield row_type, row


def _note_row(note: StoredNote) -> dict[str, Any]:
    values = note.fields.to_json()
    return {
        "id": note.id,
        **{name: values.get(name, kind.blank) for name, kind in KINDS.items()},
        "retrieval_count": note.retrieval_count,
        "last_accessed": note.last_accessed and from_micros(note.last_accessed).isoformat(),
        "created": from_micros(note.created).isoformat(),
    }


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
