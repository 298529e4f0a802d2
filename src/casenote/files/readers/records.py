"""Tell by its fields what each record of a JSON or tabular file is, and make its rows."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from casenote import limits
from casenote.errors import InputError
from casenote.files import memento
from casenote.files.fields import (
    as_text,
    check_width,
    is_blank,
    note_fields,
    plain_name,
    settle_times,
    text_key,
    text_keys,
    with_times,
)
from casenote.files.findings import prose_chars
from casenote.files.readers import transcripts
from casenote.files.readers.chat import has_keys
from casenote.files.rows import NOTE_TYPES, Row
from casenote.files.source import Source, located

_MAX_HELD_BYTES = 2_000_000  # Its rows take fifteen times as much.
_EXPORTED_TYPES = ("note", "link", "revision", "case", "recall", "run")
_COLLECTIONS = ("notes", "memories", "cases", "data", "items", "records", "rows", "results", "entries")


def read(source: Source) -> Iterable[Row]:
    return rows_from(source.values(), source)


def is_export(source: Source) -> bool:
    return any(has_keys(value, "format") and value.get("type") == "export" for value in source.opening[:1])


def read_export(source: Source) -> Iterator[Row]:
    reader = _Shapes(source, tabular=False)
    for value, origin in source.values():
        for row in reader.rows(value, origin, 1):
            settle_times([row], source.options.date_order)
            yield row


def rows_from(values: Iterable[tuple[Any, str]], source: Source, *, tabular: bool = False) -> Iterable[Row]:
    """`values` are (value, origin) pairs. A table holds no export, whatever its columns are called."""
    reader = _Shapes(source, tabular)
    written = (row for value, origin in values for row in reader.rows(value, origin, 1))
    rows = _counting_unread(with_times(written, source.options.date_order), source)
    if source.size() > _MAX_HELD_BYTES:
        return (replace(row, in_large_file=row.scope is None) for row in rows)
    return list(rows)


def _counting_unread(rows: Iterable[Row], source: Source) -> Iterator[Row]:
    counted: dict[str, object] = {}  # What a conversation's turns share is one text.
    for row in rows:
        if row.scope is None and row.type in NOTE_TYPES:
            for key, value in row.fields.get("metadata", {}).items():
                if key.lower() != "title" and (chars := prose_chars(value)) and value is not counted.get(key):
                    counted[key] = value
                    source.unread[f"{key!r:.40} is kept only as metadata; see --text-column"] += chars
        yield row


class _Shapes:
    def __init__(self, source: Source, tabular: bool) -> None:
        self.source, self.text_column, self.tabular = source, source.options.text_column, tabular
        self.transcripts = transcripts.Transcripts(source)
        self.in_export = False

    def rows(self, value: Any, origin: str, depth: int) -> Iterator[Row]:
        if depth > limits.MAX_NESTING:
            raise InputError(f"{origin}: the JSON is nested more than {limits.MAX_NESTING} levels deep")
        if is_blank(value) or value == {}:
            return
        if isinstance(value, dict):
            check_width(value, origin)
        if isinstance(value, list) and any(map(transcripts.is_turn, value)):
            yield from self.transcripts.conversation({"messages": value}, origin)
        elif isinstance(value, list):
            for number, item in enumerate(value, 1):
                yield from self.rows(item, f"{origin}, item {number}", depth + 1)
        elif not isinstance(value, dict):
            with located(origin):
                if not isinstance(value, str):
                    raise InputError(f"expected an object or a text, not {value!r:.40}")
                yield Row("note", note_fields(value, {}), origin)
        elif exported := self._exported(value, origin):
            yield exported
        elif transcripts.is_conversation(value, self.text_column):
            yield from self.transcripts.conversation(value, origin)
        elif key := self._collection_key(value):
            for other in value.keys() - {key}:
                self.source.skip(f"what is under {other!r:.40}", value[other], unless_empty=True)
            yield from self.rows(value[key], origin, depth + 1)
        elif transcripts.is_turn(value) and not self.text_column:
            yield from self.transcripts.loose_turn(value, origin)
        else:
            with located(origin):
                yield self._written_row(value, origin)

    def _exported(self, record: dict[str, Any], origin: str) -> Row | None:
        kind, scope = record.get("type"), record.get("scope")
        if self.tabular or not isinstance(kind, str):
            return None
        if kind == "export" and "format" in record and scope is None:
            self.in_export = True
        elif not isinstance(scope, str):
            return None
        elif not self.in_export and kind not in _EXPORTED_TYPES and text_keys(record, self.text_column):
            return None  # Somebody's own "type" and "scope", as in a list of commits.
        return Row(kind, {k: v for k, v in record.items() if k not in ("type", "scope")}, origin, scope)

    def _collection_key(self, record: dict[str, Any]) -> str | None:
        """The key of the list in a wrapper such as {"count": 2, "notes": [...]}."""
        lists = [key for key, value in record.items() if isinstance(value, list)]
        if any(key not in lists for key in text_keys(record, self.text_column)):
            return None
        named = [key for key in lists if plain_name(key) in _COLLECTIONS]
        found = named or (lists if len(record) == 1 and not text_keys(record, None) else [])
        return found[0] if len(found) == 1 else None

    def _written_row(self, record: dict[str, Any], origin: str) -> Row:
        record = dict(record)
        type_key = next((key for key in record if plain_name(key) == "type"), "")
        kind = record.pop(type_key) if record.get(type_key) in ("note", "case") else None
        if kind != "note" and not self.text_column and (row := memento.row_from(record, origin)):
            return row
        names = {plain_name(key) for key in record}
        if kind == "case" or (kind is None and names >= {"task", "plan", "reward"} and "text" not in names):
            return Row("case", _case_fields(record), origin)
        filled = [key for key, value in record.items() if not is_blank(value)]
        names_to_try = filled if not self.tabular and text_keys(filled, self.text_column) else record
        text = record.pop(text_key(names_to_try, self.text_column))
        if self.tabular:
            record = {key: value for key, value in record.items() if key in filled}
        return Row("note", note_fields(text, record), origin)


def _case_fields(record: dict[str, Any]) -> dict[str, Any]:
    fields = {key.strip().lower(): value for key, value in record.items() if not is_blank(value)}
    fields["task"] = limits.check_text(as_text(fields.get("task", "")), "a case's task")
    if "reward" in fields:
        fields["reward"] = memento.read_reward(fields["reward"], "reward")
    if "id" in fields:
        fields["id"] = as_text(fields["id"])
    return fields
