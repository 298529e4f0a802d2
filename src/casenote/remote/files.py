"""A client's files stay on its own machine: it uploads the rows that it reads, and writes the rows that it gets."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any, TextIO

from casenote.files.exporting import PathLike, check_export, write_export
from casenote.files.importing import bulky_batches
from casenote.files.intake import Intake, Progress, report, take_in
from casenote.files.rows import NOTE_TYPES, Row
from casenote.files.source import Options
from casenote.records.imports import ImportReport
from casenote.records.plain import to_plain
from casenote.remote.transport import Transport
from casenote.store.migrations import FORMAT

if TYPE_CHECKING:
    from casenote.remote.client import Client

# Few enough for a server to embed within the timeout.
_ROWS_PER_REQUEST = 500
_BYTES_PER_REQUEST = 500_000


def upload(
    client: "Client", paths: Iterable[PathLike], options: Options, progress: Progress | None, *, dry_run: bool
) -> ImportReport:
    with take_in(paths, options, client.scope, progress) as intakes:
        found = report(intakes, 0, dry_run=dry_run)
        if dry_run:
            return found
        for scope in found.scopes:
            client.scoped(scope).stats()  # If the token does not cover one, nothing is stored in any.
        read = {kind: count for kind, count in found.read.items() if kind != "token"}
        done = new_notes = 0
        for scope, rows in chain.from_iterable(map(_by_scope, intakes)):
            for count, content in _parts(rows, scope):
                new_notes += client.scoped(scope).import_bytes(content).new_notes
                done += count
                if progress:
                    progress(min(done, sum(read.values())), sum(read.values()))
        return replace(found, read=read, new_notes=new_notes)


def _by_scope(intake: Intake) -> Iterator[tuple[str, list[Row]]]:
    yield from ((str(batch[0].scope), batch) for batch in bulky_batches(intake))
    for scope in intake.loads:
        if rows := [row for row in intake.rows if row.scope == scope and row.type != "token"]:
            yield scope, rows


def download(
    transport: Transport, scopes: Sequence[str | None], target: PathLike | TextIO, *, all_scopes: bool, format: str
) -> int:
    def lines() -> Iterator[str]:
        for position, scope in enumerate(scopes):
            with transport.lines("/export", {"scope": scope, "format": format}) as own:
                if position:
                    next(own)  # The first scope's heading serves for all.
                yield from (f"{line}\n" for line in own)

    check_export(format, all_scopes=all_scopes)
    return write_export(lines(), target)


def _parts(rows: Sequence[Row], scope: str) -> Iterator[tuple[int, bytes]]:
    """Uploads in the form of an export, so that the server interprets nothing anew. Each with its count of rows."""

    def line(kind: str, fields: Mapping[str, Any]) -> str:
        return json.dumps({"type": kind, "scope": scope, **to_plain(fields)}) + "\n"

    # A link may lead to a note of a later part, so links go last.
    links = [
        line("link", {**link, "source": row.fields.get("id")})
        for row in rows
        if row.type in NOTE_TYPES
        for link in row.fields.get("links", ())
    ]
    # One link in each part tells the server that these notes bring their own, so that it makes none.
    exported = [line(row.type, row.fields) for row in rows if row.type == "link"][:1]
    heading = "".join([json.dumps({"type": "export", "format": FORMAT}) + "\n", *exported])
    part: list[str] = []
    size = 0
    for one in chain((line(row.type, row.fields) for row in rows), links):
        if part and (len(part) == _ROWS_PER_REQUEST or size + len(one) > _BYTES_PER_REQUEST):
            yield len(part), "".join([heading, *part]).encode()
            part, size = [], 0
        part.append(one)
        size += len(one)
    yield len(part), "".join([heading, *part]).encode()
