// A search box with filters. What is typed goes into the address.

import { h } from "../dom.js";
import { go } from "../route.js";
import { icon } from "./icons.js";

/** The parameters that are among `filters`. */
export const chosen = (params, filters) =>
  Object.fromEntries(Object.entries(params).filter(([name]) => Object.hasOwn(filters, name)));

/** `filters` maps each parameter to its `label`, and perhaps an input `type`, `choices` or a way to `suggest` values. */
export function searchForm(view, params, placeholder, filters) {
  function onsubmit(event) {
    event.preventDefault();
    go(view, Object.fromEntries(new FormData(event.target)));
  }
  const box = h("input", {
    id: "query",
    name: "q",
    type: "search",
    value: params.q?.trim(),
    placeholder,
    "aria-label": `Search the ${view}`,
    autocomplete: "off",
    autofocus: "q" in params,
  });
  box.setSelectionRange(box.value.length, box.value.length);
  const fields = Object.entries(filters).map(([name, filter]) => h("label", {}, filter.label, control(name, params[name], filter)));
  const open = Object.keys(chosen(params, filters)).length > 0;
  return h(
    "form.search",
    { role: "search", onsubmit },
    h("div.box", {}, icon("search"), box, h("button.primary", {}, "Search")),
    h("details", { open }, h("summary", {}, "Filters"), h("div.fields", {}, fields)),
  );
}

function control(name, value, { label, type = "text", choices, suggest }) {
  if (choices) {
    const options = Object.entries({ "": "Any", ...choices }).map(([key, text]) => h("option", { value: key, selected: key === value }, text));
    return h("select", { name, "aria-label": label, onchange: ({ target }) => target.form.requestSubmit() }, options);
  }
  if (!suggest) return h("input", { name, value, type });
  const list = h("datalist", { id: `${name}-suggestions` });
  const offer = (values) => list.replaceChildren(...values.map((one) => h("option", { value: one })));
  const onfocus = () => list.childElementCount || suggest().then(offer, () => {});
  return [h("input", { name, value, list: list.id, onfocus }), list];
}
