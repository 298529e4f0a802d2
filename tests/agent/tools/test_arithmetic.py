import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from casenote.agent.tools.arithmetic import calculate
from casenote.errors import InputError


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("73519 * 2846", "209235074"),
        ("73,519 × 2,846 =", "209235074"),
        ("0.1 + 0.2", "0.3"),
        ("2^100", str(2**100)),
        ("-2**2 + 1e3", "996"),
        ("1/3", "about 0.333333333333333 (exactly 1/3)"),
        ("1/3*3", "1"),
        ("math.sqrt(2.25)", "1.5"),
        ("sqrt(2)", "about 1.4142135623731"),
        ("1.0001 ** 36500", "about 38.4676455311505"),
        ("max(1,234)", "234"),
        ("round(2.665, 2)", "2.67"),
        ("factorial(5) // 7 % 5", "2"),
    ],
)
def test_results(expression, expected):
    assert calculate(expression) == expected


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("9**9**9", "too large"),
        ("1e999999999", "too large"),
        ("factorial(10**9)", "too large"),
        ("round(1, 10**9)", "too large"),
        ("10**2000 * 10**2000", "too large"),
        ("1/0", "zero"),
        ("(-8)**0.5", "not a real number"),
        ("1,5 + 2", "Use only"),
        ("print(1)", "Use only"),
        ("'a' * 3", "Use only"),
        ("1+" * 999, "longer than"),
    ],
)
def test_refusals(expression, cause):
    with pytest.raises(InputError, match=cause):
        calculate(expression)


@settings(derandomize=True, deadline=None)
@given(st.integers(), st.integers(), st.integers(min_value=1))
def test_whole_numbers_are_exact(a, b, c):
    assert calculate(f"({a} * {b} - {c}) / {c} * {c}") == str(a * b - c)
