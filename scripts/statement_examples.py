"""Read `statement_data/`, word its clauses in more ways, and pair them. A model wrote and labelled all of it.

`## slot flags` opens a block. Items are parted by ` | `, and each takes the last mark given:
= states, > changes, - ends, + adds, ! states something else nearby, ~ states nothing, ? asks for the slot.
[Value], {old value} and <subject> mark the words' parts. In the slot `other`, each line is one matter.
"""

import json
import random
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from casenote.search.clauses import split_clauses
from casenote.statements import heads

MODES = {"=": heads.PLAIN, "!": heads.PLAIN, ">": heads.CHANGES, "-": heads.ENDS, "+": heads.ADDS}
UNRELATED, REPEATS, REPLACES = (1, 0, 0), (0, 1, 0), (0, 0, 1)
OVERHEARD = "overheard"  # chatter, a fact or a preference: which, nobody has said
_BROAD_SLOTS = {
    "belonging",
    "disliking",
    "liking",
    "limit",
    "relative",
    "skill",
}  # An item answers few of their questions.
_OVERHEARD = 600  # clauses of each chat
_MARKED = re.compile(r"\[([^]]*)]|\{([^}]*)}|<([^>]*)>|([^[{<]+)")
_VALUE = re.compile(r"\[([^]]*)]")
_PEOPLE = (
    "My sister", "My brother", "My mom", "My dad", "My wife", "My husband", "My son", "My daughter", "My friend Jo",
    "My colleague", "My neighbour", "My cousin", "My girlfriend", "My partner", "My boss", "My roommate", "Our intern",
    "Tom", "Maria", "Chen", "Amir", "Keisha", "Olga", "Raj", "Emma", "Diego", "Grandma", "Mum", "He", "She",
)  # fmt: skip
_FAMILY = ("My son", "My daughter", "My wife", "My husband", "My partner")
_OPENINGS = (
    "btw ", "FYI, ", "Oh, ", "Also, ", "So ", "Well, ", "ok so ", "Just so you know, ", "Hey, ", "By the way, ",
    "Honestly ", "Anyway, ", "And ", "Yeah, ", "hmm, ", "Oh and ", "For the record, ", "But ",
)  # fmt: skip
_REMINDERS = ("Remember that ", "Note that ", "Keep in mind ", "Don't forget ", "Please remember ", "You should know ")
_NEWS = ("Update: ", "Big news: ", "Actually, ", "Quick update, ", "Guess what, ", "Good news, ", "Heads up, ")
_ENDINGS = (" lol", " btw", ", by the way", ", thanks", " :)", ", if that helps", " haha", ", you know", " tbh")
_ASIDES = (
    ", which is great", ", so keep that in mind", ", as I mentioned", ", for what it's worth", ", believe it or not",
    ", which took some getting used to", ", in case it matters", ", and it's been a lot", ", long story",
)  # fmt: skip
_STANDING = (
    "Can you always {}?", "Could you please always {}?", "You should always {}", "I'd appreciate it if you'd always {}",
    "It'd be great if you could {} from now on", "I'd like you to {} in future", "Make sure you {} every time",
    "Remember to {} whenever we talk", "Going forward, {}", "Can you {} from now on?", "Would you {} going forward?",
    "As a rule, {}", "I want you to {}, permanently", "Try to {} in all your answers",
    "I'd be glad if you'd {} in general",
)  # fmt: skip
_FORBIDDING = (
    "Can you please never {}?", "Could you not {} anymore?", "You should never {}", "I'd rather you didn't {}",
    "I'd appreciate it if you didn't {}", "Please don't ever {}", "I hate it when you {}", "Do not {}, ever",
    "I don't want you to {} again", "It's annoying when you {}", "No need to {} in future",
)  # fmt: skip
_ONCE = (
    "Just this once, {}", "For this one, {}", "This time {}", "Can you {} here?", "For now, {}", "Should I always {}?",
    "My teacher told me to always {}", "Is it wise to never {}?", "I'll try to {}", "The guide says to never {}",
)  # fmt: skip
_SLANG = {"you": "u", "your": "ur", "please": "pls", "with": "w", "are": "r", "about": "abt", "because": "cos"}
_IRREGULAR = {"have": "has", "am": "is", "do": "does", "go": "goes", "don't": "doesn't", "study": "studies"}
_UNCHANGED = re.compile(r"\w+ed|can't|can|must|won't|got|quit|left|was|sold|bought|became|gave|took|went|put|lost|grew")


