"""Notes as a model is shown them, and which of them its words came from."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from casenote.llm.text import one_line
from casenote.search.terms import fold, text_terms, words
from casenote.store.notes import StoredNote

_AUTHOR_CHARS = 30
_TELLING_LETTERS = 6


@dataclass(frozen=True, slots=True)
class Excerpt:
    """The start of a note's own text. Nothing that a model wrote is shown, so no word travels at second hand."""

    note: StoredNote
    author: str
    text: str

    @property
    def line(self) -> str:
        """Quoted, so that no note can pass for the prompt or for another note."""
        return f"{self.author}: {_quoted(self.text)}" if self.author else _quoted(self.text)

    @property
    def wording(self) -> str:
        return f"{self.author} {self.text}"


def excerpt(note: StoredNote, most: int) -> Excerpt:
    """`most` bounds the text as it is quoted."""
    text = one_line(note.text.lstrip(), most)
    while (excess := len(_quoted(text)) - 2 - most) > 0:
        text = text[: -(excess + 1) // 2]
    return Excerpt(note, one_line(note.fields.author or "", _AUTHOR_CHARS).replace('"', "'"), text)


def borrowed_from(written: str, own: Iterable[Excerpt], others: Iterable[Excerpt]) -> tuple[str, ...]:
    """The ids of the `others` that have a word which is in `written` and in none of `own`."""
    known = fold(" ".join(shown.wording for shown in own))
    foreign = set(text_terms(written)) - set(text_terms(known))
    folded = fold(written)

    def lent(other: Excerpt) -> bool:
        # A model may also run words together, as in the tag "LisbonMove".
        long_words = (word for word in words(other.wording) if len(word) >= _TELLING_LETTERS and text_terms(word))
        return not foreign.isdisjoint(text_terms(other.wording)) or any(
            word in folded and word not in known for word in long_words
        )

    return tuple(other.note.id for other in others if lent(other))


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
