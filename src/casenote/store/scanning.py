"""Go through all of a scope's notes or cases without holding them all."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from casenote.store.cases import StoredCase
from casenote.store.database import Transaction
from casenote.store.notes import StoredNote

Stored = TypeVar("Stored", StoredNote, StoredCase)

_ROWS_PER_READ = 1_000


def in_order(after: Callable[[Transaction, int, int], list[Stored]], transaction: Transaction) -> Iterator[Stored]:
    """`after` is `notes.after` or `cases.after`."""
    seq = 0
    while batch := after(transaction, seq, _ROWS_PER_READ):
        yield from batch
        seq = batch[-1].seq
