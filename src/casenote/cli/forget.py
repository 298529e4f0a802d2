"""The command that erases a subject."""

from collections.abc import Iterator

import click

from casenote.cli.common import json_option, open_memory, store_options
from casenote.cli.output import report, say, shorten
from casenote.records.forgetting import Forgotten


@click.command()
@click.argument("about")
@click.option("--apply", is_flag=True, help="Erase it for good. Without this, nothing changes.")
@click.option("--only", multiple=True, help="Only the item with this id, which may be a related note; may be repeated.")
@json_option
@store_options
def forget(about: str, apply: bool, only: tuple[str, ...], as_json: bool) -> None:
    """List the notes, cases, recalls, runs and items on a subject, such as a name; with --apply, erase them."""
    found = open_memory().forget(about, apply=apply, only=only or None)
    report(found, as_json, _lines(found))
    if not (found.notes or found.cases or found.recalls or found.runs or found.items or found.traces):
        say("Nothing is stored on that subject.", err=True)
    elif not as_json:
        say("Erased." if apply else "Nothing was erased; add --apply to do so.", err=True)


def _lines(found: Forgotten) -> Iterator[str]:
    for note in found.notes:
        yield f"note     {note.id}  {shorten(note.text)}"
    for kind, items in (("case", found.cases), ("recall", found.recalls), ("run", found.runs)):
        yield from (f"{kind:<8} {item.id}  {shorten(item.task or '')}" for item in items)
    for one in found.items:
        yield f"item     {one.id}  {shorten(f'{one.collection}: {one.text}')}"
    if found.traces:
        yield f"other mentions, such as earlier versions: {found.traces:,}"
    for note in found.related:
        yield f"kept, but related  {note.id}  {shorten(note.text)}"
