"""Tell when two tasks ask for opposite things. To an embedder "turn it off" is nearly "turn it on".

Only the verbs that open a request are read, and only in English: "I can't log in" refuses nothing.
"""

from collections.abc import Callable
from functools import lru_cache

_OPENING_CHARS, _OPENING_WORDS = 200, 16
_PAIRS = (
    "enable activate on start resume/disable deactivate off stop pause",
    "add create insert/remove delete drop",
    "increase raise extend/decrease reduce lower shorten",
    "book reserve renew/cancel",
    "approve accept allow grant/reject deny decline revoke",
    "upgrade/downgrade", "open reopen/close", "show/hide", "buy/sell", "import/export", "upload/download",
)  # fmt: skip
_ACTS = {
    word: (pair, not side) for pair in _PAIRS for side, words in enumerate(pair.split("/")) for word in words.split()
}
_BEFORE_A_VERB = frozenset(["", "please", "and", "then", "to", "i", "we", "you"])
_SWITCHING = frozenset(["turn", "switch", "toggle"])
_WANTING = frozenset(["want", "wish", "need"])
_REFUSING = frozenset(["not", "never"])


def opposite_of(task: str) -> Callable[[str], bool]:
    """A test of other tasks. One that asks for both, as "stop it, then start it" does, is the opposite of neither."""
    mine = _requests(task[:_OPENING_CHARS])
    against = {(act, not wanted) for act, wanted in mine} - mine

    def is_opposite(other: str) -> bool:
        theirs = _requests(other[:_OPENING_CHARS])
        return not against.isdisjoint(theirs) and any(
            (act, not wanted) not in theirs for act, wanted in against & theirs
        )

    return is_opposite


@lru_cache(maxsize=2_048)
def _requests(task: str) -> frozenset[tuple[str, bool]]:
    """Each act that the task may ask for, and whether it is to be done, or else undone or left alone."""
    text = task.lower().replace("’", "'").replace("don't", "not").replace("do not", "not")
    words = ["", "", "", "", *text.split()[:_OPENING_WORDS]]
    found = set()
    for position in range(4, len(words)):
        before = words[position - 1]
        if before in _BEFORE_A_VERB or before[-1] in ".,:;!?":
            refused = before == "to" and words[position - 2] in _WANTING and words[position - 3] in _REFUSING
        elif before in _REFUSING and words[position - 2] in ("", "please"):
            refused = True
        else:
            continue
        verb = words[position].strip(".,!?")
        if verb in _SWITCHING:
            verb = next((word for later in words[position:] if (word := later.strip(".,!?")) in ("on", "off")), verb)
        act, wanted = _ACTS.get(verb) or (verb.removeprefix("un"), not verb.startswith("un"))
        found.add((act, wanted != refused))
    return frozenset(found)
