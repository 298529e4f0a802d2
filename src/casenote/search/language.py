"""Notice text that the default embedder, which reads only English, cannot understand."""

import logging
import re
from collections.abc import Iterable

from casenote.embedding.loading import DEFAULT_EMBEDDER
from casenote.search.english import STOP_WORDS
from casenote.store import embedder_stamp
from casenote.store.database import Transaction

_SAMPLE_CHARS = 600
_WORD = re.compile(r"[^\W\d_]+")
_OTHER_SCRIPT = "[\u0370-\u1dff\u3040-\ud7af]"
# Common in a widely used language that has the Latin alphabet, and not in English.
_FOREIGN = frozenset(
    """
    ich und ist nicht mein meine meinem meinen meiner das der ein eine einen einem habe bin wir wie wo für auf zu
    je est et une mon pas les des pour dans avec suis quel quelle où ai du au nous
    el los las que mi una por con para qué es tengo dónde cuál estoy del y
    eu não meu minha uma em com os tenho é il che di sono mio mia ho della è
    ik het een mijn niet van heb och jag är på att jest się nie mam bir ve için saya yang dan
    """.split()  # noqa: SIM905
)
_NOTICE = (
    "This store holds text that is not English, which the default embedder reads poorly. "
    "To switch to one that reads 50 languages, run: casenote reembed --embedder multilingual"
)


def is_foreign(text: str) -> bool:
    """A foreign name or phrase within English does not count."""
    words = _WORD.findall(sample := text[:_SAMPLE_CHARS].lower())
    english = sum(word in STOP_WORDS for word in words if len(word) > 1 or word == "i")
    if not sample.isascii() and 3 * len(re.findall(_OTHER_SCRIPT, sample)) > sum(map(len, words)) + 6 * english:
        return True
    return len(_FOREIGN.intersection(words)) >= english + 2


def notice_once(transaction: Transaction, embedder: str, texts: Iterable[str]) -> None:
    if embedder == DEFAULT_EMBEDDER and any(map(is_foreign, texts)) and embedder_stamp.claim_notice(transaction):
        logging.getLogger("casenote").warning(_NOTICE)
