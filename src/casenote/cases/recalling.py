"""Choose the memories for a task, withhold some if exploring, and log it."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field, replace
from itertools import zip_longest

from casenote.cases import prompt
from casenote.cases.fields import check_task, note_version, task_key
from casenote.cases.log import log_recall
from casenote.cases.plans import Advice, Pick, advise
from casenote.cases.rewording import names_its_task
from casenote.cases.vectors import pack
from casenote.context import Context
from casenote.embedding.base import Encoding
from casenote.limits import DEFAULT_BUDGET, check_count, check_share
from casenote.records.cases import Line, Recall
from casenote.records.notes import Hit
from casenote.search.excerpts import find_focus
from casenote.search.searching import check_scopes, search
from casenote.statements.profile import standing
from casenote.store import blocks
from casenote.store.filters import Filters
from casenote.store.recalls import Served, StoredRecall
from casenote.store.values import new_id, to_micros
from casenote.times import now

_STANDING_SHARE = 2 / 3  # of the budget, at most
_STANDING_FLOOR = 150  # tokens that it may take of a small one
_HOLDOUT_SHARE = 1 / 3  # of `explore`
# Not the module's own generator: a caller who seeds that for each task would withhold the same memories each time.
CHANCE = random.SystemRandom()


@dataclass(frozen=True, slots=True)
class RecallOptions:
    """`k` counts plans and `notes` notes; either can be 0.

    Without `trained`, the trained retriever is not heard. Without `same_task`, cases of this very task are left out.
    Without `log`, nothing is written, and the recall cannot take feedback. `chance` draws the withholding.
    `filters`, `min_relevance` and `scopes` are a search's, and bear on the notes.
    """

    k: int | None = None
    explore: float = 0.0
    budget: int = DEFAULT_BUDGET
    notes: int = 5
    trained: bool = True
    same_task: bool = True
    log: bool = True
    chance: random.Random = CHANCE
    filters: Filters = field(default_factory=Filters)
    min_relevance: float | None = None
    scopes: Iterable[str] | None = None


def recall(context: Context, task: str, options: RecallOptions) -> Recall:
    check_task(task)
    k = check_count(context.settings.top_k if options.k is None else options.k, "k", least=0)
    explore = check_share(options.explore, "explore")
    check_count(options.budget, "budget", least=0, most=10**7)
    scopes = (context.scope,) if options.scopes is None else check_scopes(options.scopes)
    [encoding] = context.encode([task])
    advice = advise(
        context, task, encoding.vector, k, trained=options.trained, same_task=options.same_task, exploring=explore > 0
    )
    hits = _top_notes(context, task, encoding, scopes, options)
    always, foreign_sources = _standing(context, scopes, options)
    named = [pick for pick in advice.picks if advice.warn or pick.side != "avoid" or pick.case.lesson or pick.teacher]
    # Fitting comes first and nothing fills a gap, so withholding one memory changes nothing about the others.
    lines = prompt.fit(_memories(named, hits, advice, task), options.budget - prompt.spent(always))
    chosen = [*(line.memory for line in lines), *(pick.case.id for pick in advice.picks if pick not in named)]
    held_out = options.chance.random() < explore * _HOLDOUT_SHARE
    shown = {memory: not held_out and options.chance.random() >= explore for memory in dict.fromkeys(chosen)}
    lines = [line for line in lines if shown[line.memory]]
    result = _result(hits, advice, shown, held_out, prompt.render([*always, *lines]))
    if options.log:
        # A scope's log never names another scope's notes, which could be erased without its knowing.
        foreign = {hit.note.id for hit in hits if hit.scope != context.scope}
        served = Served(
            notes={hit.note.id: shown[hit.note.id] for hit in hits if hit.note.id in shown.keys() - foreign},
            cases={pick.case.id: shown[pick.case.id] for pick in advice.picks if pick.case.id in shown},
            considered=advice.considered,
            versions={note.id: note_version(note.text) for note in result.notes if note.id not in foreign},
            holdout_chance=explore * _HOLDOUT_SHARE,
            held_out=held_out,
            checkpoint=advice.checkpoint,
            plans=[astuple(plan)[1:] for plan in result.plans],
            expected=round(advice.expected, 4),
        )
        advised = int(any(plan.advice in ("imitate", "try") for plan in result.plans))
        embedder, vector = context.embedding.embedder.name, pack(encoding.vector)
        time, key = to_micros(now()), task_key(task)
        logged = StoredRecall(result.id, time, 0, None, explore, key, task, embedder, vector, advised, served)
        own = [line for line in always if line.source not in foreign_sources]
        log_recall(context, logged, own + [line for line in lines if line.memory not in foreign])
    return result


def _result(hits: list[Hit], advice: Advice, shown: dict[str, bool], held_out: bool, text: str) -> Recall:
    """`shown` has each memory that was chosen. What was withheld is left out of `plans` too."""
    picks = [pick for pick in advice.picks if shown.get(pick.case.id)]
    return Recall(
        id=new_id(),
        notes=tuple(hit.note for hit in hits if shown.get(hit.note.id)),
        imitate=tuple(pick.case for pick in picks if pick.side == "imitate"),
        avoid=tuple(pick.case for pick in picks if pick.side == "avoid"),
        prompt=text,
        plans=tuple(
            plan if plan.case in shown else replace(plan, advice=None)
            for plan in advice.plans
            if shown.get(plan.case, not held_out)
        ),
        lessons=tuple(lesson for lesson in advice.lessons if shown.get(lesson.id)),
    )


def _memories(picks: list[Pick], hits: list[Hit], advice: Advice, task: str) -> list[list[prompt.Item]]:
    """Each memory's items. Plans and notes take turns, so that a small budget holds the best of both."""
    advised = [pick for pick in picks if pick.side != "avoid"]
    case = advised[0].case if len(advised) == 1 and not advised[0].is_example else None
    plain = case and prompt.is_short(case.plan) and not (case.stale or names_its_task(case.plan, case.task))
    # Each further word lowers the chance that a small model follows, so outcomes may vouch in place of the example.
    brief = bool(plain and advice.seasoned and len(picks) == 1 and not (picks[0].case.lesson or picks[0].teacher))
    plans = [
        list(prompt.plan_items(pick.case, pick.evidence, pick.teacher, brief=brief, improved=pick.improved))
        for pick in picks
    ]
    if case and plain:
        plans[0].append(prompt.upshot_item(case))
    notes = [[prompt.note_item(hit, find_focus(hit, task))] for hit in hits]
    turns = [items for pair in zip_longest(plans, notes) for items in pair if items]
    return [
        *turns,
        *([prompt.teacher_item(case)] for case in advice.teachers),
        *([prompt.lesson_item(lesson)] for lesson in advice.lessons),
    ]


