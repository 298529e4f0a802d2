"""One contract for `Memory`, `Client` and `AsyncMemory`. The client talks to a real `casenote serve`."""

import asyncio
import base64
import inspect
import io
import json
import os
import re
import subprocess
import sys
import typing
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import is_dataclass
from datetime import UTC, date, datetime

import pytest

from casenote import (
    AsyncMemory,
    Client,
    ConflictError,
    InputError,
    Memory,
    NotFoundError,
    ReadOnlyError,
    Run,
    RunUsage,
    Step,
)
from casenote.remote import wire
from casenote.remote.client import CALLS

# A new method of Memory needs one line in remote/client.py and one in aio.py, unless it is listed here.
NOT_AWAITED = {"enrich_in_background", "model", "once", "tokens"}
NOT_REMOTE = {*NOT_AWAITED, "backup", "reembed"}
GIF = base64.b64decode("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==")


def public(kind):
    return {name: member for name, member in vars(kind).items() if not name.startswith("_")}


@pytest.mark.parametrize(("kind", "left_out"), [(Client, NOT_REMOTE), (AsyncMemory, NOT_AWAITED)])
def test_every_method_and_argument_of_memory_is_offered(kind, left_out):
    assert public(kind).keys() == public(Memory).keys() - left_out
    for name, method in public(kind).items():
        if inspect.isfunction(method):
            own, wanted = (dict(inspect.signature(one).parameters) for one in (method, getattr(Memory, name)))
            wanted.pop("allowed", None)  # That is the token's part.
            own |= {"rerun": wanted["rerun"]} if "rerun" in own else {}  # Awaited, it takes a coroutine too.
            assert own == wanted, name


def test_what_a_client_sends_holds_no_path_or_function_and_what_it_gets_can_be_read():
    """A path that reached the server would name one of the server's files."""
    for name in CALLS:
        hints = typing.get_type_hints(getattr(Memory, name))
        wire._adapter(hints.pop("return"))
        local = {argument for argument, hint in hints.items() if re.search("Path|Callable|IO", str(hint))}
        assert local <= {"progress", "image"}, name  # The client sends what an image's file holds.


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """Gives the URL of a server on one of the databases, and a token for all its scopes."""
    with ExitStack() as stack:
        started = {}

        def server(on_postgres):
            if on_postgres not in started:
                folder = tmp_path_factory.mktemp("served")
                db = str(folder / "memory.db")
                if on_postgres:
                    from casenote.store.postgres.scratch import scratch_schema

                    db = stack.enter_context(scratch_schema(os.environ["CASENOTE_TEST_POSTGRES"]))
                with Memory(db) as store:
                    token = store.tokens.create(prefix="")[1]
                command = [sys.executable, "-m", "casenote", "serve", "--port", "0", "--db", db]
                process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=folder))
                stack.callback(process.terminate)
                started[on_postgres] = re.search(r"http://\S+", process.stderr.readline())[0], token
            return started[on_postgres]

        yield server


class Awaiting:
    """An `AsyncMemory`, called as a `Memory` is."""

    def __init__(self, inner):
        self.inner, self.scope = inner, inner.scope

    def scoped(self, *arguments, **options):
        return Awaiting(self.inner.scoped(*arguments, **options))

    def __getattr__(self, name):
        return lambda *arguments, **options: asyncio.run(getattr(self.inner, name)(*arguments, **options))


@pytest.fixture(params=["memory", "client", "async"])
def way(request, db, servers):
    scope = uuid.uuid4().hex
    if request.param == "client":
        url, token = servers("://" in db)
        opened = Client(url, token=token, scope=scope)
    else:
        opened = Memory(db, scope=scope) if request.param == "memory" else Awaiting(AsyncMemory(db, scope=scope))
    yield opened
    opened.close()


