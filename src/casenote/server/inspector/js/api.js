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

async function request(method, path, { params, body } = {}) {
  const secret = token.get();
  const query = queryString({ ...params, scope: secret ? null : current().params.scope });
  const headers = { "Content-Type": "application/json", ...(secret && { Authorization: `Bearer ${secret}` }) };
  const response = await fetch(`v1/${path}${query}`, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new ApiError(0, "The server does not answer. Check that casenote serve is still running.");
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  const problem = await response.json().catch(() => ({}));
  throw new ApiError(response.status, problem.detail ?? `The server answered ${response.status}.`);
}

export const api = {
  get: (path, params) => request("GET", path, { params }),
  post: (path, body) => request("POST", path, { body }),
  patch: (path, body) => request("PATCH", path, { body }),
  delete: (path) => request("DELETE", path),
};

export const pathOf = (collection, id) => `${collection}/${encodeURIComponent(id)}`;
