"""Check a row, and turn it into what the store takes."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from casenote.errors import InputError, StoreError
from casenote.files import plain_tables
from casenote.files.case_rows import CaseLoad, check_example
from casenote.files.rows import NOTE_TYPES, Row
from casenote.limits import (
    MAX_CONTEXT_CHARS,
    check_count,
    check_json_object,
    check_name,
    check_optional,
    check_share,
)
from casenote.notes.adding import Draft, make_draft
from casenote.notes.images.pictures import read_picture
from casenote.records.cases import Line, PlanEvidence
from casenote.records.notes import KINDS, Link
from casenote.records.training import TrainReport
from casenote.store.migrations import refuse_newer
from casenote.store.notes import StoredNote
from casenote.store.passages import Corpus
from casenote.store.recalls import Served
from casenote.store.revisions import StoredRevision
from casenote.store.values import to_micros
from casenote.times import parse_time

_NOT_THE_CALLERS = ("images", "derived", "retired", "facts")
_BOOKKEEPING = (*_NOT_THE_CALLERS, "retrieval_count", "last_accessed", "created")


@dataclass
class Load:
    """What one scope is to receive. `restored` notes come from an export, and bring their own links."""

    drafts: list[Draft] = field(default_factory=list)
    pages: list[Draft] = field(default_factory=list)
    messages: list[Draft] = field(default_factory=list)
    restored: list[StoredNote] = field(default_factory=list)
    cases: CaseLoad = field(default_factory=CaseLoad)
    links: list[tuple[str, Link]] = field(default_factory=list)
    revisions: list[StoredRevision] = field(default_factory=list)
    plain_rows: list[tuple[str, dict[str, Any]]] = field(default_factory=list)

    @property
    def size(self) -> int:
        """How many items need embedding, which is where the time goes."""
        notes = len(self.drafts) + len(self.pages) + len(self.messages) + len(self.restored)
        return notes + len(self.cases.tries) + len(self.cases.restored)


def check_row(load: Load, row: Row) -> None:
    """Add a row to what its scope is to receive."""
    try:
        if row.type == "export":
            refuse_newer(check_count(row.fields.get("format"), "format", most=10**6), "this export")
        else:
            check_optional(row.scope, "scope")
            _add_row(load, row)
    except (InputError, StoreError) as error:
        raise InputError(f"{row.origin}: {error}") from None


def _add_row(load: Load, row: Row) -> None:
    fields = dict(row.fields)
    if row.type == "note" and "created" in fields:
        load.restored.append(_restored_note(fields))
    elif row.type in NOTE_TYPES:
        outgoing = fields.pop("links", None) or ()
        draft = make_draft(fields)
        links = [_link({**check_json_object(link, "a link"), "source": fields.get("id")}) for link in outgoing]
        if row.type == "message":
            check_name(draft.id, "a message's id")
        {"note": load.drafts, "page": load.pages, "message": load.messages}[row.type].append(draft)
        load.links += links
    elif row.type == "case":
        load.cases.add_case(fields)
    elif row.type == "example" and "fields" not in fields:
        load.cases.add_example(fields)
    elif row.type == "link":
        load.links.append(_link(fields))
    elif row.type == "revision":
        load.revisions.append(_revision(fields))
    elif row.type in plain_tables.tables_by_type():
        checked = plain_tables.check_row(row.type, fields)
        _check_json_columns(row.type, fields)
        if row.type == "image":
            _check_image(checked)
        load.plain_rows.append((row.type, checked))
    else:
        raise InputError(f"unknown type of row {row.type!r:.40}")


def _check_json_columns(row_type: str, fields: Mapping[str, Any]) -> None:
    """A row that cannot be read back would break every later report."""
    try:
        if row_type == "example":
            check_example(json.loads(fields["fields"]))
        elif row_type == "recall":
            served = Served(**json.loads(fields["served"]))
            check_json_object(served.notes | served.cases | served.versions, "what a recall served")
            for line in served.lines:
                Line(*line)
            for plan in served.plans:
                PlanEvidence((), *plan)
        elif row_type == "checkpoint":
            TrainReport(**json.loads(fields["report"]))
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"this is not a {row_type} as export writes it ({error})") from None


def _check_image(row: Mapping[str, Any]) -> None:
    """It will be served as what it claims to be."""
    image = read_picture(row["data"] or b"", "the image").image
    if (image.id, image.media_type) != (row["id"], row["media_type"]):
        raise InputError("the image's id or media type does not match its data")


def _restored_note(fields: dict[str, Any]) -> StoredNote:
    kept = {name: fields.pop(name, None) for name in _BOOKKEEPING}
    draft = make_draft(fields)
    extras = {name: KINDS[name].check(kept[name], name) for name in _NOT_THE_CALLERS}
    return StoredNote(
        seq=0,
        id=check_name(draft.id, "id"),
        fields=replace(draft.fields, **extras),
        created=to_micros(parse_time(kept["created"], "created")),
        retrieval_count=check_count(kept["retrieval_count"] or 0, "retrieval_count", least=0, most=2**62),
        last_accessed=kept["last_accessed"] and to_micros(parse_time(kept["last_accessed"], "last_accessed")),
    )


def _link(fields: Mapping[str, Any]) -> tuple[str, Link]:
    source, target, kind = (check_name(fields.get(name), f"a link's {name}") for name in ("source", "target", "kind"))
    reason = check_optional(fields.get("reason"), "reason", MAX_CONTEXT_CHARS) or ""
    return source, Link(target, kind, reason, check_share(fields.get("strength", 1.0), "strength"))


def _revision(fields: dict[str, Any]) -> StoredRevision:
    try:
        stored = {name: value for name, value in fields.items() if name != "shelf"}
        revision = StoredRevision(**stored, corpus=Corpus[fields["shelf"].upper()])
        revision.record()
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"this is not a revision as export writes it ({error})") from None
    for name in (revision.id, revision.item_id, revision.batch, *revision.sources):
        check_name(name, "each id in a revision")
    return revision
