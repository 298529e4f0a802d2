"""Commands that read and write files."""

import sys
from collections.abc import Iterator
from typing import Any

import click

from casenote.cli.common import json_option, open_memory, store_options
from casenote.cli.output import progress_bar, report, say, shorten
from casenote.files.exporting import EXPORT_FORMATS
from casenote.files.source import FORMATS
from casenote.records.imports import ImportReport


@click.command("import")
@click.argument("paths", nargs=-1, required=True)
@click.option("--format", type=click.Choice(FORMATS), help="By default, told from the name and the content.")
@click.option("--encoding", help="By default, detected.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read a date like 01/02/2024.")
@click.option("--text-column", help="The column or key that holds the text.")
@click.option("--me", help="In chats between people, the name under which you wrote.")
@click.option("--scrub", is_flag=True, help="Take out keys, tokens, passwords and anything in <private>.")
@click.option("--dry-run", is_flag=True, help="Store nothing; show the format, the counts and three notes.")
@json_option
@store_options
def import_files(paths: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Import files, folders or a service's zip; - is standard input. Importing again adds only what is new."""
    memory = open_memory()
    try:
        with progress_bar("Importing", "items") as progress:
            result = memory.import_file(*paths, progress=progress, **options)
    except KeyboardInterrupt:
        say("The import is incomplete. Run it again to go on from here; nothing will be doubled.", err=True)
        raise
    report(result, as_json, _import_lines(result, dry_run=options["dry_run"]))


def _import_lines(result: ImportReport, *, dry_run: bool) -> Iterator[str]:
    read = ", ".join(f"{count:,} {kind}{'s' * (count != 1)}" for kind, count in result.read.items())
    scopes = f"scope{'s' * (len(result.scopes) != 1)} {shorten(', '.join(result.scopes), 200)}"
    if dry_run:
        found = (f"{name} ({count:,} file{'s' * (count != 1)})" for name, count in result.formats.items())
        yield f"Format: {', '.join(found)}."
        yield f"Would import {read} into {scopes}. Nothing was stored." if read else "The export holds nothing."
    else:
        new = f" New notes: {result.new_notes:,}." if "note" in result.read else ""
        yield f"Imported {read} into {scopes}.{new}" if read else "The export holds nothing."
    if result.skipped:
        yield f"Left out: {'; '.join(f'{what} ({count:,})' for what, count in result.skipped.items())}."
    for sample in result.samples:
        about = (f"{sample.time:%Y-%m-%d %H:%M %Z}" if sample.time else None, sample.role, sample.author, sample.thread)
        yield f"  {' | '.join([*dict.fromkeys(filter(None, about)), shorten(sample.text, 200)])}"


@click.command()
@click.argument("file", default="-")
@click.option("--all-scopes", is_flag=True, help="Export the whole store, hashed tokens included.")
@click.option("--format", type=click.Choice(EXPORT_FORMATS), default="jsonl", help="Or one of Memento's shapes.")
@json_option
@store_options
def export(file: str, all_scopes: bool, format: str, as_json: bool) -> None:
    """Write everything in the scope as JSON Lines, to FILE or standard output."""
    memory = open_memory()
    rows = memory.export(sys.stdout if file == "-" else file, all_scopes=all_scopes, format=format)
    if file != "-":
        report({"rows": rows, "file": file}, as_json, f"Wrote {rows:,} rows to {file}.")
    if not all_scopes and format == "jsonl" and (others := len(set(memory.scopes()) - {memory.scope})):
        say(f"Exported scope {memory.scope!r} only; --all-scopes adds the other {others:,}.", err=True)
