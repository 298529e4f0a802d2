"""Commands that look after the whole store."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import click

from casenote.cli.common import chosen, json_option, settings, store_options
from casenote.cli.output import progress_bar, report, table
from casenote.embedding.base import encode
from casenote.embedding.loading import DEFAULT_EMBEDDER, load_embedder
from casenote.errors import CasenoteError, EmbedderError, InputError, StoreError
from casenote.llm import resolve_model
from casenote.memory import Memory
from casenote.settings import DEFAULT_SCOPE
from casenote.store import embedder_stamp, integrity, scopes
from casenote.store.database import WHOLE_STORE, Database
from casenote.store.embedder_stamp import Stamp
from casenote.store.migrations import FORMAT
from casenote.store.opening import open_database

_MAX_FAULTS_SHOWN = 10


@dataclass(frozen=True)
class _Check:
    """After a failure, `detail` says how to mend it."""

    name: str
    ok: bool
    detail: str


@click.command()
@click.option("--rebuild", is_flag=True, help="First rebuild the index from the notes and cases.")
@json_option
@store_options
def doctor(rebuild: bool, as_json: bool) -> int:
    """Check the store, its index, the embedder and the named model, and say how to mend each."""
    checks, stamp = [], None
    try:
        if not _is_missing_file():
            with closing(open_database(settings().database_location(chosen("db")))) as database:
                stamp = _stamp(database)
                if rebuild:
                    _rebuild(database, stamp)
                checks += _check_store(database)
        else:
            checks.append(
                _Check("store", True, f"{settings().database_location(chosen('db'))} is made by the first add")
            )
    except CasenoteError as error:
        checks.append(_Check("store", False, str(error)))
    checks += [_check_embedder(stamp), _check_model()]
    ok = all(check.ok for check in checks)
    lines = table([("ok" if check.ok else "FAILED", check.name, check.detail) for check in checks])
    report({"ok": ok, "checks": checks}, as_json, lines)
    return 0 if ok else 1


@click.command()
@click.argument("file")
@json_option
@store_options
def backup(file: str, as_json: bool) -> None:
    """Copy the whole store to a new SQLite FILE. Writers can go on meanwhile."""
    with _open_existing() as memory:
        memory.backup(file)
    report({"file": file}, as_json, f"Backed up the store to {file}.")


@click.command()
@json_option
@store_options
def reembed(as_json: bool) -> None:
    """Switch every scope to the embedder that --embedder names. If interrupted, run it again."""
    embedder = chosen("embedder") or settings().embedder
    if embedder is None:
        raise InputError("name the new embedder with --embedder; `casenote doctor --rebuild` keeps the present one")
    items = _reembed(embedder)
    report({"embedder": embedder, "items": items}, as_json, f"Embedded {items:,} items with {embedder}.")


def _is_missing_file() -> bool:
    location = settings().database_location(chosen("db"))
    return "://" not in location and location not in ("", ":memory:") and not Path(location).expanduser().exists()


def _stamp(database: Database) -> Stamp | None:
    with database.read(WHOLE_STORE) as transaction:
        return embedder_stamp.read(transaction)


def _open_existing() -> Memory:
    """Opened under the store's own embedder, whichever the options and the environment name."""
    location = settings().database_location(chosen("db"))
    if _is_missing_file():
        raise InputError(f"there is no store at {location}")
    with closing(open_database(location)) as database:
        stamp = _stamp(database)
    return Memory(location, embedder=_Named(stamp.name, stamp.dim) if stamp else None)


@dataclass(frozen=True)
class _Named:
    """Stands for the store's embedder in work that never calls it."""

    name: str
    dim: int

    def embed(self, texts: list[str]) -> NoReturn:
        raise EmbedderError(f"the embedder {self.name!r} is not loaded")


def _reembed(embedder: str) -> int:
    done = 0
    with _open_existing() as memory, progress_bar("Embedding", "items") as show:

        def advance(count: int) -> None:
            nonlocal done
            done += count
            show(done, None)

        memory.reembed(embedder, progress=advance)
    return done


def _rebuild(database: Database, stamp: Stamp | None) -> None:
    integrity.repair(database)
    if stamp and not stamp.loadable:
        raise EmbedderError(f"{stamp.name!r} is a program's own embedder; finish with Memory.reembed() in that program")
    if stamp:
        _reembed(stamp.name)


def _check_store(database: Database) -> list[_Check]:
    faults = integrity.check(database)
    with database.read(WHOLE_STORE) as transaction:
        names = scopes.names(transaction)
    store = _Check("store", True, f"{database.name}, format {FORMAT}, {len(names):,} scope{'s' * (len(names) != 1)}")
    try:
        with database.write(DEFAULT_SCOPE) as transaction:
            transaction.run("UPDATE settings SET value = value WHERE name = 'format'")
    except StoreError as error:
        store = _Check("store", False, str(error))
    advice = "run `casenote doctor --rebuild`, and if a fault stays, restore a backup"
    detail = "; ".join([*faults[:_MAX_FAULTS_SHOWN], advice]) if faults else "no faults found"
    return [store, _Check("integrity", not faults, detail)]


def _check_embedder(stamp: Stamp | None) -> _Check:
    named = chosen("embedder") or settings().embedder
    if stamp and not stamp.complete:
        return _Check("embedder", False, f"partly re-embedded; finish with `casenote reembed --embedder {stamp.name}`")
    if stamp and not stamp.loadable and named is None:
        return _Check("embedder", True, f"{stamp.name} is a program's own object, so it was not tried")
    try:
        embedder = load_embedder(named or (stamp.name if stamp else DEFAULT_EMBEDDER), settings())
        dim = len(encode(embedder, ["a"])[0].vector)
    except CasenoteError as error:
        return _Check("embedder", False, str(error))
    detail = f"{embedder.name}, {dim} dimensions"
    if stamp and (stamp.name, stamp.dim) != (embedder.name, dim):
        advice = f"use that, or run `casenote reembed --embedder {embedder.name}`"
        return _Check("embedder", False, f"{detail}, but the store has {stamp.name}, {stamp.dim}; {advice}")
    return _Check("embedder", True, detail)


def _check_model() -> _Check:
    try:
        model = resolve_model(chosen("model"), settings())
        if model is None:
            return _Check("model", True, "none is named, so none is called; --model or CASENOTE_MODEL names one")
        from casenote.llm.structured import check_model

        result = check_model(model)
    except CasenoteError as error:
        return _Check("model", False, str(error))
    return _Check("model", result.ok, result.detail)
