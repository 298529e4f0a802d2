"""Check a file's rows and sort them by scope, before anything is written."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from casenote.errors import InputError, StoreError
from casenote.files import plain_tables
from casenote.files.case_rows import CaseLoad, check_example
from casenote.limits import (
    MAX_CONTEXT_CHARS,
    check_count,
    check_json_object,
    check_name,
    check_optional,
    check_share,
)
from casenote.notes.adding import Draft, make_draft
from casenote.records.notes import KINDS, Link
from casenote.records.rows import Row
from casenote.records.training import TrainReport
from casenote.store.migrations import refuse_newer
from casenote.store.notes import StoredNote
from casenote.store.passages import Corpus
from casenote.store.recalls import Served
from casenote.store.revisions import StoredRevision
from casenote.store.values import to_micros
from casenote.times import parse_time

_BOOKKEEPING = ("derived", "retired", "retrieval_count", "last_accessed", "created")


@dataclass
class Load:
    """What one scope is to receive. `restored` notes come from an export, and bring their own links."""

    drafts: list[Draft] = field(default_factory=list)
    restored: list[StoredNote] = field(default_factory=list)
    cases: CaseLoad = field(default_factory=CaseLoad)
    links: list[tuple[str, Link]] = field(default_factory=list)
    revisions: list[StoredRevision] = field(default_factory=list)
    plain_rows: list[tuple[str, dict[str, Any]]] = field(default_factory=list)

    @property
    def size(self) -> int:
        """How many items need embedding, which is where the time goes."""
        return len(self.drafts) + len(self.restored) + len(self.cases.tries) + len(self.cases.restored)


def check_rows(rows: Sequence[Row], scope: str, *, scope_was_named: bool) -> dict[str, Load]:
    """Rows go to the scope that they name. A file of one scope goes to `scope` if the user named that."""
    redirect = scope_was_named and len({row.scope for row in rows if row.scope}) == 1
    loads: defaultdict[str, Load] = defaultdict(Load)
    for row in rows:
        try:
            if row.type == "export":
                refuse_newer(check_count(row.fields.get("format"), "format", most=10**6), "this export")
                continue
            target = scope if redirect or not row.scope else check_name(row.scope, "scope")
            # A token opens the scope that it was made for, and no other.
            if row.type != "token" or target == row.scope:
                _add_row(loads[target], row)
        except (InputError, StoreError) as error:
            raise InputError(f"{row.origin}: {error}") from None
    return loads


def _add_row(load: Load, row: Row) -> None:
    fields = dict(row.fields)
    if row.type == "note" and "created" in fields:
        load.restored.append(_restored_note(fields))
    elif row.type == "note":
        outgoing = fields.pop("links", ())
        load.drafts.append(make_draft(fields))
        load.links += [_link({**check_json_object(link, "a link"), "source": fields.get("id")}) for link in outgoing]
    elif row.type == "case":
        load.cases.add_case(fields)
    elif row.type == "example" and "fields" not in fields:
        load.cases.add_example(fields)
    elif row.type == "link":
        load.links.append(_link(fields))
    elif row.type == "revision":
        load.revisions.append(_revision(fields))
    elif row.type in plain_tables.tables_by_type():
        load.plain_rows.append((row.type, plain_tables.check_row(row.type, fields)))
        _check_json_columns(row.type, fields)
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
        elif row_type == "checkpoint":
            TrainReport(**json.loads(fields["report"]))
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"this is not a {row_type} as export writes it ({error})") from None


def _restored_note(fields: dict[str, Any]) -> StoredNote:
    kept = {name: fields.pop(name, None) for name in _BOOKKEEPING}
    draft = make_draft(fields)
    extras = {name: KINDS[name].check(kept[name], name) for name in ("derived", "retired")}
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
