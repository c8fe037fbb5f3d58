// Light or dark: as the system says, unless the reader has chosen.

import { select } from "./parts.js";

const KEY = "callweave-theme";

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? "";
}

export function themeChoice() {
  const choice = select({ "": "Auto", light: "Light", dark: "Dark" }, localStorage.getItem(KEY));
  choice.ariaLabel = choice.title = "Theme";
  choice.addEventListener("change", () => {
    localStorage.setItem(KEY, choice.value);
    applyTheme();
  });
  return choice;
}
