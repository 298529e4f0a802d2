import json
import subprocess
import sys
import threading

import pytest
from support.enriching import PLAIN, exported, model_for
from support.openai_server import OpenAIServer
from support.word_embedder import WordCounts

from casenote import InputError, Memory, Reply, Usage
from casenote.jobs import running
from casenote.store import queue
from casenote.testing import ScriptedModel

PATIENCE = 120  # seconds; only a failing test waits this long


def test_adding_queues_and_calls_no_model(db):
    model = ScriptedModel([Reply(json.dumps(PLAIN), usage=Usage(30, 7))])
    memory = Memory(db, llm=model)
    memory.add("Tea at five")
    assert (model.calls, memory.queue_status().waiting) == ([], 1)
    report = memory.enrich()
    assert (report.enriched, report.calls, report.input_tokens, report.remaining) == (1, 1, 30, 0)
    memory.add("Tea at five")
    status = memory.queue_status()
    assert (status.waiting, status.done, status.output_tokens) == (0, 1, 7)


def test_notes_added_without_a_model_are_enriched_later(memory, db):
    memory.add_many(["one", "two", "three"])
    assert memory.enrich().enriched == 0
    assert memory.queue_status().unqueued == 3
    named = Memory(db, llm=model_for({}))
    assert (named.enrich(limit=2).remaining, named.enrich().enriched) == (1, 1)


def test_an_imported_export_is_not_enriched_again(db, tmp_path):
    source = Memory(":memory:", llm=model_for({}))
    source.add_many(["one", "two"])
    source.enrich(limit=1)
    (tmp_path / "all.jsonl").write_text(exported(source))
    target = Memory(db, llm=model_for({}))
    target.import_file(tmp_path / "all.jsonl")
    assert target.enrich().calls == 1


def test_a_bad_reply_stays_queued_with_its_error_and_holds_up_nothing(db):
    script = {"first": "I would rather not."}
    memory = Memory(db, llm=model_for(script))
    first, _ = memory.add_many(["the first", "the second"])
    report = memory.enrich()
    assert (report.enriched, report.failed, report.calls, report.remaining) == (1, 1, 3, 1)
    assert "no usable reply" in memory.queue_status().errors[first.id]
    script.clear()
    assert memory.enrich().enriched == 1
    assert memory.queue_status().errors == {}


def test_an_outage_stops_the_run_and_loses_nothing(db):
    script = {"": TimeoutError("too slow")}
    memory = Memory(db, llm=model_for(script))
    memory.add_many(["one", "two", "three"])
    assert memory.enrich(workers=1).failed == 1
    status = memory.queue_status()
    assert (status.waiting, status.failed) == (2, 1)
    script.clear()
    assert memory.enrich().enriched == 3


def test_requests_run_in_parallel_up_to_the_limit(db):
    together, at_once = threading.Barrier(3, timeout=PATIENCE), []

    def meet(_):
        together.wait()
        at_once.append(memory.queue_status().running)
        together.wait()
        return PLAIN

    memory = Memory(db, llm=ScriptedModel(meet))
    memory.add_many([f"note {n}" for n in range(6)])
    assert memory.enrich(workers=3).enriched == 6
    assert set(at_once) == {3}


def test_two_workers_never_do_one_note(db):
    model = model_for({})
    Memory(db, llm=model).add_many([f"note {n}" for n in range(16)])
    threads = [threading.Thread(target=Memory(db, llm=model).enrich) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len({call.messages[-1].text for call in model.calls}) == len(model.calls) == 16


def test_a_crashed_workers_note_comes_back_at_once(db):
    crash = (
        "import os, sys; from casenote import Memory; from casenote.testing import ScriptedModel\n"
        "memory = Memory(sys.argv[1], llm=ScriptedModel(lambda _: os._exit(9))); memory.add('Tea'); memory.enrich()"
    )
    assert subprocess.run([sys.executable, "-c", crash, db], check=False).returncode == 9
    memory = Memory(db, llm=model_for({}))
    assert memory.queue_status().running == 1
    assert memory.enrich().enriched == 1


def test_a_lapsed_lease_is_taken_over_and_the_late_reply_is_dropped(db, monkeypatch):
    def stall(_):
        other = Memory(db, llm=model_for({}))
        assert other.enrich().calls == 0
        later = queue.clock() + 10**9
        monkeypatch.setattr(queue, "clock", lambda: later)
        other.enrich()
        return PLAIN | {"context": "Late."}

    memory = Memory(db, llm=ScriptedModel(stall))
    note = memory.add("Tea")
    report = memory.enrich()
    assert (report.calls, report.enriched, memory.get(note.id).context) == (1, 0, "Described.")


def test_a_reply_about_an_earlier_text_is_dropped(db):
    def edit_meanwhile(_):
        memory.update(note.id, text="Coffee")
        return {"context": "Stale."}

    memory = Memory(db, llm=model_for({"Tea": edit_meanwhile}))
    note = memory.add("Tea")
    memory.enrich()
    assert "Stale" not in exported(memory)
    assert memory.get(note.id).context == "Described."


def test_the_background_worker_serves_every_scope_and_stops_without_waiting(db):
    reached, release = threading.Event(), threading.Event()

    def hang(_):
        reached.set()
        release.wait(PATIENCE)
        return {}

    memory = Memory(db, scope="a", llm=model_for({"slow": hang}))
    with memory.enrich_in_background():
        quick = memory.add("quick")
        memory.scoped("b").add("slow")
        assert reached.wait(PATIENCE)
    release.set()
    memory.enrich_in_background().stop()
    assert memory.scoped("b").queue_status().running == 0
    assert memory.get(quick.id).context == "Described."


def test_one_scopes_outage_holds_up_no_other(db, monkeypatch):
    monkeypatch.setattr(running, "_IDLE_SECONDS", 10 * PATIENCE)
    monkeypatch.setattr(running, "_LONGEST_WAIT_SECONDS", 10 * PATIENCE)
    reached = threading.Event()
    script = {"doomed": TimeoutError("too slow"), "last": lambda _: reached.set() or {}}
    memory = Memory(db, llm=model_for(script), embedder=WordCounts())
    for scope in "ac":  # One of them comes first, in either order.
        memory.scoped(scope).add_many(["doomed", "doomed too"])
    memory.scoped("b").add_many(["first", "last"])
    monkeypatch.setattr(running, "_NOTES_PER_TURN", 1)
    with memory.enrich_in_background(workers=1):
        assert reached.wait(PATIENCE)
    statuses = [memory.scoped(scope).queue_status() for scope in "ac"]
    assert [(status.failed, status.waiting) for status in statuses] == [(1, 1), (1, 1)]
    assert memory.scoped("b").queue_status().done >= 1


@pytest.mark.parametrize("options", [{"workers": 0}, {"workers": "2"}, {"limit": -1}])
def test_bad_options_are_refused(memory, options):
    with pytest.raises(InputError, match=next(iter(options))):
        memory.enrich(**options)


def test_the_command(cli, memory):
    memory.add_many(["one", "two"])
    assert "no model is named" in cli("enrich", status=1).stderr
    with OpenAIServer([PLAIN, "no", "no"]) as server:
        result = cli("enrich", "--model", "m", "--workers", 1, "--json", env={"OPENAI_BASE_URL": server.url}, status=1)
    assert json.loads(result.stdout)["enriched"] == 1
    assert "1 failed and stay queued" in result.stderr
    assert "no usable reply" in cli("enrich", "--status").stdout
