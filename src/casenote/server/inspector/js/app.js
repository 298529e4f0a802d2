// Shows the view that the address names.

import { api, displayed, token } from "./api.js";
import { fill } from "./dom.js";
import { listenForKeys } from "./keys.js";
import { errorState, settled } from "./parts/states.js";
import { applyTheme } from "./parts/theme.js";
import { current, href, refresh } from "./route.js";
import { MOST_SCOPES, sidebar } from "./sidebar.js";
import { caseView } from "./views/case.js";
import { casesView } from "./views/cases.js";
import { conversationView } from "./views/conversation.js";
import { impactView } from "./views/impact.js";
import { noteView } from "./views/note.js";
import { notesView } from "./views/notes.js";
import { profileView } from "./views/profile.js";
import { recallView } from "./views/recall.js";
import { recallsView } from "./views/recalls.js";
import { runView } from "./views/run.js";
import { runsView } from "./views/runs.js";
import { signInView } from "./views/sign-in.js";
import { upkeepView } from "./views/upkeep.js";

const VIEWS = new Map([
  ["notes", notesView],
  ["note", noteView],
  ["conversation", conversationView],
  ["profile", profileView],
  ["recalls", recallsView],
  ["recall", recallView],
  ["cases", casesView],
  ["case", caseView],
  ["runs", runsView],
  ["run", runView],
  ["impact", impactView],
  ["upkeep", upkeepView],
]);

const aside = document.getElementById("sidebar");
const main = document.getElementById("view");
const scrolled = new Map(); // by the key of each entry in the browser's history
let latest = 0;
let entry;

/** `side` is null when there must be no sidebar, and undefined when the last one is to stay. */
async function load() {
  let side;
  try {
    const [scope, names] = await openScope();
    const { view, params } = current();
    side = sidebar(scope, names, view);
    return { side, content: await (VIEWS.get(view) ?? notesView)(params, scope) };
  } catch (error) {
    if (error.status !== 401) return { side, content: errorState(error, refresh) };
    const refused = token.get() !== null;
    token.clear();
    return { side: null, content: signInView(refused) };
  }
}

/** With no scope in the address, an empty default gives way to a scope that holds something. */
async function openScope() {
  const { view, params } = current();
  const moveTo = (scope) => history.replaceState(history.state, "", href(view, { ...params, scope }));
  const [scope, { items: names }] = await Promise.all([api.get("scope"), api.get("scopes", { limit: MOST_SCOPES })]).catch(
    (error) => {
      if (error.status !== 403 || !params.scope) throw error;
      moveTo(null); // The address is from before this token.
      return Promise.all([api.get("scope"), api.get("scopes", { limit: MOST_SCOPES })]);
    },
  );
  const other = names.find((name) => name !== scope.scope);
  if (current().params.scope || scope.notes || scope.cases || scope.runs || !other) return [scope, names];
  moveTo(other);
  return [await api.get("scope"), names];
}

async function show({ moved }) {
  const turn = ++latest;
  main.ariaBusy = "true";
  main.inert ||= moved; // What is still on the screen belongs to the last address.
  if (moved) {
    if (entry) scrolled.set(entry, scrollY);
    entry = null;
    if (!history.state?.key) history.replaceState({ key: `${Date.now()}:${turn}` }, "");
  }
  const { key } = history.state;
  const { side, content } = await load();
  // A page must have its full height before it can be scrolled to where it was.
  if (!moved || scrolled.get(key)) await settled();
  if (turn !== latest) return; // A later view has overtaken this one.
  const top = entry ? scrollY : (scrolled.get(key) ?? 0);
  if (side !== undefined) fill(aside, side).hidden = !side;
  Object.assign(fill(main, content), { ariaBusy: "false", inert: false });
  displayed.scope = current().params.scope;
  entry = key;
  document.title = `${main.querySelector("h1, h2").textContent.slice(0, 60)} · casenote`;
  scrollTo(0, top);
  if (!top) main.querySelector("[aria-current=true]")?.scrollIntoView({ block: "center" });
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

function leave(options) {
  document.querySelector("dialog")?.close();
  show(options);
}

history.scrollRestoration = "manual";
addEventListener("hashchange", () => leave({ moved: true }));
addEventListener("refresh", () => show({ moved: false }));
// A late refusal must not clear a token that is being typed.
addEventListener("refused", () => main.ariaBusy === "true" || main.querySelector(".sign-in") || leave({ moved: false }));
applyTheme();
listenForKeys();
show({ moved: true });
