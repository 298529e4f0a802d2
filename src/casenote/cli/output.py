"""Results to stdout and progress to stderr, with stored text shown only as text."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

from casenote.records.plain import UNPRINTABLE, json_line, to_plain


def printable(line: str) -> str:
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], line)


def say(line: str = "", *, err: bool = False) -> None:
    """Exactly one line, so that no stored text can forge another. Split a text that is meant to take several."""
    click.echo(printable(line), err=err)


def print_json(value: object) -> None:
    click.echo(json_line(to_plain(value)))


class LogFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return f"casenote: {printable(record.message)}"


def report(value: object, as_json: bool, lines: str | Iterable[str]) -> None:
    """Print `value` as JSON if that was asked for, and otherwise `lines`, each as one line."""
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
    cells = [[f"{cell:.3f}" if isinstance(cell, float) else printable(str(cell)) for cell in row] for row in rows]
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
