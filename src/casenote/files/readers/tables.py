"""CSV, TSV and spreadsheet tables, as records keyed by their header."""

import csv
import io
import re
import warnings
import zipfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain, islice
from typing import Any

from casenote.errors import InputError, missing_extra
from casenote.files.fields import KNOWN_NAMES, check_width, is_blank, plain_name, text_key, text_keys
from casenote.files.readers import pages
from casenote.files.readers.records import rows_from
from casenote.files.rows import Row
from casenote.files.source import Source, located
from casenote.limits import MAX_TEXT_CHARS

Line = tuple[Sequence[Any], str]
"""A row's cells and its origin."""

_MAX_UNPACKED_BYTES = 200_000_000
_MAX_CELLS = 10_000_000
_HEADER_WITHIN = 30
_SEPARATORS = ",\t;|"
_ONE_COLUMN = "\x1f"
_FENCE = re.compile(r"\s*```\w*")  # as around a table copied from a chat
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*\n', re.IGNORECASE)
_CASE_NAMES = {"task", "case", "question", "plan", "reward", "caselabel"}


def read(source: Source) -> Iterable[Row]:
    fence = _FENCE.match(source.head)
    start = source.text()[fence.end() :].rstrip().removesuffix("```") if fence else source.head
    declared = _SEP_LINE.match(start)
    separator = declared[1] if declared else _separator(start, source)

    def lines(*, quoted: bool) -> Iterator[Line]:
        pieces = iter([start]) if fence else source.pieces()
        first = next(pieces)[declared.end() - 1 if declared else 0 :]
        return _lines(chain([first], pieces), separator, source, quoted=quoted)

    quoted = True
    if separator == "\t":
        try:
            deque(lines(quoted=True), 0)
        except InputError:  # Many programs write TSV with no quoting, so a cell may just begin with a quotation mark.
            quoted = False
    return rows_from(_records(lines(quoted=quoted), source), source, tabular=True)


def recognises(source: Source) -> bool:
    """Whether text of unknown format has a header with a text column, and rows that fit it."""
    text = source.head
    lines = _first_lines(text, _separator(text, source), source)
    at = _header_index(lines, source.options.text_column)
    if at is None or _SEP_LINE.match(text):
        return at is not None
    header, below = lines[at][0], lines[at + 1 :]
    named = source.options.text_column or sum(plain_name(cell) in KNOWN_NAMES for cell in header) > 1
    fits = bool(below) and all(len(cells) == len(header) for cells, _ in below)
    # A Markdown table has a rule under its header, and is part of a document.
    return bool(named) and fits and not re.fullmatch(r"[-: ]+", "".join(below[0][0]))


def _header_index(lines: Sequence[Line], text_column: str | None) -> int | None:
    """Titles may stand above the header, so it is the early row with the most names that we know."""
    scores = [_header_score(cells, text_column) for cells, _ in lines[:_HEADER_WITHIN]]
    return scores.index(max(scores)) if any(scores) else None


def _records(rest: Iterator[Line], source: Source) -> Iterator[tuple[dict[str, Any], str]]:
    """`rest` holds no blank rows."""
    if not (lines := list(islice(rest, _HEADER_WITHIN))):
        return
    at = _header_index(lines, source.options.text_column)
    if at is None:
        cells, origin = max(lines, key=lambda line: len(_filled(line[0])))
        with located(origin):
            text_key(_filled(cells), source.options.text_column)
    header, origin = lines[at or 0]
    names = _column_names(header, origin)
    for cells, origin in chain(lines[(at or 0) + 1 :], rest):
        if len(names) > 1 and list(cells) == list(header):  # Files joined end to end repeat it.
            continue
        if _filled(cells[len(names) :]):
            raise InputError(
                f"{origin}: the row has {len(cells)} cells but the header has {len(names)}; "
                "put text that holds the separator in double quotes"
            )
        yield dict.fromkeys(names) | dict(zip(names, cells, strict=False)), origin


def _filled(cells: Sequence[Any]) -> list[str]:
    return [str(cell).strip() for cell in cells if not is_blank(cell)]


