import operator
import random
from datetime import UTC, date, datetime, timedelta

import pytest

from casenote import InputError, Memory
from casenote.bench.faults.embedder import HashEmbedder

VALUES = [-1.5, 0, 2, 2.5, 10, 2**62, 2**62 + 1, "", "2", "a", "a\0", "ab", "é", True, None]
ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def ids(memory, **filters):
    """Listing, counting and searching must agree."""
    listed = sorted(note.id for note in memory.list(**filters))
    assert memory.count(**filters) == len(listed)
    assert sorted(hit.note.id for hit in memory.search("note", 200, **filters)) == listed
    return listed


def kind(value):
    return float if type(value) is int else type(value)


def passes(metadata, where):
    """What the operators mean, said plainly."""
    [(key, wanted)] = where.items()
    if key in ("$and", "$or"):
        return (all if key == "$and" else any)(passes(metadata, part) for part in wanted)
    holder = metadata.get("deep", {}) if key.startswith("deep.") else metadata
    own = holder.get(key.removeprefix("deep."), [])
    own = own if isinstance(own, list) else [own]
    [(name, bound)] = wanted.items()
    if name in ORDERINGS:
        return any(kind(value) is kind(bound) and ORDERINGS[name](value, bound) for value in own)
    choices = bound if name in ("$in", "$nin") else [bound]
    return any(kind(value) is kind(choice) and value == choice for value in own for choice in choices) == (
        name in ("$eq", "$in")
    )


def random_filter(chance, depth=0):
    if depth < 2 and chance.random() < 0.3:
        return {chance.choice(["$and", "$or"]): [random_filter(chance, depth + 1) for _ in range(chance.randrange(4))]}
    name = chance.choice(["$eq", "$ne", "$in", "$nin", *ORDERINGS])
    bound = chance.choice(VALUES[:-2] if name in ORDERINGS else VALUES)
    bound = chance.sample(VALUES, chance.randrange(4)) if name in ("$in", "$nin") else bound
    return {chance.choice(["one", "many", "deep.one", "absent"]): {name: bound}}


def test_operators_follow_notes_as_they_come_change_and_go(quick):
    chance, stored = random.Random(0), {}
    filters = [random_filter(chance) for _ in range(12)]
    for turn in range(4):
        for id in map(str, chance.sample(range(30), 12)):
            metadata = {"one": chance.choice(VALUES), "many": chance.sample(VALUES, 2)}
            stored[id] = dict(chance.sample([*metadata.items(), ("deep", {"one": chance.choice(VALUES)})], 2))
            quick.add(f"note {id}", id=id, metadata=stored[id])
        quick.delete(stored.popitem()[0])
        for where in filters + [random_filter(chance) for _ in range(10)]:
            assert ids(quick, where=where) == sorted(id for id in stored if passes(stored[id], where)), (turn, where)


def test_plain_values_match_whole_by_member_and_by_nested_key(quick):
    metadata = {
        "list": [1, 2],
        "map": {"x": 1, "y": {"z": 5}},
        "rows": [{"sku": "k"}],
        "$price": 3,
        "to": {"$ref": "r"},
    }
    quick.add("note a", id="a", category="bills", metadata=metadata)
    quick.add("note b", id="b", metadata={"list": [2, 1], "map.x": 7})
    for where in (
        *({key: value} for key, value in metadata.items()),
        {"list": 1, "map.x": 1.0},
        {"map": {"y": {"z": {"$gt": 4, "$lt": 6}}}},
        {"rows.sku": "k"},
        {"category": {"$in": ["bills", "mail"]}},
    ):
        assert ids(quick, where=where) == ["a"], where
    assert ids(quick, where={"map.x": 7}) == ["b"]
    assert ids(quick, where={"map": {"$eq": {"x": 1}}}) == []


def test_a_vector_in_metadata_matches_only_whole(quick):
    vector = [n / 7 for n in range(384)]
    quick.add("note", id="a", metadata={"vector": vector, "ids": list(range(384))})
    assert ids(quick, where={"vector": vector, "ids": 383}) == ["a"]
    assert ids(quick, where={"vector": vector[1]}) == []


def nested(levels):
    return {"$or": [{"a": {"$ne": 1}, "b": 2}, {"c": 1, **nested(levels - 1)}]} if levels else {"d": {"$nin": [1]}}


def test_the_largest_filters_run(quick):
    quick.add("note", id="a", metadata={"b": 2})
    assert ids(quick, where=nested(8)) == ["a"]
    assert ids(quick, where={f"k{n}": {"$ne": n} for n in range(100)}) == ["a"]
    assert ids(quick, where={"b": {"$in": list(range(1_000))}}) == ["a"]


def test_bad_filters_are_refused(quick):
    quick.add("note", metadata={"n": 1})
    for where, cause in (
        ({"n": {"$regex": "x"}}, r"no operator '\$regex'"),
        ({"$not": {"n": 1}}, r"no operator '\$not'"),
        ({"$gte": 2}, "needs a key"),
        ({"$or": {"n": 1}}, "list of filters"),
        ({"n": {"$in": 1}}, "takes a list"),
        ({"n": {"$gt": None}}, "number or a text"),
        ({"n": {"$gt": "x" * 201}}, "200 bytes"),
        ({f"k{n}": n for n in range(1_000)}, "limit of 100"),
        ({"k" * 501: {"$gt": 1}}, "500 characters"),
        (nested(9), "8 levels"),
    ):
        for call in (quick.count, lambda **filters: quick.search("note", **filters)):
            with pytest.raises(InputError, match=cause):
                call(where=where)


def test_an_expired_note_is_listed_but_not_served(quick):
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    quick.add("door code 1111", id="old", time="2024-01-01", expires="2024-06-01", tags=["door"])
    quick.add("door code 2222", id="new", expires=tomorrow, tags=["door"])
    quick.link("new", "old")
    for filters in ({}, {"tags": ["door"]}):
        assert [hit.note.id for hit in quick.search("door code 1111", **filters)] == ["new"]
    assert "1111" not in quick.recall("door code 1111").prompt
    assert [hit.note.id for hit in quick.search("door code", as_of="2024-03-01")] == ["old"]
    assert quick.search("door code", as_of=tomorrow) == [] and quick.count() == 2
    quick.update("old", expires=None)
    assert len(quick.search("door code")) == 2


def test_days_begin_in_the_chosen_zone(db, quick, monkeypatch):
    # Clocks in New York went back on this day, which had 25 hours.
    for hour in ("03T03:59", "03T04:00", "04T04:59", "04T05:00"):
        quick.add(f"note {hour}", id=hour, time=f"2024-11-{hour}Z")
    day = {"since": "2024-11-03", "until": date(2024, 11, 3)}
    assert ids(quick, **day) == ["03T03:59", "03T04:00"]
    assert ids(quick, **day, timezone="America/New_York") == ["03T04:00", "04T04:59"]
    assert ids(quick, until="9999-12-31", since="2024-11-04T10:30", timezone="+05:30") == ["04T05:00"]
    with pytest.raises(InputError, match="Europe/Berlin"):
        quick.count(timezone="../etc/passwd")
    monkeypatch.setenv("CASENOTE_TIMEZONE", "America/New_York")
    with Memory(db, embedder=HashEmbedder()) as local:
        assert ids(local, **day) == ["03T04:00", "04T04:59"]
