"""Find cases that say the same, and merge them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from casenote.cases.editing import editing
from casenote.cases.fields import pooled, steps_of, worked
from casenote.cases.vectors import features_of
from casenote.context import Context
from casenote.errors import ConflictError
from casenote.search.terms import fold, text_terms
from casenote.store import blocks, cases
from casenote.store.cases import StoredCase
from casenote.store.revisions import Origin
from casenote.store.values import new_id

_MAX_CASES = 20_000
_MAX_PER_GROUP = 500
_MIN_COSINE = 0.85
# Words and signs that turn a meaning around, though an embedder hardly sees them and the index leaves them out.
_DECISIVE = re.compile(
    r"\d+(?:[.,]\d+)*|[-+*/<>=%$€£]|n't\b|\b(?:no|not|never|none|nor|cannot|without|except|only|before|after"
    r"|on|off|up|down|out|from|over|under|above|below|more|less|most|all|who|when|where|why|how)\b"
)


def propose(context: Context) -> list[tuple[str, tuple[str, ...], str]]:
    """Among the latest cases: the id to keep, the ids to merge into it, and why."""
    with context.read() as transaction:
        latest = cases.page(transaction, _MAX_CASES)
        blocked = blocks.blocked_among(transaction, [case.id for case in latest])
    groups: defaultdict[object, list[StoredCase]] = defaultdict(list)
    for case in latest:
        if case.id not in blocked:
            groups[_gist(case)].append(case)
    return [proposal for group in groups.values() if len(group) > 1 for proposal in _merges(group[:_MAX_PER_GROUP])]


def apply(context: Context, keep_id: str, other_ids: Sequence[str]) -> str:
    """Pool the others' outcomes into the kept case and retire them. Returns the revision that undoes it all."""
    with editing(context) as editor:
        keep = cases.get(editor.transaction, keep_id)
        others = [cases.get(editor.transaction, other_id) for other_id in dict.fromkeys(other_ids)]
        if not others or keep_id in other_ids or any(case.fields.merged_into for case in (keep, *others)):
            raise ConflictError(f"case {keep_id} or one of its duplicates is already merged; run tidy again")
        if any(_gist(other) != _gist(keep) for other in others):
            raise ConflictError(f"case {keep_id} and its duplicates no longer say the same; run tidy again")
        origin = Origin("merge", "tidy", f"merges {', '.join(other_ids)} into {keep_id}", batch=new_id())
        total = keep.fields
        for other in others:
            total = pooled(total, other.fields)
            editor.revise(other, replace(other.fields, merged_into=keep_id), origin)
        revision = editor.revise(keep, total, origin)
        assert revision  # The count of outcomes has grown.
        return revision.id


def _gist(case: StoredCase) -> tuple[object, ...]:
    """Equal for cases with the same content words in the same order, the same numbers and the same verdict."""
    texts = (case.fields.task, " ".join(steps_of(case.fields.plan)))
    return worked(case.fields), *((*text_terms(text), *_DECISIVE.findall(fold(text))) for text in texts)


def _merges(group: list[StoredCase]) -> list[tuple[str, tuple[str, ...], str]]:
    group.sort(key=lambda case: (not case.fields.lesson, -case.fields.outcomes, case.seq))
    dim = len(group[0].vectors) // 2
    features = features_of(group, dim)
    tasks, plans = features[:, :dim], features[:, dim:-1]
    alike = np.minimum(tasks @ tasks.T, plans @ plans.T) >= _MIN_COSINE
    merges, free = [], dict(enumerate(group))
    while free:
        position = next(iter(free))
        keep = free.pop(position)
        # A case with a lesson of its own stays, or the lesson would be lost.
        lessons = (None, keep.fields.lesson)
        same = [other for other, case in free.items() if alike[position, other] and case.fields.lesson in lessons]
        if same:
            merges.append((keep.id, tuple(free.pop(other).id for other in same), "the same task and plan, reworded"))
    return merges
