// Marks are placed in percent, so a chart fits any width while its text keeps its size.

import { h, svg } from "../dom.js";
import { number, signed } from "../format.js";

const percent = (share) => `${100 * share}%`;

export function learningCurve(points) {
  const last = points.at(-1);
  // A point sums up the outcomes since the one before, and stands in the middle of them.
  const starts = [0, ...points.map((point) => point.outcomes)];
  const xs = points.map((point, place) => (starts[place] + point.outcomes) / 2 / last.outcomes);
  const line = (field) => points.map((point, place) => `${xs[place]},${1 - point[field]}`);
  const grid = [0, 0.25, 0.5, 0.75, 1].map((reward) => [
    svg("line.grid", { x2: "100%", y1: percent(1 - reward), y2: percent(1 - reward) }),
    svg("text", { x: -10, y: percent(1 - reward), dy: 4, "text-anchor": "end" }, reward.toFixed(2)),
  ]);
  const ticks = [...new Set([0, 0.25, 0.5, 0.75, 1].map((share) => Math.round(share * last.outcomes)))].map((tick) =>
    svg("text", { x: percent(tick / last.outcomes), y: "100%", dy: 20, "text-anchor": "middle" }, number(tick)),
  );
  const shapes = svg(
    "svg",
    { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
    svg("polygon.band", { points: [...line("high"), ...line("low").reverse()].join(" ") }),
    svg("polyline", { points: line("reward").join(" ") }),
  );
  const dots = points.map(({ outcomes, reward, low, high }, place) => {
    const title = `Outcomes ${starts[place] + 1}–${outcomes}: ${reward.toFixed(2)} (${low.toFixed(2)} to ${high.toFixed(2)})`;
    return svg("circle", { cx: percent(xs[place]), cy: percent(1 - reward), r: 3 }, svg("title", {}, title));
  });
  const summary = `Mean reward goes from ${points[0].reward.toFixed(2)} to ${last.reward.toFixed(2)}`;
  return h(
    "figure.card.curve",
    {},
    svg("svg", { role: "img", "aria-label": summary }, grid, ticks, shapes, dots),
    h("figcaption.muted.small", {}, "Outcomes, in the order that they came in"),
  );
}

export const intervalText = ({ low, high }) => `${signed(low)} to ${signed(high)}`;

/** An effect on an axis from −1 to +1. */
export function intervalPlot(effect) {
  const x = (lift) => percent((lift + 1) / 2);
  return svg(
    `svg.interval.${effect.verdict}`,
    { role: "img", "aria-label": `Lift ${signed(effect.lift)}, ${intervalText(effect)}` },
    svg("line.grid", { x2: "100%", y1: "50%", y2: "50%" }),
    svg("line.zero", { x1: "50%", x2: "50%", y2: "100%" }),
    svg("line.range", { x1: x(effect.low), x2: x(effect.high), y1: "50%", y2: "50%" }),
    svg("circle", { cx: x(effect.lift), cy: "50%", r: 4.5 }),
  );
}
