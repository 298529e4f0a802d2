"""The tools. A model reads their docstrings and descriptions."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult
from pydantic import Field

from casenote.errors import InputError
from casenote.limits import DEFAULT_BUDGET
from casenote.records.notes import SUPERSEDES, Note
from casenote.server.access import Caller
from casenote.server.mcp import results
from casenote.server.note_fields import OPTIONAL_FIELDS, SEARCH_OPTIONS

Call = Context[Any, Any]
Id = Annotated[str, Field(description="The id of a note or a case, as search or recall gave it")]
Plan = Annotated[list[str] | str | None, Field(description="The steps that were followed, in order")]
Limit = Annotated[int, Field(ge=1, le=results.MAX_HITS, description="How many to return")]
Offset = Annotated[int, Field(ge=0, description="How many of the latest to pass over")]
Tool = TypeVar("Tool", bound=Callable[..., Any])


def _with_optional(annotations: dict[str, Any]) -> Callable[[Tool], Tool]:
    """Spell out a tool's `**` parameter, since its schema is made from its signature."""

    def spell_out(tool: Tool) -> Tool:
        signature = inspect.signature(tool)
        *named, _ = signature.parameters.values()
        optional = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in annotations.items()
        ]
        tool.__signature__ = signature.replace(parameters=[*named, *optional])  # type: ignore[attr-defined]
        return tool

    return spell_out


