"""One reader a format. To add a format, write a module here and give it a line in READERS."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from casenote.files.readers import (
    chatgpt,
    claude,
    claude_code,
    codex,
    images,
    locomo,
    mcp_memory,
    mem0,
    meta,
    pages,
    records,
    slack,
    tables,
    telegram,
    whatsapp,
)  # fmt: skip
from casenote.files.rows import Row
from casenote.files.source import Source


def _any_file(_: Source) -> bool:
    return True


@dataclass(frozen=True, slots=True)
class Reader:
    """`kind` is what the file's ending or first characters show. Among files of that kind, `recognises` picks."""

    name: str
    kind: str
    read: Callable[[Source], Iterable[Row]]
    recognises: Callable[[Source], bool] = _any_file

    @property
    def is_export(self) -> bool:
        """A program's own format, which is also looked for in a zip."""
        return self.recognises is not _any_file

    @property
    def is_service(self) -> bool:
        """Nobody can mend its export, or knows beforehand which of its files hold nothing."""
        return self.is_export and self.name not in ("casenote", "LoCoMo")


# The first that fits is used.
READERS = (
    Reader("Telegram", "json", telegram.read, telegram.recognises),  # before any that would parse its file whole
    Reader("casenote", "json", records.read_export, records.is_export),
    Reader("ChatGPT", "json", chatgpt.read, chatgpt.recognises),
    Reader("Claude", "json", claude.read, claude.recognises),
    Reader("Claude Code", "json", claude_code.read, claude_code.recognises),
    Reader("Codex", "json", codex.read, codex.recognises),
    Reader("Slack", "json", slack.read, slack.recognises),
    Reader("Telegram", "document", telegram.read_page, telegram.recognises_page),
    Reader("WhatsApp", "text", whatsapp.read, whatsapp.recognises),
    Reader("Instagram or Messenger", "json", meta.read, meta.recognises),
    Reader("Instagram or Messenger", "document", meta.refuse_page, meta.recognises_page),
    Reader("MCP memory", "json", mcp_memory.read, mcp_memory.recognises),
    Reader("Mem0", "json", mem0.read, mem0.recognises),
    Reader("LoCoMo", "json", locomo.read, locomo.recognises),
    Reader("table", "table", tables.read),
    Reader("Markdown", "markdown", pages.read_markdown),
    Reader("text", "text", pages.read_text),
    Reader("workbook", "workbook", tables.read_workbook),
    Reader("document", "document", pages.read_other),
    Reader("image", "image", images.read),
    Reader("JSON", "json", records.read),
)
