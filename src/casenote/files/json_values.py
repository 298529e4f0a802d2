"""The values in JSON or JSON Lines text, each with its line."""

import json
import re
from collections.abc import Iterator
from typing import Any

from casenote.errors import InputError
from casenote.files.source import Source
from casenote.limits import MAX_NESTING

# Between records may stand comments, a chat's code fences, and the byte-order marks of joined files.
_SPACE = re.compile(r"(?:[\s\ufeff]+|(?://|#)[^\n]*|```\w*)*+")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for key, value in pairs:
        if record.setdefault(key, value) is not value and record[key] != value:
            raise InputError(f"the key {key!r:.40} appears twice with different values; remove one")
    return record


# Python and pandas write NaN for a missing value.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_constant=lambda name: None if name == "NaN" else float(name)
)


def read_values(text: str, source: Source) -> list[tuple[Any, str]]:
    """(value, origin) for each top-level value, or for each item when the whole text is one array."""
    scanner = _Scanner(text, source)
    if scanner.peek() == "[":
        items = list(scanner.items())
        if not scanner.peek():
            return items
        scanner = _Scanner(text, source)
    values = []
    while scanner.peek():
        values.append(scanner.value())
        scanner.skip(",")
    return values


class _Scanner:
    def __init__(self, text: str, source: Source) -> None:
        self.text, self.source = text, source
        self.at, self.line = 0, 1

    def peek(self) -> str:
        space = _SPACE.match(self.text, self.at)
        self._move(space.end() if space else self.at)
        return self.text[self.at : self.at + 1]

    def skip(self, mark: str) -> bool:
        found = self.peek() == mark
        self.at += found
        return found

    def items(self) -> Iterator[tuple[Any, str]]:
        self.skip("[")
        number = 0
        while not self.skip("]"):
            number += 1
            value, origin = self.value()
            yield value, f"{origin}, item {number}"
            if not self.skip(",") and self.peek() != "]":
                raise InputError(f"{self.source.line(self.line)}: not valid JSON: expected ',' or ']'")

    def value(self) -> tuple[Any, str]:
        origin = self.source.line(self.line)
        try:
            value, end = _DECODER.raw_decode(self.text, self.at)
        except json.JSONDecodeError as error:
            position = f"line {error.lineno}, column {error.colno}"
            raise InputError(f"{origin}: not valid JSON: {error.msg.removesuffix(' at')} at {position}") from None
        except RecursionError:
            raise InputError(f"{origin}: the JSON is nested more than {MAX_NESTING} levels deep") from None
        except ValueError as error:
            raise InputError(f"{origin}: {error}") from None
        self._move(end)
        return value, origin

    def _move(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to
