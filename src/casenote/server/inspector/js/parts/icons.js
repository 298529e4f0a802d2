import { svg } from "../dom.js";

const PATHS = {
  notes: "M5 3h10v14H5zM8 7h4M8 10h4M8 13h2",
  cases: "M3 7h14v9H3zM7 7V4h6v3M3 11h14",
  runs: "M6 4l10 6-10 6z",
  impact: "M3 3v14h14M6 13l3.5-4 2.5 2 4.5-6",
  upkeep: "M3 5h14M6 10h8M8.5 15h3",
  profile: "M13 6.5a3 3 0 1 1-6 0 3 3 0 0 1 6 0zM4 17c0-3.2 2.7-5 6-5s6 1.8 6 5",
  recalls: "M3.5 10a6.5 6.5 0 1 0 2-4.7L3.5 7.2M3.5 3.7v3.5H7M10 7v3.3l2.2 1.4",
  search: "M14 9A5 5 0 1 1 4 9a5 5 0 0 1 10 0zM12.7 12.7L17 17",
  theme: "M16.5 12A7 7 0 0 1 8 3.5a7 7 0 1 0 8.5 8.5z",
  keys: "M2.5 5h15v10h-15zM6 8.5h.1M10 8.5h.1M14 8.5h.1M7 12h6",
  api: "M7 6l-4 4 4 4M13 6l4 4-4 4",
  leave: "M8 4H4v12h4M9 10h8M14 7l3 3-3 3",
  warning: "M10 3l7.5 13.5h-15zM10 8.5v3.5M10 14.3v.1",
  done: "M4 10.5l4 4 8-9",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
