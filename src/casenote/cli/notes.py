"""Commands that add, find and change notes."""

import json
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import click

from casenote.cli.common import Command, json_option, open_memory, store_options, text_or_input
from casenote.cli.output import report, say, shorten
from casenote.errors import InputError
from casenote.records.notes import FLAG, KINDS, NAMES, OBJECT, OWN_FIELDS, TEXT, Hit, Note
from casenote.records.revisions import Revision
from casenote.search.excerpts import shorten_hit

_EXCERPT_CHARS = 300


def _json_object(_context: click.Context, option: click.Parameter, value: str | None) -> object:
    try:
        return None if value is None else json.loads(value)
    except (ValueError, RecursionError) as error:
        raise InputError(f'--{option.name} must be a JSON object, such as {{"project": "x"}} ({error})') from None


def _field_options(command: Command) -> Command:
    command = click.option("--image", multiple=True, help="A picture's file or URL; may be repeated.")(command)
    for name, about in reversed(OWN_FIELDS.items()):
        kind = KINDS[name]
        if kind is NAMES:
            flag = f"--{name.removesuffix('s')}"
            command = click.option(flag, name, multiple=True, help=f"{about}; may be repeated.")(command)
        elif kind is FLAG:
            command = click.option(f"--{name}/--no-{name}", default=None, help=f"{about}.")(command)
        elif kind is not TEXT:
            parse = _json_object if kind is OBJECT else None
            command = click.option(f"--{name}", callback=parse, help=f"{about}.")(command)
    return command


def _filter_options(command: Command) -> Command:
    for option in (
        click.option("--timezone", help="Where days begin, such as Europe/Berlin. Else CASENOTE_TIMEZONE, or UTC."),
        click.option("--as-of", help="Only what was known and still held at this time."),
        click.option("--where", callback=_json_object, help="Metadata to match, as JSON; $gt, $in, $or and such work."),
        click.option("--until", help="Only notes up to this time."),
        click.option("--since", help="Only notes from this time on."),
        click.option("--thread", help="Only this thread's notes."),
        click.option("--role", help="Only notes with this role, such as user."),
        click.option("--author", help="Only this author's notes."),
        click.option("--tag", "tags", multiple=True, help="Only notes with this tag; may be repeated."),
    ):
        command = option(command)
    return command


def search_options(command: Command) -> Command:
    for option in (
        click.option("--min-relevance", type=float, help="Only notes at least this likely to help, from 0 to 1."),
        click.option(
            "--in",
            "scopes",
            multiple=True,
            metavar="SCOPE",
            callback=lambda _context, _option, names: names or None,
            help="Take notes from this scope in place of your own; may be repeated.",
        ),
    ):
        command = option(command)
    return _filter_options(command)


@click.command()
@click.argument("text")
@click.option("--id", help="Your own id; adding under it again updates the note.")
@click.option("--messages", is_flag=True, help="TEXT is a JSON list of chat messages; store the new ones.")
@click.option("--scrub", is_flag=True, help="With --messages, take out keys, tokens, passwords and <private> text.")
@_field_options
@json_option
@store_options
def add(text: str, messages: bool, scrub: bool, as_json: bool, **fields: Any) -> None:
    """Store a note and print its id. TEXT may be - for standard input."""
    if scrub and not messages:
        raise InputError("--scrub goes with --messages")
    if messages:
        added = _add_messages(
            text_or_input(text), {name: value for name, value in fields.items() if value not in (None, ())}, scrub
        )
        report(added, as_json, [note.id for note in added])
        return
    note = open_memory().add(text_or_input(text), **fields)
    report(note, as_json, note.id)


@click.command()
@click.argument("query")
@click.option("-k", "--k", default=10, show_default=True, help="How many notes to return.")
@search_options
@json_option
@store_options
def search(query: str, k: int, as_json: bool, **filters: Any) -> None:
    """Find the notes that best answer QUERY, and say why."""
    memory = open_memory()
    hits = memory.search(query, k, **filters)
    report(hits, as_json, hit_lines(hits, query))
    if not hits and not as_json:
        others = [scope for scope in memory.scopes() if scope != memory.scope]
        hint = f" Other scopes, for --scope: {shorten(', '.join(others), 120)}" if others else ""
        say(f"No notes found in scope {memory.scope!r}.{hint}", err=True)


