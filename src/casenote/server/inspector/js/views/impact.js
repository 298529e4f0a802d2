// Whether memory helps: overall, over time, and one memory at a time.

import { api } from "../api.js";
import { h } from "../dom.js";
import { count, number, signed } from "../format.js";
import { intervalPlot, intervalText, learningCurve } from "../parts/charts.js";
import { actionButton } from "../parts/dialogs.js";
import { memoryLink } from "../parts/memories.js";
import { badge, heading, pageParams, pager, section, stat } from "../parts/page.js";
import { emptyState, loading } from "../parts/states.js";

const EXPLORE = "casenote recall TASK --explore 0.3";

export async function impactView(params, scope) {
  return [heading("Impact", "Which memories really helped, measured by withholding them at random."), loading(() => report(params, scope))];
}

async function report(params, scope) {
  const { overall, curve, memories } = await api.get("impact", pageParams(params));
  if (!curve.length && !memories.total) {
    return emptyState("impact", "No outcomes yet", "Recall with exploration, and give feedback when each task is over.", EXPLORE);
  }
  const rows = memories.items.map((effect) => effectRow(effect, scope));
  const untested = "To tell what a memory adds, some recalls must go without it. Turn on exploration.";
  return [
    summary(overall, curve.at(-1)),
    curve.length > 0 && section("Learning curve", "The mean reward, with its 95% interval.", learningCurve(curve)),
    section(
      "Each memory",
      "The change in reward when it is shown. The intervals allow for the number of memories tested.",
      memories.total ? [h("div.card.rows", {}, rows), pager(memories)] : emptyState("impact", "Nothing was withheld yet", untested, EXPLORE),
    ),
  ];
}

const verdictBadge = ({ verdict }) => badge(verdict, { helps: "good", harms: "bad" }[verdict]);

const summary = (overall, latest) =>
  h(
    "div.stats",
    {},
    overall.n
      ? stat("Overall lift", [signed(overall.lift), verdictBadge(overall)], `95% interval ${intervalText(overall)}`)
      : stat("Overall lift", "–", "not measured"),
    latest && stat("Latest reward", latest.reward.toFixed(2), `95% interval ${latest.low.toFixed(2)} to ${latest.high.toFixed(2)}`),
    latest && stat("Outcomes", number(latest.outcomes), `${number(overall.n)} with exploration`),
  );

function effectRow(effect, { read_only }) {
  const unblock = () => api.post("unblock", { id: effect.id });
  return h(
    "div.row.effect",
    {},
    memoryLink(effect.kind, effect.id, `${effect.kind} · ${count(effect.n, "outcome")}`),
    intervalPlot(effect),
    h("div.figure", {}, h("strong", {}, signed(effect.lift)), h("div.muted.small", {}, intervalText(effect))),
    h(
      "div.verdict",
      {},
      effect.blocked ? badge("harms, blocked", "bad") : verdictBadge(effect),
      effect.blocked && !read_only && actionButton("Serve again", unblock, "It is served again.", "button.small"),
    ),
  );
}
