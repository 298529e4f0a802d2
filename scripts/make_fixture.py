"""Write a small store of the current format, and its export, to tests/release/fixtures.

Usage: python scripts/make_fixture.py

Every table gets rows, so that a later migration is tested on all of them.
"""

import json
import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from casenote import Agent, Memory
from casenote.store import migrations, tokens
from casenote.testing import ScriptedModel

FIXTURES = Path(__file__).parents[1] / "tests" / "release" / "fixtures"
DESCRIBED = {"keywords": ["home"], "context": "Where Ana has her home.", "tags": ["housing"]}
MOVED = DESCRIBED | {"links": [{"old": 1, "kind": "supersedes", "reason": "she moved", "confidence": 0.9}]}


def add_notes(memory: Memory) -> None:
    memory.add("I live in Paris", id="paris", author="Ana", time="2025-01-10", thread="chat", metadata={"n": 1})
    memory.add("I moved to Lisbon", id="lisbon", author="Ana", time="2026-05-03", thread="chat", tags=["move"])
    memory.enrich(workers=1)
    memory.add("The boiler shows ERR_4021", id="boiler")
    memory.update("boiler", "The boiler shows ERR_4012")
    memory.add_many([{"id": "tokyo", "text": "東京の会議は火曜日です"}, "I like green tea.", "I like green tea"])
    memory.link("boiler", "lisbon", "elaborates", "it is in the new flat")
    memory.tidy(reject=[proposal.id for proposal in memory.tidy() if proposal.kind == "merge"])


def add_packed_notes(memory: Memory) -> None:
    memory.add_many({"id": f"crate-{n}", "text": f"Crate C{n}X"} for n in range(64))
    with memory._context.write() as transaction:
        transaction.tick(1_024)  # Ends the run, as that many writes would.
    memory.add("The last crate")


def add_learning(memory: Memory, folder: Path) -> None:
    memory._chance = random.Random(0)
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
        with Memory(folder / "store.db", scope="ana", llm=ScriptedModel([DESCRIBED, MOVED]), embedder="default") as ana:
            add_notes(ana)
            add_packed_notes(ana.scoped("depot"))
            add_learning(ana.scoped("support"), folder)
            with ana._context.write() as transaction:
                tokens.create(transaction, "laptop", read_only=True)
                if empty := [
                    t for t in migrations.scoped_tables() if not transaction.value(f"SELECT count(*) FROM {t}")
                ]:
                    sys.exit(f"add rows to {', '.join(empty)}")
            ana.export(target.with_suffix(".jsonl"), all_scopes=True)
            ana._context.database.rebuild()
            ana.backup(target)


if __name__ == "__main__":
    main()
