"""Excel sheets that are tables of notes."""

import logging
import warnings
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any

from casenote.errors import InputError, missing_extra
from casenote.files import tables
from casenote.files.fields import is_blank
from casenote.files.source import Source

_log = logging.getLogger("casenote")
_MAX_UNPACKED_BYTES = 200_000_000
_MAX_CELLS = 10_000_000


def read_workbook(path: Path, source: Source) -> list[tuple[dict[str, Any], str]]:
    """The records of each sheet that has a text column. With no such sheet, the workbook is a document."""
    sheets = _sheets(path, source)
    usable = [name for name, lines in sheets.items() if _is_table(lines, source)]
    if not usable and source.text_column:
        raise InputError(f"{source.name}: no sheet has the column {source.text_column!r}")
    for name, lines in sheets.items():
        if usable and lines and name not in usable:
            _log.warning("%s: skipped the sheet %r, which has no text column", source.name, name)
    return [record for name in usable for record in tables.records(_padded(sheets[name]), source)]


def _padded(lines: list[tables.Line]) -> list[tables.Line]:
    """A sheet leaves out empty cells at the end of a row, so its header may be narrower than its data."""
    width = max(len(cells) for cells, _ in lines)
    early = lines[: tables.HEADER_WITHIN]
    return [([*cells, *[""] * (width - len(cells))], origin) for cells, origin in early] + lines[len(early) :]


def _is_table(lines: list[tables.Line], source: Source) -> bool:
    """A lone "Notes" or "Summary" cell in a sheet of figures is a heading, not a header."""
    at = tables.header_index(lines, source.text_column)
    if at is None:
        return False
    widths = [sum(not is_blank(cell) for cell in cells) for cells, _ in lines]
    return widths[at] > 1 or max(widths) == 1


def _sheets(path: Path, source: Source) -> dict[str, list[tables.Line]]:
    try:
        import openpyxl
    except ImportError:
        raise missing_extra("Reading .xlsx files", "documents") from None
    too_large = InputError(f"{source.name} is too large to read as a workbook; save it as CSV")
    sheets: dict[str, list[tables.Line]] = {}
    cells_read = 0
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise too_large
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
                lines = sheets[sheet.title] = []
                for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
                    cells_read += len(values) + 1
                    if cells_read > _MAX_CELLS:
                        raise too_large
                    if not all(map(is_blank, values)):
                        cells = ["" if value is None else str(value).strip() for value in values]
                        lines.append((cells, f"{source.name}, sheet {sheet.title}, row {number}"))
    except InputError:
        raise
    except Exception as error:  # openpyxl raises errors of many kinds on a damaged file.
        raise InputError(f"{source.name} is not a readable .xlsx workbook: {error}") from error
    return sheets
