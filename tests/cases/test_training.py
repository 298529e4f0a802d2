import json
import random

import pytest
from support.word_embedder import WordCounts

from casenote import ConflictError, Memory, StoreError
from casenote.bench.simulation import Follower, SeededMemory, World

KINDS = ("refund the charge for", "rebook the flight for")


@pytest.fixture
def memory(db):
    with SeededMemory(db, embedder=WordCounts()) as opened:
        yield opened.seeded(0)


def import_rows(memory, path, succeeded, queries=range(60)):
    """Each query is tried with two plans of its kind."""
    with path.open("w") as file:
        for number in queries:
            kind = KINDS[number % 2]
            for plan in ("be quick", "take care"):
                case = {"case": f"{kind} somebody", "plan": plan, "case_label": "positive"}
                row = {"query": f"{kind} client{number}", **case, "truth_label": succeeded(number, plan)}
                print(json.dumps(row), file=file)
    memory.import_file(path)


def by_match(number, plan):
    return (plan == "be quick") == (number % 2 == 0)


def best_plans(memory):
    return [memory.recall(f"{kind} Lee", k=1).imitate[0].plan[0] for kind in KINDS]


@pytest.fixture
def trained(memory, tmp_path):
    for kind in KINDS:
        for plan in ("be quick", "take care"):
            memory.add_case(f"{kind} somebody", plan, 1)
    import_rows(memory, tmp_path / "rows.jsonl", by_match)
    return memory.train()


def test_a_better_chooser_is_promoted_and_can_be_rolled_back(memory, db, trained):
    assert trained.promoted and trained.auc > 0.9 and max(trained.baseline_auc, trained.query_auc) < 0.6
    with Memory(db, embedder=WordCounts()) as other:
        assert best_plans(other) == ["be quick", "take care"]
    assert not memory.train().promoted
    assert [checkpoint.active for checkpoint in memory.checkpoints()] == [False, True]
    assert memory.rollback() is None
    assert best_plans(memory) == ["take care", "take care"]
    assert memory.rollback(trained.checkpoint).report == trained
    assert best_plans(memory) == ["be quick", "take care"]


def test_newer_feedback_replaces_the_checkpoint(memory, tmp_path, trained):
    import_rows(memory, tmp_path / "later.jsonl", lambda *row: not by_match(*row), range(100, 300))
    assert memory.train().promoted
    assert best_plans(memory) == ["take care", "be quick"]
    assert memory.rollback().id == trained.checkpoint


def test_a_checkpoint_belongs_to_its_embedder(memory, trained):
    memory.reembed(WordCounts(64))
    assert best_plans(memory) == ["take care", "take care"]
    assert not memory.checkpoints()[0].active
    with pytest.raises(ConflictError, match="another embedder"):
        memory.rollback(trained.checkpoint)
    assert memory.train().promoted


def test_a_checkpoint_travels_in_an_export_and_damage_is_named(memory, tmp_path, trained):
    path = tmp_path / "all.jsonl"
    memory.export(path)
    memory.scoped("copy").import_file(path)
    assert best_plans(memory.scoped("copy")) == ["be quick", "take care"]
    path.write_text(path.read_text().replace('"weights": "', '"weights": "AAAAAAAA'))
    memory.scoped("damaged").import_file(path)
    with pytest.raises(StoreError, match="--rollback"):
        best_plans(memory.scoped("damaged"))


def test_knowing_which_tasks_are_hard_is_not_enough(memory, tmp_path):
    import_rows(memory, tmp_path / "rows.jsonl", lambda number, _: number % 2 == 0)
    report = memory.train()
    assert report.auc > 0.95 and report.query_auc > 0.95 and not report.promoted


def test_rows_of_one_query_never_meet_across_the_split(memory, tmp_path):
    import_rows(memory, tmp_path / "rows.jsonl", lambda number, _: random.Random(number).random() < 0.5, range(300))
    assert 0.35 < memory.train().auc < 0.62


@pytest.mark.parametrize("signal", [False, True])
def test_a_bank_that_grew_by_feedback_is_trained_on_its_plans(signal):
    with Memory(":memory:", embedder=WordCounts()) as memory:
        follower = Follower(memory, 0, signal=signal)
        for _ in range(200):
            follower.act()
        assert memory.train().promoted == signal


@pytest.mark.parametrize("effect", [0, 0.3])
def test_retraining_by_itself_promotes_only_on_real_effects(effect):
    with SeededMemory(":memory:", embedder=WordCounts()) as memory:
        world = World(memory.seeded(0), 0, effect)
        memory.train(every=450)
        list(world.run(150, explore=0.5))
        checkpoints = memory.checkpoints()
    assert len(checkpoints) == 2
    assert any(checkpoint.active for checkpoint in checkpoints) == bool(effect)
