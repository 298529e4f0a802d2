// The case bank.

import { api } from "../api.js";
import { h } from "../dom.js";
import { count, shorten } from "../format.js";
import { caseBadges } from "../parts/memories.js";
import { heading, pageParams, pager } from "../parts/page.js";
import { emptyState } from "../parts/states.js";
import { href } from "../route.js";

export async function casesView(params) {
  const page = await api.get("cases", pageParams(params));
  const advice = "A case is stored when feedback on a recall comes with a plan or a lesson.";
  return [
    heading("Cases", "What was tried, and how it went."),
    page.total
      ? [h("div.card.rows", {}, page.items.map(caseRow)), pager(page)]
      : emptyState("cases", "No cases yet", advice, "casenote feedback RECALL_ID --reward 1 --plan STEP"),
  ];
}

const caseRow = (stored) =>
  h(
    "a.row",
    { href: href("case", { id: stored.id }) },
    h("p.stored.clamp.text", {}, shorten(stored.task, 400)),
    h("p.stored.clamp.muted", {}, shorten(stored.plan.join(" → "), 400)),
    stored.lesson && h("p.stored.clamp.muted", {}, `Lesson: ${shorten(stored.lesson, 400)}`),
    h("div.meta", {}, caseBadges(stored), `Reward ${stored.reward.toFixed(2)} over ${count(stored.outcomes, "outcome")}`),
  );