@dataclass(frozen=True)
class Example:
    marked: str
    mark: str
    slot: str
    flags: frozenset[str]
    matter: int  # Those that share it are about the same thing.
    source: int  # The item that this is a wording of.
    fold: int
    subject: str = ""

    @property
    def text(self) -> str:
        return re.sub(r"[][{}<>]", "", self.marked)

    @property
    def value(self) -> str:
        return " ".join(_VALUE.findall(self.marked)).lower()

    @property
    def parts(self) -> list[int]:
        order = (heads.VALUE, heads.OLD_VALUE, heads.SUBJECT, heads.KEY)
        spans = [(m[m.lastindex], order[m.lastindex - 1]) for m in _MARKED.finditer(self.marked)]
        letters = [part for span, part in spans for word in heads.words_of(span) if span.strip() for _ in word]
        parts, at = [], 0
        for word in heads.words_of(self.text):
            parts.append(letters[min(at, len(letters) - 1)])
            at += len(word)
        return parts

    @property
    def kind(self) -> int:
        if self.mark == "?":
            return heads.QUESTION
        if self.mark == "~":
            asks = heads.QUESTION if self.marked.endswith("?") else heads.CHATTER
            return {"paste": heads.PASTES, "lead": heads.INTRODUCES}.get(self.slot, asks)
        if "instruction" in self.flags:
            return heads.INSTRUCTION
        return heads.PREFERENCE if "preference" in self.flags else heads.FACT

    @property
    def constraint(self) -> bool:
        ours = not self.subject or (self.subject in _FAMILY and self.slot in ("allergy", "diet", "limit"))
        return "constraint" in self.flags and self.mark in "=>+" and ours


def read_examples(folds: int) -> list[Example]:
    examples: list[Example] = []
    chance, matters = random.Random(0), {}
    for path in sorted((Path(__file__).parent / "statement_data").glob("*.txt")):
        for line in path.read_text().splitlines():
            if line.startswith("## "):
                slot, *flags = line[3:].split()
                matter = len(examples) if slot == "other" else matters.setdefault(slot, len(examples))
                continue
            by_line = slot == "other" and "apart" not in flags
            matter, fold = len(examples) if by_line else matter, chance.randrange(folds)
            for item in line.split(" | "):
                if item[0] in "=>-+!~?" and item[1] == " ":
                    mark, item = item[0], item[2:]
                own = fold if by_line else chance.randrange(folds)
                examples.append(Example(item, mark, slot, frozenset(flags), matter, len(examples), own))
    return examples


def read_overheard(data: Path, folds: int, chance: random.Random) -> list[Example]:
    """Clauses from BEAM's chats 1 to 4 and LoCoMo's first four, which hardly ever instruct or constrain.

    Without them, whatever is unlike the written examples passes for an instruction. Those that might are left out.
    """
    chats = [
        [
            turn["content"].split("->->")[0]
            for turn in _objects(json.loads(path.read_text()))
            if turn.get("role") == "user"
        ]
        for path in (data / "beam" / str(number) / "chat.json" for number in range(1, 5))
    ]
    for own in json.loads((data / "locomo" / "locomo10.json").read_text())[:4]:
        chats.append([turn["text"] for turn in _objects(own["conversation"]) if "dia_id" in turn])
    examples = []
    for number, chat in enumerate(chats):
        texts = sorted({clause.own_words for text in chat for clause in split_clauses(text)})
        texts = [
            text for text in texts if not re.search(r"(?i)^always|prefer|allerg|intoleran|vegan|dairy|[][{}<>]", text)
        ]
        for text in chance.sample(texts, min(len(texts), _OVERHEARD)):
            might_state = re.search(r"(?i)\b(?:i|my|we|our)\b|\d", text) and not text.endswith("?")
            slot = OVERHEARD if might_state else "chatter"
            slot = "paste" if text.endswith(":") else slot
            examples.append(Example(text, "~", slot, frozenset(), -1 - number, -1 - len(examples), number % folds))
    return examples


def _objects(value: object) -> list[dict]:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return [value] * isinstance(value, dict) + [found for part in inner for found in _objects(part)]


