// The LLM queue, and tidy's proposals.

import { api } from "../api.js";
import { h } from "../dom.js";
import { count, number } from "../format.js";
import { actionButton } from "../parts/dialogs.js";
import { memoryLink } from "../parts/memories.js";
import { badge, heading, pageParams, pager, section, stat } from "../parts/page.js";
import { emptyState, loading } from "../parts/states.js";

const POLL_MS = 3000;
const MOST_SHOWN = 4;
const FATES = { merge: "retire", retire: "retire", summarize: "summarize", compress: "fold in" };

export async function upkeepView(params, scope) {
  const worker = scope.model
    ? `The model ${scope.model} describes and links each note in the background.`
    : "This server has no model, so it leaves the queue alone. Start it with --model NAME to have notes described and linked.";
  return [
    heading("Upkeep", "Background work, and suggestions for keeping the memory clean."),
    section("LLM queue", worker, loading((reload) => queue(scope, reload))),
    section("Tidy proposals", "Accepting one can be undone in its history. A rejected one is not made again.", loading(() => proposals(params, scope))),
  ];
}

async function queue({ model, read_only }, reload) {
  const status = await api.get("queue");
  const enqueue = () => api.post("enrich", { limit: 0 });
  const stats = h(
    "div.stats",
    {},
    stat("Waiting", number(status.waiting), `${number(status.running)} running`),
    stat("Failed", number(status.failed), "kept, to be tried again"),
    stat("Done", number(status.done), `${count(status.calls, "call")}, ${count(status.input_tokens + status.output_tokens, "token")}`),
    stat(
      "Not queued",
      number(status.unqueued),
      model && status.unqueued && !read_only ? actionButton("Queue them", enqueue, "Queued.", "button.small") : "added without a model",
    ),
  );
  if (status.waiting || status.running) setTimeout(() => stats.isConnected && reload(), POLL_MS);
  const errors = Object.entries(status.errors).map(([id, error]) =>
    h("div.row", {}, memoryLink("note", id, "failed"), h("p.problem.stored", {}, error)),
  );
  return [stats, errors.length > 0 && h("div.card.rows.failures", {}, errors)];
}

async function proposals(params, scope) {
  const page = await api.get("tidy", pageParams(params));
  if (!page.total) return emptyState("done", "Nothing to tidy", "No repeated, expired or unused memory was found.");
  return [h("div.card.rows", {}, page.items.map((proposal) => proposalRow(proposal, scope))), pager(page)];
}

function proposalRow({ id, kind, ids, keep, reason }, { read_only }) {
  const shelf = kind === "compress" ? "case" : "note";
  async function accept() {
    const { proposals } = await api.post("tidy", { apply: true, only: [id] });
    if (proposals[0]?.error) throw new Error(proposals[0].error);
  }
  const reject = () => api.post("tidy", { reject: [id] });
  const buttons = [actionButton("Reject", reject, "Rejected."), actionButton("Accept", accept, "Accepted.", "button.primary")];
  return h(
    "div.row.proposal",
    {},
    h("header", {}, badge(kind, "accent"), h("span.stored", {}, reason), h("div.actions", {}, !read_only && buttons)),
    h("div.memories", {}, keep && memoryLink(shelf, keep, "keep"), ids.slice(0, MOST_SHOWN).map((one) => memoryLink(shelf, one, FATES[kind]))),
    ids.length > MOST_SHOWN && h("p.muted.small", {}, `and ${number(ids.length - MOST_SHOWN)} more`),
  );
}
