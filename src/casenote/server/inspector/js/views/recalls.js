// The log of recalls.

import { api } from "../api.js";
import { h } from "../dom.js";
import { count, moment, shorten } from "../format.js";
import { rewardBadge } from "../parts/memories.js";
import { heading, pageParams, pager } from "../parts/page.js";
import { emptyState } from "../parts/states.js";
import { href } from "../route.js";

export async function recallsView(params) {
  const page = await api.get("recalls", pageParams(params));
  return [
    heading("Recalls", "What agents asked for, and what they were given."),
    page.total
      ? [h("div.card.rows", {}, page.items.map(recallRow)), pager(page)]
      : emptyState("recalls", "No recalls yet", "Each time an agent recalls for a task, it appears here."),
  ];
}

function recallRow({ id, task, time, reward, chosen }) {
  const served = ["note", "case"].map((kind) => count(chosen.filter((one) => one.shown && one.kind === kind).length, kind));
  return h(
    "a.row",
    { href: href("recall", { id }) },
    h("p.stored.clamp.text", {}, shorten(task ?? "A task that has been erased", 400)),
    h("div.meta", {}, rewardBadge(reward), `${moment(time)} · shown ${served.join(" and ")}`),
  );
}
