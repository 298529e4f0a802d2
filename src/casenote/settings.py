"""Settings come from the argument, then the environment, then a `.env` file, then the default."""

import os
from pathlib import Path

from casenote.errors import InputError

DEFAULT_SCOPE = "default"


def setting(name: str, given: str | None = None) -> str | None:
    if given is not None:
        return given
    return os.environ.get(name) or _dotenv().get(name) or None


def count_setting(name: str, default: int) -> int:
    value = setting(name)
    if value is None:
        return default
    if not value.strip().isdecimal():
        raise InputError(f"{name} must be a whole number, not {value!r}")
    return int(value)


def database_location(given: str | os.PathLike[str] | None) -> str:
    location = setting("CASENOTE_DB", None if given is None else os.fspath(given))
    if location is not None:
        return location
    import platformdirs

    return str(platformdirs.user_data_path("casenote") / "memory.db")


def _dotenv() -> dict[str, str | None]:
    """The working folder's `.env`. It is read, never loaded into the caller's environment."""
    path = Path(".env")
    if not path.is_file():
        return {}
    from dotenv import dotenv_values

    try:
        return dict(dotenv_values(path, encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"cannot read {path.resolve()} as UTF-8 text: {error}") from None
