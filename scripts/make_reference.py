"""Write docs/api.md from the docstrings of the public interface."""

import dataclasses
import inspect
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import casenote

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
# These have Memory's methods, so only how to make one is described.
LIKE_MEMORY = ("AsyncMemory", "Client")
INTRODUCTION = "Made from the docstrings by `scripts/make_reference.py`. An argument marked `?` is None by default."


def signature(name: str, function: Callable[..., object]) -> str:
    found = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in found.parameters.values() if p.name != "self"]
    arguments = str(inspect.Signature(bare)).replace("=None", "?")
    return name + re.sub(r"=\w+\(.*?\)(?=[,)])", "", arguments)


def described(value: object) -> str:
    """A docstring as Markdown: its prose, then a list of its arguments and errors."""
    prose, *sections = re.split(r"\n+(Args|Raises|Returns):\n", inspect.getdoc(value) or "")
    lines = [" ".join(prose.split())]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        for entry in re.split(r"\n(?= {4}\S)", body):
            name, _, meaning = " ".join(entry.split()).partition(": ")
            lines.append(f"- {'Raises ' * (title == 'Raises')}`{name}`: {meaning}" if meaning else f"- {name}")
    return "\n".join(lines)


def class_entries(cls: type) -> Iterator[str]:
    yield f"## {cls.__name__}"
    yield f"**`{signature(cls.__name__, cls)}`** {described(cls)}"
    if cls.__name__ in LIKE_MEMORY:
        return
    for name, member in vars(cls).items():
        if not name.startswith("_"):
            heading = name if isinstance(member, property) else signature(name, member)
            yield f"**`{heading}`** {described(member)}"


def reference() -> str:
    public = [getattr(casenote, name) for name in casenote.__all__]
    parts = ["# API reference", INTRODUCTION]
    for name in ("Memory", *LIKE_MEMORY, "Agent"):
        parts += class_entries(getattr(casenote, name))
    records = (
        f"- **`{cls.__name__}`**: {', '.join(field.name for field in dataclasses.fields(cls))}"
        for cls in public
        if dataclasses.is_dataclass(cls)
    )
    parts += ["## Records", "Each is frozen. `help()` explains its fields.", "\n".join(records)]
    errors = (f"- **`{cls.__name__}`**: {described(cls)}" for cls in public if issubclass(cls, Exception))
    return "\n\n".join([*parts, "## Errors", "\n".join(errors)]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