def _standing(context: Context, scopes: Sequence[str], options: RecallOptions) -> tuple[list[Line], set[str]]:
    """The lines that every prompt has, oldest first, and the notes of other scopes that they come from."""
    each = {scope: standing(context.scoped(scope), options.filters.moment(context.settings)) for scope in scopes}
    said = {one.id: one for row in zip_longest(*each.values()) for one in row if one}
    room = max(int(options.budget * _STANDING_SHARE), min(options.budget, _STANDING_FLOOR))
    lines = prompt.fit(([prompt.standing_item(one)] for one in said.values()), room)
    foreign = {one.note for scope, own in each.items() if scope != context.scope for one in own}
    return sorted(lines, key=lambda line: said[line.memory].time), foreign


def _top_notes(
    context: Context, task: str, encoding: Encoding, scopes: Sequence[str], options: RecallOptions
) -> list[Hit]:
    if not (count := options.notes):
        return []
    blocked = set()
    for scope in scopes:
        with context.scoped(scope).read() as transaction:
            blocked |= {(scope, effect.id) for effect in blocks.in_force(transaction, "note")}
    hits = search(
        context,
        task,
        count + min(len(blocked), 4 * count),
        options.filters,
        min_relevance=options.min_relevance,
        scopes=scopes,
        for_prompt=True,
        encoding=encoding,
    )
    return [hit for hit in hits if (hit.scope, hit.note.id) not in blocked][:count]
