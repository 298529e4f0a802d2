// Whether memory helps: overall, over time, and one memory at a time.

import { api } from "../api.js";
import { h } from "../dom.js";
import { count, number, shorten, signed } from "../format.js";
import { intervalPlot, intervalText, learningCurve } from "../parts/charts.js";
import { actionButton } from "../parts/dialogs.js";
import { memoryLink } from "../parts/memories.js";
import { badge, heading, PAGE_SIZE, pageOf, pager, section, stat } from "../parts/page.js";
import { emptyState, loading } from "../parts/states.js";
import { href } from "../route.js";

const MOST_ROWS = 1000;
const EXPLORE = "casenote recall TASK --explore 0.3";

export async function impactView(params, scope) {
  return [heading("Impact", "Which memories really helped, measured by withholding them at random."), loading(() => report(params, scope))];
}

async function report(params, scope) {
  const { overall, curve, memories, plans, unblocked } = await api.get("impact", { limit: MOST_ROWS });
  if (!curve.length && !memories.total) {
    return emptyState("impact", "No outcomes yet", "Recall with exploration, and give feedback when each task is over.", EXPLORE);
  }
  const { true: harmful = [], false: others = [] } = Object.groupBy(memories.items, (one) => one.blocked || one.verdict === "harms");
  const rows = (effects, verdict) => h("div.card.rows", {}, effects.map((effect) => effectRow(effect, verdict(effect, scope))));
  const page = pageOf(others, params);
  const untested = "To tell what a memory adds, some recalls must go without it. Turn on exploration.";
  const capped = memories.total > MOST_ROWS ? ` These are the clearest ${number(MOST_ROWS)} of ${number(memories.total)}.` : "";
  return [
    summary(overall, curve),
    harmful.length > 0 && section("Harmful memories", "The reward is lower when these are shown.", rows(harmful, currentVerdict)),
    unblocked.length > 0 && section("Served again", "The evidence on which each had been blocked.", rows(unblocked, liftedVerdict)),
    curve.length > 0 && section("Learning curve", "The mean reward, with its 95% interval.", learningCurve(curve)),
    section(
      harmful.length ? "Other memories" : "Each memory",
      `The change in reward when it is shown. The intervals allow for the number of memories tested.${capped}`,
      memories.total ? [rows(page.items, currentVerdict), pager(page)] : emptyState("impact", "Nothing was withheld yet", untested, EXPLORE),
    ),
    plans.total > 0 &&
      section(
        "The plans that were tried most",
        "As observed: a plan may only have met easier tasks.",
        h("div.card.rows", {}, plans.items.slice(0, PAGE_SIZE).map(planRow)),
      ),
  ];
}

const verdictBadge = ({ verdict }) => badge(verdict, { helps: "good", harms: "bad" }[verdict]);

function summary(overall, curve) {
  const latest = curve.at(-1);
  const recent = latest && count(latest.outcomes - (curve.at(-2)?.outcomes ?? 0), "outcome");
  return h(
    "div.stats",
    {},
    overall.n
      ? stat("Overall lift", [signed(overall.lift), verdictBadge(overall)], `95% interval ${intervalText(overall)}`)
      : stat("Overall lift", "–", "not measured"),
    latest && stat(`Mean reward of the last ${recent}`, latest.reward.toFixed(2), `95% interval ${range(latest)}`),
    latest && stat("Outcomes", number(latest.outcomes), `${number(overall.n)} with exploration`),
  );
}

const range = ({ low, high }) => `${low.toFixed(2)} to ${high.toFixed(2)}`;

const blockButton = (label, path, { id }, done) => actionButton(label, () => api.post(path, { id }), done, { name: "button.small" });

const currentVerdict = (effect, { read_only }) =>
  effect.blocked
    ? [badge("harms, blocked", "bad"), !read_only && blockButton("Serve again", "unblock", effect, "It is served again.")]
    : [verdictBadge(effect), effect.needs && h("span.muted.small", {}, `about ${number(effect.needs)} more to tell`)];

const liftedVerdict = (effect, { read_only }) => [
  badge("served again", "warn"),
  !read_only && blockButton("Block again", "block", effect, "It is blocked again."),
];

function effectRow(effect, verdict) {
  const label = `${effect.kind} · ${count(effect.n, "outcome")}`;
  return h(
    "div.row.effect",
    {},
    memoryLink(effect.kind, effect.id, label),
    intervalPlot(effect),
    h("div.figure", {}, h("strong", {}, signed(effect.lift)), h("div.muted.small", {}, intervalText(effect))),
    h("div.verdict", {}, verdict),
  );
}

const planRow = (record) =>
  h(
    "a.row.evidence",
    { href: href("case", { id: record.case }) },
    h("div", {}, h("p.stored.clamp", {}, shorten(record.plan.join(" → "), 400)), h("p.stored.clamp.muted.small", {}, shorten(record.task, 200))),
    h("div.figure", {}, h("strong", {}, `Worked in ${record.wins} of ${record.tries}`), h("div.muted.small", {}, `reward ${range(record)}`)),
    h("div.verdict", {}, record.effect && verdictBadge(record.effect)),
  );
