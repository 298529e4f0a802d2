"""Simulated work on the sample, so that the inspector has history, runs and impact to show.

The outcomes are drawn at random from planted effects. What casenote makes of them is real.
"""

import random
from collections.abc import Callable

from casenote.cli.demo.tour import add_chats, add_label_tries
from casenote.memory import Memory
from casenote.records.runs import Run, RunUsage, Step
from casenote.times import now

OUTCOMES = 600

_SEED = 1
_EXPLORE = 0.3
_BASE_CHANCE = 0.55
_EARLIER_PARCELS = (7305, 7466, 7590)
_CUSTOMERS = [
    "Ada",
    "Bram",
    "Cleo",
    "Dov",
    "Edda",
    "Finn",
    "Greta",
    "Hugo",
    "Isla",
    "Jory",
    "Kit",
    "Lena",
    "Moss",
    "Nell",
    "Otto",
    "Pru",
    "Quin",
    "Rhea",
    "Sven",
    "Tova",
]
# For each task, what is added to its chance of success by being shown the case of a certain task.
_EFFECTS = {
    "Refund the duplicate card charge of {}": {"Refund a duplicate card charge": 0.4},
    "Trace the missing parcel sent to {}": {"Trace a parcel that never arrived": 0.4, "Trace a missing parcel": -0.55},
}


def simulate(memory: Memory, progress: Callable[[int, int], object]) -> None:
    memory.update("refund-limit", "Refunds above 80 crowns need approval from me or from Ines.")
    memory.update("ferry-new", "New timetable: the mail ferry now leaves Pier 5 at 06:45, Monday to Saturday.")
    chance = random.Random(_SEED)
    for done in range(1, OUTCOMES + 1):
        task = chance.choice(list(_EFFECTS))
        recall = memory.recall(task.format(chance.choice(_CUSTOMERS)), k=2, explore=_EXPLORE)
        added = sum(_EFFECTS[task].get(case.task, 0) for case in recall.imitate)
        memory.feedback(recall.id, reward=float(chance.random() < _BASE_CHANCE + added))
        progress(done, OUTCOMES)
    add_chats(memory)
    add_label_tries(memory)
    refund = _save_run(
        memory,
        "The bakery was charged twice for parcel {}. Put it right.",
        7741,
        {
            "Compare the receipt numbers": ("find_payments", '{"parcel": 7741}', "R-310 at 09:02, R-311 at 09:03"),
            "Refund only the later payment": ("refund", '{"receipt": "R-311"}', "Refunded 14 crowns"),
        },
        "Refunded the second payment, R-311, of 14 crowns.",
    )
    memory.rate(refund, 1.0, reason="simulated rating")
    _save_run(
        memory,
        "Parcel {} never arrived at Little Marrow. Where is it?",
        7802,
        {
            "Read its last scan": ("last_scan", '{"parcel": 7802}', "On the van, Tuesday 15:10"),
            "Check the locker at the chapel": ("open_locker", '{"site": "chapel"}', "Holds 7802 and 7809"),
        },
        "It missed the causeway, and is waiting in the locker at the chapel.",
    )


def _save_run(memory: Memory, wording: str, parcel: int, calls: dict[str, tuple[str, str, str]], answer: str) -> str:
    """`calls` has, for each step of the plan, a tool's name, arguments and output."""
    task, plan = wording.format(parcel), tuple(calls)
    # A plan is served on its record, and the rewards above came without plans.
    for earlier in _EARLIER_PARCELS:
        memory.add_case(wording.format(earlier), plan, 1.0)
    recall = memory.recall(task, k=2)
    steps = [Step("plan", plan=plan)]
    for step, (tool, arguments, output) in calls.items():
        steps += [Step("step", step), Step("tool", output, tool=tool, arguments=arguments)]
    run = Run(
        id=recall.id,
        task=task,
        status="answered",
        answer=answer,
        error=None,
        plan=plan,
        steps=(*steps, Step("answer", answer)),
        notes=tuple(note.id for note in recall.notes),
        cases=tuple(case.id for case in (*recall.imitate, *recall.avoid)),
        planner="simulated",
        executor="simulated",
        usage=RunUsage(tool_calls=len(calls)),
        created=now(),
    )
    memory.add_run(run)
    return run.id
