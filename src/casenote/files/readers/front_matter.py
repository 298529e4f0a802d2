"""The YAML or TOML properties at the top of a Markdown file."""

import json
import re
import tomllib
from typing import Any

import yaml

from casenote.errors import InputError
from casenote.files.source import Source
from casenote.limits import MAX_METADATA_CHARS, MAX_NESTING

_BLOCK = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?)^(?:\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_PROPERTY = re.compile(r"""^["']?[\w-]+["']?[ \t]*[:=]""", re.MULTILINE)
# YAML would also turn 007, 1.10, 12:30 and "no" into other values. Only what reads back the same is typed.
_TYPED = re.compile(r"true|false|null|-?(0|[1-9][0-9]{0,17})(\.[0-9]{0,8}[1-9])?")


def split_front_matter(text: str, source: Source) -> tuple[dict[str, Any], str]:
    """The properties and the rest. A horizontal rule at the top is not front matter."""
    block = _BLOCK.match(text)
    if not block or (block[2].strip() and not _PROPERTY.search(block[2])):
        return {}, text
    first_line = text.count("\n", 0, block.start(2)) + 1
    origin = source.line(first_line)
    if len(block[2]) > MAX_METADATA_CHARS:
        raise InputError(f"{origin}: the front matter is over the limit of {MAX_METADATA_CHARS:,} characters")
    try:
        if block[1] == "+++":
            properties = json.loads(json.dumps(tomllib.loads(block[2]), default=str))
        else:
            _check_shape(block[2], origin)
            node = yaml.compose(block[2], yaml.BaseLoader)
            properties = _value(node) if node else {}
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        if isinstance(error, InputError):
            raise
        if mark := getattr(error, "problem_mark", None):
            origin = source.line(first_line + mark.line)
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise InputError(
            f"{origin}: the front matter is not valid ({problem}); put quotes around the value, or pass --format text"
        ) from None
    return (properties, text[block.end() :]) if isinstance(properties, dict) else ({}, text)


def _check_shape(block: str, origin: str) -> None:
    depth = 0
    for event in yaml.parse(block, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_NESTING:
            raise InputError(f"{origin}: the front matter is nested more than {MAX_NESTING} levels deep")
        if isinstance(event, yaml.AliasEvent):  # A few lines of them can expand to gigabytes.
            raise InputError(f"{origin}: the front matter uses a YAML alias; write the value out")


def _value(node: yaml.Node) -> Any:
    if isinstance(node, yaml.MappingNode):
        return {str(_value(key)): _value(value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [_value(item) for item in node.value]
    unquoted = isinstance(node, yaml.ScalarNode) and not node.style
    return json.loads(node.value) if unquoted and _TYPED.fullmatch(node.value) else node.value
