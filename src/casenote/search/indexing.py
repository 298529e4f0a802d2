"""Turn notes and cases into passages for the index."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from casenote.context import Context
from casenote.embedding.base import Encoding
from casenote.search.dates import calendar_terms
from casenote.search.names import subject_terms
from casenote.search.splitting import split
from casenote.search.terms import as_array, text_terms
from casenote.search.topics import topic_terms
from casenote.search.traits import traits_of
from casenote.search.word_match import pack_words
from casenote.statements.reading import Reading, Speech
from casenote.store.passages import Passage
from casenote.store.values import digest, to_micros

# A description nudges a note's vector and never replaces it, so a poor one does little harm.
_DESCRIPTION_WEIGHT = 0.3
_DESCRIPTION_CHARS = 1_000
_ENCODED_AT_ONCE = 128


@dataclass(frozen=True, slots=True)
class Document:
    """What is indexed of an item. `description` is embedded and searchable; `labels` are only searchable."""

    text: str
    time: datetime
    author: str | None = None
    thread: str | None = None
    description: str = ""
    labels: str = ""
    role: str | None = None
    speech: Speech | None = None


def build_passages(
    context: Context,
    documents: Sequence[Document],
    known: Mapping[str, Encoding] = {},
    readings: Mapping[Speech | None, list[Reading]] = {},
) -> list[list[Passage]]:
    """Calls the embedder for the texts that are not `known`, so no transaction may be open."""
    pieces = [split(document.text) for document in documents]
    descriptions = ([one.description[:_DESCRIPTION_CHARS]] * bool(one.description) for one in documents)
    texts = [text for description, own in zip(descriptions, pieces, strict=True) for text in (*description, *own)]
    encodings = _encode(context, texts, known)
    built, embedder = [], context.embedding.embedder.name
    for document, own in zip(documents, pieces, strict=True):
        described, stated = next(encodings) if document.description else None, readings.get(document.speech, [])
        built.append(
            [
                _passage(document, piece, next(encodings), described, stated, embedder, first=not n)
                for n, piece in enumerate(own)
            ]
        )
    return built


def _encode(context: Context, texts: list[str], known: Mapping[str, Encoding]) -> Iterator[Encoding]:
    """A part at a time, since a passage's word vectors take a thousand times the room of its text."""
    for start in range(0, len(texts), _ENCODED_AT_ONCE):
        part = texts[start : start + _ENCODED_AT_ONCE]
        missing = [text for text in dict.fromkeys(part) if text not in known]
        fresh = dict(zip(missing, context.encode(missing), strict=True))
        yield from (known.get(text) or fresh[text] for text in part)


def _passage(
    document: Document,
    text: str,
    encoding: Encoding,
    described: Encoding | None,
    readings: list[Reading],
    embedder: str,
    *,
    first: bool,
) -> Passage:
    vector, words, terms = encoding.vector, pack_words(encoding), text_terms(text)
    if first and (document.description or document.labels):
        # Only new terms: a description that repeats the text must not count it twice.
        terms += sorted(set(text_terms(f"{document.description} {document.labels}")) - set(terms))
        if described:
            vector = vector + _DESCRIPTION_WEIGHT * described.vector
            words += pack_words(described, skip=encoding.words)
    terms += text_terms(document.author or "")
    terms += calendar_terms(document.time)
    terms += subject_terms(text) if first else []
    terms += topic_terms(encoding, embedder) if document.speech else []
    return Passage(
        author=document.author,
        thread=digest(document.thread) | 1 if document.thread else 0,
        time=to_micros(document.time),
        traits=traits_of(text, document.role, ((one.kind, one.text) for one in readings if one.text in text)),
        vector=np.rint(vector * (127 / max(float(np.abs(vector).max()), 1e-12))).astype(np.int8),
        terms=as_array(terms),
        words=words,
    )
