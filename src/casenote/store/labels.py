"""Look notes up by hashes of their tags, author, thread, metadata, names and content."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from casenote.store.database import Transaction
from casenote.store.values import digest


def field_label(name: str, value: object) -> int:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return digest("field", name, value)


def metadata_label(key: str, value: object) -> int:
    return field_label(f"metadata.{key}", value)


def add(transaction: Transaction, labels: Mapping[int, Iterable[int]]) -> None:
    """`labels` maps a note's seq to its labels."""
    rows = sorted((transaction.scope, label, seq) for seq, own in labels.items() for label in own)
    transaction.run_many("INSERT INTO labels (scope, label, seq) VALUES (?, ?, ?)", rows)


def remove(transaction: Transaction, seqs: list[int]) -> None:
    transaction.run_many("DELETE FROM labels WHERE scope = ? AND seq = ?", ((transaction.scope, seq) for seq in seqs))


def postings(transaction: Transaction, labels: Iterable[int], most: int) -> defaultdict[int, list[int]]:
    """The seqs of the newest `most` notes that have each label, oldest first."""
    found: defaultdict[int, list[int]] = defaultdict(list)
    sql = "SELECT seq FROM labels WHERE scope = ? AND label = ? ORDER BY seq DESC LIMIT ?"
    for label in labels:
        found[label] = transaction.column(sql, transaction.scope, label, most)[::-1]
    return found
