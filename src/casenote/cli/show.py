"""The command that prints one stored thing in full."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from casenote.cli.common import json_option, open_memory, store_options
from casenote.cli.output import report, say, shorten, table
from casenote.cli.trace import run_lines
from casenote.errors import NotFoundError
from casenote.records.cases import Case, LoggedRecall
from casenote.records.notes import Note
from casenote.records.plain import to_plain


@click.command()
@click.argument("id")
@click.option("--save-images", type=click.Path(exists=True, file_okay=False, path_type=Path), help="Into this folder.")
@json_option
@store_options
def show(id: str, save_images: Path | None, as_json: bool) -> None:
    """Print a note, a case, a run's trace or a past recall in full."""
    memory = open_memory()
    try:
        item = memory.get(id)
    except NotFoundError:
        with suppress(NotFoundError):
            run = memory.run(id)
            return report(run, as_json, run_lines(run))
        with suppress(NotFoundError):
            recall = memory.get_recall(id)
            return report(recall, as_json, _recall_lines(recall))
        raise
    if save_images and isinstance(item, Note):
        _save(item, save_images)
    return report(item, as_json, _case_lines(item) if isinstance(item, Case) else _note_lines(item))


def _save(note: Note, folder: Path) -> None:
    """Each is named for its content, so it replaces no other file."""
    for image in note.images:
        if data := image.data:
            path = folder / f"{hashlib.sha256(data).hexdigest():.16}.{str(image.media_type).removeprefix('image/')}"
            path.write_bytes(data)
            say(f"Saved {path}", err=True)


def _recall_lines(recall: LoggedRecall) -> Iterator[str]:
    yield from (recall.task or "(Its task was erased.)").splitlines()
    yield f"{recall.time:%Y-%m-%d %H:%M}, " + ("no feedback" if recall.reward is None else f"reward {recall.reward:g}")
    yield from ("", *(recall.prompt or "It showed nothing.").splitlines(), "")
    rows = [(p.advice or "", f"{p.wins} of {p.tries}", p.chance, shorten("; ".join(p.plan), 72)) for p in recall.plans]
    yield from table([("Advice", "Worked", "Chance", "Plan"), *rows]) if rows else ()
    yield from (f"{one.id} has been edited since." for one in recall.chosen if one.changed)


def _case_lines(case: Case) -> Iterator[str]:
    yield from case.task.splitlines()
    yield from (f"  {number}. {step}" for number, step in enumerate(case.plan, 1))
    yield ""
    for name, value in to_plain(case).items():
        if name in ("reward", "worked") or (value and name not in ("task", "plan")):
            yield f"{name}: {', '.join(value) if isinstance(value, list) else value}"


def _note_lines(note: Note) -> Iterator[str]:
    yield from note.full_text.splitlines()
    yield ""
    for image in note.images:
        yield f"image: {f'{image.media_type}, {image.width} by {image.height}' if image.id else image.url}"
    fields = to_plain(note)
    derived = fields.pop("derived")
    for name, value in fields.items():
        if value and name not in ("text", "links", "images"):
            shown = json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else value
            mark = "  (written by a model)" if derived.get(name) == value else ""
            yield f"{name}: {', '.join(value) if isinstance(value, list) else shown}{mark}"
    for link in note.links:
        yield f"link {'from' if link.incoming else 'to'} {link.target}: {link.kind} {link.strength:.2f}, {link.reason}"