@click.command("list")
@click.option("--limit", default=50, show_default=True)
@click.option("--offset", default=0)
@click.option("--retired", is_flag=True, help="List the retired notes instead.")
@click.option("--scopes", is_flag=True, help="List the store's scopes instead.")
@_filter_options
@json_option
@store_options
def list_notes(scopes: bool, as_json: bool, **options: Any) -> None:
    """List notes, the last added first."""
    memory = open_memory()
    if scopes:
        names = memory.scopes()
        report(names, as_json, names)
    else:
        notes = memory.list(**options)
        report(notes, as_json, (line for note in notes for line in (_byline(note), f"    {shorten(note.full_text)}")))


@click.command()
@click.argument("id")
@click.argument("new_text", metavar="[TEXT]", required=False)
@click.option("--text", help="The same as TEXT.")
@_field_options
@json_option
@store_options
def edit(id: str, new_text: str | None, as_json: bool, **fields: Any) -> None:
    """Change a note's text or fields. An empty value clears a field."""
    if new_text is not None:
        fields["text"] = new_text
    changes = {name: value for name, value in fields.items() if value not in (None, ())}
    if not changes:
        raise InputError("nothing to change; give the new text, or an option such as --tag")
    if "text" in changes:
        changes["text"] = text_or_input(changes["text"])
    if changes.get("image") == ("",):
        changes["image"] = None
    if changes.get("expires") == "":
        changes["expires"] = None
    note = open_memory().update(id, **changes)
    report(note, as_json, f"Updated {note.id}.")


@click.command()
@click.argument("ids", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Erase the whole scope.")
@click.option("--yes", is_flag=True, help="With --all, do not ask first.")
@json_option
@store_options
def delete(ids: tuple[str, ...], everything: bool, yes: bool, as_json: bool) -> None:
    """Erase notes or cases for good, with all that came from them."""
    if everything == bool(ids):
        raise InputError("give ids to delete, or --all for the whole scope")
    memory = open_memory()
    if everything:
        if not yes and not sys.stdin.isatty():
            raise InputError(f"add --yes to erase everything in scope {memory.scope!r}")
        if not yes:
            click.confirm(f"Erase everything in scope {memory.scope!r}?", abort=True, err=True)
        memory.delete_scope()
        report({"deleted_scope": memory.scope}, as_json, f"Erased scope {memory.scope!r}.")
        return
    memory.delete_many(ids)
    report({"deleted": ids}, as_json, f"Deleted {', '.join(ids)}.")


@click.command()
@click.argument("id")
@json_option
@store_options
def history(id: str, as_json: bool) -> None:
    """Show every revision of a note or case, oldest first."""
    revisions = open_memory().history(id)
    report(revisions, as_json, (line for revision in revisions for line in _revision_lines(revision)))


@click.command()
@click.argument("revision_id")
@json_option
@store_options
def undo(revision_id: str, as_json: bool) -> None:
    """Reverse a revision, given its id from `casenote history`."""
    revision = open_memory().undo(revision_id)
    report(revision, as_json, _revision_lines(revision))


def _add_messages(text: str, shared: dict[str, Any], scrub: bool) -> list[Note]:
    if unfit := [name for name in shared if name not in ("thread", "time", "tags", "source", "metadata")]:
        raise InputError(f"with --messages, {unfit[0]} cannot be set")
    try:
        messages = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f'messages must be JSON, like [{{"role": "user", "content": "Hi"}}] ({error})') from None
    return open_memory().add_messages(messages, scrub=scrub, **shared)


def hit_lines(hits: Sequence[Hit], query: str) -> Iterator[str]:
    several_scopes = len({hit.scope for hit in hits}) > 1
    for hit in hits:
        marks = f"  [{shorten(hit.scope)}]" * several_scopes + "  [outdated]" * hit.outdated
        yield f"{hit.relevance:5.2f}  {_byline(hit.note)}{marks}"
        yield f"       {shorten(shorten_hit(hit, query, _EXCERPT_CHARS))}"
        yield f"       why: {hit.why}"


def _byline(note: Note) -> str:
    return "  ".join(filter(None, [note.id, f"{note.time:%Y-%m-%d}", note.author or note.role]))


def _revision_lines(revision: Revision) -> Iterator[str]:
    remarks = [
        revision.reason,
        revision.cause and f"caused by {revision.cause}",
        revision.undone and "undone",
    ]
    remark = "; ".join(str(part) for part in remarks if part)
    yield f"{revision.id}  {revision.time:%Y-%m-%d %H:%M}  {revision.action} by {revision.actor}  {remark}".rstrip()
    for name, change in revision.changes.items():
        before, after = (shorten(json.dumps(value, ensure_ascii=False), 200) for value in change)
        yield f"    {name}: {after}" if change[0] is None else f"    {name}: {before} -> {after}"