def test_notes(way):
    moment = datetime(2026, 5, 3, 9, 30, tzinfo=UTC)
    metadata = {"n": 10**30, "$casenote": "set", "deep": [{"a": None}], "text": "42"}
    note = way.add("I moved to Lisbon 🌊", id="a/b?c\n", time=moment, tags={"b", "a"}, metadata=metadata)
    assert (note.id, note.time, note.tags, note.metadata) == ("a/b?c\n", moment, ("a", "b"), metadata)
    assert way.get(note.id) == note and is_dataclass(note.derived)
    cat, _ = way.add_many(text for text in ["My cat is Miso", {"text": "Rent is 900", "time": "2020-01-01"}])
    [hit] = way.search("where do I live?", 1, since=date(2026, 5, 3), until=date(2026, 5, 3))
    assert hit.note.id == note.id and hit.why
    assert way.count(until=date(2021, 1, 1)) == 1 and [one.id for one in way.list(limit=1, offset=1)] == [cat.id]
    assert way.link(note, cat.id, "related", "both at home").target == cat.id
    assert way.update(cat.id, "My cat is Tofu", author="Ana").author == "Ana"
    edit = way.history(cat.id)[-1]
    assert edit.changes["text"] == ("My cat is Miso", "My cat is Tofu")
    assert way.undo(edit.id).item_id == cat.id and way.get(cat.id).text == "My cat is Miso"
    assert way.delete(cat.id) is None and way.stats().notes == 2
    assert way.tidy() == [] and way.enrich().enriched == 0 and way.queue_status().waiting == 0


@pytest.mark.one_database
def test_messages_the_profile_and_forgetting(way):
    class Said:  # A framework's own message class.
        role, content = "user", "I work at Halvorsen Freight as a dispatcher."

    history = [Said(), {"role": "assistant", "content": "Dispatching at Halvorsen Freight sounds busy."}]
    said, reply = way.add_messages(history, thread="chat")
    assert (said.role, reply.role) == ("user", "assistant") and way.add_messages(history, thread="chat") == []
    assert [note.id for note in way.conversation(said.id)] == [said.id, reply.id]
    [fact] = way.profile().facts
    assert fact.note == said.id and fact.time == said.time
    assert way.correct_statement(fact.id, "I work at Halvorsen Freight as a planner.").role == "user"
    with pytest.raises(ConflictError):
        way.update(reply.id, "Noted, a busy job.", revision=way.history(way.update(reply.id, "Busy!").id)[0].id)
    assert said.id in {note.id for note in way.forget("Halvorsen Freight").notes} and way.count() == 3
    way.forget("Halvorsen Freight", apply=True)
    assert way.profile().facts == ()


@pytest.mark.one_database
def test_an_image_is_read_where_the_caller_is(way, tmp_path):
    (tmp_path / "dot.gif").write_bytes(GIF)
    for note in (way.add("A dot", image=tmp_path / "dot.gif"), *way.add_many([{"text": "Two", "image": "dot.gif"}])):
        [image] = way.get(note.id).images
        assert base64.b64decode(image.url.partition(",")[2]) == GIF


def test_cases_and_runs(way):
    case = way.add_case("Refund a double charge", ["Compare receipts", "Refund the later"], 1)
    recall = way.recall("Refund a double charge")
    assert recall.imitate == (case,) == tuple(way.cases()) and way.get(case.id) == case
    assert way.get_recall(recall.id).prompt == recall.prompt and way.recalls()[0].id == recall.id
    assert way.blame(recall.id, lambda prompt: float("receipts" in prompt)).memories[0].verdict == "helps"
    way.feedback(recall.id, 0)
    way.feedback(recall.id, 1, replace=True)
    assert way.get_recall(recall.id).reward == 1
    assert way.impact().overall.verdict == "unclear"
    assert not way.train().promoted and way.checkpoints() == []
    steps = (Step("plan", plan=("Add",)), Step("answer", "4"))
    run = Run("r1", "Two and two?", "answered", "4", None, ("Add",), steps, (), (), "p", "e", RunUsage(), case.created)
    way.add_run(run)
    assert way.runs() == [run] == [way.run("r1")]
    assert way.get(way.rate("r1", 1, lesson="Count").case).lesson == "Count"


def test_items(way):
    odd = {"nul": "\0", "half": "\ud800", "big": 10**30, "order": {"b": 1, "a": [1.0, None]}}
    note = way.add("I drink tea")
    way.put_items("chat", {"z": odd, "a": None, "m": "tea"}, notes={"m": note.id})
    way.put_items("chat", {"z": odd})
    first, second, third = way.get_items("chat")
    assert repr(first.value) == repr(odd) and first.updated > first.created and second.key == "a"
    assert way.get_items("chat", limit=1, reverse=True) == [third] == way.get_items("chat", ["m", "gone"])
    assert way.delete_items("chat", ["m", "gone"]) == 1 and way.count() == 0
    assert way.delete_items("chat") == 2 and way.get_items("chat") == []


