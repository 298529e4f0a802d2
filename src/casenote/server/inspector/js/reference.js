// The OpenAPI document as a page.

import { fill, h } from "./dom.js";
import { badge, heading, section } from "./parts/page.js";
import { errorState } from "./parts/states.js";
import { applyTheme } from "./parts/theme.js";

const TONES = { get: "accent", post: "good", patch: "warn", delete: "bad" };

const nameOf = (schema) => schema.$ref.split("/").at(-1);

// Descriptions mark code with backticks.
const prose = (text = "") => text.split("`").map((part, place) => (place % 2 ? h("code", {}, part) : part));

function typeOf(schema) {
  if (schema.$ref) {
    const id = nameOf(schema);
    return h("a", { href: `#${id}`, onclick: () => (document.getElementById(id).open = true) }, id);
  }
  const choices = schema.anyOf?.map(typeOf) ?? schema.enum?.map((value) => JSON.stringify(value));
  if (choices) return choices.map((choice, place) => [place > 0 && " or ", choice]);
  if (schema.items) return ["list of ", typeOf(schema.items)];
  return [schema.type ?? "any", "maximum" in schema && ` from ${schema.minimum} to ${schema.maximum}`];
}

function fieldTable(fields) {
  const rows = fields.map(({ name, schema, required }) => {
    const fallback = schema.default != null && `default ${JSON.stringify(schema.default)}`;
    const remarks = [required ? "required" : fallback, schema.description].filter(Boolean).join("; ");
    return h("tr", {}, h("td", {}, h("code", {}, name)), h("td", {}, typeOf(schema)), h("td.muted", {}, remarks));
  });
  return h("table", {}, rows);
}

const fieldsOf = ({ properties = {}, required = [] }) =>
  Object.entries(properties).map(([name, schema]) => ({ name, schema, required: required.includes(name) }));

function operation({ path, method, description, parameters, requestBody, responses }, schemas) {
  const body = requestBody?.content["application/json"]?.schema;
  const fields = body && fieldsOf(schemas[nameOf(body.anyOf?.[0] ?? body)]);
  const [status, { content }] = Object.entries(responses)[0];
  const result = content?.["application/json"]?.schema;
  const summary = h("span.muted", {}, prose(description.split(/(?<=\.)\s/)[0]));
  return h(
    "details.row",
    {},
    h("summary", {}, badge(method.toUpperCase(), TONES[method]), h("code", {}, path), summary),
    h("p", {}, prose(description)),
    parameters && [h("h3.label", {}, "Parameters"), fieldTable(parameters)],
    fields && [h("h3.label", {}, "JSON body"), fieldTable(fields)],
    h("h3.label", {}, "Reply"),
    h("p", {}, `${status} `, result ? typeOf(result) : Object.keys(content ?? {})),
  );
}

function reference({ info, paths, components: { schemas } }) {
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, rest]) => ({ path, method, ...rest })),
  );
  const groups = [...Map.groupBy(operations, ({ tags }) => tags[0])].map(([tag, own]) =>
    section(tag, null, h("div.card.rows.reference", {}, own.map((one) => operation(one, schemas)))),
  );
  const types = Object.entries(schemas).map(([id, schema]) =>
    h("details.row", { id }, h("summary", {}, h("code", {}, id)), h("p", {}, prose(schema.description)), fieldTable(fieldsOf(schema))),
  );
  const links = [h("a.button", { href: "./" }, "Inspector"), h("a.button", { href: "openapi.json" }, "openapi.json")];
  return [heading("REST API", prose(info.description), links), groups, section("Types", null, h("div.card.rows.reference", {}, types))];
}

applyTheme();
const page = fetch("openapi.json").then((response) => response.json()).then(reference);
fill(document.getElementById("view"), await page.catch((error) => errorState(error, () => location.reload())));
