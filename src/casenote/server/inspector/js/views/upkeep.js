// The LLM queue, and tidy's proposals.

import { api, pathOf } from "../api.js";
import { fill, h } from "../dom.js";
import { count, forPeople, number } from "../format.js";
import { actionButton } from "../parts/dialogs.js";
import { folded, memoryLink } from "../parts/memories.js";
import { badge, heading, PAGE_SIZE, pageParams, pager, section, stat } from "../parts/page.js";
import { emptyState, loading } from "../parts/states.js";
import { refresh } from "../route.js";

const POLL_MS = 3000;
const MOST_SHOWN = 8;
const FATES = { merge: "retire", retire: "retire", summarize: "summarize", compress: "fold in" };
const SMALL = { name: "button.small" };

export async function upkeepView(params, scope) {
  const worker = scope.model
    ? `The model ${scope.model} describes and links each note in the background.`
    : "This server has no model, so it leaves the queue alone. With one, notes are described and linked.";
  return [
    heading("Upkeep", "Background work, and suggestions for keeping the memory clean."),
    section("LLM queue", worker, loading(() => queue(scope))),
    section("Tidy proposals", "Accepting and rejecting can both be undone.", loading(() => proposals(params, scope))),
    loading(() => rejections(scope)),
  ];
}

/** It is drawn again only when it has changed, so that an opened list stays open. */
async function queue(scope) {
  const box = h("div");
  let last;
  async function poll() {
    const status = await api.get("queue");
    if (JSON.stringify(status) !== last) fill(box, counts(status, scope), failures(status));
    last = JSON.stringify(status);
  }
  const again = () => setTimeout(() => box.isConnected && poll().then(again, again), POLL_MS);
  await poll();
  again();
  return box;
}

function counts(status, { model, read_only }) {
  const handOver = (label) => model && !read_only && actionButton(label, () => api.post("enrich", { limit: 0 }), "Queued.", SMALL);
  const retried = status.failed - status.given_up;
  const fates = [retried && `${number(retried)} ${model ? "to be tried again" : "kept"}`, status.given_up && `${number(status.given_up)} given up`];
  return h(
    "div.stats",
    {},
    stat("Waiting", number(status.waiting), `${number(status.running)} running`),
    stat("Failed", number(status.failed), fates.filter(Boolean).join(", "), " ", status.failed > 0 && handOver("Try again now")),
    stat("Done", number(status.done), `${count(status.calls, "call")}, ${count(status.input_tokens + status.output_tokens, "token")}`),
    stat("Not queued", number(status.unqueued), (status.unqueued && handOver("Queue them")) || "added without a model"),
  );
}

/** Work on a lesson is queued under its case. */
const queuedLink = (id) => loading(async () => memoryLink((await api.find(pathOf("cases", id))) ? "case" : "note", id));

function failures({ errors, failed }) {
  const listed = Object.keys(errors);
  const rows = [...Map.groupBy(listed, (id) => errors[id])].map(([error, ids]) =>
    h(
      "div.row",
      {},
      h("p.problem.stored", {}, forPeople(error)),
      folded(count(ids.length, "item"), () => h("div.memories", {}, ids.map(queuedLink))),
    ),
  );
  const partial = failed > listed.length && h("p.row.muted", {}, `These are the latest ${listed.length} of ${number(failed)} failures.`);
  return h("div.card.rows.failures", {}, rows, partial);
}

async function proposals(params, scope) {
  const page = await api.get("tidy", pageParams(params));
  if (!page.total) return emptyState("done", "Nothing to tidy", "No repeated, expired or unused memory was found.");
  let open = page.items.length;
  const onDecided = () => --open || refresh();
  return [h("div.card.rows", {}, page.items.map((proposal) => proposalRow(proposal, scope, onDecided))), pager(page)];
}

/** A decided row stays until all are decided, so that no other proposal slides under the pointer. */
function proposalRow(proposal, { read_only }, onDecided) {
  const { id } = proposal;
  const actions = h("div.actions");
  function decided(verdict, takeBack) {
    fill(actions, actionButton("Undo", takeBack, "Undone.", SMALL), h("strong.verdict", {}, verdict));
    onDecided();
  }
  async function accept() {
    const [applied] = (await api.post("tidy", { apply: true, only: [id] })).proposals;
    if (applied.error) throw new Error(forPeople(applied.error));
    return applied;
  }
  const accepted = ({ revision_id }) => decided("Accepted", () => api.post("undo", { revision_id }));
  const rejected = () => decided("Rejected", () => api.post("tidy", { restore: [id] }));
  fill(
    actions,
    !read_only && [
      actionButton("Reject", () => api.post("tidy", { reject: [id] }), "Rejected.", { then: rejected }),
      actionButton("Accept", accept, "Accepted.", { name: "button.primary", then: accepted }),
    ],
  );
  return row(proposal, actions);
}

async function rejections({ read_only }) {
  const { items, total } = await api.get("rejections", { limit: 8 * PAGE_SIZE });
  const restore = ({ id }) => !read_only && actionButton("Propose again", () => api.post("tidy", { restore: [id] }), "Restored.");
  const list = () => h("div.card.rows", {}, items.map((one) => row(one, h("div.actions", {}, restore(one)))));
  return total > 0 && section("Rejected", "These are not proposed again.", folded(count(total, "rejection"), list));
}

function row({ kind, ids, keep, reason }, actions) {
  const shelf = kind === "compress" ? "case" : "note";
  const links = (some) => some.map((one) => memoryLink(shelf, one, FATES[kind]));
  const rest = ids.slice(MOST_SHOWN);
  return h(
    "div.row.proposal",
    {},
    h("header", {}, badge(kind, "accent"), h("span.stored", {}, reason), actions),
    h("div.memories", {}, keep && memoryLink(shelf, keep, "keep"), links(ids.slice(0, MOST_SHOWN))),
    rest.length > 0 && folded(`and ${number(rest.length)} more`, () => h("div.memories", {}, links(rest))),
  );
}
