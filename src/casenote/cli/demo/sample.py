"""A throwaway store with the memory of Puffin Post, a made-up parcel service on a made-up island."""

import json
from pathlib import Path

from casenote.memory import Memory
from casenote.records.notes import SUPERSEDES


def open_sample(scope: str, embedder: str | None) -> Memory:
    """It lives in RAM and calls no LLM, whatever the settings name."""
    sample = json.loads(Path(__file__).with_name("sample.json").read_text(encoding="utf-8"))
    memory = Memory(":memory:", scope=scope, llm="", embedder=embedder)
    memory.add_many(sample["notes"])
    for case in sample["cases"]:
        memory.add_case(**case)
    memory.link("ferry-new", "ferry-old", SUPERSEDES, "the timetable changed")
    return memory
