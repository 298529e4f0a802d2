import { api, token } from "./api.js";
import { fill, h } from "./dom.js";
import { number } from "./format.js";
import { showKeys } from "./keys.js";
import { icon } from "./parts/icons.js";
import { themeButton } from "./parts/theme.js";
import { go, href, refresh } from "./route.js";

export const MOST_SCOPES = 1000;
const SECTIONS = {
  notes: "Notes",
  cases: "Cases",
  runs: "Runs",
  impact: "Impact",
  upkeep: "Upkeep",
  profile: "Profile",
  recalls: "Recalls",
};

export function sidebar(scope, names, view) {
  const links = Object.entries(SECTIONS).map(([name, label]) =>
    h(
      "a",
      { href: href(name), "aria-current": [view, `${view}s`].includes(name) && "page" },
      icon(name),
      label,
      name in scope && h("span.count", {}, number(scope[name])),
    ),
  );
  return [
    h("a.brand", { href: href("notes") }, h("img", { src: "assets/icon.svg", alt: "" }), "casenote"),
    scope.has_token && names.every((name) => name === scope.scope) ? tokenScope(scope) : scopePicker(scope, names),
    h("nav", { "aria-label": "Sections" }, links),
    h(
      "footer",
      {},
      themeButton(),
      h("button.quiet.keys", { onclick: showKeys }, icon("keys"), "Shortcuts"),
      h("a.quiet", { href: "docs" }, icon("api"), "REST API"),
      scope.has_token && h("button.quiet", { onclick: signOut }, icon("leave"), "Sign out"),
    ),
  ];
}

const tokenScope = ({ scope, read_only }) =>
  h("div.scope", {}, h("span.label", {}, read_only ? "Scope · read-only" : "Scope"), h("strong.stored", {}, scope));

function scopePicker({ scope, read_only }, names) {
  const options = [...new Set([...names, scope])].map((name) =>
    h("option", { value: name, selected: name === scope }, name),
  );
  const onchange = ({ target }) => go("notes", { scope: target.value });
  const picker = names.length < MOST_SCOPES ? h("select", { onchange, title: scope }, options) : scopeFinder(scope, onchange);
  return h("label.scope", {}, h("span.label", {}, read_only ? "Scope · read-only" : "Scope"), picker);
}

/** For more scopes than one list holds. It suggests those that start with what is typed. */
function scopeFinder(scope, onchange) {
  const list = h("datalist", { id: "scopes" });
  const offer = ({ items }) => fill(list, items.map((value) => h("option", { value })));
  const oninput = ({ target }) => api.get("scopes", { prefix: target.value }).then(offer, () => {});
  return [h("input", { value: scope, list: list.id, oninput, onchange }), list];
}

function signOut() {
  token.clear();
  refresh();
}
