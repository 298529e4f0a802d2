// The pieces that views are laid out with.

import { h } from "../dom.js";
import { number, shorten } from "../format.js";
import { current, href } from "../route.js";

export const PAGE_SIZE = 25;
const FIRST_CHARS = 3000;

export const heading = (title, lead, ...actions) =>
  h("header.heading", {}, h("div", {}, h("h1", {}, title), lead && h("p.muted", {}, lead)), h("div.actions", {}, actions));

export const itemHeading = (section, label, title, ...actions) =>
  h(
    "header.heading.item",
    {},
    h("h1", {}, h("a", { href: href(section) }, label), h("span.muted", {}, " / "), h("span.stored", {}, shorten(title, 50))),
    h("div.actions", {}, actions),
  );

export const section = (title, lead, ...content) =>
  h("section", {}, h("h2", {}, title), lead && h("p.muted", {}, lead), content);

/** `tone` is "good", "bad", "warn" or "accent". */
export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, {}, text);

/** Label and value pairs. Those with no value are left out. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value?.length !== 0 && (value || value === 0));
  return h("dl.facts", {}, given.map(([label, value]) => [h("dt", {}, label), h("dd.stored", {}, value)]));
}

export const stat = (label, value, ...detail) =>
  h("div.stat", {}, h("span.label", {}, label), h("strong", {}, value), h("span.muted.small", {}, detail));

export const stepList = (steps) => h("ol.steps", {}, steps.map((step) => h("li", {}, longText(step))));

/** A megabyte of text takes long to lay out, so the rest waits for a click. */
export function longText(text, name = "p") {
  const element = h(`${name}.stored.lines`, {}, shorten(text, FIRST_CHARS));
  if (text.length > FIRST_CHARS) {
    const onclick = () => element.replaceChildren(text);
    element.append(" ", h("button.link", { onclick }, `Show all ${number(text.length)} characters`));
  }
  return element;
}

export const pageParams = ({ offset }) => ({ limit: PAGE_SIZE, offset });

/** One page of a list that the browser holds whole. */
export function pageOf(all, { offset = 0 }) {
  const end = Number(offset) + PAGE_SIZE;
  return { items: all.slice(Number(offset), end), total: all.length, next_offset: end < all.length ? end : null };
}

export function pager({ items, total, next_offset }) {
  const { view, params } = current();
  const offset = Number(params.offset ?? 0);
  if (!offset && next_offset === null) return null;
  const turn = (label, to) =>
    h("a.button", to === null ? { "aria-disabled": "true" } : { href: href(view, { ...params, offset: to || null }) }, label);
  const range = items.length ? `${number(offset + 1)}–${number(offset + items.length)}` : "None";
  return h(
    "div.pager",
    {},
    h("span.muted", {}, total === null ? range : `${range} of ${number(total)}`),
    turn("Previous", offset ? Math.max(0, Math.min(offset, total ?? offset) - PAGE_SIZE) : null),
    turn("Next", next_offset),
  );
}
