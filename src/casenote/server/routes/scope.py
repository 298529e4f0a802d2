"""The caller's scope as a whole: its size, export, import and deletion."""

import io
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO, Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from casenote.errors import InputError
from casenote.records.imports import ImportReport
from casenote.server.routes.common import Calling, Page, Paged, Reader, Writer

router = APIRouter(tags=["Scope"])

_JSON_LINES = "application/x-ndjson"
_TABLES = ("text/csv", "text/tab-separated-values")
_TEXT = {"schema": {"type": "string"}}


@dataclass(frozen=True, slots=True)
class Overview:
    """`model` is the LLM that the server was given, if any."""

    scope: str
    has_token: bool
    read_only: bool
    model: str | None
    notes: int
    cases: int
    runs: int


@router.get("/scope")
def get_scope(caller: Calling, memory: Reader) -> Overview:
    """The caller's scope, its size, and what the caller may do."""
    stats = memory.stats()
    model = memory.model.name if memory.model else None
    return Overview(
        memory.scope, caller.token is not None, caller.read_only, model, stats.notes, stats.cases, stats.runs
    )


@router.get("/scopes")
def list_scopes(caller: Calling, paging: Paged, prefix: str = "") -> Page[str]:
    """The scopes that the caller can choose from. With a token, those that it covers."""
    own = {caller.token.scope} if caller.token and caller.token.scope.startswith(prefix) else set()  # Even if erased.
    return paging.cut(sorted(own.union(caller.memory.scopes(prefix))))


@router.delete("/scope", status_code=204)
def delete_scope(memory: Writer, confirm: Annotated[str, Query(description="The scope's name")]) -> None:
    """Erase everything in the scope except its tokens. It cannot be undone."""
    if confirm != memory.scope:
        raise InputError(f"confirm must be the name of the scope to erase, {memory.scope!r}")
    memory.delete_scope()


@router.get("/export", response_class=StreamingResponse, responses={200: {"content": {_JSON_LINES: {}}}})
def export_scope(
    memory: Reader, format: Literal["jsonl", "memento-memory", "memento-memo", "memento-training"] = "jsonl"
) -> StreamingResponse:
    """The scope as JSON Lines, without its tokens."""
    # Written out first, so that a slow client holds no transaction open.
    text = io.TextIOWrapper(tempfile.TemporaryFile(), encoding="utf-8", newline="\n")  # noqa: SIM115
    memory.export(text, format=format)
    return StreamingResponse(_blocks(text.detach()), media_type=_JSON_LINES)


@router.post(
    "/import",
    openapi_extra={"requestBody": {"required": True, "content": dict.fromkeys((_JSON_LINES, *_TABLES), _TEXT)}},
)
async def import_rows(
    request: Request,
    caller: Calling,
    memory: Writer,
    date_order: Literal["dmy", "mdy"] | None = None,
    text_column: str | None = None,
    me: Annotated[str | None, Query(description="In chats between people, the author who is the user")] = None,
    scrub: Annotated[bool, Query(description="Take out keys, tokens, passwords and anything in <private>")] = False,
    dry_run: Annotated[bool, Query(description="Store nothing, and report three sample notes")] = False,
) -> ImportReport:
    """Import the body: JSON Lines, JSON, a service's export or its zip, an image, or with its content type CSV or TSV.

    Tokens are left out. With a service token, a row that names a scope goes there, and if the token does not cover
    one, nothing is imported. Otherwise every row goes to the caller's scope, whichever it names.
    """
    tabular = request.headers.get("content-type", "").lower().startswith(_TABLES)
    options: dict[str, Any] = {"tabular": tabular, "date_order": date_order, "text_column": text_column}
    options |= {"me": me, "scrub": scrub, "dry_run": dry_run}
    options["keep_scopes"] = caller.token is not None and caller.token.prefix is not None
    return await run_in_threadpool(partial(memory.import_bytes, await request.body(), **options))


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while block := file.read(2**18):
            yield block
