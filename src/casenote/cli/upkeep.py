"""Commands that look after the memory: enrich, tidy, doctor, backup and reembed."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from casenote.cli.common import (
    chosen,
    json_option,
    open_memory,
    server_url,
    settings,
    store_location,
    store_name,
    store_options,
)
from casenote.cli.output import progress_bar, report, shorten, table
from casenote.errors import CasenoteError, InputError, ModelError
from casenote.limits import UNUSED_DAYS
from casenote.llm import require_model, resolve_model
from casenote.memory import Memory
from casenote.records.notes import Note
from casenote.records.upkeep import Proposal, QueueStatus
from casenote.upkeep.doctor import Check, examine, open_existing

if TYPE_CHECKING:
    from casenote.remote.client import AnyMemory

_MAX_HOOK_FAULTS = 10


@click.command()
@click.option("--status", is_flag=True, help="Show the queue, its errors and its cost, and call no model.")
@click.option("--workers", type=int, help="How many requests run at once; 4 by default.  [env: CASENOTE_WORKERS]")
@click.option("--limit", type=int, help="Stop after this many notes.")
@json_option
@store_options
def enrich(status: bool, workers: int | None, limit: int | None, as_json: bool) -> None:
    """Have the model describe and link the notes that it has not yet seen."""
    memory = open_memory()
    if status:
        queue = memory.queue_status()
        report(queue, as_json, _status_lines(queue))
        return
    if isinstance(memory, Memory):
        require_model(resolve_model(chosen("model")))
    with progress_bar("Enriching", "notes") as progress:
        done = memory.enrich(workers=workers, limit=limit, progress=progress)
    if not isinstance(memory, Memory) and not done.calls and memory.queue_status().unqueued:
        raise ModelError("the server has no model; start it with --model")
    tokens = done.input_tokens + done.output_tokens
    summary = (
        f"Enriched {done.enriched:,} notes with {done.calls:,} calls and {tokens:,} tokens; {done.remaining:,} remain."
    )
    report(done, as_json, summary)
    if done.errors:
        raise ModelError(f"{done.failed:,} failed and stay queued: {list(done.errors.values())[-1]}")


@click.command()
@click.option("--apply", is_flag=True, help="Make the changes; otherwise they are only listed.")
@click.option("--only", multiple=True, metavar="ID", help="Take only this proposal; may be repeated.")
@click.option("--reject", multiple=True, metavar="ID", help="Never make this proposal again; may be repeated.")
@click.option("--rejected", is_flag=True, help="List the rejected proposals instead.")
@click.option("--restore", multiple=True, metavar="ID", help="Take this rejection back; may be repeated.")
@click.option("--unused-days", default=UNUSED_DAYS, show_default=True, help="Retire notes unused for this long.")
@json_option
@store_options
def tidy(apply: bool, only: tuple[str, ...], rejected: bool, as_json: bool, **options: Any) -> None:
    """List merges, summaries and retirements, or make them. Each can be undone."""
    memory = open_memory()
    if rejected:
        found = memory.rejections()
        report(found, as_json, (f"{step.id}  {step.kind}  {', '.join(step.ids)}" for step in found))
        return
    proposals = memory.tidy(apply, only=only or None, **options)
    report(proposals, as_json, _tidy_lines(memory, proposals, apply))
    if errors := [step.error for step in proposals if step.error]:
        raise CasenoteError(f"{len(errors):,} of {len(proposals):,} proposals were not applied: {errors[0]}")


@click.command()
@click.option("--rebuild", is_flag=True, help="First rebuild the index from the notes and cases.")
@json_option
@store_options
def doctor(rebuild: bool, as_json: bool) -> int:
    """Check the store, its index, the embedder and the named model, and say how to mend each."""
    options = {"embedder": chosen("embedder"), "model": chosen("model")}
    if (url := server_url()) and not rebuild:
        checks = [_check_server(url)]
    else:
        checks = examine(store_location(), settings(), reembed=_reembed if rebuild else None, **options)
    checks += _check_hooks()
    ok = all(check.ok for check in checks)
    lines = table([("ok" if check.ok else "FAILED", check.name, check.detail) for check in checks])
    report({"ok": ok, "checks": checks}, as_json, lines)
    return 0 if ok else 1


@click.command()
@click.argument("file")
@json_option
@store_options
def backup(file: str, as_json: bool) -> None:
    """Copy the whole store to a new SQLite FILE. Writers can go on meanwhile."""
    with Memory(open_existing(store_location(), settings())) as memory:
        memory.backup(file)
    report({"file": file}, as_json, f"Backed up the store to {file}.")


@click.command()
@json_option
@store_options
def reembed(as_json: bool) -> None:
    """Switch every scope to the embedder that --embedder names. If interrupted, run it again."""
    embedder = chosen("embedder") or settings().embedder
    if embedder is None:
        raise InputError("name the new embedder with --embedder; `casenote doctor --rebuild` keeps the present one")
    items = _reembed(embedder)
    report({"embedder": embedder, "items": items}, as_json, f"Embedded {items:,} items with {embedder}.")


def _check_hooks() -> Iterator[Check]:
    """A hook is silent, so its faults show here. Only one that still stands on this store is a failure."""
    from casenote.coding import state

    for fault in state.faults()[:_MAX_HOOK_FAULTS]:
        is_here = fault.store == state.digest(store_name())
        remark = "; it has worked since" if fault.mended else "" if is_here else " (on another store)"
        event = "a hook" if fault.event == state.ANY_EVENT else fault.event
        yield Check("hook", fault.mended or not is_here, f"{event} failed at {fault.time}: {fault.message}{remark}")


def _check_server(url: str) -> Check:
    try:
        memory = open_memory()
        return Check("server", True, f"{url}, scope {memory.scope}, {memory.stats().notes:,} notes")
    except CasenoteError as error:
        return Check("server", False, str(error))


def _reembed(embedder: str) -> int:
    done = 0
    with Memory(open_existing(store_location(), settings())) as memory, progress_bar("Embedding", "items") as show:

        def advance(count: int) -> None:
            nonlocal done
            done += count
            show(done, None)

        memory.reembed(embedder, progress=advance)
    return done


def _status_lines(queue: QueueStatus) -> Iterator[str]:
    yield f"{queue.waiting:,} waiting, {queue.running:,} running, {queue.failed:,} failed, {queue.done:,} done"
    if queue.unqueued:
        yield f"{queue.unqueued:,} added without a model; `casenote enrich` takes them too"
    yield f"{queue.calls:,} calls, {queue.input_tokens:,} tokens in, {queue.output_tokens:,} tokens out"
    yield from _error_lines(queue.errors)


def _error_lines(errors: Mapping[str, str]) -> Iterator[str]:
    counts = Counter(errors.values())
    for error, note_id in {error: note_id for note_id, error in errors.items()}.items():
        yield f"{note_id}{f' and {counts[error] - 1} more' * (counts[error] > 1)}: {error}"


def _tidy_lines(memory: "AnyMemory", proposals: Sequence[Proposal], applied: bool) -> Iterator[str]:
    for step in proposals:
        yield f"{step.id}  {step.kind}: {step.reason}"
        for role, item_id in [("keep", step.keep), *(("", item_id) for item_id in step.ids)]:
            if item_id:
                item = None if step.error else memory.get(item_id)
                text = "" if item is None else item.text if isinstance(item, Note) else item.task
                yield f"    {role:4}  {item_id}  {shorten(text, 100)}".rstrip()
        if applied:
            yield f"    failed: {step.error}" if step.error else f"    to undo: casenote undo {step.revision_id}"
    if not proposals:
        yield "Nothing to tidy."
    elif not applied:
        yield "Nothing was changed. Add --apply to make these changes."