def vary(examples: list[Example]) -> list[Example]:
    """Each example, and the same with other values, about other people, and typed in other ways."""
    values = defaultdict(list)
    for example in examples:
        if example.mark in "=>+" and example.value:
            values[example.slot.removeprefix("dis"), example.slot == "other" and example.matter] += [example.value]
    varied = []
    for example in examples:
        own, chance = [example], random.Random(example.marked)
        stated = example.kind in (heads.FACT, heads.PREFERENCE)
        revalued = (
            example.mark == "=" if example.slot == "other" else example.mark != "!" and example.slot != "drinking"
        )
        if stated and example.value and revalued:
            pool = values[example.slot.removeprefix("dis"), example.slot == "other" and example.matter]
            others = [value for value in pool if value != example.value]
            alike = [value for value in others if _form(value) == _form(example.value)] or others
            for value in chance.sample(alike, min(len(alike), 3 if example.mark == "-" else 1)):
                own.append(replace(example, marked=_VALUE.sub(f"[{value}]", example.marked, count=1)))
        if stated or (example.mark in "~?" and chance.random() < 0.15):
            people = [*_few_people(example), chance.choice([*_PEOPLE, *["User"] * 20])]
            own += filter(None, [_about(chance.choice(own), chance.choice(people))])
        if example.mark == "=" and stated and chance.random() < 0.3:
            own.append(_retold(chance.choice(own[:2]), chance))
        if (
            example.slot == "other"
            and example.mark == "="
            and (named := re.match(r"(My|Our|The) ([\w ]+ )(is|are) \[", example.marked))
        ):
            own.append(replace(example, marked=f"What {named[3]} {named[1].lower()} {named[2].strip()}?", mark="?"))
        if example.mark == "?":
            own += filter(None, [_asked_about(example, chance.choice([*_few_people(example), "User"]))])
        if example.kind == heads.INSTRUCTION:
            own += _reframed(example, chance)
        varied += [*(_stopped(one, chance) for one in own), _retyped(chance.choice(own), chance)]
    return list({example.marked: example for example in varied}.values())


def _form(value: str) -> tuple[bool, bool, bool]:
    return any(map(str.isdigit, value)), value.startswith(("a ", "an ", "the ", "my ")), value.count(" ") > 1


def _about(example: Example, person: str) -> Example | None:
    name = "The user" if person == "User" and example.source % 2 else person
    name = name if person == "User" else f"<{name}>"
    first, _, rest = example.marked.partition(" ")
    verb, _, tail = rest.partition(" ")
    if first == "My" and person not in ("He", "She"):
        marked = f"{name}'s {rest}"
    elif first in ("I'm", "I've"):
        marked = f"{name} {'is' if first.endswith('m') else 'has'} {rest}"
    elif first == "I" and re.fullmatch(r"[a-z']+", verb) and verb not in ("also", "just", "never", "really", "only"):
        verb = _IRREGULAR.get(verb) or (verb if _UNCHANGED.fullmatch(verb) else f"{verb}s")
        marked = f"{name} {verb} {tail}"
    else:
        return None
    marked = re.sub(r"\bmy\b", "their", marked)
    return replace(example, marked=marked, subject="" if person == "User" else person)


def _few_people(example: Example) -> list[str]:
    """Few to a matter, so that pairs about the same one occur."""
    return random.Random(example.matter).sample(_PEOPLE, 1 if example.slot == "other" else 3)


def _asked_about(example: Example, person: str) -> Example | None:
    name = "the user" if person == "User" else f"<{person.replace('My ', 'my ').replace('Our ', 'our ')}>"
    for pattern, wording in ((r"\bdo I\b", f"does {name}"), (r"\bam I\b", f"is {name}"), (r"\bmy\b", f"{name}'s")):
        marked, found = re.subn(pattern, wording, example.marked, count=1, flags=re.IGNORECASE)
        if found and person not in ("He", "She") and len(re.findall(r"(?i)\b(?:i|my|me)\b", example.marked)) == 1:
            return replace(example, marked=marked, subject="" if person == "User" else person)
    return None


def _retold(example: Example, chance: random.Random) -> Example:
    """A plain statement as news, as still true, or as no more than a thought."""
    text = example.marked
    lowered = text if text.startswith(("I ", "I'")) else text[0].lower() + text[1:]
    many = "many" in example.flags
    match chance.randrange(4):
        case 0:
            ending = chance.choice([" now", " these days", " as of this week", " since last month"])
            return replace(example, marked=text + ending, mark="+" if many else ">")
        case 1:
            return replace(
                example, marked=re.sub(r"^(I'm|I|We're|We)\b(?!')|\b(is|are)\b", r"\g<0> still", text, count=1)
            )
        case 2:
            return replace(example, marked=chance.choice(_REMINDERS) + lowered)
    doubt = chance.choice(["What if ", "Suppose ", "Imagine ", "Let's pretend ", "I wonder if ", "I dreamt ", "If "])
    return replace(example, marked=re.sub(r"[][{}<>]", "", doubt + lowered), mark="~")


