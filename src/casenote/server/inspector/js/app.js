// Shows the view that the address names.

import { api, token } from "./api.js";
import { fill } from "./dom.js";
import { listenForKeys } from "./keys.js";
import { errorState } from "./parts/states.js";
import { applyTheme } from "./parts/theme.js";
import { current, refresh } from "./route.js";
import { sidebar } from "./sidebar.js";
import { caseView } from "./views/case.js";
import { casesView } from "./views/cases.js";
import { impactView } from "./views/impact.js";
import { noteView } from "./views/note.js";
import { notesView } from "./views/notes.js";
import { runView } from "./views/run.js";
import { runsView } from "./views/runs.js";
import { signInView } from "./views/sign-in.js";
import { upkeepView } from "./views/upkeep.js";

const VIEWS = new Map([
  ["notes", notesView],
  ["note", noteView],
  ["cases", casesView],
  ["case", caseView],
  ["runs", runsView],
  ["run", runView],
  ["impact", impactView],
  ["upkeep", upkeepView],
]);

const aside = document.getElementById("sidebar");
const main = document.getElementById("view");
let latest = 0;

/** `side` is null when there must be no sidebar, and undefined when the last one is to stay. */
async function load() {
  const { view, params } = current();
  let side;
  try {
    const scope = await api.get("scope");
    side = await sidebar(scope, view);
    return { side, content: await (VIEWS.get(view) ?? notesView)(params, scope) };
  } catch (error) {
    if (error.status !== 401) return { side, content: errorState(error, refresh) };
    const refused = token.get() !== null;
    token.clear();
    return { side: null, content: signInView(refused) };
  }
}

async function show({ moved }) {
  const turn = ++latest;
  main.ariaBusy = "true";
  const { side, content } = await load();
  if (turn !== latest) return; // A later view has overtaken this one.
  if (side !== undefined) fill(aside, side).hidden = !side;
  fill(main, content).ariaBusy = "false";
  document.title = `${main.querySelector("h1, h2").textContent.slice(0, 60)} · casenote`;
  if (moved) scrollTo(0, 0);
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

addEventListener("hashchange", () => {
  document.querySelector("dialog")?.close();
  show({ moved: true });
});
addEventListener("refresh", () => show({ moved: false }));
applyTheme();
listenForKeys();
show({ moved: true });
