// The case bank.

import { api, pathOf } from "../api.js";
import { h } from "../dom.js";
import { count, shorten } from "../format.js";
import { askingButton } from "../parts/dialogs.js";
import { caseBadges } from "../parts/memories.js";
import { badge, heading, pageParams, pager, section } from "../parts/page.js";
import { chosen, searchForm } from "../parts/search.js";
import { emptyState, loading } from "../parts/states.js";
import { href } from "../route.js";

const FILTERS = {
  worked: { label: "Served as", choices: { true: "Imitate", false: "Avoid" } },
  stale: { label: "Stale", choices: { true: "Yes", false: "No" } },
  blocked: { label: "Blocked", choices: { true: "Yes", false: "No" } },
};

export async function casesView(params, scope) {
  const page = await api.get("cases", { ...pageParams(params), ...chosen(params, FILTERS), q: params.q?.trim() });
  const advice = "A case is stored when feedback on a recall comes with a plan or a lesson.";
  const nothing = scope.cases
    ? emptyState("search", "No such cases", "Try other words or fewer filters.")
    : emptyState("cases", "No cases yet", advice, "casenote feedback RECALL_ID --reward 1 --plan STEP");
  return [
    heading("Cases", "What was tried, and how it went."),
    searchForm("cases", params, "Words of a task, a plan or a lesson", FILTERS),
    page.total ? [h("div.card.rows", {}, page.items.map(caseRow)), pager(page)] : nothing,
    loading(() => lessons(scope)),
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

async function lessons({ read_only }) {
  const { items, total } = await api.get("lessons", { limit: 200 });
  const lead = `What a model drew from failures beside successes${total > items.length ? `: the latest ${items.length}` : ""}.`;
  return total > 0 && section("Lessons", lead, h("div.card.rows", {}, items.map((lesson) => lessonRow(lesson, read_only))));
}

function lessonRow({ id, text, failure, success, wins, tries, retired }, readOnly) {
  const erase = () => api.delete(pathOf("lessons", id));
  const question = { title: "Delete this lesson?", text, verb: "Delete for good", danger: true };
  return h(
    "div.row",
    {},
    h("p.stored.text", {}, text),
    h(
      "div.meta",
      {},
      h("a", { href: href("case", { id: failure }) }, "the failure"),
      h("a", { href: href("case", { id: success }) }, "the success"),
      `Shown before ${count(tries, "outcome")}, of which ${wins} went well`,
      retired && badge("retired", "warn"),
      !readOnly && h("div.actions", {}, askingButton("Delete", erase, question, "button.small.wary")),
    ),
  );
}
