"""Check a store, its embedder and its model. This must also work on a store that `Memory` refuses to open."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from casenote.context import Context
from casenote.embedding.base import encode
from casenote.embedding.loading import DEFAULT_EMBEDDER, load_embedder
from casenote.errors import CasenoteError, EmbedderError, InputError, StoreError
from casenote.llm import resolve_model
from casenote.settings import DEFAULT_SCOPE, Settings
from casenote.store import embedder_stamp, integrity, scopes
from casenote.store.database import WHOLE_STORE, Database
from casenote.store.embedder_stamp import Stamp
from casenote.store.migrations import FORMAT
from casenote.store.opening import open_database

_MAX_FAULTS_SHOWN = 10


@dataclass(frozen=True)
class Check:
    """After a failure, `detail` says how to mend it."""

    name: str
    ok: bool
    detail: str


def examine(
    location: str,
    settings: Settings,
    *,
    embedder: str | None,
    model: str | None,
    reembed: Callable[[str], object] | None,
) -> list[Check]:
    """With `reembed`, first repair the store, and have that function rebuild the index with the named embedder."""
    checks, stamp = [], None
    try:
        if _is_missing_file(location):
            checks.append(Check("store", True, f"{location} is made by the first add"))
        else:
            with closing(open_database(location, settings)) as database:
                stamp = _stamp(database)
                if reembed:
                    _rebuild(database, stamp, reembed)
                checks += _check_store(database)
    except CasenoteError as error:
        checks.append(Check("store", False, str(error)))
    return [*checks, _check_embedder(stamp, embedder or settings.embedder, settings), _check_model(model, settings)]


def open_existing(location: str, settings: Settings) -> Context:
    """Opened under the store's own embedder, whichever the settings name."""
    if _is_missing_file(location):
        raise InputError(f"there is no store at {location}")
    with closing(open_database(location, settings)) as database:
        stamp = _stamp(database)
    return Context.open(location, embedder=_Named(stamp.name, stamp.dim) if stamp else None)


@dataclass(frozen=True)
class _Named:
    """Stands for the store's embedder in work that never calls it."""

    name: str
    dim: int

    def embed(self, texts: list[str]) -> NoReturn:
        raise EmbedderError(f"the embedder {self.name!r} is not loaded")


def _is_missing_file(location: str) -> bool:
    return "://" not in location and location not in ("", ":memory:") and not Path(location).expanduser().exists()


def _stamp(database: Database) -> Stamp | None:
    with database.read(WHOLE_STORE) as transaction:
        return embedder_stamp.read(transaction)


def _rebuild(database: Database, stamp: Stamp | None, reembed: Callable[[str], object]) -> None:
    integrity.repair(database)
    if stamp and not stamp.loadable:
        raise EmbedderError(f"{stamp.name!r} is a program's own embedder; finish with Memory.reembed() in that program")
    if stamp:
        reembed(stamp.name)


def _check_store(database: Database) -> list[Check]:
    faults = integrity.check(database)
    with database.read(WHOLE_STORE) as transaction:
        names = scopes.names(transaction)
    store = Check("store", True, f"{database.name}, format {FORMAT}, {len(names):,} scope{'s' * (len(names) != 1)}")
    try:
        with database.write(DEFAULT_SCOPE) as transaction:
            transaction.run("UPDATE settings SET value = value WHERE name = 'format'")
    except StoreError as error:
        store = Check("store", False, str(error))
    advice = "run `casenote doctor --rebuild`, and if a fault stays, restore a backup"
    detail = "; ".join([*faults[:_MAX_FAULTS_SHOWN], advice]) if faults else "no faults found"
    return [store, Check("integrity", not faults, detail)]


def _check_embedder(stamp: Stamp | None, named: str | None, settings: Settings) -> Check:
    if stamp and not stamp.complete:
        return Check("embedder", False, f"partly re-embedded; finish with `casenote reembed --embedder {stamp.name}`")
    if stamp and not stamp.loadable and named is None:
        return Check("embedder", True, f"{stamp.name} is a program's own object, so it was not tried")
    try:
        embedder = load_embedder(named or (stamp.name if stamp else DEFAULT_EMBEDDER), settings)
        dim = len(encode(embedder, ["a"])[0].vector)
    except CasenoteError as error:
        return Check("embedder", False, str(error))
    detail = f"{embedder.name}, {dim} dimensions"
    if stamp and (stamp.name, stamp.dim) != (embedder.name, dim):
        advice = f"use that, or run `casenote reembed --embedder {embedder.name}`"
        return Check("embedder", False, f"{detail}, but the store has {stamp.name}, {stamp.dim}; {advice}")
    return Check("embedder", True, detail)


def _check_model(name: str | None, settings: Settings) -> Check:
    try:
        model = resolve_model(name, settings)
        if model is None:
            return Check("model", True, "none is named, so none is called; --model or CASENOTE_MODEL names one")
        from casenote.llm.structured import check_model

        result = check_model(model)
    except CasenoteError as error:
        return Check("model", False, str(error))
    return Check("model", result.ok, result.detail)