def test_scopes_and_files(way, tmp_path):
    (tmp_path / "notes.csv").write_text("text,time\nThe ferry leaves at six,03/05/2026\nThe van is red,\n", "utf-16")
    seen = []
    report = way.import_file(
        tmp_path / "notes.csv", encoding="utf-16", date_order="dmy", progress=lambda *n: seen.append(n)
    )
    assert (report.read, report.new_notes, report.scopes, seen[-1]) == ({"note": 2}, 2, (way.scope,), (2, 2))
    assert way.list()[1].time == datetime(2026, 5, 3, tzinfo=UTC)
    way.update(way.list()[0].id, "The van is\u2028blue")
    way.add_case("Catch the ferry", "Leave at five", 1)
    way.put_items("chat", {"k": [1]})
    assert way.export(tmp_path / "all.jsonl") == (tmp_path / "all.jsonl").read_text().count("\n")

    other, text = way.scoped(f"{way.scope}/copy"), io.StringIO()
    other.import_file(tmp_path / "all.jsonl")
    assert (other.list(), other.cases(), other.get_items("chat")) == (way.list(), way.cases(), way.get_items("chat"))
    assert other.import_bytes(b'{"text": "One more"}').new_notes == 1
    assert way.scopes(way.scope) == [way.scope, other.scope]
    way.export(text, all_scopes=True)
    rows = [json.loads(line) for line in text.getvalue().splitlines()]
    assert [row["type"] for row in rows].count("export") == 1
    assert {way.scope, other.scope} <= {row.get("scope") for row in rows}
    other.delete_scope()
    assert way.scopes(way.scope) == [way.scope]


@pytest.mark.one_database
def test_a_chat_is_imported_once(way, tmp_path):
    (tmp_path / "chat.txt").write_text(
        "23/05/2026, 09:30 - Ana: The van is red\n23/05/2026, 09:31 - Bo: Mine is blue\n"
    )
    assert way.import_file(tmp_path / "chat.txt", dry_run=True).samples and way.count() == 0
    assert [way.import_file(tmp_path / "chat.txt", me="Ana").new_notes for _ in range(2)] == [2, 0]
    assert [(note.author, note.role) for note in way.list()] == [("Bo", "participant"), ("Ana", "user")]


@pytest.mark.one_database
def test_errors(way, tmp_path):
    recall = way.recall("Anything")
    way.feedback(recall.id, 1)
    for error, message, call in [
        (InputError, "text is empty", lambda: way.add(" ")),
        (InputError, "text must be text, not int", lambda: way.add(42)),
        (InputError, "not valid Unicode", lambda: way.add("\ud800")),
        (InputError, "keys of metadata must be text", lambda: way.add("a", metadata={1: 2})),
        (InputError, "metadata holds a date,", lambda: way.add("a", metadata={"a": date.today()})),
        (InputError, "metadata holds a object,", lambda: way.add("a", metadata={"a": object()})),
        (InputError, "metadata holds nan", lambda: way.add("a", metadata={"a": float("nan")})),
        (InputError, "item 1: ", lambda: way.add_many(["fine", ""])),
        (InputError, "no filter 'tag'", lambda: way.list(tag="a")),
        (InputError, "k must be", lambda: way.search("a", 0)),
        (InputError, "missing.csv", lambda: way.import_file(tmp_path / "missing.csv")),
        (InputError, "format must be", lambda: way.export(io.StringIO(), format="xml")),
        (NotFoundError, "'nothing'", lambda: way.get("nothing")),
        (ConflictError, "already", lambda: way.feedback(recall.id, 0)),
        (ReadOnlyError, "read-only", lambda: way.scoped(way.scope, read_only=True).add("a")),
        (TypeError, "colour", lambda: way.add("a", colour="red")),
    ]:
        with pytest.raises(error, match=message) as raised:
            call()
        assert type(raised.value) is error
    assert way.count() == 0


def test_blames_that_await_the_memory_do_not_starve_each_other():
    async def main():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        async with AsyncMemory(":memory:") as memory:
            await memory.add_case("Refund a double charge", "Compare receipts", 1)
            recall = await memory.recall("Refund a double charge")

            async def rerun(prompt):
                return float(await memory.count() == 0 and "receipts" in prompt)

            return await asyncio.gather(*(memory.blame(recall.id, rerun) for _ in range(2)))

    assert [blame.memories[0].verdict for blame in asyncio.run(main())] == ["helps"] * 2
