"""Arithmetic that is exact wherever the result is rational, and bounded in time and size."""

import ast
import math
import operator
import re
from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

from casenote.errors import InputError

Number = Fraction | float

MAX_EXPRESSION_CHARS = 1_000
MAX_DIGITS = 3_000
MAX_BITS = int(MAX_DIGITS * math.log2(10))
MAX_FACTORIAL = 1_000
TOO_LARGE = f"The result is too large: the limit is {MAX_DIGITS} digits."
SYMBOLS = str.maketrans({"×": "*", "·": "*", "÷": "/", "−": "-", "^": "**", "π": "pi"})
THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})+(?![\d,])")
CONSTANTS = {"pi": math.pi, "e": math.e}


def calculate(expression: str) -> str:
    """Do arithmetic, such as (2 + 3) * 4."""
    if len(expression) > MAX_EXPRESSION_CHARS:
        raise InputError(f"The expression is longer than {MAX_EXPRESSION_CHARS} characters.")
    source = " ".join(expression.translate(SYMBOLS).replace("math.", "").split()).rstrip("=? ")
    if not re.search(r"\w\s*\(", source):  # Inside a call, a comma separates arguments.
        source = THOUSANDS.sub(lambda match: match[0].replace(",", ""), source)
    try:
        return _shown(_value(ast.parse(source, mode="eval").body, source))
    except InputError:
        raise
    except ZeroDivisionError:
        raise InputError("Division by zero.") from None
    except ArithmeticError:
        raise InputError("The result is too large.") from None
    except (SyntaxError, RecursionError, MemoryError):
        raise InputError(f"Use only numbers, + - * / // % ** ( ) and {', '.join(FUNCTIONS)}.") from None
    except (ValueError, TypeError) as error:
        raise InputError(f"That has no value: {error}.") from None


def _value(node: ast.expr, source: str) -> Number:
    match node:
        case ast.Constant(value=float()):
            # Read from the digits as written: as a float, 0.1 is already inexact.
            literal = Decimal(ast.get_source_segment(source, node) or "")
            if abs(literal.adjusted()) > MAX_DIGITS:
                raise InputError(TOO_LARGE)
            return _bounded(Fraction(literal))
        case ast.Constant(value=int() as number):
            return _bounded(number)
        case ast.Name(id=name) if name in CONSTANTS:
            return CONSTANTS[name]
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            return _value(operand, source) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in OPERATORS:
            return _bounded(OPERATORS[type(op)](_value(left, source), _value(right, source)))
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if name in FUNCTIONS:
            return _bounded(FUNCTIONS[name](*(_value(argument, source) for argument in args)))
    raise SyntaxError


def _bounded(value: int | Number | complex) -> Number:
    if isinstance(value, complex):
        raise ValueError("it is not a real number")
    if isinstance(value, float):
        if not math.isfinite(value):
            raise OverflowError
        return value
    if _bits(exact := Fraction(value)) > MAX_BITS:
        raise InputError(TOO_LARGE)
    return exact


def _bits(value: Fraction) -> float:
    return math.log2(max(abs(value.numerator), value.denominator))


def _whole(value: Number, most: float = math.inf) -> int:
    if value != int(value):
        raise ValueError("a whole number is needed")
    if abs(int(value)) > most:
        raise InputError(TOO_LARGE)
    return int(value)


def _power(base: Number, exponent: Number) -> Any:
    if isinstance(base, Fraction) and _bits(base) * math.fabs(exponent) > MAX_BITS:
        # Such as 1.0001 ** 36500: too long to be exact, yet small. A float base would multiply its error.
        digits = Context(prec=50)
        return float(digits.power(digits.divide(base.numerator, base.denominator), Decimal(float(exponent))))
    return base**exponent


def _sqrt(value: Number) -> Number:
    if isinstance(value, Fraction) and value >= 0:
        root = Fraction(math.isqrt(value.numerator), math.isqrt(value.denominator))
        if root * root == value:
            return root
    return math.sqrt(value)


def _round(value: Number, digits: Number = Fraction(0)) -> Number:
    """Halves go away from zero, as on paper."""
    scale = Fraction(10) ** _whole(digits, MAX_DIGITS)
    return math.floor(abs(Fraction(value)) * scale + Fraction(1, 2)) / scale * (-1 if value < 0 else 1)


def _shown(value: Number) -> str:
    if isinstance(value, float):
        return f"about {value:.15g}"
    decimal = Context(prec=MAX_BITS).divide(value.numerator, value.denominator)
    if decimal == value and (value.denominator == 1 or len(decimal.as_tuple().digits) <= 50):
        return f"{decimal:f}"
    rounded = f"about {Context(prec=15).plus(decimal)}"
    return f"{rounded} (exactly {value})" if _bits(value) < 64 else rounded


OPERATORS: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sqrt": _sqrt,
    "round": _round,
    "abs": abs,
    "min": min,
    "max": max,
    "factorial": lambda value: math.factorial(_whole(value, MAX_FACTORIAL)),
    **{name: getattr(math, name) for name in ("floor", "ceil", "exp", "log", "log10", "sin", "cos", "tan")},
}
