"""Choose the reader for a file, a folder or standard input."""

import logging
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from casenote.errors import InputError
from casenote.files import tables
from casenote.files.dates import settle_times
from casenote.files.decoding import MAX_FILE_BYTES, decode_text, read_text
from casenote.files.json_values import read_values
from casenote.files.pages import Page, link_pages, read_page
from casenote.files.shapes import rows_from
from casenote.files.source import Source
from casenote.files.workbooks import read_workbook
from casenote.limits import MAX_TEXT_CHARS
from casenote.records.rows import Row

FORMATS = ("jsonl", "json", "csv", "tsv", "markdown", "text")

_log = logging.getLogger("casenote")
_DOCUMENTS = (".pdf", ".docx", ".pptx", ".xlsx", ".html", ".htm", ".xml", ".zip")
_SUFFIXES = {
    ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", ".csv": "csv", ".tsv": "tsv", ".tab": "tsv",
    ".md": "markdown", ".markdown": "markdown", ".txt": "text", ".text": "text", ".rst": "text",
} | dict.fromkeys(_DOCUMENTS, "document")  # fmt: skip
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*(\{|"|\]\s*$|\[\s*[\[{"]))')
# UTF-32 takes four bytes a character, and front matter may come on top.
_MAX_PAGE_BYTES = 5 * MAX_TEXT_CHARS


def read_rows(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    encoding: str | None = None,
    date_order: str | None = None,
    text_column: str | None = None,
) -> list[Row]:
    """Every row of a file, a folder or "-" (standard input). The first fault raises InputError."""
    if format is not None and format not in FORMATS:
        raise InputError(f"unknown format {format!r:.40}; choose from {', '.join(FORMATS)}")
    if date_order not in (None, "dmy", "mdy"):
        raise InputError(f"the date order must be dmy or mdy, not {date_order!r:.40}")
    if not os.fspath(path):
        raise InputError("the path is empty; name a file or a folder, or - for standard input")
    root = Source(None if path == "-" else Path(path).expanduser(), encoding, date_order, text_column)
    rows: list[Row] = []
    pages: list[Page] = []
    try:
        for source in _sources(root, format):
            found = _read(source, format)
            if isinstance(found, Page):
                pages.append(found)
                rows.append(found.row)
            elif found:
                settle_times(found, date_order)
                rows += found
    except OSError as error:
        raise InputError(f"cannot read {error.filename or root.name}: {error.strerror or error}") from None
    if not rows:
        raise InputError(f"{root.name} is empty: it holds nothing to import")
    # A page has one date, so the pages of a folder settle the order together.
    settle_times([page.row for page in pages], date_order)
    link_pages(pages)
    _refuse_clashing_ids(rows)
    return rows


def read_upload(content: bytes, source: Source, *, tabular: bool) -> list[Row]:
    """JSON or a table that was sent for one scope. Its rows name no scope, and hold no token."""
    values = (tables.read_table if tabular else read_values)(decode_text(content, source.name), source)
    rows = rows_from(values, source, tabular=tabular)
    if not rows:
        raise InputError(f"{source.name} is empty: it holds nothing to import")
    settle_times(rows, source.date_order)
    rows = [replace(row, scope=None) for row in rows if row.type != "token"]
    _refuse_clashing_ids(rows)
    return rows


def _sources(root: Source, format: str | None) -> Iterator[Source]:
    if root.path is None or not root.path.is_dir():
        yield root
        return
    skipped = []
    for path in _files(root.path):
        kind = _SUFFIXES.get(path.suffix.lower())
        if kind and path.is_file() and (format in (None, kind) or (format, kind) == ("text", "markdown")):
            yield replace(root, path=path)
        else:
            skipped.append(path.name)
    if skipped:
        _log.warning("%s: skipped %d file(s) of other kinds, such as %r", root.name, len(skipped), skipped[0])


def _files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$")) or path.name in ("node_modules", "__MACOSX"):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _files(path)
        else:
            yield path


def _read(source: Source, format: str | None) -> list[Row] | Page | None:
    suffix = source.path.suffix.lower() if source.path else ""
    # Spreadsheets save their tables as .txt too, so its content decides.
    kind = format or (None if suffix == ".txt" else _SUFFIXES.get(suffix))
    if source.path and kind == "document":
        return _read_document(source.path, source)
    text = read_text(source, _MAX_PAGE_BYTES if kind in ("markdown", "text") else MAX_FILE_BYTES)
    kind = kind or _sniff(text, source)
    if kind in ("json", "jsonl"):
        return rows_from(read_values(text, source), source)
    if kind in ("csv", "tsv"):
        return rows_from(tables.read_table(text, source), source, tabular=True)
    return read_page(text, source, markdown=kind == "markdown")


def _read_document(path: Path, source: Source) -> list[Row] | Page | None:
    path.stat()
    if path.suffix.lower() == ".xlsx" and (records := read_workbook(path, source)):
        return rows_from(records, source, tabular=True)
    from casenote.files.documents import read_document

    return read_page(read_document(path), source, markdown=False)


def _sniff(text: str, source: Source) -> str:
    if _JSON_START.match(text):
        return "json"
    if tables.looks_like_table(text, source):
        return "csv"
    return "text" if source.path else "markdown"


def _refuse_clashing_ids(rows: list[Row]) -> None:
    """The later note would silently replace the earlier."""
    seen: dict[tuple[str | None, str], Row] = {}
    for row in rows:
        if row.type == "note" and isinstance(note_id := row.fields.get("id"), str):
            first = seen.setdefault((row.scope, note_id), row)
            if first is not row and first.fields != row.fields:
                raise InputError(
                    f"{row.origin}: the id {note_id!r:.60} belongs to a different note at {first.origin}; "
                    "give each note its own id"
                )
