"""Turn notes and cases into passages for the index."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from casenote.context import Context
from casenote.embedding.base import Encoding
from casenote.search.dates import calendar_terms
from casenote.search.names import subject_terms
from casenote.search.splitting import split
from casenote.search.terms import as_array, text_terms
from casenote.search.traits import traits_of
from casenote.search.word_match import pack_words
from casenote.statements.reading import Reading, Speech
from casenote.store.passages import Passage
from casenote.store.values import digest, to_micros

# A description nudges a note's vector and never replaces it, so a poor one does little harm.
_DESCRIPTION_WEIGHT = 0.3
_DESCRIPTION_CHARS = 1_000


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
    descriptions = (document.description[:_DESCRIPTION_CHARS] for document in documents if document.description)
    texts = list(dict.fromkeys([*(piece for own in pieces for piece in own), *descriptions]))
    texts = [text for text in texts if text not in known]
    encodings = {**known, **dict(zip(texts, context.encode(texts), strict=True))}
    return [
        [
            _passage(document, piece, encodings, readings.get(document.speech, []), first=position == 0)
            for position, piece in enumerate(own)
        ]
        for document, own in zip(documents, pieces, strict=True)
    ]


def _passage(
    document: Document, text: str, encodings: dict[str, Encoding], readings: list[Reading], *, first: bool
) -> Passage:
    encoding = encodings[text]
    vector, words, terms = encoding.vector, pack_words(encoding), text_terms(text)
    if first and (document.description or document.labels):
        # Only new terms: a description that repeats the text must not count it twice.
        terms += sorted(set(text_terms(f"{document.description} {document.labels}")) - set(terms))
        if document.description:
            described = encodings[document.description[:_DESCRIPTION_CHARS]]
            vector = vector + _DESCRIPTION_WEIGHT * described.vector
            words += pack_words(described, skip=encoding.words)
    terms += text_terms(document.author or "")
    terms += calendar_terms(document.time)
    terms += subject_terms(text) if first else []
    return Passage(
        author=document.author,
        thread=digest(document.thread) | 1 if document.thread else 0,
        time=to_micros(document.time),
        traits=traits_of(text, document.role, ((one.kind, one.text) for one in readings if one.text in text)),
        vector=np.rint(vector * (127 / max(float(np.abs(vector).max()), 1e-12))).astype(np.int8),
        terms=as_array(terms),
        words=words,
    )