class Tools:
    def __init__(self, caller_of: Callable[[Call], Caller]) -> None:
        self._caller = caller_of

    @_with_optional(OPTIONAL_FIELDS)
    def remember(
        self,
        call: Call,
        text: Annotated[str, Field(description="One fact, with names spelled out so that it stands alone")],
        id: Annotated[str | None, Field(description="Your own id; using it again updates that note")] = None,
        supersedes: Annotated[str | None, Field(description="The id of a note that this makes outdated")] = None,
        **fields: Any,
    ) -> results.Saved:
        """Store a fact, preference or decision for later sessions. Storing the same thing twice is harmless."""
        memory = self._caller(call).writable()
        if supersedes and (supersedes == id or not isinstance(memory.get(supersedes), Note)):
            raise InputError("supersedes must be the id of another note")
        note = memory.add(text, id=id, **fields)
        if supersedes and supersedes != note.id:
            memory.link(note, supersedes, SUPERSEDES)
        return results.Saved(id=note.id)

    def add_messages(
        self,
        call: Call,
        messages: Annotated[list[dict[str, Any]], Field(description="Oldest first, each with a role and a content")],
        thread: Annotated[str | None, Field(description="A name for the conversation")] = None,
        scrub: Annotated[bool, Field(description="Take out keys, tokens, passwords and <private> text")] = False,
    ) -> results.SavedMessages:
        """Store a conversation word for word. Messages that were sent before are passed over."""
        added = self._caller(call).writable().add_messages(messages, thread=thread, scrub=scrub)
        return results.SavedMessages(ids=[note.id for note in added])

    @_with_optional(SEARCH_OPTIONS)
    def search(
        self,
        call: Call,
        query: Annotated[str, Field(description="A question or a few words; names and dates in it help")],
        k: Annotated[int, Field(ge=1, le=results.MAX_HITS, description="How many notes to return")] = 10,
        **options: Any,
    ) -> results.Matches:
        """Find stored notes, best first, each with the reason why. One of low relevance is likely unrelated."""
        return results.matches(self._caller(call).memory.search(query, k, **options), query)

    def profile(self, call: Call) -> results.Profiled:
        """What holds now about the user: facts, preferences and standing instructions, the latest first."""
        return results.profiled(self._caller(call).memory.profile(limit=results.MAX_STATEMENTS))

    def correct_statement(
        self,
        call: Call,
        id: Annotated[str, Field(description="From profile")],
        text: Annotated[str | None, Field(description="The user's own wording; leave it out to dismiss it")] = None,
    ) -> results.Saved:
        """Replace or dismiss a line of the profile. Call it only when the user says that the line is wrong."""
        memory = self._caller(call).writable()
        if text is None:
            memory.dismiss_statement(id)
        return results.Saved(id=id if text is None else memory.correct_statement(id, text).id)

    def recent(
        self,
        call: Call,
        limit: Limit = 10,
        offset: Offset = 0,
        thread: Annotated[str | None, Field(description="Only this conversation's")] = None,
    ) -> results.Recent:
        """List the notes that were stored last, the latest first: to see where earlier work left off."""
        return results.recent(self._caller(call).memory.list(limit=limit, offset=offset, thread=thread))

    def get(
        self,
        call: Call,
        id: Id,
        offset: Annotated[int, Field(ge=0, description="The character to start at, for a long text")] = 0,
    ) -> Annotated[CallToolResult, results.Stored]:
        """Read a note with its links and its pictures, or a case."""
        return results.with_pictures(self._caller(call).memory.get(id), offset)

    @_with_optional(OPTIONAL_FIELDS)
    def update(
        self,
        call: Call,
        id: Id,
        text: Annotated[str | None, Field(description="A note's whole new text")] = None,
        plan: Annotated[list[str] | str | None, Field(description="A case's corrected steps")] = None,
        lesson: Annotated[str | None, Field(description="A case's corrected lesson")] = None,
        **fields: Any,
    ) -> results.Saved:
        """Correct a mistake in a note or a case. Each value replaces the old, which stays in its history.

        For a fact that was true and has changed, use remember with supersedes instead.
        """
        given = {"text": text, **fields, "plan": plan, "lesson": lesson}
        changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        if not changes:
            raise InputError(f"nothing to change; give one of {', '.join(given)}")
        return results.Saved(id=self._caller(call).writable().update(id, **changes).id)

    def forget(
        self,
        call: Call,
        id: Annotated[str | None, Field(description="The id of a note or a case")] = None,
        about: Annotated[str | None, Field(description="In place of an id: a name, or a few words")] = None,
        apply: Annotated[
            bool | None, Field(description="With about: erase. First call without this, and check")
        ] = None,
        only: Annotated[list[str] | None, Field(description="With about: only these of the listed ids")] = None,
        offset: Annotated[int, Field(ge=0, description="With about: how many of each list to pass over")] = 0,
    ) -> results.Forgotten:
        """Erase a note or a case for good, with its history and links, or all on a subject. It cannot be undone."""
        caller = self._caller(call)
        if id and not about:
            if apply is False:  # The caller expects a dry run.
                return results.unerased(caller.memory.get(id))
            caller.writable().delete(id)
            return results.Forgotten(id=id, erased=True)
        if about and not id:
            if apply and only == []:  # Some models mean "none" by it, and others "no limit".
                raise InputError("only is empty; name the ids to erase, or leave it out to erase all that is listed")
            memory = caller.writable() if apply else caller.memory
            return results.on_subject(memory.forget(about, bool(apply), only=only or None), offset)
        raise InputError("give either id or about")

    @_with_optional(SEARCH_OPTIONS)
    def recall(
        self,
        call: Call,
        task: Annotated[str, Field(description="What you are about to do, in a sentence or two")],
        k: Annotated[int | None, Field(ge=0, le=20, description="The most cases to return")] = None,
        budget: Annotated[int, Field(ge=0, le=8_000, description="The most tokens in the prompt")] = DEFAULT_BUDGET,
        explore: Annotated[
            float, Field(ge=0, le=1, description="The chance of withholding each memory; set it only if asked to")
        ] = 0.0,
        **options: Any,
    ) -> results.Recalled:
        """Call before a task. Returns relevant notes, plans that worked and plans that failed."""
        return results.recalled(self._caller(call).memory.recall(task, k, explore=explore, budget=budget, **options))

    def past_recalls(
        self,
        call: Call,
        recall_id: Annotated[str | None, Field(description="Only this one, with its whole prompt")] = None,
        limit: Limit = 10,
        offset: Offset = 0,
    ) -> results.PastRecalls:
        """List earlier recalls, the latest first: to see what a task was shown, or which still lack feedback."""
        memory = self._caller(call).memory
        found = [memory.get_recall(recall_id)] if recall_id else memory.recalls(limit=limit, offset=offset)
        return results.past_recalls(found)

    def lessons(self, call: Call, limit: Limit = 10, offset: Offset = 0) -> results.Lessons:
        """List the lessons that a model drew from failures, the latest first. A case's own lesson is in get."""
        return results.learned(self._caller(call).memory.lessons(limit=limit, offset=offset))

    def feedback(
        self,
        call: Call,
        recall_id: Annotated[str, Field(description="From recall")],
        reward: Annotated[float, Field(ge=0, le=1, description="1 if the task succeeded, 0 if it failed")],
        plan: Plan = None,
        lesson: Annotated[str | None, Field(description="What to do, or not to do, next time")] = None,
        replace: Annotated[bool, Field(description="Correct your earlier feedback on this recall")] = False,
    ) -> results.Recorded:
        """Call once after a task, whether it went well or badly. With a plan or a lesson, later recalls show it."""
        case = self._caller(call).writable().feedback(recall_id, reward, plan, lesson, replace=replace)
        return results.Recorded(case_id=case.id if case else None)
