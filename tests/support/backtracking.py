"""Find text on which a regular expression takes more than linear time, by counting steps instead of seconds.

A small backtracking matcher runs the parse tree of `re`. It is fed texts that pump each unbounded repeat.
"""

import re
from functools import cache
from itertools import combinations
from re import _compiler, _parser
from re import _constants as op

_ALPHABET = "a A1_\n\t-./:\"'<>=,é字"
_REPEATS = (op.MAX_REPEAT, op.MIN_REPEAT, op.POSSESSIVE_REPEAT)
_ONE_CHARACTER = (op.LITERAL, op.NOT_LITERAL, op.IN, op.ANY)
_PUMPS = 10
# A bounded repeat is linear, but looks quadratic on a text shorter than its bound. So bounds are shrunk.
_BOUND = 3
_MAX_STEPS = 300_000


class _TooManySteps(Exception):
    pass


def slow_text(pattern: re.Pattern, method: str = "search") -> tuple[str, str] | None:
    """A prefix and a part to repeat after it, if `pattern.method` is slower than linear on them."""
    matcher = _Matcher(pattern)
    for prefix, pump in dict.fromkeys(matcher.attacks(matcher.tree, "")):
        try:
            one, two = (matcher.steps(prefix + pump * _PUMPS * n + "\0\n\0", method) for n in (1, 2))
            if two > 2 * one and matcher.steps(prefix + pump * _PUMPS * 3 + "\0\n\0", method) - two > two - one + 40:
                return prefix, pump
        except (_TooManySteps, RecursionError):
            return prefix, pump
    return None


