"""Make, list, check and revoke a store's bearer tokens."""

from casenote.context import Context
from casenote.limits import check_name, check_optional, check_prefix
from casenote.records.access import Token
from casenote.settings import DEFAULT_SCOPE
from casenote.store import tokens
from casenote.store.database import WHOLE_STORE


class Tokens:
    """The bearer tokens that `casenote serve` accepts for a store. Once one exists, every request needs one."""

    def __init__(self, context: Context) -> None:
        context.require_whole_store("managing tokens")
        self._context = context

    def create(
        self, name: str | None = None, *, read_only: bool = False, prefix: str | None = None
    ) -> tuple[Token, str]:
        """Make a token for this scope. Returns its record, and its secret, which cannot be shown again.

        Args:
            prefix: Make a service token, for every scope that starts with this; "" covers them all.
        """
        name, context = check_optional(name, "name"), self._context
        if prefix is not None and not context.scope.startswith(check_prefix(prefix)):
            context = context.scoped(prefix + DEFAULT_SCOPE)
        with context.write() as transaction:
            return tokens.create(transaction, name, read_only=read_only, prefix=prefix)

    def list(self) -> list[Token]:
        """The tokens of every scope, oldest first."""
        with self._context.database.read(WHOLE_STORE) as transaction:
            return tokens.of_every_scope(transaction)

    def exist(self) -> bool:
        """Whether the store has any token."""
        with self._context.database.read(WHOLE_STORE) as transaction:
            return tokens.any_exist(transaction)

    def find(self, secret: str) -> Token | None:
        """The token with this secret, unless it was revoked."""
        with self._context.database.read(WHOLE_STORE) as transaction:
            return tokens.find(transaction, secret)

    def revoke(self, id: str) -> Token:
        """Revoke a token, given its id or its secret. Running servers refuse it at once.

        Raises:
            NotFoundError: There is no such token.
        """
        with self._context.database.write(WHOLE_STORE) as transaction:
            return tokens.revoke(transaction, check_name(id, "id"))
