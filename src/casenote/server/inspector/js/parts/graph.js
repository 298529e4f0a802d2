// A note and its links. The nodes are ordinary links, so they wrap, scale and take the keyboard like any other.

import { h, svg } from "../dom.js";
import { count, shorten } from "../format.js";
import { href } from "../route.js";
import { memoryLink } from "./memories.js";

const MOST_NODES = 10;
const MOST_LISTED = 200;
const AUTOMATIC = new Map([
  ["name", "shared name"],
  ["similar", "similar"],
]);

export function linkGraph(note) {
  // Links that someone made on purpose come first.
  const links = note.links.toSorted((a, b) => AUTOMATIC.has(a.kind) - AUTOMATIC.has(b.kind) || b.strength - a.strength);
  const drawn = links.filter((link, place) => links.findIndex(({ target }) => target === link.target) === place && place < 4 * MOST_NODES);
  const sides = [0, 1].map((side) => drawn.slice(0, MOST_NODES).filter((_, place) => place % 2 !== side));
  const [left, right] = sides.map((side, place) => [
    h("div.nodes", {}, side.map((link) => h("div", {}, memoryLink("note", link.target, label(link))))),
    edges(side, place === 0),
  ]);
  const centre = h("div.centre", {}, h("span.stored.clamp", {}, shorten(note.text, 200)));
  return h("div.card", {}, h("div.graph", {}, left, centre, right.toReversed()), linkTable(links));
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
      h("td.stored", {}, h("a", { href: href("note", { id: link.target }) }, link.target)),
      h("td.stored", {}, shorten(link.reason, 300)),
      h("td.figure", {}, link.strength.toFixed(2)),
    ),
  );
  const head = h("tr", {}, ["Kind", "Note", "Reason"].map((name) => h("th", {}, name)), h("th.figure", {}, "Strength"));
  const which = links.length > MOST_LISTED ? `the first ${MOST_LISTED} of ` : "";
  return h("details", {}, h("summary", {}, `Reasons for ${which}${count(links.length, "link")}`), h("table", {}, head, rows));
}
