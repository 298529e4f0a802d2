"""Which notes a query may return, in a form that both SQL and an index in memory can test."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from casenote.errors import InputError
from casenote.store.database import Transaction


class Lookup(NamedTuple):
    """A query whose one column is `seq`. It ends in its WHERE clause, so that more conditions can follow."""

    sql: str
    arguments: tuple[object, ...]


class Combination(NamedTuple):
    """NOT holds when none of its parts does."""

    operator: Literal["AND", "OR", "NOT"]
    parts: tuple["Condition", ...]


Condition = Lookup | Combination


@dataclass(frozen=True, slots=True)
class Selection:
    """The notes that pass `condition`, lie in `period` (both ends included), and are in no `excluded` lookup.

    An index remembers the lookups of `condition`, so they may depend only on a note's seq and labels.
    `assumptions` are lookups that must find something, each with the error to raise if it does not.
    """

    scope: str
    condition: Condition | None = None
    period: tuple[int, int] | None = None
    excluded: tuple[Lookup, ...] = ()
    retired: bool = False
    assumptions: tuple[tuple[Lookup, str], ...] = ()

    def query(self, transaction: Transaction) -> Lookup:
        self.check(transaction)
        sql = "SELECT seq FROM notes WHERE scope = ? AND retired = ?"
        arguments: list[object] = [self.scope, int(self.retired)]
        if self.period:
            sql += " AND time >= ? AND time <= ?"
            arguments += self.period
        for condition in (self.condition, *(Combination("NOT", (lookup,)) for lookup in self.excluded)):
            if condition:
                sql += f" AND {_spell(condition, arguments)}"
        return Lookup(sql, tuple(arguments))

    def check(self, transaction: Transaction) -> None:
        for lookup, error in self.assumptions:
            if not transaction.rows(f"{lookup.sql} LIMIT 1", *lookup.arguments):
                raise InputError(error)

    def excluded_seqs(self, transaction: Transaction) -> list[int]:
        return [seq for lookup in self.excluded for seq in transaction.column(lookup.sql, *lookup.arguments)]


def _spell(condition: Condition, arguments: list[object]) -> str:
    if isinstance(condition, Lookup):
        arguments += condition.arguments
        return f"seq IN ({condition.sql})"
    parts = [_spell(part, arguments) for part in condition.parts]
    if condition.operator == "AND":
        return f"({' AND '.join(parts) or '1 = 1'})"
    return f"{'NOT ' * (condition.operator == 'NOT')}({' OR '.join(parts) or '1 = 0'})"
