"""The `where` filter: conditions on a note's metadata, written as in MongoDB."""

from collections.abc import Mapping
from typing import Any

from casenote.errors import InputError
from casenote.limits import MAX_NAME_CHARS, check_json_object
from casenote.store import labels
from casenote.store.selection import Combination, Condition, Lookup

MAX_CONDITIONS = 100
MAX_CHOICES = 1_000  # in one $in or $nin
MAX_DEPTH = 8  # of $and and $or, since SQLite's parser has a small stack

_COMPARISONS = {"$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}
_ON_VALUES = ("$eq", "$ne", *_COMPARISONS, "$in", "$nin")
_ON_FILTERS = ("$and", "$or")


class Where:
    """`assumptions` are as in `Selection`: a `$name` that is no operator is a plain key only if a note holds it."""

    def __init__(self, scope: str, where: object) -> None:
        self._scope = scope
        self._count = 0
        self.assumptions: list[tuple[Lookup, str]] = []
        self.conditions = self._conditions(check_json_object(where, "where"), 0)

    def _conditions(self, where: Mapping[str, Any], depth: int) -> list[Condition]:
        conditions: list[Condition] = []
        for key, value in where.items():
            if key in _ON_FILTERS and isinstance(value, list) and all(isinstance(part, dict) for part in value):
                if depth == MAX_DEPTH:
                    raise InputError(f"where nests $and and $or more than {MAX_DEPTH} levels deep")
                self._spend(1 + value.count({}))
                parts = tuple(_all(self._conditions(part, depth + 1)) for part in value)
                conditions.append(Combination("AND" if key == "$and" else "OR", parts))
            elif key.startswith("$"):
                conditions.append(self._plain_key(key, key, value))
            else:
                conditions += self._on_key(key, value)
        return conditions

    def _on_key(self, path: str, wanted: Any) -> list[Condition]:
        if not isinstance(wanted, dict) or not wanted:
            return [self._equal(path, [wanted])]
        if len(path) > MAX_NAME_CHARS:
            raise InputError(f"a key with operators or inner keys in where has at most {MAX_NAME_CHARS} characters")
        if unknown := [key for key in wanted if key.startswith("$") and key not in _ON_VALUES]:
            return [self._plain_key(unknown[0], path, wanted)]
        return [
            condition
            for key, value in wanted.items()
            for condition in (
                [self._operator(path, key, value)] if key in _ON_VALUES else self._on_key(f"{path}.{key}", value)
            )
        ]

    def _operator(self, path: str, operator: str, value: Any) -> Condition:
        name = f"{operator} of {path!r:.60} in where"
        if operator in _COMPARISONS:
            if not labels.is_ordered(value):
                raise InputError(f"{name} takes a number or a text, not {value!r:.40}")
            if isinstance(value, str) and len(value.encode()) > labels.MAX_BOUND_BYTES:
                raise InputError(f"{name} takes a text of at most {labels.MAX_BOUND_BYTES} bytes")
            self._spend()
            return labels.comparing(self._scope, f"metadata.{path}", _COMPARISONS[operator], value)
        choices = [value] if operator in ("$eq", "$ne") else value
        if not isinstance(choices, list) or len(choices) > MAX_CHOICES:
            raise InputError(f"{name} takes a list of at most {MAX_CHOICES:,} values")
        equal = self._equal(path, choices)
        return equal if operator in ("$eq", "$in") else Combination("NOT", (equal,))

    def _equal(self, path: str, choices: list[Any]) -> Lookup:
        """A key also stands for the note's own field of that name, such as `category`."""
        self._spend()
        spellings = (labels.metadata_label, labels.field_label)
        return labels.having(self._scope, [label(path, value) for value in choices for label in spellings])

    def _plain_key(self, name: str, path: str, value: Any) -> Lookup:
        if name in _ON_VALUES:
            error = f'{name} in where needs a key, as in {{"size": {{"{name}": ...}}}}'
        elif name in _ON_FILTERS:
            error = f"{name} in where takes a list of filters, and cannot stand under a key"
        else:
            error = f"where has no operator {name!r:.40}; the operators are {', '.join(_ON_VALUES + _ON_FILTERS)}"
        lookup = self._equal(path, [value])
        self.assumptions.append((lookup, error))
        return lookup

    def _spend(self, conditions: int = 1) -> None:
        self._count += conditions
        if self._count > MAX_CONDITIONS:
            raise InputError(f"where has more conditions than the limit of {MAX_CONDITIONS}; $in takes many values")


def _all(conditions: list[Condition]) -> Condition:
    return conditions[0] if len(conditions) == 1 else Combination("AND", tuple(conditions))