class _Matcher:
    def __init__(self, pattern):
        source = pattern.pattern if isinstance(pattern.pattern, str) else pattern.pattern.decode("latin-1")
        self._letters = dict.fromkeys(_ALPHABET + source)
        self._classes = [re.compile(r"\w").match]
        self.tree = self._convert(_parser.parse(source, pattern.flags), pattern.flags)

    def _convert(self, parsed, flags):
        """Nodes as (kind, ...). `re` itself decides what one character or one anchor matches."""
        nodes = []
        for kind, value in parsed:
            if kind in _ONE_CHARACTER or kind is op.AT:
                test = _compiler.compile(_parser.SubPattern(_parser.State(), [(kind, value)]), flags).match
                if kind is op.AT:
                    nodes.append(("at", test))
                    continue
                nodes.append(("char", cache(test)))
                for part, code in value if kind is op.IN else [(kind, value)]:
                    if part in (op.LITERAL, op.RANGE):
                        self._letters[chr(code if part is op.LITERAL else code[0])] = None
                if kind is not op.LITERAL:
                    self._classes.append(nodes[-1][1])
            elif kind in _REPEATS:
                least, most, body = value
                most = None if most == op.MAXREPEAT else min(most, _BOUND)
                repeat = ("repeat", self._convert(body, flags), min(least, _BOUND), most, kind is op.MIN_REPEAT)
                nodes.append(("atomic", [repeat]) if kind is op.POSSESSIVE_REPEAT else repeat)
            elif kind is op.SUBPATTERN:
                nodes.append(("group", self._convert(value[3], (flags | value[1]) & ~value[2]), value[0]))
            elif kind is op.ATOMIC_GROUP:
                nodes.append(("atomic", self._convert(value, flags)))
            elif kind is op.BRANCH:
                nodes.append(("branch", [self._convert(option, flags) for option in value[1]]))
            elif kind in (op.ASSERT, op.ASSERT_NOT):
                behind = value[1].getwidth()[0] if value[0] < 0 else 0
                nodes.append(("look", self._convert(value[1], flags), kind is op.ASSERT, behind))
            elif kind is op.GROUPREF_EXISTS:  # Trying both sides only adds steps.
                nodes.append(("branch", [self._convert(side or [], flags) for side in value[1:]]))
            elif kind is op.GROUPREF:
                nodes.append(("again", value))
            else:
                raise NotImplementedError(kind)
        return nodes

    def attacks(self, nodes, prefix):
        """For each unbounded repeat: pump its body, two of its bodies in turn, and the way into it."""
        for node in nodes:
            if node[0] == "repeat" and node[3] is None:
                bodies = self._samples(node[1])
                yield from ((prefix, one + other) for one, other in combinations(bodies[:5], 2))
                for body in bodies:
                    yield from [(prefix, body), ("", prefix + body), ("", prefix or body)]
            for inner in node[1] if node[0] == "branch" else [node[1]] if isinstance(node[1], list) else []:
                yield from self.attacks(inner, prefix)
            prefix += self._samples([node])[0]

    def _samples(self, nodes):
        """Texts that `nodes` match: a shortest one first, then those that differ from it in one place."""
        options = [self._options(node) for node in nodes]
        first = [choices[0] for choices in options]
        varied = ([*first[:at], other, *first[at + 1 :]] for at, choices in enumerate(options) for other in choices[1:])
        return list(dict.fromkeys(map("".join, [first, *varied])))

    def _options(self, node):
        if node[0] == "char":  # One letter of each kind that the pattern's classes tell apart.
            kinds = {}
            for letter in filter(node[1], self._letters):
                kinds.setdefault(tuple(bool(test(letter)) for test in self._classes), letter)
            return list(kinds.values()) or [""]
        if node[0] == "repeat":
            bodies = self._samples(node[1])
            return [bodies[0] * node[2], *(body * max(node[2], 1) for body in bodies)]
        if node[0] == "branch":
            return [sample for option in node[1] for sample in self._samples(option)]
        return self._samples(node[1]) if node[0] in ("group", "atomic") else [""]

    def steps(self, text, method):
        self._text, self._steps, self._groups = text, 0, {}
        if method in ("match", "fullmatch"):
            self._run(self.tree, 0, 0, lambda end: end if method == "match" or end == len(text) else None)
        else:
            start = 0
            while start <= len(text):
                start = max(start + 1, self._run(self.tree, 0, start, _done) or 0)
        return self._steps

    def _run(self, nodes, index, at, then):
        """Where the whole match ends, or None. `then` matches whatever follows `nodes`."""
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise _TooManySteps
        if index == len(nodes):
            return then(at)
        node, text = nodes[index], self._text
        if node[0] == "char":
            return self._run(nodes, index + 1, at + 1, then) if at < len(text) and node[1](text[at]) else None

        def rest(end):
            return self._run(nodes, index + 1, end, then)

        match node:
            case "at", test:
                return rest(at) if test(text, at) else None
            case "branch", options:
                return _first(self._run(option, 0, at, rest) for option in options)
            case "atomic", body:
                end = self._run(body, 0, at, _done)
                return None if end is None else rest(end)
            case "look", body, wanted, behind:
                found = at >= behind and self._run(body, 0, at - behind, _done) is not None
                return rest(at) if found == wanted else None
            case "again", number:
                held = self._groups.get(number, "")
                return rest(at + len(held)) if text.startswith(held, at) else None
            case "group", body, number:
                return self._run(body, 0, at, lambda end: self._groups.update({number: text[at:end]}) or rest(end))
        return self._repeat(node, at, rest)

    def _repeat(self, node, start, rest):
        _, body, least, most, lazy = node
        waiting = [(start, 0, False)]  # A stack in place of recursion, which a long text would overflow.
        while waiting:
            at, count, leave = waiting.pop()
            if leave:
                if (end := rest(at)) is not None:
                    return end
                continue
            ends = []
            if count != most:
                self._run(body, 0, at, ends.append)
            onward = [(end, count + 1, False) for end in reversed(ends) if end > at or count < least]
            out = [(at, count, True)] if count >= least else []
            waiting += onward + out if lazy else out + onward
        return None


def _done(end):
    return end


def _first(results):
    return next((result for result in results if result is not None), None)