def _header_score(cells: Sequence[Any], text_column: str | None) -> int:
    filled = [cell for cell in _filled(cells) if len(cell) <= 200]
    names = {plain_name(cell) for cell in filled}
    if not text_keys(filled, text_column) and len(names & _CASE_NAMES) < 3:
        return 0
    if len(filled) == 1:  # It may be a title, such as "Notes".
        return 2 if "text" in names else 1
    return 2 + len(names & (KNOWN_NAMES | _CASE_NAMES))


def _column_names(header: Sequence[Any], origin: str) -> list[str]:
    names = [f"column {n}" if is_blank(cell) else str(cell).strip() for n, cell in enumerate(header, 1)]
    seen = set()
    for name in names:
        key = plain_name(name) if plain_name(name) in KNOWN_NAMES else name
        if key in seen:
            raise InputError(f"{origin}: two columns are called {name!r:.40}; rename one")
        seen.add(key)
    return names


def _separator(text: str, source: Source) -> str:
    samples = {separator: _first_lines(text, separator, source) for separator in _SEPARATORS}

    def merit(separator: str) -> tuple[int, int]:
        lines = samples[separator]
        at = _header_index(lines, source.options.text_column)
        if at is None:
            return 0, min((len(cells) for cells, _ in lines[-3:]), default=0)
        return _header_score(lines[at][0], source.options.text_column), len(lines[at][0])

    best = max(_SEPARATORS, key=merit)
    score, width = merit(best)
    return _ONE_COLUMN if score and width == 1 else best


def _first_lines(text: str, separator: str, source: Source) -> list[Line]:
    lines: list[Line] = []
    with suppress(InputError):  # A wrong separator makes the quoting look broken.
        for line in islice(_lines([text[:200_000]], separator, source), _HEADER_WITHIN):
            lines.append(line)
    return lines


def _lines(pieces: Iterable[str], separator: str, source: Source, *, quoted: bool = True) -> Iterator[Line]:
    # The limit belongs to the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_CHARS))
    reader = csv.reader(
        chain.from_iterable(map(io.StringIO, pieces)),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    start = 1
    try:
        for cells in reader:
            check_width(cells, source.line(start))
            if _filled(cells):
                yield [cell.strip() for cell in cells], source.line(start)
            start = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            problem = f"a cell is longer than the limit of {MAX_TEXT_CHARS:,} characters"
        else:
            problem = 'a quoted cell does not end properly; close it, and write a " inside it as ""'
        raise InputError(f"{source.line(start)}: {problem}") from None


def read_workbook(source: Source) -> Iterable[Row]:
    """The records of each sheet that has a text column. With no such sheet, the workbook is a document."""
    sheets = _sheets(source)
    usable = [name for name, lines in sheets.items() if _is_table(lines, source)]
    if not usable and source.options.text_column:
        raise InputError(f"{source.name}: no sheet has the column {source.options.text_column!r}")
    for name, lines in sheets.items():
        if usable and lines and name not in usable:
            source.findings.warn(f"{source.name}: skipped the sheet {name!r}, which has no text column")
    found = [record for name in usable for record in _records(iter(_padded(sheets[name])), source)]
    return rows_from(found, source, tabular=True) if found else pages.read_other(source)


def _padded(lines: list[Line]) -> list[Line]:
    """A sheet leaves out empty cells at the end of a row, so its header may be narrower than its data."""
    width = max(len(cells) for cells, _ in lines)
    early = lines[:_HEADER_WITHIN]
    return [([*cells, *[""] * (width - len(cells))], origin) for cells, origin in early] + lines[len(early) :]


def _is_table(lines: list[Line], source: Source) -> bool:
    """A lone "Notes" or "Summary" cell in a sheet of figures is a heading, not a header."""
    at = _header_index(lines, source.options.text_column)
    if at is None:
        return False
    widths = [sum(not is_blank(cell) for cell in cells) for cells, _ in lines]
    return widths[at] > 1 or max(widths) == 1


def _sheets(source: Source) -> dict[str, list[Line]]:
    try:
        import openpyxl
    except ImportError:
        raise missing_extra("Reading .xlsx files", "documents") from None
    file = io.BytesIO(source.data(_MAX_UNPACKED_BYTES))
    too_large = InputError(f"{source.name} is too large to read as a workbook; save it as CSV")
    sheets: dict[str, list[Line]] = {}
    cells_read = 0
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise too_large
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book,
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
