"""Bearer tokens, each for one scope or for a prefix of scopes. Only their hashes are stored."""

import hashlib
import secrets

from casenote.errors import NotFoundError
from casenote.records.access import Token
from casenote.store.database import Transaction
from casenote.store.values import from_micros, new_id, to_micros
from casenote.times import now


def create(
    transaction: Transaction, name: str | None, *, read_only: bool, prefix: str | None = None
) -> tuple[Token, str]:
    """The record, and the secret. The secret starts with the id, so that its holder can tell which to revoke."""
    token = Token(new_id(), transaction.scope, name, read_only, now(), prefix)
    secret = f"cn_{token.id}_{secrets.token_hex(32)}"
    row = {"id": token.id, "digest": _digest(secret), "name": name, "read_only": int(read_only)}
    transaction.tick(0)  # A scope exists from its first tick, and an export of the store lists only those that do.
    transaction.insert("tokens", {**row, "prefix": prefix, "created": to_micros(token.created)})
    return token, secret


def find(transaction: Transaction, secret: str) -> Token | None:
    return next(iter(_select(transaction, "WHERE digest = ?", _digest(secret))), None)


def any_exist(transaction: Transaction) -> bool:
    return transaction.value("SELECT 1 FROM tokens LIMIT 1") is not None


def of_every_scope(transaction: Transaction) -> list[Token]:
    return _select(transaction, "ORDER BY created")


def revoke(transaction: Transaction, id_or_secret: str) -> Token:
    found = _select(transaction, "WHERE id = ? OR digest = ?", id_or_secret, _digest(id_or_secret))
    if not found:
        raise NotFoundError("there is no such token; `casenote token list` shows their ids")
    transaction.run("DELETE FROM tokens WHERE scope = ? AND id = ?", found[0].scope, found[0].id)
    return found[0]


def _digest(secret: str) -> str:
    # A secret has 256 random bits, so a slow, salted hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def _select(transaction: Transaction, ending: str, *arguments: object) -> list[Token]:
    rows = transaction.rows(f"SELECT id, scope, name, read_only, created, prefix FROM tokens {ending}", *arguments)
    return [
        Token(id, scope, name, bool(flag), from_micros(created), prefix)
        for id, scope, name, flag, created, prefix in rows
    ]
