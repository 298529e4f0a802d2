// The agent's runs.

import { api } from "../api.js";
import { h } from "../dom.js";
import { count, moment, shorten } from "../format.js";
import { runBadges } from "../parts/memories.js";
import { heading, pageParams, pager } from "../parts/page.js";
import { chosen, searchForm } from "../parts/search.js";
import { emptyState } from "../parts/states.js";
import { href } from "../route.js";

const FILTERS = {
  status: { label: "Status", choices: { answered: "Answered", stopped: "Stopped", failed: "Failed" } },
  rated: { label: "Rated", choices: { true: "Yes", false: "No" } },
};

export async function runsView(params, scope) {
  const page = await api.get("runs", { ...pageParams(params), ...chosen(params, FILTERS), q: params.q?.trim() });
  const nothing = scope.runs
    ? emptyState("search", "No such runs", "Try other words or fewer filters.")
    : emptyState("runs", "No runs yet", "Give the agent a task, and its trace appears here.", "casenote ask TASK --model NAME");
  return [
    heading("Runs", "Each task that the built-in agent worked on, step by step."),
    searchForm("runs", params, "Words of a task or an answer", FILTERS),
    page.total ? [h("div.card.rows", {}, page.items.map(runRow)), pager(page)] : nothing,
  ];
}

function runRow(run) {
  const shown = `shown ${count(run.notes.length, "note")} and ${count(run.cases.length, "case")}`;
  return h(
    "a.row",
    { href: href("run", { id: run.id }) },
    h("p.stored.clamp.text", {}, shorten(run.task, 400)),
    h("p.stored.clamp.muted", {}, shorten(run.answer ?? run.error ?? "", 400)),
    h("div.meta", {}, runBadges(run), h("span.stored", {}, `${moment(run.created)} · ${run.planner} · ${shown}`)),
  );
}
