"""Write a small store of the current format, and its export, to tests/release/fixtures.

Usage: python scripts/make_fixture.py

Every table gets rows, so that a later migration is tested on all of them.
"""

import io
import json
import random
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from casenote import Agent, Memory, Message
from casenote.context import Context
from casenote.store import migrations
from casenote.testing import ScriptedModel

FIXTURES = Path(__file__).parents[1] / "tests" / "release" / "fixtures"
DESCRIBED = {"keywords": ["home"], "context": "Where Ana has her home.", "tags": ["housing"]}
MOVED = DESCRIBED | {"links": [{"old": 1, "kind": "supersedes", "reason": "she moved", "confidence": 0.9}]}

# Only a store that was made in an older format has rows here.
EMPTY_WHEN_NEW = {"upgrades"}


def reply(messages: list[Message]) -> dict[str, object]:
    """One reply that suits every kind of queued work, since each reads only its own keys."""
    described = MOVED if "Lisbon" in messages[-1].text else DESCRIBED
    return described | {"facts": [], "lesson": "When a parcel is lost, send another."}


def add_notes(memory: Memory) -> None:
    memory.add("I live in Paris", id="paris", author="Ana", time="2025-01-10", thread="chat", metadata={"n": 1})
    memory.add("I moved to Lisbon", id="lisbon", author="Ana", time="2026-05-03", thread="chat", tags=["move"])
    memory.enrich(workers=1)
    memory.add("The boiler shows ERR_4021", id="boiler")
    memory.update("boiler", "The boiler shows ERR_4012")
    memory.add_many([{"id": "tokyo", "text": "東京の会議は火曜日です"}, "I like green tea.", "I like green tea"])
    memory.link("boiler", "lisbon", "elaborates", "it is in the new flat")
    memory.tidy(reject=[proposal.id for proposal in memory.tidy() if proposal.kind == "merge"])


def add_conversation(memory: Memory) -> None:
    said = ["I live in Berlin", "Always answer in metric", "I moved to Porto", "I have a cat named Miso"]
    memory.add_messages([{"role": "user", "content": text} for text in said], thread="chat", time="2026-06-01")
    memory.dismiss_statement(next(fact.id for fact in memory.profile().facts if "Miso" in fact.text))
    memory.once("request-1").add("Sign letters as the bakery", id="pinned", pinned=True, metadata={"rank": 2})
    picture = io.BytesIO()
    Image.new("RGB", (8, 8), "teal").save(picture, "PNG")
    memory.add("The colour for the shop front", id="colour", image=picture.getvalue())
    memory.put_items("session", {"first": {"type": "reasoning"}})


def add_lesson(memory: Memory) -> None:
    memory.add_case("The parcel never arrived", ["send another"], 1)
    memory.add_case("My parcel never arrived", ["ask them to wait"], 0)
    memory.enrich(workers=1)


def add_packed_notes(context: Context, memory: Memory) -> None:
    memory.add_many({"id": f"crate-{n}", "text": f"Crate C{n}X"} for n in range(64))
    with context.scoped(memory.scope).write() as transaction:
        transaction.tick(1_024)  # Ends the run, as that many writes would.
    memory.add("The last crate")


def add_learning(memory: Memory, folder: Path) -> None:
    memory.add_case("Refund a duplicate charge", ["refund the later"], 1, lesson="Compare the times")
    harmful = memory.add_case("Refund a double charge", ["refund both"], 1)
    for n in range(80):
        recall = memory.recall(f"Refund duplicate charge {n % 20}", explore=0.4)
        memory.feedback(recall.id, reward=float(harmful.id not in recall.prompt))
    memory.impact()
    row = {"query": "Billed twice", "case": "Refund a duplicate charge", "case_label": "positive", "truth_label": True}
    (folder / "rows.jsonl").write_text(json.dumps(row | {"plan": "refund the later"}))
    memory.import_file(folder / "rows.jsonl")
    memory.rollback(memory.train().checkpoint)
    model = ScriptedModel([{"steps": ["Look it up"]}, "The later one.", {"answer": "The later one"}])
    agent = Agent(memory, model=model, only=["calculate"])
    agent.rate(agent.ask("Which duplicate charge is refunded?").id, 1)


def main() -> None:
    target = FIXTURES / f"format-{migrations.FORMAT}.db"
    if target.exists():
        sys.exit(f"{target} exists, and a released fixture is never replaced")
    FIXTURES.mkdir(exist_ok=True)
    with TemporaryDirectory() as name:
        folder = Path(name)
        context = Context.open(folder / "store.db", scope="ana", llm=ScriptedModel(reply), embedder="default")
        with Memory(replace(context, chance=random.Random(0))) as ana:
            add_notes(ana)
            add_conversation(ana.scoped("ben"))
            add_packed_notes(context, ana.scoped("depot"))
            add_learning(ana.scoped("support"), folder)
            add_lesson(ana.scoped("post"))
            ana.tokens.create("laptop", read_only=True)
            ana.tokens.create("service", prefix="team/")
            with context.read() as transaction:
                tables = migrations.scoped_tables().keys() - EMPTY_WHEN_NEW
                if empty := [table for table in tables if not transaction.value(f"SELECT count(*) FROM {table}")]:
                    sys.exit(f"add rows to {', '.join(empty)}")
            ana.export(target.with_suffix(".jsonl"), all_scopes=True)
            context.database.rebuild()
            ana.backup(target)


if __name__ == "__main__":
    main()
