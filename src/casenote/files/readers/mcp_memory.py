"""The knowledge graph of the MCP reference memory server: its file, or what its `read_graph` tool returns."""

from collections.abc import Iterator
from typing import Any

from casenote.files.fields import note_fields
from casenote.files.readers.chat import as_list, first_of, has_keys
from casenote.files.rows import Row
from casenote.files.source import Source, digest
from casenote.limits import check_name
from casenote.records.notes import SUPERSEDES


def recognises(source: Source) -> bool:
    values = (first_of(value, "entities") or value for value in source.opening)
    return any(
        has_keys(value, "name", "entityType") or has_keys(value, "from", "to", "relationType") for value in values
    )


def read(source: Source) -> list[Row]:
    """A note for each observation. A relation links the first notes of its two entities."""
    records = list(_records(source))
    rows: dict[str, Row] = {}
    first: dict[str, Row] = {}
    for entity, origin in records:
        if not has_keys(entity, "relationType"):
            with source.record(origin, entity):
                name, kind = check_name(entity["name"], "an entity's name"), entity.get("entityType")
                for text in [f"{name}: {fact}" for fact in as_list(entity.get("observations"))] or [f"{name} ({kind})"]:
                    row = _note(text, origin, thread=name, category=kind)
                    first.setdefault(name, rows.setdefault(row.fields["id"], row))
    for relation, origin in records:
        if has_keys(relation, "relationType"):
            with source.record(origin, relation):
                start, kind, end = (check_name(relation[key], key) for key in ("from", "relationType", "to"))
                said = f"{start} {kind} {end}"
                if start in first and end in first and start != end:
                    # One thing that supersedes another does not make what is known of the other untrue.
                    link = {"target": first[end].fields["id"], "kind": "replaces" if kind == SUPERSEDES else kind}
                    first[start].fields.setdefault("links", []).append(link | {"reason": said})
                else:
                    row = _note(said, origin, thread=start)
                    rows[row.fields["id"]] = row
    return list(rows.values())


def _records(source: Source) -> Iterator[tuple[Any, str]]:
    for value, origin in source.values(past_faults=True):
        listed = [*value["entities"], *value.get("relations", ())] if has_keys(value, "entities") else [value]
        yield from ((record, origin) for record in listed)


def _note(text: str, origin: str, **fields: object) -> Row:
    known = {"id": f"entity-{digest(text, length=20)}", "source": "MCP memory", **fields}
    return Row("note", note_fields(text, known), origin)
