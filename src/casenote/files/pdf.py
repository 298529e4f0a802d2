"""The text layer of a PDF."""

import logging
import math
import re
from collections import Counter
from io import BytesIO
from typing import Any

from casenote.errors import InputError
from casenote.files.archive import join_capped
from casenote.files.office import SUPERSCRIPT

# Private characters, for where the text leaves its baseline and where it comes back.
_UP, _DOWN = "\U000f0000", "\U000f0001"
_RAISED_NUMBER = re.compile(rf"(?<=\d){_UP}(?=\d)")
_NUMBER_AFTER = re.compile(rf"(?<=\d){_DOWN}(?=\d)")


def pdf_text(data: bytes, name: str, unread: Counter[str]) -> str:
    reader = _opened(data, name)
    blank = []
    texts = (_page_text(page) or blank.append(page) or "" for page in reader.pages)  # type: ignore[func-returns-value]
    if not (text := join_capped(texts, name)):
        raise InputError(f"{name} holds no text; if it is a scan, run OCR on it first")
    if scans := sum(bool(page.images) for page in blank):  # taken to be as long as the other pages
        unread[f"{scans:,} scanned page(s)"] += scans * len(text) // (len(reader.pages) - len(blank))
    return text


def pdf_title(data: bytes) -> object:
    return _opened(data, "").metadata.title


def _opened(data: bytes, name: str) -> Any:
    import pypdf

    # Without a handler, each flaw that pypdf repairs would be printed to stderr.
    if not (logger := logging.getLogger("pypdf")).handlers:
        logger.addHandler(logging.NullHandler())
    reader = pypdf.PdfReader(BytesIO(data))
    # Many PDFs are encrypted only to restrict printing, and open with an empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise InputError(f"{name} is encrypted; save a copy without the password")
    return reader


def _page_text(page: Any) -> str:
    """pypdf runs a raised number into the one before, so that 48,200 with the footnote 3 would read 48,2003."""
    from pypdf.generic import ArrayObject, ContentStream, NameObject

    if drawing := page.get("/Contents"):
        content = ContentStream(drawing.get_object(), page.pdf, "bytes")
        # Only the form that shows a list of strings has room for a mark.
        content.operations = [
            ([ArrayObject(args)], b"TJ") if name == b"Tj" else (args, name) for args, name in content.operations
        ]
        page[NameObject("/Contents")] = content
    text = page.extract_text(visitor_operand_before=_Baseline().visit)
    text = _NUMBER_AFTER.sub(" ", _RAISED_NUMBER.sub(SUPERSCRIPT, text))
    return text.replace(_UP, "").replace(_DOWN, "").strip()


class _Baseline:
    """Follows a page's drawing, and marks each string that stands a little higher or lower than the last."""

    def __init__(self) -> None:
        self.font_size, self.rise, self.height, self.size = 0.0, 0.0, 0.0, 0.0

    def visit(self, operator: bytes, operands: list[Any], page: list[float], text: list[float]) -> None:
        if operator == b"Tf" and len(operands) == 2:
            self.font_size = float(operands[1])
        elif operator == b"Ts" and operands:
            self.rise = float(operands[0])
        elif operator == b"TJ" and operands and isinstance(operands[0], list):
            x, y = text[4] + self.rise * text[2], text[5] + self.rise * text[3]
            height = x * page[1] + y * page[3] + page[5]
            size = self.font_size * math.hypot(text[2], text[3]) * math.hypot(page[2], page[3])
            if self.size and 0.1 < abs(height - self.height) / max(size, self.size) < 0.8:
                operands[0].insert(0, _UP if height > self.height else _DOWN)
            self.height, self.size = height, size
