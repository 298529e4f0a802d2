"""Which embedder made a store's vectors."""

import json
from dataclasses import asdict, dataclass

from casenote.store.database import Transaction
from casenote.store.values import new_id


@dataclass(frozen=True, slots=True)
class Stamp:
    """`loadable` is false for a caller's own object. `complete` is false while the store is re-embedded."""

    name: str
    dim: int
    loadable: bool
    complete: bool = True


def read(transaction: Transaction) -> Stamp | None:
    value = transaction.value("SELECT value FROM settings WHERE name = 'embedder'")
    return Stamp(**json.loads(value)) if value else None


def write_first(transaction: Transaction, stamp: Stamp) -> None:
    transaction.run("INSERT INTO settings VALUES ('embedder', ?) ON CONFLICT DO NOTHING", json.dumps(asdict(stamp)))


def claim_notice(transaction: Transaction) -> bool:
    """True once in a store's life: the time to say that its embedder does not suit its language."""
    sql = "INSERT INTO settings VALUES ('language notice', 'given') ON CONFLICT DO NOTHING RETURNING name"
    return bool(transaction.column(sql))


def replace(transaction: Transaction, stamp: Stamp) -> None:
    """Also makes every process drop its cached indexes."""
    transaction.run("DELETE FROM settings WHERE name = 'embedder'")
    write_first(transaction, stamp)
    transaction.run("UPDATE scopes SET epoch = ?", new_id())
