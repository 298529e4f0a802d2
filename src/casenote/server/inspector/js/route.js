// The address holds the whole state, as in #/note?id=n1&scope=alice, so every view can be linked to and reloaded.

export function current() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split(/\?(.*)/s);
  return { view: path || "notes", params: Object.fromEntries(new URLSearchParams(query)) };
}

export function queryString(params) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value != null && value !== ""));
  return query.size ? `?${query}` : "";
}

export const href = (view, params) => `#/${view}${queryString({ scope: current().params.scope, ...params })}`;

export const refresh = () => dispatchEvent(new Event("refresh"));

export function go(view, params) {
  const target = href(view, params);
  if (target === location.hash) refresh();
  else location.hash = target;
}
