"""Results to stdout and progress to stderr, with stored text shown only as text."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

from casenote.records.plain import to_plain

# Control characters, and the marks that reorder text on screen.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str = "", *, err: bool = False) -> None:
    click.echo(printable(text), err=err)


def print_json(value: object) -> None:
    encoded = json.dumps(to_plain(value), ensure_ascii=False)
    click.echo(_UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", encoded))


def report(value: object, as_json: bool, lines: str | Iterable[str]) -> None:
    """Print `value` as JSON if that was asked for, and otherwise `lines`."""
    if as_json:
        print_json(value)
    else:
        for line in [lines] if isinstance(lines, str) else lines:
            say(line)


def shorten(text: str, most: int = 300) -> str:
    line = " ".join(text[: 4 * most].split())
    return line if len(line) <= most else line[: most - 1] + "…"


def table(rows: Sequence[Sequence[object]]) -> list[str]:
    """Aligned lines. Floats get three decimals."""
    cells = [[f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


@contextmanager
def progress_bar(label: str, unit: str) -> Iterator[Callable[[int, int | None], None]]:
    """Yields a function to call with the count so far and the total. Quick work shows no bar."""
    from tqdm import tqdm  # type: ignore[import-untyped]

    with tqdm(desc=label, unit=f" {unit}", delay=1, mininterval=0.1 if sys.stderr.isatty() else 5) as bar:

        def show(done: int, total: int | None) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show
