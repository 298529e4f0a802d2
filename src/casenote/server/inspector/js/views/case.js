// One case, with where it came from and its history.

import { api, pathOf } from "../api.js";
import { h } from "../dom.js";
import { count, moment } from "../format.js";
import { itemButtons } from "../parts/editing.js";
import { readHistory } from "../parts/history.js";
import { caseBadges, memoryLink } from "../parts/memories.js";
import { facts, itemHeading, longText, section, stepList } from "../parts/page.js";
import { href } from "../route.js";

export async function caseView(params, scope) {
  const [history, revision] = await readHistory(params, scope);
  const stored = await api.get(pathOf("cases", params.id));
  const keeper = h("a", { href: href("case", { id: stored.merged_into }) }, "another");
  const impact = h("a", { href: href("impact") }, "shown to harm");
  const reliedOn = h("div.memories", {}, stored.notes.map((id) => memoryLink("note", id)));
  return [
    itemHeading("cases", "Cases", stored.task, !scope.read_only && itemButtons("case", stored, revision)),
    stored.merged_into && h("p.notice", {}, "This case was merged into ", keeper, ". Make any change there."),
    stored.stale && h("p.notice", {}, "This case is stale: a note that it relied on has changed or gone."),
    stored.blocked && h("p.notice", {}, "This case was ", impact, ", so it is no longer served."),
    h(
      "article.card",
      {},
      longText(stored.task, "p.lead"),
      stepList(stored.plan),
      facts([
        ["Served as", h("span.meta", {}, caseBadges(stored))],
        ["Reward", `${stored.reward.toFixed(2)} over ${count(stored.outcomes, "outcome")}`],
        ["Lesson", stored.lesson],
        ["Judged", stored.reason],
        ["From", await origin(stored)],
        ["Added", moment(stored.created)],
        ["Id", h("code", {}, stored.id)],
      ]),
    ),
    stored.notes.length > 0 && section("Notes that it relied on", null, reliedOn),
    history,
  ];
}

/** A case from an outside agent has no stored run, but its recall may still be in the log. */
async function origin({ run: id, has_run }) {
  if (!id) return null;
  const view = has_run ? "run" : (await api.find(pathOf("recalls", id))) && "recall";
  return view ? h("a", { href: href(view, { id }) }, `This ${view}`) : `A run that is not stored here (${id})`;
}
