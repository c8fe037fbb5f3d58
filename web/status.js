// A passing message at the foot of the page, which screen readers speak.

import { byId } from "./dom.js";

let timer = 0;

/** @param {string} message */
export function announce(message) {
  byId("status").textContent = message;
  clearTimeout(timer);
  if (message) timer = setTimeout(() => announce(""), 6000);
}
