"""Memory's methods for files."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

from casenote.errors import CasenoteError, InputError
from casenote.memory.base import MemoryBase
from casenote.records.imports import ImportReport
from casenote.records.rows import Row
from casenote.store import notes
from casenote.store.filters import Filters

EXPORT_FORMATS = ("jsonl", "memento-memory", "memento-memo", "memento-training")

PathLike = str | os.PathLike[str]


class FileMethods(MemoryBase):
    def import_file(
        self,
        *paths: PathLike,
        format: str | None = None,
        encoding: str | None = None,
        date_order: str | None = None,
        text_column: str | None = None,
        progress: Callable[[int, int], object] | None = None,
    ) -> ImportReport:
        """Import files or folders. Every row is checked before any is stored.

        `progress` is told how many items are done, and of how many.
        """
        from casenote.files import read_rows

        options = {"format": format, "encoding": encoding, "date_order": date_order, "text_column": text_column}
        return self._import([read_rows(path, **options) for path in paths], progress)

    def _import(self, files: list[list[Row]], progress: Callable[[int, int], object] | None = None) -> ImportReport:
        from casenote.files.checking import check_rows
        from casenote.files.importing import write_load

        loads = [
            load
            for rows in files
            for load in check_rows(rows, self.scope, scope_was_named=self._scope_was_named).items()
        ]
        scopes = tuple(dict.fromkeys(scope for scope, _ in loads))
        done, total, before = 0, sum(load.size for _, load in loads), self._notes_in(scopes)

        def advance(count: int) -> None:
            nonlocal done
            done += count
            if progress:
                progress(done, total)

        advance(0)
        try:
            for scope, load in loads:
                write_load(replace(self._context, scope=scope), load, advance)
        except CasenoteError as error:
            if done:
                error.args = (f"{error}; {done:,} of {total:,} items were imported, so import again for the rest",)
            raise
        read = Counter(row.type for rows in files for row in rows if row.type != "export")
        return ImportReport(dict(read), self._notes_in(scopes) - before, scopes)

    def export(self, target: PathLike | TextIO, *, all_scopes: bool = False, format: str = "jsonl") -> int:
        """Write this scope, or the whole store, as JSON Lines to a path or a text stream. Returns the row count.

        The other formats are the shapes of Memento's files, and hold only cases or training rows.
        """
        from casenote.files.exporting import export_rows
        from casenote.files.memento_rows import memento_rows

        if format not in EXPORT_FORMATS:
            raise InputError(f"format must be one of {', '.join(EXPORT_FORMATS)}, not {format!r:.40}")
        if all_scopes and format != "jsonl":
            raise InputError("Memento's files have no scopes; export one scope at a time")
        self._context.retrievals.save()
        scopes = self.scopes() if all_scopes else [self.scope]
        if format == "jsonl":
            rows = export_rows(self._context.database, scopes, with_tokens=all_scopes)
        else:
            rows = memento_rows(self._context, format)
        if not isinstance(target, str | os.PathLike):
            return _write_lines(rows, target)
        path = Path(target).expanduser().resolve()
        if str(path) == self._context.database.name:
            raise InputError(f"{path} is the store itself; export to another file")
        # An earlier export is replaced only by a whole one. Devices and pipes cannot be replaced.
        partial = path if path.exists() and not path.is_file() else path.with_name(f"{path.name}.{os.getpid()}.partial")
        try:
            with partial.open("w", encoding="utf-8", newline="\n") as file:
                count = _write_lines(rows, file)
            if partial != path:
                partial.replace(path)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None
        finally:
            if partial != path:
                partial.unlink(missing_ok=True)
        return count

    def _notes_in(self, scopes: Iterable[str]) -> int:
        total = 0
        for scope in scopes:
            with self._context.database.read(scope) as transaction:
                total += sum(notes.count(transaction, Filters().selection(scope, retired=r)) for r in (False, True))
        return total


# JSON allows these line breaks unescaped, but many readers split lines at them.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def _write_lines(rows: Iterable[dict[str, Any]], file: TextIO) -> int:
    count = 0
    for row in rows:
        file.write(json.dumps(row, ensure_ascii=False).translate(_LINE_BREAKS) + "\n")
        count += 1
    return count
