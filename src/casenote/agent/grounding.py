"""Check a model's long numbers against its sources. Small models miscopy them, and all models miscalculate."""

import re
from collections.abc import Iterable
from decimal import Decimal
from difflib import SequenceMatcher

_NUMBER = re.compile(r"(?<![\w.])(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?", re.ASCII)
_GUESSED_RESULT = re.compile(r"\d\W{0,3}(=\W{0,3}\d[\d,.]*\W{0,3})$")
_MIN_DIGITS = 5  # Shorter ones, such as years, are copied well and are often simply known.
_MAX_DIGITS = 200
_MISCOPY_LIKENESS = 0.7


def ungrounded(text: str, sources: Iterable[str]) -> list[str]:
    """The long numbers in `text` that no source has, even allowing for rounding, units and separators."""
    wanted = [number for number in _numbers(text) if _is_long(_digits(number))]
    if not wanted:
        return []
    source = "\n".join(sources)
    known, unspaced = set(_numbers(source)), re.sub(r"(?<=\d)[ ,.'\u00a0\u202f](?=\d{3}(?!\d))", "", source)
    known.update(_numbers(unspaced))
    return [number for number in dict.fromkeys(wanted) if not any(_states(number, other) for other in known)]


def miscopied(number: str, results: Iterable[str]) -> str | None:
    """The number in a tool's results that `number` looks like a bad copy of. Of equals, the latest."""
    digits = _digits(number)
    found = [other for result in results for other in _numbers(result)][::-1]
    likeness = {other: SequenceMatcher(None, digits, _digits(other)).ratio() for other in found}
    best = max(likeness, key=likeness.__getitem__, default=None)
    return best if best and likeness[best] >= _MISCOPY_LIKENESS else None


def without_guess(step: str, sources: Iterable[str]) -> str:
    """A step such as "Calculate 48213 * 917 = 4506021", without the result that the planner made up."""
    guess = _GUESSED_RESULT.search(step)
    return step[: guess.start(1)].rstrip() if guess and ungrounded(guess[1], sources) else step


def swapped(text: str, wrong: str, right: str) -> str:
    return _NUMBER.sub(lambda match: right if match[0] == wrong else match[0], text)


def _numbers(text: str) -> list[str]:
    return [number for number in _NUMBER.findall(text) if len(number) <= _MAX_DIGITS]


def _is_long(digits: str) -> bool:
    """A round one, such as a million, is more often a unit than a result."""
    return len(digits.lstrip("0")) >= _MIN_DIGITS and len(digits.strip("0")) > 1


def _digits(number: str) -> str:
    return re.sub(r"\D", "", number)


def _states(number: str, source: str) -> bool:
    """Whether `number` is `source`, rounded or cut. A decimal may also be scaled, as in "209.24 million"."""
    stated, exact = (Decimal(text.replace(",", "")) for text in (number, source))
    if stated == exact:
        return True
    if "." in number:
        unit = Decimal(1).scaleb(-len(number.partition(".")[2]))
        return any(abs(exact.scaleb(shift) - stated) < unit for shift in (0, 2, -3, -6, -9, -12))
    digits = _digits(number)
    return abs(exact - stated) < Decimal(1).scaleb(len(digits) - len(digits.rstrip("0")))
