"""The values in JSON or JSON Lines text, one at a time and each with its line. The standard library parses each."""

import json
import re
from collections.abc import Container, Iterable, Iterator
from typing import Any

from casenote.errors import InputError
from casenote.limits import MAX_NESTING, MAX_RECORD_KEYS

# Between records may stand comments, a chat's code fences, and the byte-order marks of joined files.
_SPACE = re.compile(r"(?:[\s\ufeff]+|(?://|#)[^\n]*|```\w*)*+")
# A fault this near the end of what was read may be only a word or an escape that was cut.
_LONGEST_TOKEN = 32
_KEY = re.compile(r'\s*+[{,]\s*+"(?:[^"\\]|\\.)*+"\s*+:\s*+')


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs) and (twice := [key for key, value in pairs if record[key] != value]):
        raise InputError(f"the key {twice[0]!r:.40} appears twice with different values; remove one")
    return record


# Python and pandas write NaN for a missing value.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_constant=lambda name: None if name == "NaN" else float(name)
)


def read_values(blocks: Iterable[str], name: str) -> Iterator[tuple[Any, str]]:
    """(value, origin) for each top-level value. An array at the start gives its items instead.

    What is not JSON gives an InputError as its value, and outside that array the next line is tried.
    """
    scanner = _Scanner(iter(blocks), name)
    try:
        yield from scanner.items() if scanner.skip("[") else ()
    except InputError as error:
        yield error, scanner.origin
        return
    while scanner.skip(",") or scanner.peek():
        try:
            if scanner.peek():
                yield scanner.value()
        except InputError as error:
            yield error, scanner.origin
            scanner.skip_line()


def read_nested(
    blocks: Iterable[str], name: str, within: Container[str], key: str
) -> Iterator[tuple[dict[str, Any], Any, str]]:
    """(owner, item, origin) for each item of the lists under `key`, in a document too large to hold.

    Only the keys `within` are searched. `owner` has what stands beside the list. A repeated key is no fault.
    """
    scanner = _Scanner(iter(blocks), name, json.JSONDecoder())

    def walk() -> Iterator[tuple[dict[str, Any], Any, str]]:
        if scanner.skip("["):
            for _ in scanner.members("]"):
                yield from walk()
        elif scanner.skip("{"):
            owner: dict[str, Any] = {}
            late: list[tuple[Any, str]] = []
            for _ in scanner.members("}"):
                found = str(scanner.value()[0])
                if not (scanner.skip(":") and scanner.peek()):
                    raise InputError(f"{scanner.origin}: not valid JSON: expected ':' and a value")
                if found in within:
                    yield from walk()
                elif found != key or not scanner.skip("["):
                    owner[found] = scanner.value()[0]
                elif "type" in owner:
                    yield from ((owner, *scanner.value()) for _ in scanner.members("]"))
                else:  # The keys were reordered, so more is to come about the owner.
                    late = [scanner.value() for _ in scanner.members("]")]
            yield from ((owner, *item) for item in late)
        else:
            scanner.value()

    while scanner.peek():
        yield from walk()


class _Scanner:
    def __init__(self, blocks: Iterator[str], name: str, decoder: json.JSONDecoder = _DECODER) -> None:
        self.blocks, self.name, self.decoder = blocks, name, decoder
        self.text, self.at, self.line, self.column = "", 0, 1, 0

    @property
    def origin(self) -> str:
        return f"{self.name}, line {self.line}"

    def peek(self) -> str:
        while True:
            end = space.end() if (space := _SPACE.match(self.text, self.at)) else self.at
            if end + _LONGEST_TOKEN < len(self.text) or not self._read_on():
                self._move(end)
                return self.text[end : end + 1]

    def skip(self, mark: str) -> bool:
        found = self.peek() == mark
        self.at += found
        return found

    def skip_line(self) -> None:
        while (end := self.text.find("\n", self.at)) < 0 and self._read_on():
            pass
        self._move(len(self.text) if end < 0 else end)

    def items(self) -> Iterator[tuple[Any, str]]:
        for number, _ in enumerate(self.members("]"), 1):
            value, origin = self.value()
            yield value, f"{origin}, item {number}"

    def members(self, closing: str) -> Iterator[None]:
        """Stops at each member of an array or object, for the caller to read it."""
        while not self.skip(closing):
            yield
            if not self.skip(",") and self.peek() != closing:
                raise InputError(f"{self.origin}: not valid JSON: expected ',' or '{closing}'")

    def value(self) -> tuple[Any, str]:
        origin, read_on = self.origin, False
        while True:
            try:
                value, end = self.decoder.raw_decode(self.text, self.at)
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or error.pos + _LONGEST_TOKEN >= len(self.text)
                if cut and not read_on and self._is_too_wide():
                    raise InputError(
                        f"{origin}: a record has more keys than the limit of {MAX_RECORD_KEYS:,}"
                    ) from None
                if cut and (read_on := self._read_on()):
                    continue
                line = self.line + self.text.count("\n", self.at, error.pos)
                place = f"line {line}, column {error.colno + self.column * (error.lineno == 1)}"
                raise InputError(f"{origin}: not valid JSON: {error.msg.removesuffix(' at')} at {place}") from None
            except RecursionError:
                raise InputError(f"{origin}: the JSON is nested more than {MAX_NESTING} levels deep") from None
            except ValueError as error:
                raise InputError(f"{origin}: {error}") from None
            self._move(end)
            return value, origin

    def _is_too_wide(self) -> bool:
        """Told from an object's start, since parsing a million keys takes seconds."""
        at = self.at
        for _ in range(MAX_RECORD_KEYS + 1):
            if not (key := _KEY.match(self.text, at)):
                return False
            try:
                at = self.decoder.raw_decode(self.text, key.end())[1]
            except (ValueError, RecursionError):
                return False
        return True

    def _read_on(self) -> bool:
        """At least double the unread text, so that parsing a long value again and again stays linear."""
        more, wanted = [], len(self.text) - self.at
        for block in self.blocks:
            more.append(block)
            if (wanted := wanted - len(block)) < 0:
                break
        if more:
            line_end = self.text.rfind("\n", 0, self.at)
            self.column = self.at - line_end - 1 + self.column * (line_end < 0)
            self.text, self.at = "".join([self.text[self.at :], *more]), 0
        return bool(more)

    def _move(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to
