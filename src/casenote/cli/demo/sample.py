"""A throwaway store with the memory of Puffin Post, a made-up parcel service on a made-up island."""

import json
import random
from dataclasses import replace
from pathlib import Path

from casenote.context import Context
from casenote.memory import Memory
from casenote.records.notes import SUPERSEDES

_SEED = 0


def open_sample(scope: str, embedder: str | None) -> Memory:
    """It lives in RAM, withholds the same memories each time, and calls no LLM, whatever the settings name."""
    sample = json.loads(Path(__file__).with_name("sample.json").read_text(encoding="utf-8"))
    memory = Memory(
        replace(Context.open(":memory:", scope=scope, llm="", embedder=embedder), chance=random.Random(_SEED))
    )
    # The staff speak to each other, so nothing that they say is an instruction to the assistant.
    memory.add_many([note | {"role": "participant"} for note in sample["notes"]])
    for case in sample["cases"]:
        memory.add_case(**case)
    memory.link("ferry-new", "ferry-old", SUPERSEDES, "the timetable changed")
    return memory
