"""Change one value in a JSON file that may have comments, and leave every other character as it is."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Keys = Sequence[str | int]

_STRING = r'"(?:[^"\\]|\\.?)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*+|/\*.*?(?:\*/|\Z))", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[\]}}])", re.DOTALL)
_GAP = re.compile(r"[\s,:]*")
_INDENT = re.compile(r"[ \t]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


class JsonFile:
    """Raises `ValueError` for text that is not JSON."""

    def __init__(self, text: str) -> None:
        self._read(text if text.strip() else "{}\n")

    def _read(self, text: str) -> None:
        self.text = text
        # Blanks keep every position, so the standard parser can find the places in the original.
        self._code = _blanked(_COMMENT, text)
        self._json = _blanked(_TRAILING_COMMA, self._code)
        self.value: Any = json.loads(self._json)

    def get(self, keys: Keys) -> Any:
        value = self.value
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def set(self, keys: Sequence[str], value: object) -> None:
        """Objects on the way are made."""
        *parents, key = keys
        if parents and self.get(parents) is None:
            self.set(parents, {key: value})
        elif not isinstance(self.get(parents), dict):
            raise ValueError(f"{'.'.join(parents) or 'its content'} is not an object")
        elif key not in self.get(parents):
            self._insert(parents, f"{json.dumps(key)}: ", value)
        elif self.get(keys) != value:
            old = self._find(keys)
            self._replace(old.value_start, old.end, self._dumps(value, self._indent_at(old.start)))

    def append(self, keys: Sequence[str], value: object) -> None:
        if self.get(keys) is None:
            self.set(keys, [value])
        elif isinstance(self.get(keys), list):
            self._insert(keys, "", value)
        else:
            raise ValueError(f"{'.'.join(keys)} is not a list")

    def remove(self, keys: Keys) -> None:
        """A container that this leaves empty goes too, unless a comment is in it."""
        parent, member = self._find(keys[:-1]), self._find(keys)
        before, after = self.text[parent.value_start + 1 : member.start], self.text[member.end : parent.end - 1]
        if not (before + after).replace(",", "").strip():
            if len(keys) > 1:
                return self.remove(keys[:-1])
            return self._replace(parent.value_start, parent.end, "{}")
        text, code = self.text, self._code
        following = code[member.end :].lstrip().startswith(",")
        comma = code.index(",", member.end) if following else code.rfind(",", parent.value_start, member.start)
        if comma >= 0:
            text = text[:comma] + "\0" + text[comma + 1 :]  # A mark, which keeps the positions.
        head, tail = text[: member.start], text[member.end :]
        # The line break before it may be what ends a comment.
        ends_line = tail.lstrip("\0 \t").startswith("\n")
        return self._read(((head.rstrip() if ends_line else head.rstrip(" \t")) + tail).replace("\0", ""))

    def _find(self, keys: Keys) -> _Member:
        start = self._skip(0)
        found = _Member("", start, start, len(self._json.rstrip()))
        for key in keys:
            found = [member for member in self._members(found) if member.key == key][-1]
        return found

    def _members(self, container: _Member) -> list[_Member]:
        members: list[_Member] = []
        at = self._skip(container.value_start + 1)
        while at < container.end - 1:
            key, value_start = len(members), at
            if self._json[container.value_start] == "{":
                key, key_end = _DECODER.raw_decode(self._json, at)
                value_start = self._skip(key_end)
            members.append(_Member(key, at, value_start, _DECODER.raw_decode(self._json, value_start)[1]))
            at = self._skip(members[-1].end)
        return members

    def _insert(self, keys: Keys, label: str, value: object) -> None:
        container = self._find(keys)
        members, close = self._members(container), container.end - 1
        last = members[-1].end if members else container.value_start + 1
        at = len(self.text[:close].rstrip())  # After any comment that follows the last member.
        outer = self._indent_at(container.value_start)
        if members and "\n" not in self.text[container.value_start : close]:
            new = f" {label}{json.dumps(value, ensure_ascii=False)}"
        else:
            indent = self._indent_at(members[-1].start) if members else outer + self._step()
            new = f"\n{indent}{label}{self._dumps(value, indent)}"
        trailing = "," in self._code[last:close]
        ending = f"\n{outer}" if not members and "\n" not in self.text[at:close] else ""
        comma = "," if members and not trailing else ""
        self._replace(last, at, comma + self.text[last:at] + new + "," * trailing + ending)

    def _dumps(self, value: object, indent: str) -> str:
        return json.dumps(value, ensure_ascii=False, indent=self._step()).replace("\n", f"\n{indent}")

    def _step(self) -> str:
        members = self._members(self._find([]))
        return (self._indent_at(members[0].start) if members else "") or "  "

    def _indent_at(self, position: int) -> str:
        indent = _INDENT.match(self.text, self.text.rfind("\n", 0, position) + 1)
        return indent[0] if indent else ""

    def _skip(self, position: int) -> int:
        gap = _GAP.match(self._json, position)
        return gap.end() if gap else position

    def _replace(self, start: int, end: int, new: str) -> None:
        self._read(self.text[:start] + new + self.text[end:])


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: re.sub(r"[^\n]", " ", match[1]) if match[1] else match[0], text)
