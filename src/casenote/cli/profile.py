"""The command that shows and mends the profile."""

from collections.abc import Iterator

import click

from casenote.cli.common import json_option, open_memory, store_options
from casenote.cli.output import report, shorten
from casenote.limits import DEFAULT_PROFILE_LIMIT
from casenote.records.statements import Profile

_LINE_CHARS = 300


@click.command()
@click.option(
    "--limit", type=int, default=DEFAULT_PROFILE_LIMIT, show_default=True, help="The most statements of each kind."
)
@click.option("--correct", nargs=2, metavar="ID TEXT", help="First replace this statement with TEXT.")
@click.option("--dismiss", metavar="ID", help="First take this statement out. Its note stays.")
@click.option("--prompt", "as_prompt", is_flag=True, help="Print it as text for a model.")
@json_option
@store_options
def profile(limit: int, correct: tuple[str, str] | None, dismiss: str | None, as_prompt: bool, as_json: bool) -> None:
    """Show the facts, preferences and instructions that hold now."""
    with open_memory() as memory:
        if correct:
            memory.correct_statement(*correct)
        if dismiss:
            memory.dismiss_statement(dismiss)
        found = memory.profile(limit=limit)
    lines = found.prompt.splitlines() if as_prompt else list(_lines(found)) or ["No statements yet."]
    report(found, as_json, lines)


def _lines(found: Profile) -> Iterator[str]:
    for heading, own in (
        ("Instructions", found.instructions),
        ("Facts", found.facts),
        ("Preferences", found.preferences),
    ):
        yield from [heading] * bool(own)
        for one in own:
            notes = ", ".join(filter(None, [one.author, "in every prompt" * one.standing]))
            yield f"  {one.id}  {one.time:%Y-%m-%d}  {shorten(one.text, _LINE_CHARS)}" + f"  ({notes})" * bool(notes)
            yield from (f"      was, on {old.time:%Y-%m-%d}: {shorten(old.text, _LINE_CHARS)}" for old in one.earlier)
