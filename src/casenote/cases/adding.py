"""Store tries. The first of a task and plan makes a case, and later ones pool into it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from casenote.cases.editing import CaseEditor
from casenote.cases.fields import content_key, note_version, pooled
from casenote.store import cases, notes
from casenote.store.cases import Outcome, StoredCase
from casenote.store.database import Transaction
from casenote.store.revisions import Origin
from casenote.store.values import from_micros, new_id, to_json, to_micros
from casenote.times import now


@dataclass(frozen=True, slots=True)
class Try:
    """Checked fields of a case. A try whose `id` is already stored is not counted again."""

    fields: Mapping[str, Any]
    id: str = field(default_factory=new_id)


def add_tries(editor: CaseEditor, tries: Sequence[Try]) -> list[StoredCase]:
    """The case of each try that was new."""
    transaction = editor.transaction
    known = cases.cases_of_outcomes(transaction, [one.id for one in tries])
    new = [(one, content_key(one.fields["task"], one.fields["plan"])) for one in tries if one.id not in known]
    editor.require(one.fields for one, key in new if cases.with_content(transaction, key) is None)
    # Each gets its own microsecond, which keeps a file's order.
    return [_add(editor, one, key, time) for time, (one, key) in enumerate(new, to_micros(now()))]


def note_versions(transaction: Transaction, note_ids: Sequence[str]) -> dict[str, int]:
    return {note_id: note_version(notes.get(transaction, note_id).text) for note_id in note_ids}


def _add(editor: CaseEditor, one: Try, key: int, time: int) -> StoredCase:
    transaction, reward = editor.transaction, one.fields["reward"]
    tried = from_micros(time).isoformat(timespec="microseconds")
    fields = {**one.fields, "outcomes": 1, "last_reward": reward, "last_tried": tried}
    if case := cases.with_content(transaction, key):
        case = _keeper(transaction, case)
        news = {name: fields[name] for name in ("lesson", "run", "reason", "notes") if fields.get(name)}
        editor.revise(case, news | pooled(case.fields, fields), Origin("outcome"))
    else:
        case = StoredCase(0, new_id(), time, fields)
        editor.insert(case)
    wording = [fields["task"], fields["plan"]]
    # A merged case's wording must go when that case is deleted, so it is not copied to its keeper.
    as_stored = key != case.content_key or wording == [case.fields["task"], case.fields["plan"]]
    cases.add_outcome(transaction, Outcome(one.id, case.id, time, reward, None if as_stored else to_json(wording)))
    return case


def _keeper(transaction: Transaction, case: StoredCase) -> StoredCase:
    """The case that this one was merged into, if any. An edited export can hold a broken chain."""
    seen = {case.id}
    while (keeper := case.fields.get("merged_into")) and keeper not in seen:
        seen.add(keeper)
        case = cases.by_id(transaction, [keeper]).get(keeper, case)
    return case
