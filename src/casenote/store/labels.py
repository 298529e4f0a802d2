"""Look notes up by their tags, author, thread, metadata, names and content.

A label is a hash, for equality, or bytes that sort as the value does, for ranges.
"""

import math
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from casenote.limits import MAX_LIST_ITEMS, MAX_NAME_CHARS
from casenote.store import passages
from casenote.store.database import Transaction
from casenote.store.selection import Lookup
from casenote.store.values import digest, to_micros

Label = int | bytes

# Only this much of a text is kept, and a byte more. That still compares it exactly with any bound that is no longer.
MAX_BOUND_BYTES = 200


def field_label(name: str, value: object) -> int:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    elif name == "author" and isinstance(value, str):
        value = value.casefold()
    return digest("field", name, value)


def metadata_label(path: str, value: object) -> int:
    return field_label(f"metadata.{path}", value)


def of_metadata(metadata: Mapping[str, Any], prefix: str = "") -> Iterator[Label]:
    """Labels of each value under its dotted path, and of each member of a list under the list's."""
    for key, value in metadata.items():
        path = prefix + key
        yield metadata_label(path, value)
        # A long path would be hashed again for each member, and nobody looks a vector up by one of its numbers.
        if len(path) > MAX_NAME_CHARS or _is_vector(value):
            continue
        for member in value if isinstance(value, list) else [value]:
            if member is not value:
                yield metadata_label(path, member)
            if isinstance(member, dict):
                yield from of_metadata(member, f"{path}.")
            elif is_ordered(member):
                yield _ordered(f"metadata.{path}", member)


def _is_vector(value: object) -> bool:
    return isinstance(value, list) and len(value) > MAX_LIST_ITEMS and all(isinstance(one, float) for one in value)


def expiry_label(expires: datetime) -> bytes:
    return _ordered("expires", to_micros(expires))


def expired_by(scope: str, moment: int) -> Lookup:
    return comparing(scope, "expires", "<=", moment)


def is_ordered(value: object) -> bool:
    return isinstance(value, str | int | float) and not isinstance(value, bool)


def having(scope: str, labels: list[int]) -> Lookup:
    """The notes that have any of these labels."""
    return Lookup("SELECT seq FROM labels WHERE scope = ? AND label IN ?", (scope, labels))


def comparing(scope: str, name: str, operator: str, bound: str | float) -> Lookup:
    """The notes with a value of the bound's kind, text or number, that is `>`, `>=`, `<` or `<=` it."""
    label = _ordered(name, bound)
    edge = label + b"\0" * (operator in (">", "<="))
    kind = label[:9]
    span = (edge, kind[:-1] + bytes([kind[-1] + 1])) if operator.startswith(">") else (kind, edge)
    return Lookup("SELECT seq FROM ordered_labels WHERE scope = ? AND label >= ? AND label < ?", (scope, *span))


def add(transaction: Transaction, labels: Mapping[int, Iterable[Label]]) -> None:
    """`labels` maps a note's seq to its labels."""
    rows = [(transaction.scope, label, seq) for seq, own in labels.items() for label in own]
    for table, kind in (("labels", int), ("ordered_labels", bytes)):
        if own_rows := sorted(row for row in rows if isinstance(row[1], kind)):
            transaction.run_many(f"INSERT INTO {table} (scope, label, seq) VALUES (?, ?, ?)", own_rows)


def remove(transaction: Transaction, seqs: list[int]) -> None:
    for table in ("labels", "ordered_labels"):
        transaction.run_many(f"DELETE FROM {table} WHERE scope = ? AND seq = ?", ((transaction.scope, s) for s in seqs))
    if seqs:
        passages.mark_changed(transaction, passages.Corpus.NOTES, seqs)


def postings(transaction: Transaction, labels: Iterable[int], most: int) -> defaultdict[int, list[int]]:
    """The seqs of the newest `most` notes that have each label, oldest first."""
    found: defaultdict[int, list[int]] = defaultdict(list)
    sql = "SELECT seq FROM labels WHERE scope = ? AND label = ? ORDER BY seq DESC LIMIT ?"
    for label in labels:
        found[label] = transaction.column(sql, transaction.scope, label, most)[::-1]
    return found


def _ordered(name: str, value: str | float) -> bytes:
    """Eight bytes for the name, one for the kind of value, and then the value."""
    prefix = struct.pack(">q", digest("ordered", name))
    if isinstance(value, str):
        return prefix + b"t" + value.encode()[: MAX_BOUND_BYTES + 1]
    rounded = float(value) + 0.0 if abs(value) < 1e308 else math.inf * (1 if value > 0 else -1)  # no -0.0
    (bits,) = struct.unpack(">Q", struct.pack(">d", rounded))
    # What rounding lost keeps large whole numbers apart, such as ids and times in nanoseconds.
    lost = value - int(rounded) if isinstance(value, int) and abs(value) < 2**80 else 0
    return prefix + b"n" + struct.pack(">QI", bits ^ (2**64 - 1 if rounded < 0 else 2**63), lost + 2**31)
