import pytest
from hypothesis import given
from hypothesis import strategies as st

from casenote import Message, ToolCall
from casenote.agent.comparison import paired_interval
from casenote.agent.grounding import ungrounded
from casenote.agent.history import BYTES_PER_TOKEN, Work, conversation, size, summary
from casenote.agent.judge import exact_match, f1


@given(
    st.lists(st.lists(st.lists(st.integers(0, 900), min_size=1, max_size=3), max_size=3), min_size=1, max_size=4),
    st.integers(100, 900),
)
def test_trimming_keeps_the_budget_and_never_splits_a_call_from_its_result(shape, budget):
    history = []
    for step, exchanges in enumerate(shape):
        history.append(Work(f"step {step}", result=None if step == len(shape) - 1 else "r" * 200))
        for turn, lengths in enumerate(exchanges):
            made = tuple(ToolCall(f"{step}.{turn}.{place}", "tool") for place in range(len(lengths)))
            results = [Message("tool", "é" * n, tool_call_id=call.id) for call, n in zip(made, lengths, strict=True)]
            history[-1].exchanges.append([Message("assistant", tool_calls=made), *results])
    messages = conversation(history, budget)
    asked = [call.id for message in messages for call in message.tool_calls]
    assert asked == [message.tool_call_id for message in messages if message.role == "tool"]
    assert Message("user", f"Step: step {len(shape) - 1}") in messages
    assert not shape[-1] or asked[-1].startswith(f"{len(shape) - 1}.{len(shape[-1]) - 1}.")
    assert max(size(messages), len(summary(history, budget).encode())) <= budget * BYTES_PER_TOKEN


@pytest.mark.parametrize(
    ("text", "source", "founded"),
    [
        ("209,235,074", "209235074", True),
        ("209.24 million", "209235074", True),
        ("about 209,240,000", "209235074", True),
        ("3.14159", "about 3.141592653", True),
        ("1234567", "1 234 567 people", True),
        ("in 1987", "", True),
        ("209235075", "209235074", False),
        ("20,923,507,400", "209235074", False),
        ("20923507", "209235074", False),
        ("31.4159", "about 3.141592653", False),
    ],
)
def test_grounding(text, source, founded):
    assert (not ungrounded(text, [source])) == founded


@pytest.mark.parametrize(
    ("given_answer", "expected", "same"),
    [
        ("The Beatles.", "beatles", True),
        ("209,235,074", "209235074", True),
        ("$2.50", "2.5", True),
        ("Sao Paulo", "São Paulo", True),
        ("U.S.A.", "USA", True),
        ("3.14", "314", False),
        ("-5", "5", False),
        ("A", "The", False),
        ("C++", "C", False),
        ("+", "-", False),
        ("काम", "कीम", False),
    ],
)
def test_exact_match(given_answer, expected, same):
    assert exact_match(given_answer, expected) == same


def test_f1_counts_shared_words():
    assert f1("born in Tavira", "Tavira") == 0.5
    assert f1("東京都", "東京") == 0.8


def test_ties_alone_leave_doubt_and_many_wins_do_not():
    low, high = paired_interval([0.0] * 15)
    assert (round(low, 3), round(high, 3)) == (-0.163, 0.163)
    assert paired_interval([1.0] * 10 + [0.0] * 10)[0] > 0
