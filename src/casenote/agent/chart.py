"""Line charts as small, self-contained SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

_WIDTH, _HEIGHT = 680, 380
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 656, 72, 324
# Told apart with any colour vision, and by their dashes in print.
_STYLES = (("#6b7280", "2 4"), ("#d55e00", "7 4"), ("#0072b2", "none"), ("#009e73", "10 3 2 3"))


@dataclass(frozen=True, slots=True)
class Line:
    """`low` and `high`, if given, are drawn as a band."""

    name: str
    x: Sequence[float]
    y: Sequence[float]
    low: Sequence[float] = ()
    high: Sequence[float] = ()


def line_chart(lines: Sequence[Line], *, title: str, x_label: str, y_label: str) -> str:
    x_ticks = _ticks([x for line in lines for x in line.x])
    y_ticks = _ticks([y for line in lines for y in (*line.y, *line.low, *line.high)])

    def across(x: float) -> float:
        return round(_LEFT + (x - x_ticks[0]) / (x_ticks[-1] - x_ticks[0]) * (_RIGHT - _LEFT), 1)

    def down(y: float) -> float:
        return round(_BOTTOM - (y - y_ticks[0]) / (y_ticks[-1] - y_ticks[0]) * (_BOTTOM - _TOP), 1)

    def points(xs: Sequence[float], ys: Sequence[float]) -> str:
        return " ".join(f"{across(x)},{down(y)}" for x, y in zip(xs, ys, strict=True))

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" width="{_WIDTH}" role="img" '
        f'font-family="sans-serif" font-size="13" fill="#1f2937"><title>{escape(title)}</title>',
        f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="#fff"/>',
        _text(_LEFT, 26, title, "start", 'font-size="15" font-weight="bold"'),
        _text((_LEFT + _RIGHT) / 2, _HEIGHT - 14, x_label),
        _text(-(_TOP + _BOTTOM) / 2, 20, y_label, more='transform="rotate(-90)"'),
        *(_text(across(x), _BOTTOM + 20, f"{x:,g}") for x in x_ticks),
        *(_text(_LEFT - 8, down(y) + 4, f"{y:,g}", "end") for y in y_ticks),
        *(f'<path d="M{_LEFT} {down(y)}H{_RIGHT}" stroke="#e5e7eb"/>' for y in y_ticks),
    ]
    legend = _LEFT
    for position, line in enumerate(lines):
        colour, dashes = _STYLES[position % len(_STYLES)]
        stroke = f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"'
        if len(line.low):
            band = f"{points(line.x, line.low)} {points(line.x[::-1], line.high[::-1])}"
            parts.append(f'<polygon points="{band}" fill="{colour}" opacity="0.15"/>')
        if len(line.x) == 1:
            parts.append(f'<circle cx="{across(line.x[0])}" cy="{down(line.y[0])}" r="3" fill="{colour}"/>')
        parts.append(f'<polyline points="{points(line.x, line.y)}" {stroke}/>')
        parts += [f'<path d="M{legend} 48h26" {stroke}/>', _text(legend + 32, 52, line.name, "start")]
        legend += 52 + 7 * len(line.name)
    return "\n".join([*parts, "</svg>\n"])


def _text(x: float, y: float, text: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}" {more}>{escape(text)}</text>'


def _ticks(values: list[float]) -> list[float]:
    """Round numbers that span the values."""
    low, high = min(values, default=0), max(values, default=1)
    if low == high:
        high += 1
    unit = 10 ** math.floor(math.log10((high - low) / 8))
    step = next(unit * factor for factor in (1, 2, 5, 10) if (high - low) / (unit * factor) <= 8)
    return [round(count * step, 10) for count in range(math.floor(low / step), math.ceil(high / step) + 1)]
