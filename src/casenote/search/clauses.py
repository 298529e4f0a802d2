"""Cut a text into clauses, each of which says one thing."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

MAX_CLAUSES = 48
MAX_CLAUSE_CHARS = 400
_EDGE_CHARS = 12_000  # People speak before and after what they paste, so a huge text is read at its two ends.
_SHORT_QUOTE = 160

_FENCE = re.compile(r"```|~~~")
_LINE = re.compile(r"[^\n\r]+")
_QUOTE = re.compile(
    r'"""[^"]{1,6000}"""|(?<!\d)"[^"]{1,3000}"|“[^“”]{1,3000}”|„[^„“”]{1,3000}[“”]|«[^«»]{1,3000}»|「[^「」]{1,3000}」'
    r"|(?<!\w)['‘](?=\w)(?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,600}['’](?!\w)"
    r"|<(\w{1,30})(?: [^<>]{0,200})?>[^<]{1,6000}</\1>|<!--[^<>]{1,3000}>"
)
_QUOTED_LINE = re.compile(r"\s{0,8}(?:>|\||//|/\*|#{1,6} |--\s|\$ )| {4}|\t")
_CODE_LINE = re.compile(r"[{}]\s{0,4}$|\);\s{0,4}$|^\s{0,40}(?:def|class|import|const|let|var|return) \S{1,80} ?[=(:]")
_BULLET = re.compile(r"\s*(?:(?:[-*•>]|\d{1,2}[.)])\s+)?")
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z])(?<!\b[DdMmSs][rst])(?<!\b[Mm]rs)(?<!\b[Pp]rof)(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bapprox)"
    r"[.!?…][\"”’')]?(?=\s)|[。！？]"
)
_SUBJECT = (
    r"(?:i|im|ive|we|my|our|he|she|they|it['’]s|it is|its a|please|pls|always|never|don['’]?t|do not|from now on"
    r"|(?:can|could|would|will|do) (?:you|u)|(?:how|what|which|where|why) (?:do|can|should|is|are|would)|what['’]?s"
    r"|is (?:it|there|that)|should i|any (?:tips|ideas?|advice)|btw|anyway|by the way"
    r"|(?:(?-i:[A-Z])\w{1,20}|the(?: \w{1,20}){1,3}) (?:is|has|runs|lives|works))\b"
)
_PREDICATE = r"(?:work|live|have|am|drive|own|study|teach|speak|love|hate|prefer|allergic|moved|started)\b"
_JOINT = re.compile(
    r"(?P<colon>:\s)|;\s|\s[-–—]{1,2}\s|—|；"
    rf"|(?P<listed>(?:,? (?:and|but|so|though|because|plus|also|oh and|and also)|,) )(?=(?:now |also )?{_SUBJECT})"
    rf"|(?P<elided>,? (?:and|but) |, )(?={_PREDICATE})| (?=btw |anyway |by the way,? \w)",
    re.IGNORECASE,
)
_HAS_SUBJECT = re.compile(r"\b(?:i|im|ive|we|my|our|is|are|has|you|me)\b", re.IGNORECASE)
_SPEAKER = re.compile(r"\b(?:i|im|we)\b", re.IGNORECASE)
# What follows these depends on them: "if I moved, I would ...", "when I ask for code, never ...".
_DEPENDENT = re.compile(
    r"(?:\w{1,9},? ){0,2}(?:if|when|whenever|unless|suppose|imagine|pretend|say|assuming|every time|any ?time|each time"
    r"|once|before|until|in (?:my|the|this) (?:story|novel|game)|just (?:for )?this"
    r"|for (?:this|now|today|all|any|every)|from (?:now|here)|going forward|in (?:the )?future)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Clause:
    """`text` is the span of the whole from `start`. `quoted` means that its marks show it to be another's words."""

    text: str
    start: int
    quoted: bool = False

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def own_words(self) -> str:
        """With each quotation of more than a name or a term left blank."""
        return _QUOTE.sub(lambda quote: '"..."' if quote[0].count(" ") > 1 else quote[0], self.text)


def split_clauses(text: str) -> list[Clause]:
    """At most MAX_CLAUSES, in order, without code. A text of one clause comes back whole, full stop included."""
    if len(text) <= 2 * _EDGE_CHARS:
        clauses = list(_clauses(text, 0, in_code=False))
    else:
        tail = len(text) - _EDGE_CHARS
        in_code = len(_FENCE.findall(text, 0, tail)) % 2 == 1
        clauses = [*_clauses(text[:_EDGE_CHARS], 0, in_code=False), *_clauses(text[tail:], tail, in_code=in_code)]
    if len(clauses) > MAX_CLAUSES:
        del clauses[MAX_CLAUSES * 3 // 4 : -MAX_CLAUSES // 4]
    return clauses


def _clauses(text: str, offset: int, *, in_code: bool) -> Iterator[Clause]:
    quotes = [match.span() for match in _QUOTE.finditer(text)]

    def quote_at(position: int) -> int:
        """The length of the quotation that holds this position, or 0."""
        found = bisect_right(quotes, (position, len(text) + 1))
        start, end = quotes[found - 1] if found else (0, 0)
        return end - start if position < end else 0

    for line in _LINE.finditer(text):
        fences = len(_FENCE.findall(line[0]))
        skipped = in_code or _CODE_LINE.search(line[0])
        in_code ^= fences % 2 == 1
        if skipped:
            continue
        bullet, fence = _BULLET.match(line[0]), _FENCE.search(line[0])
        start = line.start() + (bullet.end() if bullet else 0)
        stop = line.start() + fence.start() if fence else line.end()
        marked = bool(_QUOTED_LINE.match(line[0]))
        ends = (match.end() for match in _SENTENCE_END.finditer(text, start, stop))
        for end in [*(end for end in ends if not 0 < quote_at(end) <= _SHORT_QUOTE), stop]:
            joints = [joint for joint in _JOINT.finditer(text, start, end) if not quote_at(joint.start())]
            for first, last in _cut(text, start, end, joints):
                piece = text[first:last].lstrip()
                first = last - len(piece)
                if any(map(str.isalpha, piece := piece[:MAX_CLAUSE_CHARS].rstrip())):
                    yield Clause(piece, offset + first, marked or quote_at(first) > 0)
            start = end


def _cut(text: str, start: int, end: int, joints: list[re.Match[str]]) -> Iterator[tuple[int, int]]:
    for joint in joints:
        left = text[start : min(joint.start(), start + MAX_CLAUSE_CHARS)].strip()
        if _stands_alone(left, joint) and " " in text[joint.end() : min(end, joint.end() + 60)].strip():
            yield start, joint.start() + bool(joint["colon"])
            start = joint.end()
    yield start, end


def _stands_alone(left: str, joint: re.Match[str]) -> bool:
    size = len(left.split())
    if size < 2 or _DEPENDENT.match(left):
        return False
    if joint["elided"]:
        return bool(_SPEAKER.search(left))
    if joint["listed"] == ", ":
        return size >= 5 or bool(_HAS_SUBJECT.search(left))
    return size >= 3 or bool(_HAS_SUBJECT.search(left))
