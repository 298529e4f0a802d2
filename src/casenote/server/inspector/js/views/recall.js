// One recall: what it served, and the evidence on each plan.

import { api, pathOf } from "../api.js";
import { h } from "../dom.js";
import { moment, percent, shorten } from "../format.js";
import { folded, memoryLink, rewardBadge } from "../parts/memories.js";
import { badge, facts, itemHeading, longText, section } from "../parts/page.js";
import { shownMemories } from "../parts/shown.js";
import { href } from "../route.js";

const ADVICE = { imitate: "good", try: "accent", avoid: "bad" };

export async function recallView({ id }) {
  const [recall, run] = await Promise.all([api.get(pathOf("recalls", id)), api.find(pathOf("runs", id))]);
  const task = recall.task ?? "A task that has been erased";
  const withheld = recall.chosen.filter(({ shown }) => !shown).map((one) => memoryLink(one.kind, one.id));
  return [
    itemHeading("recalls", "Recalls", task, run && h("a.button", { href: href("run", { id }) }, "Run")),
    h(
      "article.card",
      {},
      longText(task, "p.lead"),
      facts([
        ["Outcome", rewardBadge(recall.reward)],
        ["Case", recall.case && h("a", { href: href("case", { id: recall.case }) }, "What was learned")],
        ["Exploration", recall.explore > 0 && `Each memory had a ${percent(recall.explore)} chance to be withheld.`],
        ["Time", moment(recall.time)],
      ]),
    ),
    recall.plans.length > 0 &&
      section("Plans", "How each had done on tasks like this one, at the time.", h("div.card.rows", {}, recall.plans.map(planRow))),
    section(
      "Memories that it served",
      !recall.lines.length && (recall.chosen.some(({ shown }) => shown) ? "Their words at the time were not kept." : "None."),
      shownMemories(recall),
      recall.prompt && folded("The prompt", () => longText(recall.prompt, "pre")),
    ),
    withheld.length > 0 && section("Withheld", "Left out at random, to measure what they add.", h("div.memories", {}, withheld)),
  ];
}

const planRow = ({ plan, wins, tries, chance, low, high, advice, case: id }) =>
  h(
    "a.row.evidence",
    { href: href("case", { id }) },
    h("div", {}, h("p.stored.clamp", {}, shorten(plan.join(" → "), 400)), h("span.muted.small", {}, `Worked in ${wins} of ${tries}`)),
    h("div.figure", {}, h("strong", {}, `${chance.toFixed(2)} expected`), h("div.muted.small", {}, `${low.toFixed(2)} to ${high.toFixed(2)}`)),
    h("div.verdict", {}, badge(advice ?? "not served", ADVICE[advice])),
  );
