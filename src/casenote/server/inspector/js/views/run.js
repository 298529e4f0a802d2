// One run: the memories that it was shown, and its trace.

import { api, pathOf } from "../api.js";
import { h } from "../dom.js";
import { count, moment, number } from "../format.js";
import { actionButton, askingButton } from "../parts/dialogs.js";
import { memoryLink, runBadges } from "../parts/memories.js";
import { badge, facts, itemHeading, longText, section, stepList } from "../parts/page.js";
import { shownMemories } from "../parts/shown.js";
import { href } from "../route.js";

export async function runView({ id }, scope) {
  const [run, recall] = await Promise.all([api.get(pathOf("runs", id)), api.find(pathOf("recalls", id))]);
  return [
    itemHeading("runs", "Runs", run.task, recall && h("a.button", { href: href("recall", { id }) }, "Recall"), !scope.read_only && ratingButtons(run)),
    run.erased && h("p.notice", {}, "A memory that this run was shown has been deleted, so the run's text is erased."),
    h("article.card", {}, longText(run.task, "p.lead"), details(run)),
    section("Memories that it was shown", ...memories(run, recall)),
    section("Trace", !run.steps.length && "It took no step.", h("ol.timeline", {}, run.steps.map(event))),
  ];
}

function ratingButtons({ id, reward }) {
  const rate = (to) => () => api.post(`${pathOf("runs", id)}/rating`, { reward: to, replace: reward !== null });
  if (reward === null) return [actionButton("It worked", rate(1), "Rated."), actionButton("It failed", rate(0), "Rated.")];
  // The opposite appears where the rating was given, so a late second click must not be enough.
  const [outcome, opposite] = reward < 0.5 ? ["worked", 1] : ["failed", 0];
  const question = { title: "Correct this rating?", text: `The run and its case will say that it ${outcome}.`, verb: "Correct it" };
  return askingButton(`Correct: it ${outcome}`, rate(opposite), question);
}

function memories(run, recall) {
  if (recall?.lines.length) return [null, shownMemories(recall)];
  const links = [...run.cases.map((id) => memoryLink("case", id)), ...run.notes.map((id) => memoryLink("note", id))];
  return [links.length ? "Their words at the time were not kept, so these are today's." : "None.", h("div.memories", {}, links)];
}

function details(run) {
  const { input_tokens, output_tokens, model_calls, tool_calls, seconds } = run.usage;
  const calls = `${count(model_calls, "model call")}, ${count(tool_calls, "tool call")}`;
  return facts([
    ["Outcome", h("span.meta", {}, runBadges(run))],
    ["Answer", run.answer && longText(run.answer)],
    ["Error", run.error],
    ["Judged", run.reason],
    ["Case", run.case && h("a", { href: href("case", { id: run.case }) }, "What was learned")],
    ["Models", run.planner === run.executor ? run.planner : `${run.planner} planned, ${run.executor} executed`],
    ["Cost", `${calls}, ${number(input_tokens)} tokens in and ${number(output_tokens)} out, ${seconds.toFixed(1)} s`],
    ["Time", moment(run.created)],
  ]);
}

const event = (step) =>
  h(
    "li",
    {},
    h(
      "div.meta",
      {},
      h("strong.action", {}, step.kind),
      step.tool && h("code.stored", {}, step.tool),
      step.is_error && badge("error", "bad"),
      step.seconds > 0 && `at ${step.seconds.toFixed(1)} s`,
    ),
    step.plan.length > 0 && stepList(step.plan),
    step.arguments && longText(step.arguments, "pre"),
    step.text && longText(step.text),
  );
