import { forPeople } from "./format.js";
import { current, queryString } from "./route.js";

// Kept for this tab only.
export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
  clear: () => sessionStorage.removeItem("token"),
};

export class ApiError extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** The scope whose data is on the screen. While another loads, the address is already ahead of it. */
export const displayed = { scope: undefined };

async function request(method, path, scope, { params, body } = {}) {
  const secret = token.get();
  const headers = { "Content-Type": "application/json", ...(secret && { Authorization: `Bearer ${secret}` }) };
  const url = `v1/${path}${queryString({ ...params, scope })}`;
  const response = await fetch(url, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new ApiError(0, "The server does not answer. Check that it is still running.");
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  if (response.status === 401) dispatchEvent(new Event("refused"));
  const { detail } = await response.json().catch(() => ({}));
  throw new ApiError(response.status, detail ? forPeople(detail) : `The server answered ${response.status}.`);
}

export const api = {
  get: (path, params) => request("GET", path, current().params.scope, { params }),
  /** Null if there is no such thing. */
  find: (path) => api.get(path).catch((error) => (error.status === 404 ? null : Promise.reject(error))),
  /** A POST that changes nothing. */
  ask: (path, body) => request("POST", path, current().params.scope, { body }),
  post: (path, body) => request("POST", path, displayed.scope, { body }),
  put: (path, body) => request("PUT", path, displayed.scope, { body }),
  patch: (path, body) => request("PATCH", path, displayed.scope, { body }),
  delete: (path) => request("DELETE", path, displayed.scope),
};

export const pathOf = (collection, id) => `${collection}/${encodeURIComponent(id)}`;
