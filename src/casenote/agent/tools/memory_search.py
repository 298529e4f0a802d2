"""Search of the user's notes."""

from typing import TYPE_CHECKING

from casenote.agent.tools.tool import Tool, ToolResult
from casenote.search.excerpts import shorten_hit

if TYPE_CHECKING:
    from casenote.remote.client import AnyMemory

MAX_HITS = 5
MIN_NOTE_CHARS = 400


def memory_tool(memory: "AnyMemory", max_chars: int) -> Tool:
    def search_memory(query: str) -> ToolResult:
        """Search saved notes for facts."""
        hits = memory.search(query, k=max(1, min(MAX_HITS, max_chars // MIN_NOTE_CHARS)))
        entries = []
        for hit in hits:
            note = hit.note
            day = note.time.date()  # The day of an import says nothing about the fact.
            origin = ", ".join(filter(None, [note.author, "" if day == note.created.date() else str(day)]))
            label = f"- ({origin[:60]}) " if origin else "- "
            entries.append(label + shorten_hit(hit, query, max_chars // len(hits) - len(label) - 1))
        return ToolResult("\n".join(entries) or "No notes found.", notes=tuple(hit.note.id for hit in hits))

    return Tool.from_function(search_memory)
