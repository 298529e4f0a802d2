"""A client's files stay on its own machine: it uploads the rows that it reads, and writes the rows that it gets."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, TextIO

from casenote.files.api import PathLike, check_export, write_export
from casenote.files.checking import check_rows
from casenote.files.reading import read_rows
from casenote.records.imports import ImportReport
from casenote.records.plain import to_plain
from casenote.records.rows import Row
from casenote.remote.transport import Transport
from casenote.store.migrations import FORMAT

if TYPE_CHECKING:
    from casenote.remote.client import Client

# Few enough for a server to embed within the timeout.
_ROWS_PER_REQUEST = 500
_BYTES_PER_REQUEST = 500_000


def upload(
    client: "Client",
    paths: Iterable[PathLike],
    options: Mapping[str, Any],
    progress: Callable[[int, int], object] | None,
    *,
    scope_was_named: bool,
) -> ImportReport:
    by_scope: defaultdict[str, list[Row]] = defaultdict(list)
    for rows in [read_rows(path, **options) for path in paths]:
        targets = check_rows(rows, client.scope, scope_was_named=scope_was_named)
        for row in rows:
            if row.type not in ("export", "token"):
                by_scope[row.scope if row.scope and row.scope in targets else client.scope].append(row)
    for scope in by_scope:
        client.scoped(scope).stats()  # If the token does not cover one, nothing is stored in any.
    read = Counter(row.type for rows in by_scope.values() for row in rows)
    done = new_notes = 0
    for scope, rows in by_scope.items():
        for count, content in _parts(rows, scope):
            new_notes += client.scoped(scope).import_bytes(content).new_notes
            done += count
            if progress:
                progress(min(done, read.total()), read.total())
    return ImportReport(dict(read), new_notes, tuple(by_scope))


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
        if row.type == "note"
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
