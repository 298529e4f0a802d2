"""Every error that casenote raises on purpose."""


class CasenoteError(Exception):
    """The root of all casenote errors. The message says what was wrong and what to do."""


class InputError(CasenoteError, ValueError):
    """The caller's argument or file cannot be used."""


class NotFoundError(CasenoteError, LookupError):
    """Nothing in this scope has the given id."""


class ConflictError(CasenoteError):
    """The request is well formed, but what is stored now does not allow it."""


class StoreError(CasenoteError):
    """The database cannot be opened, read or written."""


class ReadOnlyError(StoreError):
    """A write was asked of a read-only memory."""

    def __init__(self, message: str = "this memory or its token is read-only, so nothing can be changed") -> None:
        super().__init__(message)


class AccessError(CasenoteError):
    """A token is missing, unknown or revoked, or does not cover the scope."""


class EmbedderError(CasenoteError):
    """The embedder cannot be loaded, failed, or is not the one that the store was made with."""


class ModelError(CasenoteError):
    """An LLM was needed and none was named, or it failed to give a usable reply."""


def missing_extra(feature: str, extra: str) -> CasenoteError:
    return CasenoteError(f"{feature} needs the '{extra}' extra; in casenote's folder run: pip install '.[{extra}]'")