def _reframed(example: Example, chance: random.Random) -> list[Example]:
    """What "Always ..." or "Never ..." asks for, asked in other ways, and asked only once."""
    order = re.fullmatch(r"(?:(Always)|Never|Don't) ([a-z[][^,]*)", example.marked)
    if not order:
        return []
    frames = chance.sample(_STANDING if order[1] else _FORBIDDING, 3)
    plain = re.sub(r"[][]", "", order[2])
    once = [replace(example, marked=frame.format(plain), mark="~") for frame in chance.sample(_ONCE, 2)]
    return [*(replace(example, marked=frame.format(order[2])) for frame in frames), *once]


def _stopped(example: Example, chance: random.Random) -> Example:
    if example.marked.endswith("?"):
        return example
    if re.match(r"(?:Can|Could|Would) you", example.marked):
        return replace(example, marked=example.marked + "?")
    stops = [":", ":", ".", ""] if example.slot in ("paste", "lead") else [".", ".", ".", "", "", "!"]
    return replace(example, marked=example.marked + chance.choice(stops))


def _retyped(example: Example, chance: random.Random) -> Example:
    text, asks = example.marked.removesuffix("?"), example.marked.endswith("?")
    if example.mark in MODES and chance.random() < 0.25:
        text = re.sub(r"^(?:I'm|I've|I|My|The|We|Our) ", "", text)
    if chance.random() < 0.4:
        text = chance.choice(_NEWS if example.mark in ">-" and chance.random() < 0.5 else _OPENINGS) + text
    elif example.kind in (heads.INSTRUCTION, heads.PASTES) or example.slot == "chatter":
        text = text if re.match(r"I|My|Th|We|You|Please|Wh|How", text) or chance.random() < 0.7 else f"Please {text}"
    if chance.random() < 0.3:
        text += chance.choice(_ASIDES if example.mark != "?" and chance.random() < 0.5 else _ENDINGS)
    if chance.random() < 0.5:
        text = " ".join(_SLANG.get(word, word) for word in text.lower().replace("'", "").split())
    if chance.random() < 0.25 and (spots := [m.start() for m in re.finditer(r"(?<=[a-z]{2})[a-z]{3}", text)]):
        at = chance.choice(spots)
        text = text[:at] + chance.choice([text[at + 1] + text[at], text[at + 1]]) + text[at + 2 :]
    if asks:
        return replace(example, marked=text + "?" if example.mark == "~" or chance.random() < 0.5 else text)
    return _stopped(replace(example, marked=text), chance)


def answers(said: Example, question: Example) -> bool | None:
    """None where the labels do not tell."""
    if said.matter != question.matter:
        return None if {said.slot, question.slot} & _BROAD_SLOTS else False
    if said.subject != question.subject:
        return None if said.subject in ("He", "She") else False
    return False if said.mark in "~!" else None if said.slot in _BROAD_SLOTS else True


def verdict(old: Example, new: Example) -> tuple[float, float, float] | None:
    """The chances of unrelated, repeats and replaces; None where the labels do not tell."""
    if new.mark in "~?" or old.subject != new.subject:
        return None if {old.subject, new.subject} & {"He", "She"} and old.subject and new.subject else UNRELATED
    if old.source == new.source and old.value == new.value:
        return REPEATS
    if {old.slot, new.slot} == {"liking", "disliking"}:
        return REPLACES if old.value == new.value else UNRELATED
    if old.matter != new.matter:
        return UNRELATED
    if "apart" in old.flags or "!" in old.mark + new.mark:
        return None if old.source == new.source else UNRELATED
    if "instruction" in old.flags:
        return REPLACES
    if old.mark == "-":
        revived = new.mark != "-" and (old.value == new.value or (not old.value and new.mark == ">"))
        return REPLACES if revived else UNRELATED if "many" in old.flags else None
    if new.mark == "-":
        return REPLACES if new.value in ("", old.value) else None if "loose" in old.flags else UNRELATED
    if old.value == new.value or old.slot == "drinking":
        return REPEATS
    if "many" in old.flags:
        return UNRELATED
    if new.mark == ">" or old.slot == "other" or old.source == new.source:
        return REPLACES
    # "I live in Berlin" and then "My flat is in Mitte": other words may only add detail.
    return (0.65, 0, 0.35) if "loose" in old.flags else (0.3, 0, 0.7)
