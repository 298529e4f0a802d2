"""Random sequences of operations give the same results on the store and on a pair of dictionaries."""

import itertools
from contextlib import closing

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from casenote import Memory, NotFoundError
from casenote.bench.faults.embedder import HashEmbedder
from casenote.store import integrity
from casenote.store.opening import open_database

SCOPES = ["a", "A"]
handles, scopes, ids = st.sampled_from([0, 1]), st.sampled_from(SCOPES), st.sampled_from(["1", "é", "' ?"])
texts = st.lists(st.sampled_from(["tea", "Lisbon", "42", "東京", "%s"]), min_size=1, max_size=3).map(" ".join)
tags = st.sampled_from(["x", "y"])


class Machine(RuleBasedStateMachine):
    """Two handles on one store, as two processes would have."""

    def __init__(self, db):
        super().__init__()
        self.db = db
        self.opened = [self.open(), self.open()]
        for scope in SCOPES:
            self.opened[0].scoped(scope).delete_scope()
        self.versions = {scope: {} for scope in SCOPES}  # each note's (text, tag), oldest first
        self.links = {scope: set() for scope in SCOPES}

    def open(self):
        return Memory(self.db, embedder=HashEmbedder())

    def change(self, scope, id, version):
        versions = self.versions[scope].setdefault(id, [])
        if versions[-1:] != [version]:
            versions.append(version)

    @rule(handle=handles, scope=scopes, notes=st.dictionaries(ids, st.tuples(texts, tags), min_size=1))
    def add(self, handle, scope, notes):
        items = [{"id": id, "text": text, "tags": [tag], "thread": "t"} for id, (text, tag) in notes.items()]
        self.opened[handle].scoped(scope).add_many(items)
        for id, version in notes.items():
            self.change(scope, id, version)

    @rule(handle=handles, scope=scopes, id=ids, text=texts, tag=tags)
    def update(self, handle, scope, id, text, tag):
        if self.attempt(scope, [id], lambda: self.opened[handle].scoped(scope).update(id, text, tags=[tag])):
            self.change(scope, id, (text, tag))

    @rule(handle=handles, scope=scopes, id=ids)
    def delete(self, handle, scope, id):
        if self.attempt(scope, [id], lambda: self.opened[handle].scoped(scope).delete(id)):
            del self.versions[scope][id]
            self.links[scope] = {link for link in self.links[scope] if id not in link}

    @rule(handle=handles, scope=scopes, ends=st.lists(ids, min_size=2, max_size=2, unique=True))
    def link(self, handle, scope, ends):
        if self.attempt(scope, ends, lambda: self.opened[handle].scoped(scope).link(*ends, kind="supports")):
            self.links[scope].add(tuple(ends))

    @rule(handle=handles, scope=scopes, id=ids)
    def undo_the_last_edit(self, handle, scope, id):
        memory, versions = self.opened[handle].scoped(scope), self.versions[scope].get(id, [])
        if len(versions) > 1:
            edits = [revision for revision in memory.history(id) if "link" not in revision.changes]
            assert len(edits) == len(versions)
            memory.undo(edits[-1].id)
            versions.append(versions[-2])

    @rule(handle=handles, scope=scopes, action=st.sampled_from(["reopen", "reembed", "delete scope"]))
    def upheaval(self, handle, scope, action):
        if action == "reopen":
            self.opened[handle].close()
            self.opened[handle] = self.open()
        elif action == "reembed":
            self.opened[handle].reembed()
        else:
            self.opened[handle].scoped(scope).delete_scope()
            self.versions[scope], self.links[scope] = {}, set()

    def attempt(self, scope, needed, action):
        if all(id in self.versions[scope] for id in needed):
            action()
            return True
        with pytest.raises(NotFoundError):
            action()
        return False

    @invariant()
    def agrees(self):
        for (opened, wanted), scope in itertools.product(zip(self.opened, (None, "x"), strict=True), SCOPES):
            memory, due = opened.scoped(scope), {id: own[-1] for id, own in self.versions[scope].items()}
            notes = memory.list()
            assert {note.id: (note.text, *note.tags) for note in notes} == due
            links = [(note.id, link) for note in notes for link in note.links]
            assert all(link.target in due for _, link in links)
            assert {(id, to.target) for id, to in links if to.kind == "supports" and not to.incoming} == self.links[
                scope
            ]
            found = sorted(hit.note.id for hit in memory.search("tea", tags=wanted))
            assert found == sorted(id for id, (_, tag) in due.items() if wanted in (None, tag))

    def teardown(self):
        for memory in self.opened:
            memory.close()
        with closing(open_database(self.db)) as database:
            assert integrity.check(database) == []


def test_the_store_agrees_with_a_plain_model(db):
    run_state_machine_as_test(lambda: Machine(db), settings=settings(max_examples=8, stateful_step_count=25))
