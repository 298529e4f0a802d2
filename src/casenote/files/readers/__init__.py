"""One reader a format. To add a format, write a module here and give it a line in READERS."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from casenote.files.readers import locomo, pages, records, tables
from casenote.files.source import Source
from casenote.records.rows import Row


@dataclass(frozen=True, slots=True)
class Reader:
    """`kind` is what the file's ending or first characters show. Among files of that kind, `recognises` picks."""

    name: str
    kind: str
    read: Callable[[Source], Iterable[Row]]
    recognises: Callable[[Source], bool] = lambda source: True


# The first that fits is used.
READERS = (
    Reader("LoCoMo", "json", locomo.read, locomo.recognises),
    Reader("JSON", "json", records.read),
    Reader("table", "table", tables.read),
    Reader("Markdown", "markdown", pages.read_markdown),
    Reader("text", "text", pages.read_text),
    Reader("workbook", "workbook", tables.read_workbook),
    Reader("document", "document", pages.read_other),
)
