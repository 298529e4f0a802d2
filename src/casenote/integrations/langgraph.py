"""A store for LangGraph. It needs the `langgraph` extra."""

import asyncio
import hashlib
import json
import operator
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any
from urllib.parse import unquote

from casenote.errors import InputError
from casenote.integrations import _shared
from casenote.limits import MAX_K, MAX_LIST_ITEMS, MAX_QUERY_CHARS
from casenote.records import items
from casenote.records.forgetting import Forgotten
from casenote.remote.client import AnyMemory

with _shared.needing("langgraph"):
    from langchain_core.runnables import Runnable, RunnableConfig
    from langgraph.runtime import get_runtime
    from langgraph.store.base import (
        BaseStore,
        GetOp,
        Item,
        ListNamespacesOp,
        MatchCondition,
        Op,
        PutOp,
        Result,
        SearchItem,
        SearchOp,
        get_text_at_path,
        validate_op_namespace,
    )

    from casenote.integrations._langchain_model import Remembering

__all__ = ["CasenoteStore"]

Namespace = tuple[str, ...]

# Both the collection of the items, and the tag of their notes.
_OURS = "langgraph"
_ITEMS_PER_READ = 500
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


class CasenoteStore(BaseStore):
    """LangGraph's long-term store, with casenote's search. Values must be JSON.

    Each namespace is a scope of its own: `("notes", "ana")` on the scope "app" is "app/notes.ana". So a `Client`
    needs a service token that covers "app/".

    Args:
        memory: A `Memory`, `Client` or `AsyncMemory`.
        fields: The paths to index, where `put` names none. By default, all of a value.
    """

    def __init__(self, memory: _shared.Wrapped, *, fields: Sequence[str] | None = None) -> None:
        self._memory = _shared.unwrap(memory)
        self._fields = fields

    def memory(self, namespace: Sequence[str] = ()) -> AnyMemory:
        """A namespace's scope, as for `feedback` or `profile`. With no namespace, the memory that was given."""
        validate_op_namespace(SearchOp(_labels(namespace)))
        return self._memory.scoped(self._scope(namespace)) if namespace else self._memory

    def forget(self, about: str, apply: bool = False, *, prefix: Sequence[str] = ()) -> dict[Namespace, Forgotten]:
        """`Memory.forget` in each namespace under `prefix`. That of the memory that was given reaches none of them."""
        validate_op_namespace(SearchOp(_labels(prefix)))
        return {namespace: self.memory(namespace).forget(about, apply) for namespace in self._namespaces(tuple(prefix))}

    def remembering(self, model: Runnable[Any, Any], namespace: Sequence[str] = (), **recall: Any) -> Remembering:
        """A chat model that is shown recalled memory, and whose conversation is stored.

        The recall's id, for `feedback`, is the reply's `response_metadata["recall_id"]`.

        Args:
            namespace: Whose memory. A "{user_id}" in a label is filled from the run's `configurable` or `context`.
            **recall: More arguments for `Memory.recall`, such as `budget` or `explore`.
        """
        labels = _labels(namespace)
        return Remembering(
            model, lambda config: self.memory([_filled(label, config) for label in labels]), _shared.Turns(recall)
        )

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Reads see the store as it was before the batch's puts, as in LangGraph's own stores."""
        ops = list(ops)
        for op in ops:
            validate_op_namespace(op)
        results = [self._read(op) for op in ops]
        puts: defaultdict[Namespace, dict[str, PutOp]] = defaultdict(dict)
        for op in ops:
            if isinstance(op, PutOp):
                puts[op.namespace][_stored_key(op.key)] = op
        for namespace, own in puts.items():
            self._write(self._memory.scoped(self._scope(namespace)), own)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """`batch`, in a thread."""
        return await asyncio.to_thread(self.batch, list(ops))

    def _read(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            found = self._items(op.namespace, [_stored_key(op.key)])
            return Item(**_item_fields(op.namespace, found[0])) if found else None
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, ListNamespacesOp):
            return self._list(op)
        return None

    def _write(self, memory: AnyMemory, puts: Mapping[str, PutOp]) -> None:
        values = {key: dict(op.value) for key, op in puts.items() if op.value is not None}
        try:
            json.dumps(values)  # Before a note is stored for one.
        except (TypeError, ValueError) as error:
            raise InputError(f"a value cannot be stored as JSON: {error}") from None
        texts = {key: text for key, value in values.items() if (text := self._indexed(value, puts[key]))}
        ids = {key: f"item-{_digest(key)}" for key in texts}
        if texts:
            memory.add_many({"id": ids[k], "text": texts[k], "tags": [_OURS], "metadata": {"key": k}} for k in texts)
        if values:
            memory.put_items(_OURS, values, notes=ids)
        if deleted := puts.keys() - values.keys():
            memory.delete_items(_OURS, deleted)

    def _indexed(self, value: dict[str, Any], op: PutOp) -> str:
        paths = self._fields if op.index is None else op.index
        if paths is None or paths == ["$"]:
            leaves = list(_leaves("", value))
            return _shared.text_of([text if len(leaves) == 1 else f"{name}: {text}" for name, text in leaves])
        return _shared.text_of([text for path in paths or () for text in get_text_at_path(value, path)])

    def _search(self, op: SearchOp) -> list[SearchItem]:
        namespaces, wanted = self._namespaces(op.namespace_prefix), op.offset + op.limit
        query = _shared.text_of(op.query)[:MAX_QUERY_CHARS]
        ranked = self._ranked(namespaces, query, op.filter or {}, wanted) if query and wanted else []
        seen = {(item.namespace, item.key) for item in ranked}
        others = (
            item
            for namespace in namespaces
            for item in self._scan(namespace, min(wanted, _ITEMS_PER_READ) if not op.filter else _ITEMS_PER_READ)
            if (namespace, item.key) not in seen and _passes(item.value, op.filter or {})
        )
        return list(islice(chain(ranked, others), op.offset, wanted))

    def _ranked(
        self, namespaces: Sequence[Namespace], query: str, filter: Mapping[str, Any], wanted: int
    ) -> list[SearchItem]:
        found: list[SearchItem] = []
        for start in range(0, len(namespaces), MAX_LIST_ITEMS):
            group = {self._scope(namespace): namespace for namespace in namespaces[start : start + MAX_LIST_ITEMS]}
            # A filter is applied to the hits, so more are asked for if too few pass.
            for k in dict.fromkeys(min(k, MAX_K) for k in (wanted, 10 * wanted, MAX_K)):
                hits = self._memory.scoped(next(iter(group))).search(query, k, tags=[_OURS], scopes=list(group))
                scores: defaultdict[Namespace, dict[str, float]] = defaultdict(dict)
                for hit in hits:
                    scores[group[hit.scope]][str(hit.note.metadata.get("key"))] = hit.relevance
                passing = [
                    SearchItem(**_item_fields(namespace, item), score=own[item.key])
                    for namespace, own in scores.items()
                    for item in self._items(namespace, list(own))
                    if _passes(item.value, filter)
                ]
                if len(passing) >= wanted or len(hits) < k:
                    break
            found += passing
        return sorted(found, key=lambda item: -(item.score or 0))

    def _scan(self, namespace: Namespace, step: int) -> Iterator[SearchItem]:
        offset = 0
        while page := self._items(namespace, None, limit=step, offset=offset):
            yield from (SearchItem(**_item_fields(namespace, item)) for item in page)
            if len(page) < step:
                return
            offset += step

    def _list(self, op: ListNamespacesOp) -> list[Namespace]:
        listed: dict[Namespace, None] = {}
        for namespace in self._namespaces(()):
            if len(listed) == op.offset + op.limit:
                break
            shown = namespace[: op.max_depth]
            fits = shown not in listed and all(_fits(namespace, one) for one in op.match_conditions or ())
            if fits and self._items(namespace, None, limit=1):
                listed[shown] = None
        return list(listed)[op.offset :]

    def _items(self, namespace: Namespace, keys: list[str] | None, **page: Any) -> list[items.Item]:
        return self._memory.scoped(self._scope(namespace)).get_items(_OURS, keys, **page)

    def _scope(self, namespace: Sequence[str]) -> str:
        """LangGraph forbids dots in a label. Slashes are escaped, so that a store on "a" never reads one on "a/b"."""
        return f"{self._memory.scope}/" + ".".join(namespace).replace("%", "%25").replace("/", "%2F")

    def _namespaces(self, prefix: Namespace) -> list[Namespace]:
        ends = (scope.removeprefix(self._scope(())) for scope in self._memory.scopes(self._scope(prefix)))
        found = (tuple(unquote(end).split(".")) for end in ends if "/" not in end)
        return sorted(namespace for namespace in found if namespace[: len(prefix)] == prefix)


def _stored_key(key: str) -> str:
    """Quoted, since LangGraph allows a blank one."""
    return json.dumps(key, ensure_ascii=False)


def _item_fields(namespace: Namespace, item: items.Item) -> dict[str, Any]:
    times = {"created_at": item.created, "updated_at": item.updated}
    return {"namespace": namespace, "key": json.loads(item.key), "value": item.value, **times}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def _leaves(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping):
        for key, part in value.items():
            yield from _leaves(str(key), part)
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _leaves(name, part)
    elif value is not None:
        yield name, str(value)


def _passes(value: Mapping[str, Any], filter: Mapping[str, Any]) -> bool:
    return all(_matches(value.get(key), wanted) for key, wanted in filter.items())


def _matches(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, Mapping):
        if any(key.startswith("$") for key in wanted):
            return all(_compares(value, name, operand) for name, operand in wanted.items())
        return isinstance(value, Mapping) and _passes(value, wanted)
    if isinstance(wanted, list | tuple):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(_matches, value, wanted))
    return bool(value == wanted)


def _compares(value: Any, name: str, operand: Any) -> bool:
    if name in ("$eq", "$ne"):
        return bool(value == operand) == (name == "$eq")
    if name not in _ORDERINGS:
        raise InputError(f"a filter has no operator {name!r:.40}; there are $eq, $ne, {', '.join(_ORDERINGS)}")
    try:
        return bool(_ORDERINGS[name](float(value), float(operand)))
    except (TypeError, ValueError, OverflowError):  # Texts, such as dates, compare as texts.
        return isinstance(value, str) and isinstance(operand, str) and _ORDERINGS[name](value, operand)


def _fits(namespace: Namespace, condition: MatchCondition) -> bool:
    size = len(condition.path)
    part = namespace[:size] if condition.match_type == "prefix" else namespace[max(len(namespace) - size, 0) :]
    return len(part) == size and all(wanted in ("*", label) for wanted, label in zip(condition.path, part, strict=True))


def _labels(namespace: Sequence[str]) -> Namespace:
    if isinstance(namespace, str):
        raise InputError(f"a namespace is a tuple of labels, such as ({namespace!r:.60},)")
    return tuple(namespace)


def _filled(label: str, config: RunnableConfig) -> str:
    def value(placeholder: re.Match[str]) -> str:
        name = placeholder[1]
        if (found := config["configurable"].get(name)) is None:
            with suppress(RuntimeError):  # There is no runtime outside a graph.
                context = getattr(get_runtime(), "context", None)
                found = context.get(name) if isinstance(context, Mapping) else getattr(context, name, None)
        if found is None:
            raise InputError(f"the namespace needs {name!r} in the run's `configurable` or `context`")
        return str(found)

    return _PLACEHOLDER.sub(value, label)
