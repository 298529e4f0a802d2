"""Commands that read and write files."""

import sys
from typing import Any

import click

from casenote.cli.common import json_option, open_memory, store_options
from casenote.cli.output import progress_bar, report, say, shorten
from casenote.files import FORMATS
from casenote.files.api import EXPORT_FORMATS


@click.command("import")
@click.argument("paths", nargs=-1, required=True)
@click.option("--format", type=click.Choice(FORMATS), help="By default, told from the name and the content.")
@click.option("--encoding", help="By default, detected.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read a date like 01/02/2024.")
@click.option("--text-column", help="The column or key that holds the text.")
@json_option
@store_options
def import_files(paths: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Import files or folders; - is standard input. Importing again adds no duplicates."""
    memory = open_memory()
    try:
        with progress_bar("Importing", "items") as progress:
            result = memory.import_file(*paths, progress=progress, **options)
    except KeyboardInterrupt:
        say("The import is incomplete. Run it again to finish; nothing will be doubled.", err=True)
        raise
    read = ", ".join(f"{count:,} {kind}{'s' * (count != 1)}" for kind, count in result.read.items())
    scopes = f"scope{'s' * (len(result.scopes) != 1)} {shorten(', '.join(result.scopes), 200)}"
    new = f" New notes: {result.new_notes:,}." if "note" in result.read else ""
    report(result, as_json, f"Imported {read} into {scopes}.{new}" if read else "The export holds nothing.")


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
