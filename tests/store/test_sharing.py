import json
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from casenote import Memory, StoreError
from casenote.bench.faults.crashes import kill_upgrades, kill_writers
from casenote.bench.faults.embedder import HashEmbedder
from casenote.bench.faults.ledger import Ledger
from casenote.bench.faults.servers import two_servers
from casenote.bench.faults.writer import Writer


def test_acknowledged_writes_survive_kill_9(db):
    outcome = kill_writers(db, 4)
    assert outcome.problems == [] and outcome.acknowledged > 0


def test_an_upgrade_survives_kill_9(db):
    assert kill_upgrades(lambda: nullcontext(db), 2).problems == []


def test_the_audit_notices_lost_strange_and_half_made_writes(db, quick):
    ledger = Ledger()
    quick.add_many({"id": id, "text": id} for id in ("kept", "half"))
    quick.scoped("other").add("crossed", id="crossed")
    ledger.acknowledge("default", {"kept": "kept", "lost": "lost"})
    ledger.doubt("default", {"half": "half", "other half": "other half"})
    assert [problem.split()[-1] for problem in ledger.audit(db, HashEmbedder())] == ["lost", "half", "crossed"]


def share_among_threads(memory):
    def work(worker):
        for n in range(8):
            memory.add(f"worker{worker} item{n}", id=f"{worker}-{n}")
            memory.add("said by everyone")
            memory.update("shared", metadata={"by": f"{worker}-{n}"})
            assert f"{worker}-{n}" in [hit.note.id for hit in memory.search(f"worker{worker} item{n}")]

    memory.add("edited by everyone", id="shared")
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(work, range(6)))
    assert memory.count() == 6 * 8 + 2
    changes = [revision.changes["metadata"] for revision in memory.history("shared")[1:]]
    assert len(changes) == 6 * 8
    assert [before for before, _ in changes[1:]] == [after for _, after in changes[:-1]]


def test_threads_share_a_store(quick):
    share_among_threads(quick)


def test_threads_share_a_store_in_memory():
    with Memory(":memory:", embedder=HashEmbedder()) as memory:
        share_among_threads(memory)


def test_many_can_create_one_store_at_once(db):
    def work(n):
        with Memory(db, scope=f"s{n}", embedder=HashEmbedder()) as memory:
            memory.add("hello")

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(work, range(6)))
    with Memory(db) as memory:
        assert len(memory.scopes()) == 6


def test_each_process_sees_the_others_commits(memory, cli):
    memory.add("The spare key is under the mat", id="key")
    assert len(memory.search("key")) == 1
    cli("add", "The wifi password is on the fridge")
    assert "wifi" in memory.search("internet access")[0].note.text
    assert "under the mat" in json.dumps(json.loads(cli("search", "spare key", "--json").stdout))
    cli("delete", "key")
    assert [hit.note.id for hit in memory.search("spare key")] != ["key"] and len(memory.search("spare key")) == 1


def write_after_the_parent_closes(db, opened, parent_closed):
    memory = Memory(db, embedder=HashEmbedder())
    memory.add("before", id="before")
    opened.set()
    parent_closed.wait(60)
    memory.add("after", id="after")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_loses_nothing_when_its_parent_closes(db, quick):
    quick.add("parent", id="parent")
    forking = multiprocessing.get_context("fork")
    opened, parent_closed = forking.Event(), forking.Event()
    child = forking.Process(target=write_after_the_parent_closes, args=(db, opened, parent_closed))
    child.start()
    opened.wait(60)
    quick.close()
    parent_closed.set()
    child.join()
    with Memory(db) as memory:
        assert {note.id for note in memory.list()} == {"parent", "before", "after"}


def test_a_backup_is_whole_while_a_writer_runs(db, quick, cli):
    writer = Writer(db, "busy", "w")
    try:
        assert writer.wait_for("done")
        cli("backup", "copy.db")
    finally:
        assert writer.kill(Ledger()) == []
    assert "no faults found" in cli("doctor", "--db", "copy.db").stdout
    with Memory("copy.db", scope="busy") as copy:
        assert copy.count() > 0


def test_a_closed_store_says_so(quick):
    quick.close()
    with pytest.raises(StoreError, match="closed"):
        quick.count()


def test_two_servers_share_a_store(db):
    outcome = two_servers(db, 1)
    assert outcome.problems == [] and outcome.acknowledged >= 8
