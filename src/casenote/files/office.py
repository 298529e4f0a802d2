"""Word, PowerPoint and Excel files as text. A table row becomes one line."""

import warnings
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from io import BytesIO
from itertools import zip_longest
from typing import Any
from zipfile import ZipFile

from casenote.files.archive import TooLargeError, join_capped

# Before a raised number, which may be an exponent or a footnote's mark, so that it joins no other number.
SUPERSCRIPT = "^"
MAX_CELLS = 5_000_000
WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# Text boxes are stored twice, and moved text stays at its old place while changes are tracked.
WORD_REPEATS = ("{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback", f"{WORD}moveFrom")
_DEFAULT_TITLES = ("Word Document", "PowerPoint Presentation")
WORD_MARKS = {f"{WORD}tab": "\t", f"{WORD}br": "\n", f"{WORD}cr": "\n", f"{WORD}noBreakHyphen": "-"}


def word_text(data: bytes, name: str) -> str:
    import docx

    return join_capped(_word_blocks(docx.Document(BytesIO(data)).element.body), name)


def _word_blocks(parent: Any) -> Iterator[str]:
    # python-docx's own paragraphs leave out tracked insertions, content controls and text boxes.
    for element in parent:
        if element.tag == f"{WORD}p":
            yield _word_inline(element).strip()
        elif element.tag == f"{WORD}tbl":
            yield "\n".join(_word_blocks(element))
        elif element.tag == f"{WORD}tr":
            yield _row(" ".join(_word_blocks(cell)) for cell in element if cell.tag != f"{WORD}trPr")
        else:
            yield from _word_blocks(element)


def _word_inline(element: Any) -> str:
    if element.tag == f"{WORD}t":
        return element.text or ""
    if element.tag in (*WORD_REPEATS, f"{WORD}pPr"):
        return ""
    inner = WORD_MARKS.get(element.tag) or "".join(_word_inline(child) for child in element)
    if inner[:1].isdigit() and element.find(f"{WORD}rPr/{WORD}vertAlign[@{WORD}val='superscript']") is not None:
        return SUPERSCRIPT + inner
    return f" {inner} " if element.tag == f"{WORD}p" else inner


def slides_text(data: bytes, name: str) -> str:
    import pptx

    slides = []
    for number, slide in enumerate(pptx.Presentation(BytesIO(data)).slides, 1):
        parts = list(_shape_texts(slide.shapes))
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        if notes is not None and notes.text.strip():
            parts.append(f"Notes: {notes.text}")
        if text := join_capped(parts, name, "\n"):
            slides.append(f"## Slide {number}\n{text}")
    return join_capped(slides, name)


def _shape_texts(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shape_texts(shape.shapes)
        elif shape.has_text_frame:
            yield _frame_text(shape.text_frame)
        elif getattr(shape, "has_table", False):
            yield from (_row(_frame_text(cell.text_frame) for cell in row.cells) for row in shape.table.rows)


def _frame_text(frame: Any) -> str:
    for run in (run for paragraph in frame.paragraphs for run in paragraph.runs):
        if run.text[:1].isdigit() and run.font.element.get("baseline", "0")[0] not in "-0":
            run.text = SUPERSCRIPT + run.text
    return str(frame.text).replace("\v", "\n")


def office_title(data: bytes) -> object:
    from docx.oxml.parser import parse_xml

    with ZipFile(BytesIO(data)) as archive:
        title = parse_xml(archive.read("docProps/core.xml")).findtext("{http://purl.org/dc/elements/1.1/}title")
    return None if title in _DEFAULT_TITLES else title


def workbook_text(data: bytes, name: str) -> str:
    import openpyxl

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # It warns of styles, which text has no use for.
        values = openpyxl.load_workbook(BytesIO(data), read_only=True, data_only=True)
        formulas = openpyxl.load_workbook(BytesIO(data), read_only=True)
        sheets = (
            f"## Sheet {sheet.title}\n{text}"
            for sheet in values.worksheets
            if (text := join_capped(_sheet_rows(sheet, formulas[sheet.title], name), name, "\n"))
        )
        return join_capped(sheets, name)


def _sheet_rows(values: Any, formulas: Any, name: str) -> Iterator[str]:
    """A formula is shown only where the file holds no result for it."""
    values.reset_dimensions()  # Some programs record a wrong size, which would hide rows.
    formulas.reset_dimensions()
    cells = 0
    for row, sources in zip(values.iter_rows(), formulas.iter_rows(values_only=True), strict=True):
        cells += len(row) + 1
        if cells > MAX_CELLS:
            raise TooLargeError(f"sheet {values.title!r} of {name} has more than {MAX_CELLS:,} cells; split it")
        yield _row(_cell_text(cell, source) for cell, source in zip_longest(row, sources))


def _cell_text(cell: Any, formula: object) -> str:
    value = cell.value
    if value is None:
        return formula if isinstance(formula, str) else ""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{value * 100:.15g}%" if cell.number_format.endswith("0%") else f"{value:.15g}"
    return str(value)


def _row(cells: Iterable[str]) -> str:
    texts = [" ".join(cell.split()) for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return " | ".join(texts)
