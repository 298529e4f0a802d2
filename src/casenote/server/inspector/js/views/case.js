// One case, with where it came from and its history.

import { api, pathOf } from "../api.js";
import { h } from "../dom.js";
import { count, moment } from "../format.js";
import { itemButtons } from "../parts/editing.js";
import { historySection } from "../parts/history.js";
import { caseBadges, memoryLink } from "../parts/memories.js";
import { facts, itemHeading, longText, section, stepList } from "../parts/page.js";
import { href } from "../route.js";

export async function caseView(params, scope) {
  const [stored, history] = await Promise.all([api.get(pathOf("cases", params.id)), historySection(params, scope)]);
  const link = (view, id) => id && h("a", { href: href(view, { id }) }, id);
  const impact = h("a", { href: href("impact") }, "shown to harm");
  const reliedOn = h("div.memories", {}, stored.notes.map((id) => memoryLink("note", id)));
  return [
    itemHeading("cases", "Cases", stored.id, !scope.read_only && itemButtons("case", stored)),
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
        ["Run", link("run", stored.run)],
        ["Merged into", link("case", stored.merged_into)],
        ["Added", moment(stored.created)],
      ]),
    ),
    stored.notes.length > 0 && section("Notes that it relied on", null, reliedOn),
    history,
  ];
}
