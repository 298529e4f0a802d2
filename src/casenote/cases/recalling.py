"""Choose the memories for a task, withhold some if exploring, and log it."""

import random
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import zip_longest

from casenote.cases import prompt
from casenote.cases.fields import check_task, note_version, task_key, worked
from casenote.cases.ranking import Ranking, rank_cases
from casenote.cases.reading import record
from casenote.cases.vectors import pack
from casenote.context import Context
from casenote.embedding.base import Encoding
from casenote.limits import check_count, check_share
from casenote.records.cases import Case, Recall
from casenote.records.notes import Hit, Note
from casenote.search.excerpts import find_focus
from casenote.search.searching import check_scopes, search
from casenote.settings import Settings
from casenote.store import blocks, notes, recalls
from casenote.store.filters import Filters
from casenote.store.recalls import Served, StoredRecall
from casenote.store.values import new_id, to_micros
from casenote.times import now

DEFAULT_BUDGET = 2_000

_CONSIDERED = 12
_HOLDOUT_SHARE = 1 / 3  # of `explore`
_PRUNE_EVERY = 64  # recalls, on average
# Not the module's own generator: a caller who seeds that for each task would withhold the same memories each time.
CHANCE = random.SystemRandom()


@dataclass(frozen=True, slots=True)
class RecallOptions:
    """`k` counts cases and `notes` notes; either can be 0.

    Without `trained`, cases are ranked by similarity. Without `same_task`, cases of this very task are left out.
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
    [encoding] = context.encode([task])
    ranking = Ranking([], set(), None)
    if k:
        ranking = rank_cases(context, task, encoding.vector, k, trained=options.trained, same_task=options.same_task)
    hits = _top_notes(context, task, encoding, options)
    best = zip_longest(_top_cases(ranking, k, context.settings), (hit.note for hit in hits))
    foci = {hit.note: find_focus(hit, task) for hit in hits}
    # Fitting comes first and nothing fills a gap, so withholding one memory changes nothing about the others.
    entries = prompt.fit([memory for pair in best for memory in pair if memory], options.budget, foci)
    held_out = options.chance.random() < explore * _HOLDOUT_SHARE
    shown = [entry for entry in entries if not held_out and options.chance.random() >= explore]
    memories = [entry.memory for entry in shown]
    result = Recall(
        id=new_id(),
        notes=tuple(memory for memory in memories if isinstance(memory, Note)),
        imitate=tuple(memory for memory in memories if isinstance(memory, Case) and memory.worked),
        avoid=tuple(memory for memory in memories if isinstance(memory, Case) and not memory.worked),
        prompt=prompt.render(shown),
    )
    if options.log:
        # A scope's log never names another scope's notes, which could be erased without its knowing.
        own = {hit.note for hit in hits if hit.scope == context.scope}
        served = Served(
            notes={entry.memory.id: entry in shown for entry in entries if entry.memory in own},
            cases={entry.memory.id: entry in shown for entry in entries if isinstance(entry.memory, Case)},
            considered=[case.id for case in ranking.cases[:_CONSIDERED]],
            versions={note.id: note_version(note.text) for note in result.notes if note in own},
            holdout_chance=explore * _HOLDOUT_SHARE,
            held_out=held_out,
            checkpoint=ranking.checkpoint,
        )
        embedder, vector = context.embedding.embedder.name, pack(encoding.vector)
        time = to_micros(now())
        _log(context, StoredRecall(result.id, time, 0, None, explore, task_key(task), task, embedder, vector, served))
    return result


def _top_cases(ranking: Ranking, k: int, settings: Settings) -> list[Case]:
    caps = {True: settings.max_successes, False: settings.max_failures}
    room = {side: k if cap is None else cap for side, cap in caps.items()}
    top: list[Case] = []
    for case in ranking.cases:
        if len(top) < k and room[side := worked(case.fields)]:
            room[side] -= 1
            top.append(record(case, stale=case.id in ranking.stale, blocked=False))
    return top


def _top_notes(context: Context, task: str, encoding: Encoding, options: RecallOptions) -> list[Hit]:
    if not (count := options.notes):
        return []
    scopes = (context.scope,) if options.scopes is None else check_scopes(options.scopes)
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


def _log(context: Context, logged: StoredRecall) -> None:
    shown = list(logged.served.versions)
    with context.write() as transaction:
        transaction.tick(0)  # A scope exists from its first tick.
        recalls.insert(transaction, logged)
        notes.add_retrievals(transaction, dict.fromkeys(shown, (1, logged.time)))
        if int(logged.id, 16) % _PRUNE_EVERY == 0:
            recalls.prune(transaction)
