"""Stated limits on input, and the checks that refuse what is past them."""

import ipaddress
import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

from casenote.errors import InputError

MAX_TEXT_CHARS = 1_100_000
MAX_QUERY_CHARS = 20_000
MAX_NAME_CHARS = 500
MAX_CONTEXT_CHARS = 10_000
MAX_LIST_ITEMS = 200
MAX_METADATA_CHARS = 100_000
MAX_ITEM_CHARS = 16_000_000
MAX_NESTING = 32
MAX_RECORD_KEYS = 20_000
MAX_IMAGE_BYTES = 20_000_000
MAX_IMAGE_PIXELS = 65_000_000
MAX_IMAGES = 50  # of one note
MAX_K = 1_000
_MAX_INT_BITS = (10**4_000).bit_length()  # Python will not write out a much longer one.
MAX_LISTED = 2**62

DEFAULT_BUDGET = 2_000  # tokens in a recall's prompt
DEFAULT_PROFILE_LIMIT = 100  # statements of each kind
DEFAULT_RERUNS = 40  # of one blame
UNUSED_DAYS = 365  # before tidy proposes to retire a note


def check_text(value: object, field: str, limit: int = MAX_TEXT_CHARS) -> str:
    """Return `value` if it is text, is not blank, and can be stored by every database."""
    if not isinstance(value, str):
        raise InputError(f"{field} must be text, not {type(value).__name__}")
    if len(value) > limit:
        raise InputError(f"{field} has {len(value):,} characters; the limit is {limit:,}")
    if not value.strip():
        raise InputError(f"{field} is empty")
    if "\0" in value:
        raise InputError(f"{field} contains a NUL character, which cannot be stored; remove it")
    _check_unicode(value, field)
    return value


def check_name(value: object, field: str) -> str:
    return check_text(value, field, MAX_NAME_CHARS)


def check_prefix(value: object) -> str:
    """The start of a name. The empty one starts them all."""
    return "" if value == "" else check_name(value, "prefix")


def check_optional(value: object, field: str, limit: int = MAX_NAME_CHARS) -> str | None:
    if value is None or (isinstance(value, str) and not value.strip()):
        return None
    return check_text(value, field, limit)


def check_names(value: object, field: str) -> tuple[str, ...]:
    """A list of short texts without repeats. One text counts as a list of one."""
    if value is None:
        return ()
    if isinstance(value, str):
        value = [value]
    if not isinstance(value, Iterable) or isinstance(value, Mapping | bytes):
        raise InputError(f"{field} must be a list of texts, not {type(value).__name__}")
    items = sorted(value, key=str) if isinstance(value, set | frozenset) else list(value)
    if len(items) > MAX_LIST_ITEMS:
        raise InputError(f"{field} has {len(items):,} items; the limit is {MAX_LIST_ITEMS}")
    return tuple(dict.fromkeys(name for item in items if (name := check_optional(item, f"each of {field}"))))


def check_count(value: object, field: str, *, least: int = 1, most: int = MAX_K) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        raise InputError(f"{field} must be a whole number from {least} to {most:,}, not {_shown(value)}")
    return value


def check_page(limit: int | None, offset: int) -> tuple[int, int]:
    limit = MAX_LISTED if limit is None else check_count(limit, "limit", least=0, most=MAX_LISTED)
    return limit, check_count(offset, "offset", least=0, most=MAX_LISTED)


def check_query(value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"query must be text, not {type(value).__name__}")
    if len(value) > MAX_QUERY_CHARS:
        raise InputError(f"query has {len(value):,} characters; the limit is {MAX_QUERY_CHARS:,}")
    return value


def check_flag(value: object, field: str) -> bool:
    if not isinstance(value, bool | None):
        raise InputError(f"{field} must be true or false, not {_shown(value)}")
    return bool(value)


def check_share(value: object, field: str) -> float:
    if not isinstance(value, int | float) or not 0 <= value <= 1:
        raise InputError(f"{field} must be a number from 0 to 1, not {_shown(value)}")
    return float(value)


def check_json_object(value: object, field: str) -> dict[str, Any]:
    """A copy of `value`, as it will read back from the store."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InputError(f"{field} must be a JSON object, not {type(value).__name__}")
    if len(value) > MAX_METADATA_CHARS:
        raise InputError(f"{field} has {len(value):,} keys; the limit is {MAX_METADATA_CHARS:,} characters")
    _check_json(value, field, 1)
    encoded = json.dumps(dict(value), ensure_ascii=False)
    if len(encoded) > MAX_METADATA_CHARS:
        raise InputError(f"{field} has {len(encoded):,} characters; the limit is {MAX_METADATA_CHARS:,}")
    _check_unicode(encoded, field)
    copy: dict[str, Any] = json.loads(encoded)
    return copy


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _check_json(value: object, field: str, depth: int) -> None:
    if isinstance(value, dict | list | tuple) or depth == 1:
        if depth > MAX_NESTING:
            raise InputError(f"{field} is nested more than {MAX_NESTING} levels deep")
        if isinstance(value, Mapping):
            if not all(isinstance(key, str) for key in value):
                raise InputError(f"the keys of {field} must be text")
            value = value.values()
        for item in value:  # type: ignore[attr-defined]
            _check_json(item, field, depth + 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{field} holds {value}, which JSON cannot store")
    elif isinstance(value, int) and value.bit_length() > _MAX_INT_BITS:
        raise InputError(f"{field} holds a number of over 4,000 digits; store it as text")
    elif not isinstance(value, str | int | float | None):
        raise InputError(f"{field} holds a {type(value).__name__}, which JSON cannot store")


def _shown(value: object) -> str:
    return "one so long" if isinstance(value, int) and value.bit_length() > _MAX_INT_BITS else f"{value!r:.40}"


def _check_unicode(value: str, field: str) -> None:
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"{field} is not valid Unicode at character {error.start}") from None
