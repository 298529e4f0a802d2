"""Describe a reply type twice: exactly for the server, and briefly for the prompt."""

import json
from collections.abc import Mapping
from typing import Any

# Strict mode refuses many other keywords. What they express is still validated here.
_PORTABLE = ("type", "enum", "description", "minItems", "maxItems", "minimum", "maximum")
_BOUNDS = ("minItems", "maxItems", "minimum", "maximum")


def strict_schema(schema: Mapping[str, Any]) -> dict[str, Any]:
    """`schema` with references inlined, every property required and no others allowed."""
    definitions = schema.get("$defs", {})

    def convert(node: Mapping[str, Any], inside: tuple[str, ...]) -> dict[str, Any]:
        if "$ref" in node:
            name = node["$ref"].rpartition("/")[2]
            if name in inside:
                raise TypeError(f"the reply type {name} contains itself, which small servers cannot follow")
            return convert(definitions[name], (*inside, name))
        result = {key: node[key] for key in _PORTABLE if key in node}
        if "const" in node:
            result["enum"] = [node["const"]]
        if options := node.get("anyOf") or node.get("oneOf"):
            result["anyOf"] = [convert(option, inside) for option in options]
        if "items" in node:
            result["items"] = convert(node["items"], inside)
        if node.get("type") == "object":
            if "properties" not in node:
                raise TypeError("a reply type cannot hold a dict with free keys; use a list of models")
            properties = {name: convert(child, inside) for name, child in node["properties"].items()}
            result |= {"properties": properties, "required": list(properties), "additionalProperties": False}
        return result

    return convert(schema, ())


def without_bounds(schema: Mapping[str, Any]) -> dict[str, Any]:
    """A strict schema for servers that refuse bounds. They move to the descriptions, for the model to see."""
    result = {key: value for key, value in schema.items() if key not in _BOUNDS}
    if bounds := [f"{key}: {schema[key]}" for key in _BOUNDS if key in schema]:
        result["description"] = f"{schema.get('description', '')} ({', '.join(bounds)})".strip()
    if "items" in schema:
        result["items"] = without_bounds(schema["items"])
    if "anyOf" in schema:
        result["anyOf"] = [without_bounds(option) for option in schema["anyOf"]]
    if "properties" in schema:
        result["properties"] = {name: without_bounds(child) for name, child in schema["properties"].items()}
    return result


def sketch(schema: Mapping[str, Any]) -> str:
    """A strict schema in a few characters, such as {"tags": [string], "kind": "a"|"b"}."""
    if "enum" in schema:
        return "|".join(json.dumps(value, ensure_ascii=False) for value in schema["enum"])
    if "anyOf" in schema:
        return "|".join(sketch(option) for option in schema["anyOf"])
    if "items" in schema:
        return f"[{sketch(schema['items'])}]"
    if "properties" in schema:
        fields = ", ".join(f'"{name}": {sketch(child)}' for name, child in schema["properties"].items())
        return f"{{{fields}}}"
    kind = str(schema.get("type", "any"))
    if "minimum" in schema and "maximum" in schema:
        return f"{kind} {schema['minimum']:g}-{schema['maximum']:g}"
    return kind
