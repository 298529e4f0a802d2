// The system's theme holds until the reader picks the other.

import { h } from "../dom.js";
import { icon } from "./icons.js";

const systemTheme = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "system";
}

export const themeButton = () => h("button.quiet", { onclick: switchTheme }, icon("theme"), "Switch theme");

function switchTheme() {
  const other = (localStorage.getItem("theme") ?? systemTheme()) === "dark" ? "light" : "dark";
  if (other === systemTheme()) localStorage.removeItem("theme");
  else localStorage.setItem("theme", other);
  applyTheme();
}
