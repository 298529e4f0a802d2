"""Who is calling, and the part of the store that they get."""

from dataclasses import dataclass

from casenote.errors import ReadOnlyError
from casenote.memory import Memory


@dataclass(frozen=True, slots=True)
class Caller:
    """`memory` is the one scope that the caller can reach. `has_token` is false on a store that needs none."""

    memory: Memory
    read_only: bool = False
    has_token: bool = False

    @classmethod
    def of_token(cls, store: Memory, scope: str, *, read_only: bool) -> "Caller":
        return cls(store.scoped(scope, read_only=read_only), read_only, has_token=True)

    def writable(self) -> Memory:
        """Refuses a read-only caller before any text is embedded or any model is called."""
        if self.read_only:
            raise ReadOnlyError("this token is read-only; to change the memory, use one made without --read-only")
        return self.memory
