// A note and its links. The nodes are ordinary links, so they wrap, scale and take the keyboard like any other.

import { h, svg } from "../dom.js";
import { count, shorten } from "../format.js";
import { folded, memoryLink } from "./memories.js";

const MOST_NODES = 10;
const MOST_LISTED = 200;
const AUTOMATIC = new Map([
  ["name", "shared name"],
  ["similar", "similar"],
]);

export function linkGraph(note) {
  // Links that someone made on purpose come first.
  const links = note.links.toSorted((a, b) => AUTOMATIC.has(a.kind) - AUTOMATIC.has(b.kind) || b.strength - a.strength);
  const others = [...Map.groupBy(links, ({ target }) => target).values()].map(([first]) => first);
  const sides = [0, 1].map((side) => others.slice(0, MOST_NODES).filter((_, place) => place % 2 !== side));
  const [left, right] = sides.map((side, place) => [
    h("div.nodes", {}, side.map((link) => h("div", {}, memoryLink("note", link.target, label(link))))),
    edges(side, place === 0),
  ]);
  const centre = h("div.centre", {}, h("span.stored.clamp", {}, shorten(note.text, 200)));
  const more = others.length > MOST_NODES && `${MOST_NODES} of ${count(others.length, "linked note")} are drawn.`;
  const which = links.length > MOST_LISTED ? `the first ${MOST_LISTED} of ` : "";
  return h(
    "div.card",
    {},
    h("div.graph", {}, left, centre, right.toReversed()),
    more && h("p.muted.small", {}, more),
    folded(`Reasons for ${which}${count(links.length, "link")}`, () => linkTable(links)),
  );
}

function label({ kind, incoming }) {
  if (kind === "supersedes") return incoming ? "superseded by" : kind;
  return AUTOMATIC.get(kind) ?? (incoming ? `${kind} this note` : kind);
}

// The nodes of a side share its height evenly, so each edge's end is known without measuring.
function edges(links, toTheLeft) {
  const [from, to] = toTheLeft ? [100, 0] : [0, 100];
  const paths = links.map(({ kind, strength }, place) => {
    const y = ((place + 0.5) / links.length) * 100;
    const style = AUTOMATIC.has(kind) || kind === "supersedes" ? kind : "made";
    return svg(`path.${style}`, { d: `M${from} 50C50 50 50 ${y} ${to} ${y}`, "stroke-width": 1 + 1.5 * strength });
  });
  return h("div.edges", {}, svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" }, paths));
}

function linkTable(links) {
  const rows = links.slice(0, MOST_LISTED).map((link) =>
    h(
      "tr",
      {},
      h("td.stored", {}, label(link)),
      h("td.stored", {}, memoryLink("note", link.target, null)),
      h("td.stored", {}, shorten(link.reason, 300)),
      h("td.figure", {}, link.strength.toFixed(2)),
    ),
  );
  const head = h("tr", {}, ["Kind", "Note", "Reason"].map((name) => h("th", {}, name)), h("th.figure", {}, "Strength"));
  return h("table", {}, head, rows);
}
