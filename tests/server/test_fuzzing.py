import subprocess
import sys
from pathlib import Path

from support.word_embedder import WordCounts

from casenote import Memory


def test_schemathesis_finds_no_server_error(db, serve):
    with Memory(db, embedder=WordCounts()) as memory:
        memory.add("I moved to Lisbon", id="0")
        memory.add_case("Refund a charge", "refund it", 1)
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{serve(memory).base_url}/openapi.json"]
        command += ["--checks", "not_a_server_error,status_code_conformance,response_schema_conformance"]
        command += ["--phases", "examples,fuzzing", "--max-examples", "12", "--generation-deterministic", "--no-color"]
        result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout[-8_000:]
