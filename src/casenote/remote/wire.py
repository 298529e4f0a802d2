"""A call of a `Memory` method, its result and its errors, as JSON. Both the client and the server use this."""

import base64
import dataclasses
import json
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime
from functools import cache
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from casenote import errors
from casenote.errors import CasenoteError, InputError, StoreError
from casenote.notes.conversations.messages import as_dicts
from casenote.notes.images.pictures import names_a_file, with_files_read
from casenote.records.notes import Note
from casenote.records.plain import to_plain
from casenote.records.runs import Run

KEY_HEADER = "Idempotency-Key"
READ_ONLY_HEADER = "Casenote-Read-Only"
ERROR_HEADER = "Casenote-Error"

_RECORDS = {kind.__name__: kind for kind in (Note, Run)}
# Values that JSON lacks travel as {_TAG: kind, "value": ...}, so that the server checks what the caller really gave.
_TAG = "$casenote"
_LOADERS: dict[str, Callable[[Any], object]] = {
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "bytes": base64.b64decode,
    "set": set,
    "dict": dict,
}


def dump_arguments(arguments: Mapping[str, object]) -> bytes:
    if "messages" in arguments:
        arguments = {**arguments, "messages": as_dicts(arguments["messages"])}
    arguments = with_files_read(arguments)
    if isinstance(items := arguments.get("items"), Iterable) and not isinstance(items, str | Mapping):
        arguments = {**arguments, "items": [with_files_read(item) for item in items]}
    try:
        return json.dumps({name: _tagged(value, name) for name, value in arguments.items()}).encode()
    except InputError:
        raise
    except (RecursionError, ValueError):
        raise InputError("an argument is nested too deeply, or holds a number too long for JSON") from None


def load_arguments(body: bytes) -> dict[str, Any]:
    try:
        arguments = json.loads(body, object_hook=_untagged)
    except (ValueError, TypeError, KeyError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise InputError("body: send the method's arguments as a JSON object")
    items = arguments.get("items")
    if any(map(names_a_file, [arguments, *(items if isinstance(items, list) else ())])):
        raise InputError("a server opens no file for a caller; send an image as bytes or as a URL")
    return arguments


def dump_result(result: object) -> bytes:
    return json.dumps(to_plain(result)).encode()


def load_result(method: Callable[..., object], plain: object) -> Any:
    """As the records that `method` returns. Fields that a newer server adds are left out."""
    try:
        return _adapter(_returned(method)).validate_python(plain)
    except ValidationError:
        raise StoreError(
            f"the server's reply to {method.__name__} cannot be read; is it as new as this client?"
        ) from None


def load_error(name: str | None, message: str) -> CasenoteError | None:
    kind = vars(errors).get(name or "")
    return kind(message) if isinstance(kind, type) and issubclass(kind, CasenoteError) else None


def error_name(error: CasenoteError) -> str:
    """That of its nearest public class."""
    return next(kind.__name__ for kind in type(error).__mro__ if kind.__module__ == errors.__name__)


def _tagged(value: object, name: str) -> object:
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, date):
        return {_TAG: "datetime" if isinstance(value, datetime) else "date", "value": value.isoformat()}
    if isinstance(value, bytes):
        return {_TAG: "bytes", "value": base64.b64encode(value).decode()}
    if dataclasses.is_dataclass(value) and type(value) in _RECORDS.values():
        return {_TAG: type(value).__name__, "value": _tagged(to_plain(value), name)}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and key != _TAG for key in value):
            return {key: _tagged(item, name) for key, item in value.items()}
        return {_TAG: "dict", "value": [[_tagged(part, name) for part in pair] for pair in value.items()]}
    if isinstance(value, Iterable):
        items = [_tagged(item, name) for item in value]
        return {_TAG: "set", "value": items} if isinstance(value, set | frozenset) else items
    raise InputError(f"{name} holds a {type(value).__name__}, which JSON cannot store")


def _untagged(value: dict[str, Any]) -> object:
    if _TAG not in value:
        return value
    if kind := _RECORDS.get(value[_TAG]):
        return _adapter(kind).validate_python(value["value"])
    return _LOADERS[value[_TAG]](value["value"])


@cache
def _returned(method: Callable[..., object]) -> Any:
    return get_type_hints(method)["return"]


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
